"""Quasi-Newton steps: a model of the inverse Hessian gives the direction, and SciPy's Wolfe search the length."""

import math
import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.pinn.parts import Optimiser, Run
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Search, UpToAThousand

ROUNDING = 300  # a residual's terms are of order one, so the loss is good to this many ε √loss
MOST_DENSE = 9000  # parameters, for an optimiser that keeps a square matrix of that side

InverseHessian = tuple[Array, ...]  # empty before the first update


@dataclass
class Iterate:
    point: Array
    gradient: Array
    loss: float = math.inf
    revision: int = -1  # of the objective that they belong to
    hessian: InverseHessian = ()


class QuasiNewton(Optimiser[Iterate]):
    """A failed search drops the model and goes on: it never ends the run."""

    searches = True

    @abstractmethod
    def times(self, hessian: InverseHessian, vector: Array) -> Array: ...

    @abstractmethod
    def updated(
        self, hessian: InverseHessian, step: Array, change: Array, curvature: float
    ) -> InverseHessian:
        """`change` is the gradient's over `step`, and `curvature` is the old model's stepᵀ H⁻¹ step."""

    def init(self, run: Run) -> Iterate:
        import scipy.optimize  # noqa: F401  (here, so that no step waits for it)

        return Iterate(np.empty(0), np.empty(0))

    def step(self, run: Run, state: Iterate, factor: float) -> None:
        objective = run.objective

        def visit(point: Array) -> Iterate:
            if not np.array_equal(point, state.point):
                objective.parameters[:] = state.point = point
                state.loss, state.gradient = objective.evaluate(), objective.gradient.astype(float)
            return state

        if state.revision != objective.revision:
            state.revision, state.point = objective.revision, np.empty(0)
            visit(objective.parameters.astype(float))
        start, gradient, loss = state.point, state.gradient, state.loss
        if not np.isfinite(gradient).all():
            objective.parameters[:] = np.nan
            return
        # Without a model, the first trial is the step that would take a tenth off a linear loss.
        unit = 1.0 if state.hessian else min(1.0, 0.1 * abs(loss) / max(float(gradient @ gradient), 1e-300))
        direction = -unit * (self.times(state.hessian, gradient) if state.hessian else gradient)
        rounding = ROUNDING * float(np.finfo(objective.parameters.dtype).eps) * math.sqrt(abs(loss))

        def level(point: Array) -> float:
            """A change that rounding could hide is taken from the gradients (Hager and Zhang 2005)."""
            if abs(visit(point).loss - loss) <= rounding:
                return float(loss + (gradient + state.gradient) @ (point - start) / 2)
            return state.loss

        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            length, *_ = scipy.optimize.line_search(
                level, lambda at: visit(at).gradient, start, direction, gradient, loss
            )
        if length is None or not level(start + length * direction) <= loss:
            visit(start).hessian = ()
            return
        step, change = state.point - start, state.gradient - gradient
        if change @ step > 0:
            state.hessian = self.updated(state.hessian, step, change, -length * unit * (step @ gradient))


@labelled("lbfgs", "quasi-newton")
@dataclass(frozen=True)
class Lbfgs(QuasiNewton):
    """L-BFGS (Liu and Nocedal 1989) with a strong Wolfe search. It has no stopping test: the budget ends it.

    Args:
        history: How many steps it remembers.
    """

    history: Annotated[UpToAThousand, Search(10, 200)] = 50

    def times(self, hessian: InverseHessian, vector: Array) -> Array:
        # SciPy starts its recursion from the identity. Scaling the changes starts it from (sᵀy / yᵀy) I.
        steps, changes = hessian
        scale = (steps[-1] @ changes[-1]) / (changes[-1] @ changes[-1])
        return np.asarray(scipy.optimize.LbfgsInvHessProduct(steps, scale * changes).matvec(scale * vector))

    def updated(
        self, hessian: InverseHessian, step: Array, change: Array, curvature: float
    ) -> InverseHessian:
        pairs = zip(hessian or np.empty((2, 0, len(step))), (step, change), strict=True)
        return tuple(np.vstack(pair)[-self.history :] for pair in pairs)


@labelled("bfgs", "quasi-newton")
@dataclass(frozen=True)
class Bfgs(QuasiNewton):
    """BFGS with a strong Wolfe search, from the identity, for at most 9,000 parameters."""

    most_parameters = MOST_DENSE

    def times(self, hessian: InverseHessian, vector: Array) -> Array:
        return np.asarray(scipy.linalg.blas.dsymv(1.0, hessian[0].T, vector))

    def updated(
        self, hessian: InverseHessian, step: Array, change: Array, curvature: float
    ) -> InverseHessian:
        """H ← (H − Hy yᵀH / yᵀHy + φ v vᵀ) / τ + s sᵀ / yᵀs. Half of H is kept."""
        hessian = hessian or (np.eye(len(step)),)
        image, ys = self.times(hessian, change), change @ step
        yhy = change @ image
        (tau, phi), v = self.factors(curvature / ys, yhy / ys, len(step)), step / ys - image / yhy
        vectors = np.array([image, v, step])
        weighted = np.array([[-1 / (tau * yhy)], [phi * yhy / tau], [1 / ys]]) * vectors
        scipy.linalg.blas.dsyr2k(0.5, vectors.T, weighted.T, beta=1 / tau, c=hessian[0].T, overwrite_c=True)
        return hessian

    def factors(self, b: float, h: float, size: int) -> tuple[float, float]:
        """τ and φ, from b = sᵀH⁻¹s / yᵀs and h = yᵀHy / yᵀs."""
        return 1.0, 1.0


@labelled("ssbroyden", "quasi-newton")
@dataclass(frozen=True)
class SelfScaledBroyden(Bfgs):
    """Self-scaled Broyden (Al-Baali 1998; Urbán, Stefanou and Pons 2025), for at most 9,000 parameters."""

    def factors(self, b: float, h: float, size: int) -> tuple[float, float]:
        a = max(b * h - 1, 1e-12)
        rho = min(1, h * (1 - math.sqrt(a / (1 + a))))
        theta = max((rho - 1) / a, min(1 / rho, (1 - b) / b))
        sigma = 1 + a * theta
        root = sigma ** (-1 / max(1, size - 1))
        tau = min(1, 1 / b) * min(root, 1 / theta) if theta > 0 else min(min(1, 1 / b) * root, sigma)
        return tau, (1 - theta) / sigma
