"""The two ways to run a frozen layer: over the whole domain at once, or over space and onwards in time."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.stats.qmc  # noqa: F401  (for Sobol points: loaded here, it stays off the clock)
from scipy.integrate import Radau

from pinnarena.solvers.arrays import Array, finite
from pinnarena.solvers.formulas import as_data
from pinnarena.solvers.leastsquares.expansion import Expansion
from pinnarena.solvers.leastsquares.kinks import Kinked
from pinnarena.solvers.leastsquares.method_of_lines import OdeSystem, is_initial
from pinnarena.solvers.leastsquares.models import CUBIC_NODES, Basis, Cubics, Modal
from pinnarena.solvers.leastsquares.tanh_layer import MANY_AXES, TanhLayer
from pinnarena.solvers.leastsquares.waves import keeps_its_waves
from pinnarena.solvers.method import Solver
from pinnarena.solvers.portable import Function, Outputs
from pinnarena.solvers.problem import Problem, Region, Slice, sobol, uniform
from pinnarena.solvers.problem.analysis.values import given_values
from pinnarena.solvers.problem.interfaces import levels_of
from pinnarena.solvers.residuals import TO_ROUNDING, Batch, Block, Residuals, compile_problem
from pinnarena.solvers.residuals.quadrature import gauss_legendre
from pinnarena.solvers.residuals.steps import with_previous

# Units by default: on a line, on a line that moves exactly in time, on one that is integrated, and otherwise.
LINE_UNITS, EXACT_UNITS, INTEGRATED_UNITS, OTHER_UNITS = 200, 720, 400, 1500
KINK_UNITS = 24  # at least, for each interface
POINTS_A_UNIT, PANEL = 3, 12
NUDGE = 1e-3  # for differences of the data: it also caps the wave number of a jump
MOST_PSEUDO_STEPS, LONGEST_PSEUDO_STEP = 200, 1000  # times the first
SPURIOUS_GROWTH, FAINT = 5, 1e-5  # in e-foldings over the whole time; as a share of the largest mode
INTEGRATOR_STEPS = 25  # in one step of the run


def _interior(problem: Problem, region: Slice, units: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Points with the weights of a quadrature: Gauss panels on a line, and Sobol points otherwise."""
    free = [axis for axis in range(len(problem.coordinates)) if axis not in dict(region.pinned)]
    if len(free) > 1:
        points = region.sample(POINTS_A_UNIT * units, sobol, rng)
        return points, np.full(len(points), 1 / len(points))
    panels, (nodes, weights) = math.ceil(POINTS_A_UNIT * units / PANEL), gauss_legendre(PANEL)
    unit = (np.arange(panels)[:, None] + nodes).ravel() / panels
    points = region.on_grid([low + unit * (high - low) for low, high in problem.domain.limits])
    return points, np.resize(weights, len(points)) / panels


