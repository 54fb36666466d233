"""Classical solvers that compute references, each with an error bound."""
