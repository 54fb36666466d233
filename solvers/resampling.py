"""Resampling: called before each step, it may give new interior training points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.sampling import uniform

if TYPE_CHECKING:
    from pinnarena.solvers.training import Training

Resampling = Callable[["Training"], Array | None]


@dataclass(frozen=True)
class ResidualAdaptive:
    """Every `every` steps, draws with density ∝ |r|ᵏ / mean|r|ᵏ + c (RAD: Wu, Zhu, Tan, Kartha and Lu 2023)."""

    every: int = 500
    k: float = 1.0
    c: float = 1.0
    candidates: int = 8  # for each point drawn

    def __call__(self, training: "Training") -> Array | None:
        if not training.steps or training.steps % self.every:
            return None
        part, count = training.parts[0], len(training.points[0])
        if training.stepper.holds_batch and training.method.batch != "all":
            count = min(count, training.method.batch)  # no other point would be used
        pool = part.block.region.sample(self.candidates * count, uniform, training.rng)
        with training.model.evaluating():
            sizes = np.linalg.norm(part.residuals(training.bind(part, pool)), axis=1) ** self.k
        if not 0 < sizes.mean() < np.inf:
            return None
        density = sizes / sizes.mean() + self.c
        return training.rng.choice(pool, count, replace=False, p=density / density.sum())