def _condition_points(region: Region, units: int, rng: np.random.Generator) -> Array:
    """In many dimensions, nearly all of a domain is close to its boundary."""
    return region.sample(max(64, 2 * units if region.sides >= 2 * MANY_AXES else units // 2), sobol, rng)


def _wave_numbers(residuals: Residuals, blocks: list[Block], points: Array) -> Array:
    """√(1 + ‖∂f‖² / ‖f‖²) along each scaled coordinate, where the data f are the blocks' residuals of a zero field."""
    zero = Expansion(residuals, lambda inputs, _: np.zeros((len(inputs), 1)))

    def data(at: Array) -> Array:
        values = [zero.values(zero.tiles(b, b.bind(at, residuals.problem.coefficients))) for b in blocks]
        return finite(np.hstack(values))

    here, nudges = data(points), NUDGE * np.diag(residuals.scaling.half)
    slopes = np.array([np.linalg.norm(data(points + nudge) - here) / NUDGE for nudge in nudges])
    return np.asarray(np.hypot(1, slopes / (np.linalg.norm(here) or 1)))


def scaled_levels(residuals: Residuals) -> list[Any]:
    """The interfaces' functions of the inputs, as data."""
    problem, scaling = residuals.problem, residuals.scaling
    each = zip(problem.coordinates, scaling.centre.tolist(), scaling.half.tolist(), strict=True)
    physical = {x: centre + half * x for x, centre, half in each}
    return [as_data(level.xreplace(physical), problem.coordinates) for level in levels_of(problem)]


def _basis(
    residuals: Residuals, axes: list[int], waves: Array, units: int, rng: np.random.Generator
) -> Basis:
    layer, levels = TanhLayer.over(axes, waves, units, rng), scaled_levels(residuals)
    if not levels:
        return layer
    return Kinked(
        layer, TanhLayer.over(axes, waves, max(KINK_UNITS, units // (4 * len(levels))), rng), levels
    )


def initial_fields(residuals: Residuals, points: Array) -> Array:
    """The problem's outputs as they are at the first instant, at the same places in space."""
    problem, starts = residuals.problem, points.copy()
    axis = problem.coordinates.index(problem.time)
    starts[:, axis] = problem.domain.low[axis]
    values = np.tile(residuals.scaling.offsets, (len(points), 1))
    for given in (one for one in given_values(problem) if one.term.name in problem.initial_conditions):
        values[:, given.field] = finite(given.at(problem, starts))
    return values


def one_layer(
    residuals: Residuals, units: int | None, seed: int, guess: Function | None, pseudo_step: float | None
) -> "Fit":
    problem, rng = residuals.problem, np.random.default_rng(seed)
    dimension = len(problem.coordinates)
    units = units or (LINE_UNITS if dimension == 1 else OTHER_UNITS // len(problem.fields))
    points = [_interior(problem, Slice(problem.domain), units, rng)[0]]
    waves = _wave_numbers(residuals, residuals.blocks[:1], points[0]) if dimension > 1 else np.ones(1)
    expansion = Expansion(residuals, _basis(residuals, list(range(dimension)), waves, units, rng))
    points += [_condition_points(block.region, units, rng) for block in residuals.blocks[1:]]
    return Fit(expansion, points, guess, pseudo_step, 2 * units)


class Fit(Solver):
    """Least squares on each block's `points`. Newton's method starts from `guess` at so many of the interior ones."""

    precision, derivatives, is_direct = "float64", "analytic", True

    def __init__(
        self,
        expansion: Expansion,
        points: list[Array],
        guess: Function | None,
        pseudo_step: float | None,
        matched: int | None = None,
    ) -> None:
        self.expansion, self.points, self.parameter_count = expansion, points, len(expansion.solution)
        problem, scaling = expansion.residuals.problem, expansion.residuals.scaling
        self.batches, self.stated = self._bound(expansion.residuals.trained), list[Batch]()
        if guess and not problem.is_linear:
            values = scaling.outputs(guess(points[0][:matched]))
            expansion.match(scaling.inputs(points[0][:matched]), values[:, : len(problem.fields)])
        relaxation = self._relax(pseudo_step) if pseudo_step else ()
        self.work = itertools.chain(relaxation, expansion.fit(self.batches))

    def _bound(self, blocks: list[Block]) -> list[Batch]:
        return [
            block.bind(at, block.problem.coefficients) for block, at in zip(blocks, self.points, strict=True)
        ]

    def _relax(self, step: float) -> Iterator[bool]:
        """One Newton step for each in pseudo-time, which grow as the changes shrink (Mulder and van Leer 1985)."""
        expansion, (interior, *conditions), speed = self.expansion, self.batches, math.inf
        residuals, points, longest = expansion.residuals, self.points[0], LONGEST_PSEUDO_STEP * step
        fields = expansion.predict(points)
        for _ in range(MOST_PSEUDO_STEPS):
            columns = with_previous(points, step, fields[:, : len(residuals.problem.fields)])
            expansion.step([expansion.rebind(residuals.trained[0], interior, columns), *conditions])
            yield False
            before, previous, fields = speed, fields, expansion.predict(points)
            speed = float(np.linalg.norm((fields - previous) / residuals.scaling.amplitudes)) / step
            if (
                not speed > 0
                or (step := step * (np.clip(before / speed, 0.5, 2) if before < math.inf else 1)) > longest
            ):
                return

    def advance(self, progress: float) -> None:
        self.done = next(self.work)

    def predict(self, points: Array) -> Array:
        return self.expansion.predict(points)

    def export(self) -> Outputs:
        return self.expansion.predict

    def losses(self) -> dict[str, float]:
        residuals = self.expansion.residuals
        if not self.stated:
            self.stated = (
                self.batches if residuals.blocks == residuals.trained else self._bound(residuals.blocks)
            )
        return self.expansion.losses(self.stated)

    def held_out(self, count: int) -> float:
        """The root mean square of the residuals at so many new points of each region."""
        blocks, rng = self.expansion.residuals.blocks, np.random.default_rng(0)
        batches = [
            one.bind(one.region.sample(count, uniform, rng), one.problem.coefficients) for one in blocks
        ]
        return math.sqrt(sum(self.expansion.losses(batches).values()))


class TimeIntegrator(Solver):
    """Until the integration has reached a time, the prediction there is the latest state."""

    precision, derivatives, is_direct = "float64", "analytic", True

    def __init__(self, problem: Problem, units: int | None, seed: int) -> None:
        self.problem, self.units, self.rng = problem, units, np.random.default_rng(seed)
        self.residuals = compile_problem(problem, True, TO_ROUNDING)
        self.work = self._work()

    def _system(self) -> OdeSystem:
        problem, dimension = self.problem, len(self.problem.coordinates)
        axis, on_line = (
            problem.coordinates.index(problem.time),
            EXACT_UNITS if problem.is_linear else INTEGRATED_UNITS,
        )
        units = self.units or (on_line if dimension == 2 else OTHER_UNITS) // len(problem.fields)
        start = problem.domain.low[axis]
        interior, weights = _interior(problem, Slice(problem.domain, ((axis, start),)), units, self.rng)
        initial = [block for block in self.residuals.blocks if is_initial(problem, block.region)]
        space = [other for other in range(dimension) if other != axis]
        waves = _wave_numbers(self.residuals, initial, interior) if len(space) > 1 else np.ones(dimension)
        layer = _basis(self.residuals, space, waves, units, self.rng)
        points = []
        for block in self.residuals.blocks:
            inside = block.is_equation or is_initial(problem, block.region)
            at = interior if inside else _condition_points(block.region, units, self.rng).copy()
            at[:, axis] = start
            points.append(at if inside else np.unique(at, axis=0))
        return OdeSystem(self.residuals, layer, points, weights)

    def _work(self) -> Iterator[bool]:
        system = self.system = self._system()
        self.parameter_count = system.size  # at each time
        if self.problem.is_linear and not system.forced and (path := _exact_path(system)):
            self.path: Function = path
            yield True
        size = np.abs(system.start).max() or 1.0
        integrator = Radau(system.rate, -1, system.start, 1, jac=system.jacobian, rtol=1e-7, atol=1e-7 * size)
        times, pieces = [-1.0], []
        while True:
            integrator.step()
            if integrator.status == "failed":
                self.path = Cubics(np.array([-1, 1]), np.full((1, system.size, 4), np.nan))
                yield True
            times.append(integrator.t)
            pieces.append(
                integrator.dense_output()(times[-2] + CUBIC_NODES * (times[-1] - times[-2]))[: system.size]
            )
            if integrator.status == "finished" or len(pieces) % INTEGRATOR_STEPS == 0:
                self.path = Cubics(np.array(times), np.array(pieces))
                yield integrator.status == "finished"

    def advance(self, progress: float) -> None:
        self.done = next(self.work)

    def predict(self, points: Array) -> Array:
        return self.export()(points)

    def export(self) -> Outputs:
        return self.residuals.outputs(self.system.fields(self.path), np.empty(0))


def _exact_path(system: OdeSystem) -> Modal | None:
    """y(t) of a linear system with constant coefficients, from its eigenvectors, if they are well conditioned."""
    size, rest = system.size, np.zeros_like(system.start)
    matrix, source = system.jacobian(-1, rest), system.rate(-1, rest)
    oscillates = system.order == 2 and not matrix[size:, size:].any()  # y″ = Ay needs only A's eigenvectors
    values, vectors = np.linalg.eig(matrix[size:, :size] if oscillates else matrix)
    given = np.r_[system.start, source[-len(vectors) :]].reshape(-1, len(vectors))
    amounts = np.linalg.solve(vectors, given.T).T[:, :, None]
    if np.abs(amounts[:-1]).max() > 1e6 * np.linalg.norm(given[:-1]) or np.abs(
        amounts[-1]
    ).max() > 1e6 * np.linalg.norm(source):
        return None
    if oscillates:  # the discrete operator is not quite symmetric, which lets unresolved waves grow
        sizes, growth = np.abs(amounts).sum(axis=(0, 2)), 2 * np.abs(np.sqrt(-values.astype(complex)).imag)
        is_doubtful = (growth > SPURIOUS_GROWTH) & (sizes < FAINT * sizes.max())
        is_spurious = (values.real < 0) & (is_doubtful | keeps_its_waves(system.problem))
        values = np.where(is_spurious, values.real, values)
    return Modal(values, vectors[:size], amounts[:-1], amounts[-1])
