"""The point sets on which equations and conditions are imposed.

A region's points have a row each: the domain's coordinates, then the region's `extras`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sympy import Expr, Symbol

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.formulas import numeric
from pinnarena.solvers.geometry.domains import Ball, Brick, Domain, normal
from pinnarena.solvers.geometry.polygons import Outline
from pinnarena.solvers.geometry.sampling import Sampler, product, sobol

MEASURED = Symbol("observed")
MOST_CANDIDATES = 2**21
NEWTON_STEPS = 30
MEASURING_POINTS = 2**16


class Patch(NamedTuple):
    """A piece of a surface, some of which may lie outside the domain."""

    candidates: Callable[[int], Array]
    area: float


def _accepted(domain: Domain, candidates: Callable[[int], Array], count: int) -> Array:
    """Up to `count` candidates in the domain. Drawing afresh keeps the sampler's structure."""
    drawn = count
    while True:
        points = candidates(drawn)
        kept = points[domain.contains(points[:, : len(domain.coordinates)])]
        if len(kept) >= 0.9 * min(count, len(points)) or drawn >= MOST_CANDIDATES:
            return kept[np.linspace(0, len(kept) - 1, min(count, len(kept))).astype(int)]
        drawn = min(math.ceil(drawn * count / max(len(kept), count / 16)), MOST_CANDIDATES)


@dataclass(frozen=True)
class Slice:
    """The domain with some coordinates pinned: none for the interior, all for a point."""

    domain: Domain
    pinned: tuple[tuple[int, float], ...] = ()
    extras, sides = (), 1

    def sample(self, count: int, sampler: Sampler, rng: np.random.Generator) -> Array:
        pinned = dict(self.pinned)
        free = [axis for axis in range(len(self.domain.coordinates)) if axis not in pinned]
        corner = np.array([pinned.get(axis, low) for axis, low in enumerate(self.domain.low)])
        if not free:
            return corner[None][self.domain.contains(corner[None])]

        def candidates(drawn: int) -> Array:
            unit = sampler(drawn, len(free), rng)
            points = np.tile(corner, (len(unit), 1))
            points[:, free] += unit * (self.domain.high - self.domain.low)[free]
            return points

        return _accepted(self.domain, candidates, count)

    def on_grid(self, axes: list[Array]) -> Array:
        pinned = dict(self.pinned)
        points = product([np.array([pinned[i]]) if i in pinned else axis for i, axis in enumerate(axes)])
        return points[self.domain.contains(points)]


