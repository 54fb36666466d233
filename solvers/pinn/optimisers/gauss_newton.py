"""Damped Gauss–Newton steps on the loss as a sum of squares."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pinnarena.solvers.arrays import Array, Resident, on_host
from pinnarena.solvers.levenberg_marquardt import LevenbergMarquardt
from pinnarena.solvers.pinn.optimisers.normal_equations import Gram, Triangle
from pinnarena.solvers.pinn.optimisers.quasi_newton import MOST_DENSE
from pinnarena.solvers.pinn.parts import Optimiser, Run
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.sparse import SparseGram, SparseRows

ITERATION = LevenbergMarquardt(ease=1 / 3, stiffen=2.5, least=1e-28, most=1.0, thorough=False)
RESOLVED = 0.2  # the least damping that a Gram matrix resolves, in units of rounding
MOST_CORRECTIONS, FEWEST_CORRECTIONS, GAIN = 12, 2, 0.99


@dataclass
class Damping:
    value: float = 1e-2  # as a share of the Gram matrix's trace


@labelled("gauss-newton", "gauss-newton")
@dataclass(frozen=True)
class GaussNewton(Optimiser[Damping]):
    """Levenberg–Marquardt whose steps follow the curve of the model, for at most 9,000 parameters.

    A step is corrected until the residuals are those that its linear model promised. The first correction is the
    geodesic acceleration of Transtrum and Sethna (2012), and Anderson's (1965) mixing speeds up the rest.
    """

    searches, needs_squares, most_parameters = True, True, MOST_DENSE

    def init(self, run: Run) -> Damping:
        import scipy.linalg  # noqa: F401  (here, so that no step waits for it)

        return Damping()

    def widened(self, run: Run, state: Damping) -> Damping:
        return state

    def step(self, run: Run, state: Damping, factor: float) -> None:
        """The Jacobian and its factors stay where the model computes."""
        objective, resident = run.objective, run.objective.model.resident

        def residuals_at(parameters: Array) -> Array:
            objective.parameters[:] = parameters
            return objective.residuals().astype(parameters.dtype, copy=False)

        def loss_at(parameters: Array) -> float:
            residuals_at(parameters)
            return objective.total

        start = objective.parameters.copy()
        residuals, loss = residuals_at(start), objective.total
        jacobian: Resident = objective.sparse_jacobian() or objective.jacobian()
        objective.gradient[:] = on_host(2 * resident(residuals) @ jacobian)
        # (JᵀJ + λ)⁻¹Jᵀ = Jᵀ(JJᵀ + λ)⁻¹, so the smaller of the two matrices will do.
        tall = (is_sparse := isinstance(jacobian, SparseRows)) or len(jacobian) >= len(start)
        dense = Gram if state.value > RESOLVED * np.finfo(start.dtype).eps else Triangle
        normal = SparseGram(jacobian) if is_sparse else dense(jacobian if tall else jacobian.T)
        if not math.isfinite(normal.trace + loss):
            objective.parameters[:] = np.nan
            return

        def solve(damping: float) -> Array | None:
            if not (inverse := normal.inverse(damping * normal.trace)):
                return None

            def descent(values: Array) -> Array:
                placed = resident(values)
                return -on_host(inverse(placed @ jacobian) if tall else inverse(placed) @ jacobian)

            velocity = descent(residuals).astype(start.dtype, copy=False)
            return _corrected(
                start + velocity, residuals + on_host(jacobian @ resident(velocity)), residuals_at, descent
            )

        best, _, state.value = ITERATION.step(solve, loss_at, loss, state.value)
        if best is None:
            residuals_at(start)


@np.errstate(over="ignore", invalid="ignore")
def _corrected(
    point: Array, promised: Array, residuals_at: Callable[[Array], Array], descent: Callable[[Array], Array]
) -> Array:
    """The best of the points on the way. Each costs a pass through the network, which is little beside the factors."""
    best, lowest, corrections, results = point, math.inf, [], []
    for count in range(MOST_CORRECTIONS):
        loss = float((residuals := residuals_at(point)) @ residuals)
        stalled = count >= FEWEST_CORRECTIONS and not loss < GAIN * lowest
        if loss < lowest:
            best, lowest = point, loss
        if (
            stalled
            or not 0 < (size := np.linalg.norm(correction := descent(residuals - promised))) < math.inf
        ):
            break
        corrections.append(correction / size)
        results.append(np.r_[point + correction, 1].astype(float) / size)
        # The mixture of the corrections that is shortest, with shares that add up to one.
        unit, known = np.array(corrections, float), np.array(results)
        mixed = np.linalg.solve(unit @ unit.T + 1e-10 * np.eye(len(unit)), known[:, -1]) @ known
        point = (mixed[:-1] / mixed[-1]).astype(point.dtype)
    return best
