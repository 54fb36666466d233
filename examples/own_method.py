"""A whole method: `pinnarena run --plugin examples/own_method.py --method chebyshev:degree=16`."""

from dataclasses import dataclass

import numpy as np

from pinnarena import Collocation, Method, Solver, method


@method("chebyshev")
@dataclass
class Chebyshev(Method):
    """A tensor product of Chebyshev polynomials, fitted to the collocated equations."""

    degree: int = 12

    def prepare(self, problem, device):
        Collocation(problem, self.basis)  # compiles the equations, off the clock

    def start(self, problem, setup):
        return Fit(Collocation(problem, self.basis, setup.seed))

    def basis(self, inputs, derivative):
        """`inputs` lie in [−1, 1]; `derivative` lists the axes to differentiate along."""
        columns = np.ones((len(inputs), 1))
        for axis, values in enumerate(inputs.T):
            series = np.polynomial.chebyshev.chebder(np.eye(self.degree + 1), derivative.count(axis))
            factor = np.polynomial.chebyshev.chebval(values, series).T
            columns = np.einsum("pi,pj->pij", columns, factor).reshape(len(inputs), -1)
        return columns


class Fit(Solver):
    def __init__(self, collocation):
        self.collocation, self.iterations = collocation, collocation.fit()

    def advance(self, progress):
        self.done = next(self.iterations)

    def predict(self, points):
        return self.collocation.predict(points)
