"""Two ways to factorise AᵀA + λ for a dense matrix A, on the CPU or a GPU."""

from collections.abc import Callable

import numpy as np
import scipy

from pinnarena.solvers.arrays import Resident, on_host

Inverse = Callable[[Resident], Resident]
PANEL = 96  # columns at a time, in LAPACK's recursive QR


def _inverse(upper: Resident) -> Inverse:
    """That of UᵀU."""
    if isinstance(upper, np.ndarray):
        solve = scipy.linalg.get_blas_funcs("trsv", [upper])
        return lambda values: solve(upper, solve(upper, values, trans=1))
    import torch

    return lambda values: torch.cholesky_solve(values[:, None], upper, upper=True)[:, 0]


class Gram:
    """By Cholesky factors, for a λ that rounding in AᵀA does not hide."""

    def __init__(self, matrix: Resident) -> None:
        self.matrix = matrix.T @ matrix
        self.diagonal = self.matrix.diagonal() + 0
        self.trace = float(on_host(self.diagonal).sum())

    def inverse(self, shift: float) -> Inverse | None:
        """There is none if the matrix is not positive definite."""
        matrix = self.matrix
        matrix.ravel()[:: len(matrix) + 1] = self.diagonal + shift
        if isinstance(matrix, np.ndarray):  # SciPy takes two thirds of torch's time
            upper, failed = scipy.linalg.get_lapack_funcs("potrf", [matrix])(matrix.T, clean=False)
        else:
            import torch

            upper, failed = torch.linalg.cholesky_ex(matrix, upper=True)
        return None if failed else _inverse(upper)


class Triangle:
    """By the QR factors of A with √λ below it, which take twice as long and resolve twice as many digits."""

    def __init__(self, matrix: Resident) -> None:
        if isinstance(matrix, np.ndarray):
            size, factorise = matrix.shape[1], scipy.linalg.get_lapack_funcs("geqrt", [matrix])
            self.upper = np.triu(factorise(min(PANEL, size), matrix)[0][:size])
        else:
            import torch

            self.upper = torch.linalg.qr(matrix, mode="r").R
        self.trace = float((self.upper**2).sum())

    def inverse(self, shift: float) -> Inverse:
        upper, size = self.upper, len(self.upper)
        if isinstance(upper, np.ndarray):
            below = shift**0.5 * np.eye(size, dtype=upper.dtype, order="F")
            return _inverse(
                scipy.linalg.get_lapack_funcs("tpqrt", [upper])(size, min(32, size), upper, below)[0]
            )
        import torch

        return _inverse(
            Triangle(torch.vstack([upper, torch.diag(upper.new_full((size,), shift**0.5))])).upper
        )
