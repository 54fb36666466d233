"""Gradient descent, in the Euclidean metric and in that of the loss's own energy."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy

from pinnarena.solvers.arrays import on_host
from pinnarena.solvers.pinn.optimisers.quasi_newton import MOST_DENSE
from pinnarena.solvers.pinn.parts import Optimiser, Run
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Positive, Search

LENGTHS = [0.5**halvings for halvings in range(31)]


@labelled("gradient descent", "descent")
@dataclass(frozen=True)
class GradientDescent(Optimiser[None]):
    """Plain gradient descent.

    Args:
        rate: The learning rate.
    """

    rate: Annotated[Positive, Search(1e-6, 1e-1)] = 1e-3

    def step(self, run: Run, state: None, factor: float) -> None:
        run.objective.evaluate()
        run.objective.parameters -= self.rate * factor * run.objective.gradient


@labelled("natural gradient", "descent")
@dataclass(frozen=True)
class NaturalGradient(Optimiser[None]):
    """The energy natural gradient (Müller and Zeinhofer 2023), for at most 9,000 parameters.

    A step solves the undamped Gram system by least squares, and takes the best length of 1, 1/2, … 2⁻³⁰.
    """

    searches, needs_squares, most_parameters = True, True, MOST_DENSE

    def init(self, run: Run) -> None:
        import scipy.linalg  # noqa: F401  (here, so that no step waits for it)

    def step(self, run: Run, state: None, factor: float) -> None:
        objective = run.objective
        objective.evaluate()
        start, jacobian = objective.parameters.copy(), objective.jacobian()
        if not np.isfinite(gram := on_host(jacobian.T @ jacobian)).all():
            objective.parameters[:] = np.nan
            return
        values, vectors = scipy.linalg.eigh(gram, driver="evd", check_finite=False)
        kept = np.abs(values) > len(start) * np.finfo(start.dtype).eps * values[-1]  # as in `lstsq`
        direction = vectors[:, kept] @ (objective.gradient @ vectors[:, kept] / values[kept])

        def loss_at(length: float) -> float:
            objective.parameters[:] = start - length * direction
            objective.residuals()
            return objective.total if np.isfinite(objective.total) else np.inf

        loss_at(min(LENGTHS, key=loss_at))
