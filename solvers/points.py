"""A problem's training points."""

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.regions import Region, Slice
from pinnarena.solvers.sampling import Sampler, sobol

# Sampled points of one condition: on a slice such as t = 0, and on a whole boundary.
SLICE_POINTS, SURFACE_POINTS = 256, 1024


def training_points(
    problem: Problem, region: Region, rng: np.random.Generator, sampler: Sampler | None = None
) -> Array:
    """The problem's own points in `region`, or as many from `sampler`."""
    if not isinstance(region, Slice):
        return region.sample(SURFACE_POINTS, sampler or sobol, rng)
    if problem.grid is None:
        lines = len(problem.coordinates) - len(region.pinned)
        count = SLICE_POINTS * min(lines, 4) if region.pinned else problem.points
        return region.sample(count, sampler or sobol, rng)
    axes = problem.grid
    if not region.pinned and len(axes) > 1:  # the conditions have the sides and the first instant
        in_time = [coordinate == problem.time for coordinate in problem.coordinates]
        axes = [axis[1:] if is_time else axis[1:-1] for axis, is_time in zip(axes, in_time, strict=True)]
    points = region.on_grid(axes)
    return points if sampler is None else region.sample(len(points), sampler, rng)
