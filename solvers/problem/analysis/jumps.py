"""Points at which two conditions give a field two values. The solution has none there."""

import itertools

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.problem import Problem, Slice, Surface, uniform
from pinnarena.solvers.problem.analysis.values import given_values

JUMP = 0.01  # of the range of the two conditions' values


def at_a_jump(problem: Problem, points: Array) -> Array:
    found = np.zeros(len(points), dtype=bool)
    faces = [
        (given, region, _holds(region, points))
        for given in given_values(problem)
        if isinstance(region := given.term.region, Slice | Surface) and not given.is_robin
    ]
    for pair in (pair for pair in itertools.combinations(faces, 2) if pair[0][0].field == pair[1][0].field):
        if (shared := pair[0][2] & pair[1][2]).any():
            rng, values = np.random.default_rng(0), []
            for given, region, _ in pair:
                there = np.pad(points[shared], [(0, 0), (0, len(region.extras))])
                values.append(given.at(problem, np.vstack([there, region.sample(64, uniform, rng)])))
            first, second = values
            gaps, both = np.abs(first[: shared.sum()] - second[: shared.sum()]), np.r_[first, second]
            spread = np.ptp(both[np.isfinite(both)]) if np.isfinite(both).any() else 0
            found[shared] |= gaps > max(JUMP * spread, 1e-12 * max(1, np.nanmax(np.abs(both))))
    return found


def _holds(region: Slice | Surface, points: Array) -> Array:
    """Which points lie on a face, or at an end of a polygon's edges."""
    domain = region.domain
    if isinstance(region, Slice):
        places = [dict(region.pinned)]
    else:
        places = [
            dict(
                zip(domain.axes(outline), outline.vertices[(edge + end) % len(outline.vertices)], strict=True)
            )
            for outline in region.outlines
            for edge in region.edges
            for end in (0, 1)
        ]
    held, size = np.zeros(len(points), dtype=bool), domain.high - domain.low
    for place in places:
        axes = list(place)
        held |= (np.abs(points[:, axes] - list(place.values())) <= 1e-9 * size[axes]).all(axis=1)
    return held
