"""Corners in a plane at which a solution's derivatives are infinite: re-entrant ones, and those where its data jump.

Near one, a term with k derivatives in space is of size r^(λ − k). Least squares would spend the model on that, so the
term is weighted by r^k, and the points are made even in log r.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.domains import Brick, Domain
from pinnarena.solvers.geometry.polygons import Outline
from pinnarena.solvers.geometry.regions import Measurements, Region, Slice, Surface
from pinnarena.solvers.problem import Problem, Term
from pinnarena.solvers.problem.analysis.jumps import at_a_jump

MOST_CORNERS = 16
REENTRANT = 0.6  # of a full turn
REACH = 0.2  # of the distance to the next vertex
CORE = 1 / 80  # of the reach: nothing finer is resolved
MOVED = 0.7  # of the points within reach


@dataclass(frozen=True)
class Corner:
    axes: list[int]
    place: Array
    reach: float
    is_reentrant: bool
    is_jump: bool

    @property
    def core(self) -> float:
        return CORE * self.reach


def _vertices(domain: Domain, axes: list[int]) -> Array:
    found = list(itertools.product(*(domain.limits[axis] for axis in axes)))
    for part in (*domain.polygons, *domain.holes):
        if isinstance(part, Brick | Outline) and sorted(domain.axes(part)) == axes:
            own = part.vertices if isinstance(part, Outline) else itertools.product(*part.limits)
            found += [vertex if domain.axes(part) == axes else vertex[::-1] for vertex in own]
    return np.unique(found, axis=0)


@lru_cache(maxsize=16)
def corners_of(problem: Problem) -> list[Corner]:
    """The sharpest, if there are very many."""
    domain = problem.domain
    axes = [axis for axis, x in enumerate(problem.coordinates) if x != problem.time]
    if len(axes) != 2:
        return []

    def points(places: Array) -> Array:
        rows = np.tile((domain.low + domain.high) / 2, (len(places), 1))
        rows[:, axes] = places
        return rows

    vertices, angles = _vertices(domain, axes), (np.arange(72) + 0.5) * np.pi / 36
    tiny = 1e-5 * np.ptp(vertices, axis=0).min()
    circle = tiny * np.column_stack([np.cos(angles), np.sin(angles)])
    around = domain.contains(points((vertices[:, None] + circle).reshape(-1, 2)))
    turns = around.reshape(len(vertices), -1).mean(axis=1)
    reentrant, jumps = (turns > REENTRANT) & (turns < 1), at_a_jump(problem, points(vertices)) & (turns > 0)
    chosen = sorted(np.flatnonzero(reentrant | jumps), key=lambda one: -turns[one])[:MOST_CORNERS]
    distances = (np.linalg.norm(vertices - vertices[one], axis=1) for one in chosen)
    gaps = (own[own > tiny].min() for own in distances)
    return [
        Corner(axes, vertices[one], REACH * float(gap), bool(reentrant[one]), bool(jumps[one]))
        for one, gap in zip(chosen, gaps, strict=True)
    ]


def weighted(problem: Problem, term: Term) -> Term:
    """At a jump a condition gets one more power of r, since no smooth model can meet it there."""
    weight, probes = sp.S.One, term.residual.probes.values()
    for corner in () if isinstance(term.region, Measurements) else corners_of(problem):
        order = max((sum(axis in corner.axes for axis in probe.derivative) for probe in probes), default=0)
        offsets = (
            problem.coordinates[axis] - float(at) for axis, at in zip(corner.axes, corner.place, strict=True)
        )
        square = sum(offset**2 for offset in offsets) + corner.core**2
        power = sp.Rational(order + (corner.is_jump and not term.is_equation), 2)
        weight *= (square / (square + corner.reach**2)) ** power
    return replace(term, residual=replace(term.residual, expression=weight * term.residual.expression))


def graded(corners: Sequence[Corner], region: Region, rows: Array, rng: np.random.Generator) -> Array:
    """Some of a region's points move straight towards a corner, if that keeps them in the region."""
    if not corners or not isinstance(region, Slice | Surface):
        return rows
    rows, dimension = rows.copy(), len(region.domain.coordinates)
    for corner in corners:
        steps = np.zeros((len(rows), dimension))
        steps[:, corner.axes] = corner.place - rows[:, corner.axes]
        if isinstance(region, Slice):
            across = np.abs(steps[:, [axis for axis, _ in region.pinned]]).sum(axis=1)
        else:
            across = np.abs((steps * rows[:, dimension:]).sum(axis=1))
        near = (np.linalg.norm(steps, axis=1) < corner.reach) & (across < 1e-9 * corner.reach)
        chosen = np.flatnonzero(near & (rng.random(len(rows)) < MOVED))
        moved = rows[chosen, :dimension] + steps[chosen] * (1 - CORE ** rng.random((len(chosen), 1)))
        inside = region.domain.contains(moved)
        rows[chosen[inside], :dimension] = moved[inside]
    return rows
