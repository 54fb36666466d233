"""Diffusion and waves by finite volumes on a uniform grid, of second order.

A hole is a smooth step in the share of each cell that is filled, a cell wide (Li, Lowengrub, Rätz and Voigt 2009).
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pinnarena.bench.references.classical.media import field_at
from pinnarena.bench.references.computed import Tabulated
from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.sampling import product
from pinnarena.solvers.revisions import labelled

Balls = tuple[tuple[float, ...], ...]  # each has its centre and then its radius
DEGREE = 28  # of the rational function that stands for an exponential


def centres(low: float, high: float, count: int) -> Array:
    return low + (np.arange(count) + 0.5) * (high - low) / count


def outflow(axes: Sequence[Array], conductivity: Callable[[int, list[Array]], Array]) -> Any:
    """The matrix of −∇·(k∇u), with no flux through the sides. k is asked for by axis, at the faces' centres."""
    from scipy import sparse

    total = 0
    for axis, x in enumerate(axes):
        difference = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(len(x) - 1, len(x))) / (
            x[1] - x[0]
        )
        before, after = (
            sparse.eye_array(math.prod(map(len, part))) for part in (axes[:axis], axes[axis + 1 :])
        )
        slopes = sparse.kron(sparse.kron(before, difference), after, "csr")
        faces = np.meshgrid(*axes[:axis], (x[1:] + x[:-1]) / 2, *axes[axis + 1 :], indexing="ij")
        total += slopes.T @ sparse.diags_array(conductivity(axis, list(faces)).ravel()) @ slopes
    return sparse.csr_array(total)


def decay(mass: Array, stiffness: Any, state: Array, time: float) -> Iterator[Array]:
    """Mu′ = −Ku, at multiples of `time`: by a Chebyshev series in (M + γK)⁻¹M, whose eigenvalues lie in (0, 1]."""
    from scipy import sparse

    solve = _factors(sparse.diags_array(mass) + time / 10 * stiffness).solve
    weights = np.polynomial.chebyshev.chebfit(
        nodes := np.polynomial.chebyshev.chebpts1(DEGREE + 1), np.exp(10 - 20 / (1 + nodes)), DEGREE
    )
    while True:
        yield state
        terms = [state, 2 * solve(mass * state) - state]
        while len(terms) <= DEGREE:
            terms.append(4 * solve(mass * terms[-1]) - 2 * terms[-1] - terms[-2])
        state = weights @ terms


def _factors(matrix: Any) -> Any:
    from scipy.sparse.linalg import splu

    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _read(cells: Sequence[Array], states: Sequence[Array], axes: Sequence[Array]) -> Array:
    """A row for each point of the grid of `axes`, and within that for each state."""
    from scipy.interpolate import interpn

    values = np.stack(states, axis=-1).reshape(*map(len, cells), -1)
    return np.asarray(
        interpn(cells, values, product(list(axes)), bounds_error=False, fill_value=None).reshape(-1, 1)
    )


def _clearance(balls: Balls, at: Sequence[Array]) -> Array:
    nearest = np.full(np.shape(at[0]), np.inf)
    for *centre, radius in balls:
        nearest = np.minimum(
            nearest, np.sqrt(sum((x - c) ** 2 for x, c in zip(at, centre, strict=True))) - radius
        )
    return nearest


def _filled(balls: Balls, at: Sequence[Array], width: float) -> Array:
    return np.asarray((1 + np.tanh(np.maximum(_clearance(balls, at) / width, -8))) / 2)


@labelled("porous cube", "volume reference")
@dataclass(frozen=True)
class PorousCube(Tabulated):
    balls: Balls
    resolutions, finest = (16, 24, 32, 48, 64), (96, 144)

    @property
    def axes(self) -> list[Array]:
        return [centres(0, 1, 28)] * 3

    def is_inside(self, points: Array) -> Array:
        return _clearance(self.balls, list(points.T)) > 0

    def table(self, resolution: int) -> Array:
        from scipy import sparse
        from scipy.sparse.linalg import cg

        cells, h = [centres(0, 1, resolution)] * 3, 1 / resolution
        x, y, z = at = list(product(cells).T)
        waves, square = np.sin(np.pi * np.array([x, 10 * y, 5 * z])), x * x + y * y + z * z
        source = 20 * np.exp(waves.sum(axis=0)) * (square - 1) / (square + 1) + 100 * waves.prod(axis=0)
        mass = _filled(self.balls, at, h)
        matrix = outflow(cells, lambda _, faces: _filled(self.balls, faces, h))
        matrix += sparse.diags_array(mass * np.where(z < 0.5, 64, 100))
        u, failed = cg(matrix, mass * source, rtol=1e-8, M=sparse.diags_array(1 / matrix.diagonal()))
        if failed:
            raise RuntimeError("conjugate gradients for the reference did not converge")
        return _read(cells, [u], self.axes)