@dataclass(frozen=True)
class Surface:
    """The boundary of `shape` in space, with the normal out of `domain`. Its pieces share points equally."""

    domain: Domain
    shape: Domain
    time: Symbol | None
    edges: tuple[int, ...] = ()  # of the shape's polygon, if only these are meant

    @property
    def extras(self) -> tuple[Symbol, ...]:
        return tuple(map(normal, self.domain.coordinates))

    @property
    def pieces(self) -> list[tuple[Ball, Ball | Brick]]:
        """Spheres, each with the part that it bounds. A pair of opposite faces is a sphere in one coordinate."""
        shape = self.shape
        if self.edges:
            return []
        round_axes = {coordinate for part in shape.bounds for coordinate in part.coordinates}
        parts = [Brick(shape.coordinates, shape.limits), *shape.balls, *shape.holes]
        pieces = [(part, part) for part in parts if isinstance(part, Ball)]
        faces: list[tuple[Ball, Ball | Brick]] = [
            (Ball((coordinate,), ((low + high) / 2,), (high - low) / 2), part)
            for part in parts
            if isinstance(part, Brick)
            for coordinate, (low, high) in zip(part.coordinates, part.limits, strict=True)
            if coordinate != self.time and (part is not parts[0] or coordinate not in round_axes)
        ]
        return [*faces, *pieces]

    @property
    def outlines(self) -> list[Outline]:
        parts = self.shape.polygons + (() if self.edges else self.shape.holes)
        return [part for part in parts if isinstance(part, Outline)]

    @property
    def sides(self) -> int:
        edges = sum(len(self.edges or outline.vertices) for outline in self.outlines)
        return edges + sum(2 if len(ball.coordinates) == 1 else 1 for ball, _ in self.pieces)

    def sample(self, count: int, sampler: Sampler, rng: np.random.Generator) -> Array:
        patches = [self._sphere(*piece, sampler, rng) for piece in self.pieces]
        patches += [self._outline(one, self._edges(one), sampler, rng) for one in self.outlines]
        each = max(2, count // len(patches))
        parts = [_accepted(self.domain, patch.candidates, each) for patch in patches]
        return np.concatenate([np.empty((0, 2 * len(self.domain.coordinates))), *parts])

    def evenly(self, count: int, sampler: Sampler, rng: np.random.Generator) -> tuple[Array, float]:
        """At most about so many points, of one density throughout, and the area that they stand for."""
        patches = [self._sphere(*piece, sampler, rng) for piece in self.pieces]
        patches += [
            self._outline(one, (edge,), sampler, rng) for one in self.outlines for edge in self._edges(one)
        ]
        area = sum(patch.area for patch in patches)
        drawn = np.concatenate(
            [patch.candidates(max(1, round(count * patch.area / area))) for patch in patches]
        )
        inside = self.domain.contains(drawn[:, : len(self.domain.coordinates)])
        return drawn[inside], area * float(inside.mean())

    def _edges(self, outline: Outline) -> tuple[int, ...]:
        return self.edges or tuple(range(len(outline.vertices)))

    def _outline(
        self, outline: Outline, edges: tuple[int, ...], sampler: Sampler, rng: np.random.Generator
    ) -> Patch:
        domain, axes = self.domain, self.domain.axes(outline)
        others = [axis for axis in range(len(domain.coordinates)) if axis not in axes]
        sizes, corners = (domain.high - domain.low)[others], outline.vertices

        def candidates(drawn: int) -> Array:
            unit = sampler(drawn, len(others) + 1, rng)
            points, normals = np.zeros((2, len(unit), len(domain.coordinates)))
            points[:, others] = domain.low[others] + unit[:, 1:] * sizes
            points[:, axes], normals[:, axes] = outline.along(edges, unit[:, 0])
            return np.hstack([points, -normals if outline in domain.holes else normals])

        length = sum(math.dist(corners[edge], corners[(edge + 1) % len(corners)]) for edge in edges)
        return Patch(candidates, length * float(sizes.prod()))

    def _sphere(self, ball: Ball, part: Ball | Brick, sampler: Sampler, rng: np.random.Generator) -> Patch:
        domain, axes = self.domain, self.domain.axes(ball)
        others = [axis for axis in range(len(domain.coordinates)) if axis not in axes]
        outward, limits = -1 if part in domain.holes else 1, np.array(domain.limits)
        if isinstance(part, Brick):
            limits[domain.axes(part)] = part.limits
        low, high = limits[others].T

        def candidates(drawn: int) -> Array:
            if len(axes) == 1:
                face = sampler(max(1, drawn // 2), len(others), rng) if others else np.empty((1, 0))
                unit, direction = np.tile(face, (2, 1)), np.repeat([[-1.0], [1.0]], len(face), axis=0)
            else:
                unit = sampler(drawn, len(others) + len(axes) - 1, rng)
                direction = _on_unit_sphere(unit[:, len(others) :])
            points, normals = np.zeros((2, len(unit), len(domain.coordinates)))
            points[:, others] = low + unit[:, : len(others)] * (high - low)
            points[:, axes] = ball.centre + ball.radius * direction
            normals[:, axes] = outward * direction
            return np.hstack([points, normals])

        sphere = 2 * math.exp(len(axes) / 2 * math.log(math.pi) - math.lgamma(len(axes) / 2))
        return Patch(
            candidates, float(sphere * np.float64(ball.radius) ** (len(axes) - 1) * (high - low).prod())
        )


class Evenly(Surface):
    """A surface whose points serve for an integral over it."""

    def sample(self, count: int, sampler: Sampler, rng: np.random.Generator) -> Array:
        return self.evenly(count, sampler, rng)[0]


def measure(region: Slice | Surface) -> float:
    """The volume or the area, from a quasi-random sample where the domain cuts it."""
    rng, domain = np.random.default_rng(0), region.domain
    if isinstance(region, Surface):
        return region.evenly(MEASURING_POINTS, sobol, rng)[1]
    box = Slice(Domain(domain.coordinates, domain.limits), region.pinned)
    sizes = np.delete(domain.high - domain.low, [axis for axis, _ in region.pinned])
    return float(sizes.prod() * domain.contains(box.sample(MEASURING_POINTS, sobol, rng)).mean())


def _on_unit_sphere(unit: Array) -> Array:
    """The area-preserving map from the n-cube to the sphere in n + 1 dimensions."""
    angle = 2 * np.pi * unit[:, :1]
    direction = np.hstack([np.cos(angle), np.sin(angle)])
    for dimension in range(2, unit.shape[1] + 1):
        from scipy.special import betaincinv

        # On that sphere a coordinate is distributed as 2 Beta(n/2, n/2) − 1.
        height = 2 * betaincinv(dimension / 2, dimension / 2, unit[:, dimension - 1 : dimension]) - 1
        direction = np.hstack([direction * np.sqrt(1 - height**2), height])
    return direction


@dataclass(frozen=True, eq=False)
class Measurements:
    """Given points, each with the value measured there."""

    rows: Array
    extras, sides = (MEASURED,), 1

    def sample(self, count: int, sampler: Sampler, rng: np.random.Generator) -> Array:
        return self.rows


@dataclass(frozen=True)
class Interface:
    """Where `level` is zero inside the domain, with the normal towards its positive side."""

    domain: Domain
    level: Expr
    sides = 1

    @property
    def extras(self) -> tuple[Symbol, ...]:
        return tuple(map(normal, self.domain.coordinates))

    @cached_property
    def _with_gradient(self) -> Any:
        return numeric(self.domain.coordinates, [self.level, *map(self.level.diff, self.domain.coordinates)])

    def __getstate__(self) -> dict[str, Any]:
        return {"domain": self.domain, "level": self.level}

    def sample(self, count: int, sampler: Sampler, rng: np.random.Generator) -> Array:
        """Points of the domain, moved onto it by Newton's method."""
        domain, size = self.domain, self.domain.high - self.domain.low
        points = Slice(domain).sample(max(count, 64), sampler, rng)
        with np.errstate(all="ignore"):
            for _ in range(NEWTON_STEPS):
                value, *slopes = np.broadcast_arrays(*self._with_gradient(*points.T), points[:, 0])[:-1]
                normals = np.column_stack(slopes) / (length := np.linalg.norm(slopes, axis=0))[:, None]
                points = points - (step := (value / length)[:, None] * normals)
            beside = 1e-4 * size * normals
            kept = (np.abs(step) <= 1e-10 * size).all(axis=1)
            kept &= domain.contains(points + beside) & domain.contains(points - beside)
        rows = np.hstack([points, normals])[kept]
        return rows[np.sort(np.unique(np.round(points[kept] / size, 9), axis=0, return_index=True)[1])][
            :count
        ]


Region = Slice | Surface | Measurements | Interface
