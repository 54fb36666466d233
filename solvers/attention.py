"""Attention: a weight for each interior point, which follows the equations' residuals of the step before."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.problem import Problem

if TYPE_CHECKING:
    from pinnarena.solvers.training import Training


class Attention(Protocol):
    def emphasis(self, training: "Training") -> Array:
        """The factor on the squared residual of each point in this step's batch."""

    def observe(self, training: "Training", squares: Array) -> None:
        """Learns from those points' squared residuals."""

    def unsupported(self, problem: Problem) -> str | None: ...


def _batch(training: "Training") -> Array | slice:
    rows = training.rows[0]
    return slice(None) if rows is None else rows


@dataclass(frozen=True)
class Causal:
    """A slice of time counts exp(−ε × the loss of all earlier slices) (Wang, Sankaran and Perdikaris 2024)."""

    epsilon: float = 1.0
    slices: int = 32

    def _slices(self, training: "Training") -> Array:
        axis = training.problem.coordinates.index(training.problem.time)
        start, end = training.problem.domain.limits[axis]
        times = training.points[0][_batch(training), axis]
        return np.minimum(self.slices * (times - start) / (end - start), self.slices - 1).astype(int)

    def emphasis(self, training: "Training") -> Array:
        losses = training.memory.setdefault("slice losses", np.zeros(self.slices))
        return np.asarray(np.exp(-self.epsilon * (np.cumsum(losses) - losses))[self._slices(training)])

    def observe(self, training: "Training", squares: Array) -> None:
        sums, counts = (
            np.bincount(self._slices(training), values, self.slices) for values in (squares, None)
        )
        np.divide(sums, counts, out=training.memory["slice losses"], where=counts > 0)

    def unsupported(self, problem: Problem) -> str | None:
        return "causal weights need a problem in time" if problem.time is None else None


@dataclass(frozen=True)
class ResidualAttention:
    """λ ← γλ + η|r| / max|r|, and a point's residual is multiplied by λ (Anagnostopoulos et al. 2024).

    λ starts at one rather than zero, since a point is updated only when it is in a batch.
    """

    gamma: float = 0.999
    eta: float = 0.01

    def emphasis(self, training: "Training") -> Array:
        if "multipliers" not in training.memory:
            training.memory["multipliers"] = np.ones(len(training.points[0]))
        return np.square(training.memory["multipliers"][_batch(training)])

    def observe(self, training: "Training", squares: Array) -> None:
        multipliers, rows = training.memory["multipliers"], _batch(training)
        multipliers[rows] = self.gamma * multipliers[rows] + self.eta * np.sqrt(
            squares / (squares.max() or 1)
        )

    def unsupported(self, problem: Problem) -> str | None:
        return None