@labelled("heat exchanger", "volume reference", "extrapolated reference")
@dataclass(frozen=True)
class HeatExchanger(Tabulated):
    """One quarter is solved, by symmetry."""

    hot: Balls
    warm: Balls
    # Cells along x. The finest have faces at the grid's points.
    resolutions, finest = (40, 60, 90, 130), (288, 576)

    @property
    def axes(self) -> list[Array]:
        return [centres(-8, 8, 48), centres(-12, 12, 72), np.linspace(0, 3, 7)]

    def is_inside(self, points: Array) -> Array:
        return _clearance(self.hot + self.warm, list(points.T[:2])) > 0

    def best_tables(self) -> Iterable[Array]:
        """Richardson's extrapolation of each of the finest tables, from that on half as many cells."""
        tables = map(self.table, (self.finest[0] // 2, *self.finest))
        return (second + (second - first) / 3 for first, second in pairwise(tables))

    def table(self, resolution: int) -> Array:
        from scipy import sparse

        cells, h, holes = (
            [centres(0, 8, resolution), centres(0, 12, 3 * resolution // 2)],
            8 / resolution,
            self.hot + self.warm,
        )
        x, y = at = list(product(cells).T)
        mass = _filled(holes, at, h)
        rims = np.where(_clearance(holes, at) > -8 * h, 2 * mass * (1 - mass) / h, 0)  # the step's slope
        wall = ((x > 8 - h) * 1.0 + (y > 12 - h)) / (h * (1 + h / 2))
        heat = rims * np.where(_clearance(self.hot, at) < _clearance(self.warm, at), 5, 1) + 0.1 * wall
        matrix = outflow(cells, lambda _, faces: _filled(holes, faces, h)) + sparse.diags_array(rims + wall)
        steady = _factors(matrix).solve(heat)
        states = [
            steady - left
            for _, left in zip(self.axes[2], decay(mass, matrix, steady, self.axes[2][1]), strict=False)
        ]
        return _read(cells, states, [np.abs(axis) for axis in self.axes[:2]])


@labelled("uneven plate", "volume reference")
@dataclass(frozen=True)
class UnevenPlate(Tabulated):
    """The solution is a periodic part, less the decay of its value at the start."""

    resolutions, finest = (16, 32, 64, 128), (256, 512)

    @property
    def axes(self) -> list[Array]:
        return [centres(0, 1, 32), centres(0, 1, 40), np.linspace(0, 5, 17)]

    def table(self, resolution: int) -> Array:
        from scipy import sparse

        cells, h = [centres(0, 1, resolution)] * 2, 1 / resolution
        x, y = at = product(cells).T
        sides = 2 / h**2 * np.exp(field_at(x, y)) * (np.abs(at - 0.5) > 0.5 - h).sum(axis=0)
        matrix = outflow(cells, lambda _, faces: np.exp(field_at(*faces))) + sparse.diags_array(sides)
        source = 200 * np.sin(np.pi * x) * np.sin(5 * np.pi * y) + 0j
        periodic, times = _factors(matrix + 1j * np.pi * sparse.eye_array(len(x))).solve(source), self.axes[2]
        rest = decay(np.ones(len(x)), matrix, periodic.imag, times[1])
        states = [
            (periodic * np.exp(1j * np.pi * t)).imag - left for t, left in zip(times, rest, strict=False)
        ]
        return _read(cells, states, self.axes[:2])


@labelled("two speeds", "volume reference")
@dataclass(frozen=True)
class TwoSpeeds(Tabulated):
    """By leapfrog steps. A face on the interface has the harmonic mean across it and the arithmetic mean along it."""

    resolutions, finest = (32, 64, 96, 128), (384, 768)

    @property
    def axes(self) -> list[Array]:
        return [centres(-1, 1, 40), centres(-1, 1, 40), np.linspace(0, 5, 21)]

    def table(self, resolution: int) -> Array:
        cells, h = [centres(-1, 1, resolution)] * 2, 2 / resolution

        def conductivity(axis: int, faces: list[Array]) -> Array:
            level = field_at(*((x + 1) / 2 for x in faces))
            slopes = np.gradient(level, h)
            steepness = np.hypot(*slopes)
            fast, across = np.clip(0.5 + level / (h * steepness), 0, 1), (slopes[axis] / steepness) ** 2
            return np.asarray(across / (1 - fast * 11 / 12) + (1 - across) * (1 + 11 * fast))

        (x, y), steps = product(cells).T, math.ceil(self.axes[2][1] * math.sqrt(24) / (0.95 * h))
        matrix = (outflow(cells, conductivity) * (self.axes[2][1] / steps) ** 2).todia()
        states = [u := np.exp(-((x + 0.5) ** 2 + y**2) / 0.18)]
        change = matrix @ u / 2
        for _ in self.axes[2][1:]:
            for _ in range(steps):
                change -= matrix @ u
                u = u + change
            states.append(u)
        return _read(cells, states, self.axes[:2])
