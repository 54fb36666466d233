"""Resampling: called before each step, it may give new interior training points."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.pinn.parts import Resampling, Run
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Count, NonNegative, Search, Setting, UpToAThousand

MOST_CANDIDATES = 2**24
AT_ONCE = 8  # candidates for each point: with an integral, each of them has hundreds of nodes
THINNEST, THICKEST = 1e-4, 0.05  # layers, as shares of a side


@dataclass
class Candidates:
    points: Array
    sizes: Array  # the moving average of |r|ᵏ / mean|r|ᵏ


@labelled("rad", "resampling")
@dataclass(frozen=True)
class ResidualAdaptive(Resampling[Candidates]):
    """RAD: points are drawn anew with a density ∝ |r|ᵏ / mean|r|ᵏ + c (Wu, Zhu, Tan, Kartha and Lu 2023).

    Args:
        every: Steps between draws.
        k: The power of the residual.
        c: The uniform part of the density.
        candidates: From how many uniform candidates each point is drawn.
        memory: With more than 0, the candidates stay, and each keeps this share of its density from draw to draw.
            A place then keeps its points after they have brought its residual down.
        near_sides: The share of the candidates that is moved towards the sides of the domain's box in space, where a
            thin layer could hide between uniform points.
    """

    every: Annotated[Count, Setting("resample_every"), Search(5, 2000)] = 500
    k: Annotated[NonNegative, Setting("rad_k"), Search(0.5, 2.0)] = 1.0
    c: Annotated[NonNegative, Setting("rad_c")] = 1.0
    candidates: UpToAThousand = 50
    memory: Annotated[float, Field(ge=0, lt=1), Setting("rad_memory")] = 0.0
    near_sides: Annotated[float, Field(ge=0, le=1), Setting("rad_sides")] = 0.0

    def init(self, run: Run) -> Candidates:
        return Candidates(np.empty((0, len(run.problem.coordinates))), np.empty(0))

    def step(self, run: Run, state: Candidates) -> Array | None:
        if not run.steps or run.steps % self.every:
            return None
        count, pool = run.interior.in_use, state.points
        if (lacking := min(self.candidates * count, MOST_CANDIDATES) - len(pool)) > 0:
            fresh = run.interior.sample(lacking, run.rng)
            pool = np.vstack([pool, _towards_sides(run, fresh, int(self.near_sides * lacking))])
        pieces = np.array_split(pool, math.ceil(len(pool) / (AT_ONCE * count)))
        sizes = (
            np.linalg.norm(np.vstack([run.interior.residuals(piece) for piece in pieces]), axis=1) ** self.k
        )
        if not 0 < sizes.mean() < np.inf:
            return None
        sizes /= sizes.mean()
        if self.memory:
            sizes[: len(state.sizes)] += self.memory * (state.sizes - sizes[: len(state.sizes)])
            state.points, state.sizes = pool, sizes
        density = sizes + self.c
        return run.rng.choice(pool, count, replace=False, p=density / density.sum())


def _towards_sides(run: Run, points: Array, count: int) -> Array:
    """The first `count` move along a coordinate of space, to distances from a side that are even in their logarithm."""
    problem, rng = run.problem, run.rng
    space = [axis for axis, x in enumerate(problem.coordinates) if x != problem.time]
    if not (count and space):
        return points
    moved, axes = points[:count].copy(), rng.choice(space, count)
    shares = np.abs(rng.integers(2, size=count) - THINNEST * (THICKEST / THINNEST) ** rng.random(count))
    low, high = problem.domain.low[axes], problem.domain.high[axes]
    moved[np.arange(count), axes] = low + shares * (high - low)
    return np.vstack(
        [np.where(problem.domain.contains(moved)[:, None], moved, points[:count]), points[count:]]
    )
