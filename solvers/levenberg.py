"""Levenberg–Marquardt steps on the loss as a sum of squares."""

from typing import Any

import numpy as np
import scipy.linalg

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.objective import Objective
from pinnarena.solvers.optimisers import Stepper

EASE, STIFFEN = 1 / 3, 2.5  # the damping, after a step that lowers the loss and after one that does not
MOST_TRIALS = 24
PROBE = 0.1  # the share of a step at which its second derivative is measured
STRAIGHT_ENOUGH = 1.5  # the largest ratio of acceleration to velocity


class LevenbergStepper(Stepper):
    holds_batch = True

    def __init__(self, objective: Objective) -> None:
        self.objective, self.model = objective, objective.model
        self.damping = 1e-2  # as a share of the Gram matrix's trace

    def _residuals_at(self, parameters: Array) -> Array:
        self.model.parameters[:] = parameters
        return self.objective.residuals().astype(parameters.dtype, copy=False)

    def step(self, decay: float) -> None:
        start = self.model.parameters.copy()
        residuals, jacobian = self._residuals_at(start), self.objective.jacobian()
        loss = self.objective.total
        self.model.gradient[:] = 2 * residuals @ jacobian
        # (JᵀJ + λ)⁻¹Jᵀ = Jᵀ(JJᵀ + λ)⁻¹, so the smaller of the two matrices will do.
        tall = len(jacobian) >= len(start)
        gram = jacobian.T @ jacobian if tall else jacobian @ jacobian.T
        diagonal = gram.diagonal().copy()
        if not np.isfinite(diagonal.sum() + loss):
            self.model.parameters[:] = np.nan
            return

        def solve(values: Array) -> Array:
            solution = scipy.linalg.cho_solve(
                factor, values @ jacobian if tall else values, check_finite=False
            )
            return np.asarray(solution if tall else solution @ jacobian)

        for _ in range(MOST_TRIALS):
            np.fill_diagonal(gram, diagonal + self.damping * diagonal.sum())
            try:
                factor = scipy.linalg.cho_factor(gram.T, lower=True, check_finite=False)
            except np.linalg.LinAlgError:
                self.damping *= STIFFEN**2
                continue
            velocity = -solve(residuals)
            bend = (self._residuals_at(start + PROBE * velocity) - residuals) / PROBE - jacobian @ velocity
            acceleration = -solve(2 / PROBE * bend)
            straight = np.linalg.norm(acceleration) <= STRAIGHT_ENOUGH * np.linalg.norm(velocity)
            self._residuals_at(start + velocity + straight * acceleration / 2)
            if self.objective.total < loss:
                self.damping = max(self.damping * EASE, 1e-20)
                return
            self.damping = min(self.damping * STIFFEN, 1.0)
        self._residuals_at(start)

    def state(self) -> dict[str, Any]:
        return {"damping": self.damping}

    def restore(self, state: dict[str, Any]) -> None:
        self.damping = state["damping"]
