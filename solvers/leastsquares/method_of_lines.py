"""The method of lines: with fields that are combinations of a basis in space, a problem becomes an ODE.

The weights are c(t) = lift + modes · y(t): the lift meets the boundary conditions, and the modes are orthonormal
combinations that meet their homogeneous form. Projecting the equations onto the modes leaves y⁽ᵐ⁾ = f(t, y, …).
"""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.leastsquares.expansion import Expansion, Tile
from pinnarena.solvers.leastsquares.models import Basis, Evolution
from pinnarena.solvers.portable import Function
from pinnarena.solvers.problem import Derivative, Measurements, Problem, Slice, Term
from pinnarena.solvers.residuals import Residuals

# Singular values below this share of the largest are dropped. Along a whole edge, a stricter rank for the boundary
# would spend modes on making it far more exact than the interior.
RANK, BOUNDARY_RANK = 1e-8, 1e-3


def is_initial(problem: Problem, region: object) -> bool:
    axis = problem.coordinates.index(problem.time)
    return isinstance(region, Slice) and region.pinned == ((axis, problem.domain.low[axis]),)


def depends_on_time(problem: Problem, term: Term) -> bool:
    return bool(term.residual.expression.has(problem.time))


def order_in_time(problem: Problem) -> int | None:
    """1 or 2 if the method of lines applies, and None if it does not.

    Each field has an equation, in which the highest time derivatives have constant coefficients. The conditions
    are linear, and either initial or constant in time.
    """
    fields, coordinates = problem.fields, problem.coordinates
    if (
        problem.time is None
        or len(coordinates) == 1
        or problem.unknowns
        or len(problem.equations) != len(fields)
    ):
        return None
    axis = coordinates.index(problem.time)
    probes = [
        (term, symbol, probe) for term in problem.terms for symbol, probe in term.residual.probes.items()
    ]
    order = max(probe.derivative.count(axis) for _, _, probe in probes)
    evolving, started = set(), set()
    for term, symbol, probe in probes:
        in_time, slope = probe.derivative.count(axis), term.residual.expression.diff(symbol)
        linear = not slope.has(*term.residual.probes)
        if term.residual.integrals or isinstance(term.region, Measurements):
            return None
        if is_initial(problem, term.region):
            fits = (
                linear
                and in_time < order
                and len({other.arguments for other in term.residual.probes.values()}) == 1
            )
            started.add((probe.field, in_time))
        elif term.is_equation:
            fits = probe.arguments == coordinates and (
                in_time < order or (linear and not slope.has(problem.time))
            )
            evolving |= {probe.field} if in_time == order else set()
        else:
            fits = (
                linear
                and not in_time
                and probe.arguments[axis] == problem.time
                and not depends_on_time(problem, term)
            )
        if not fits:
            return None
    starts = sum(is_initial(problem, term.region) for term in problem.terms)
    complete = starts == len(started) and len(evolving) == len(fields) and len(started) == order * len(fields)
    return order if complete and order in (1, 2) else None


class OdeSystem:
    """`points` has each block's at the first instant. `weights` go with the interior ones: a quadrature in space.

    A state is y and, at second order, its rate of change, in the model's scaled time.
    """

    def __init__(self, residuals: Residuals, basis: Basis, points: Sequence[Array], weights: Array) -> None:
        problem = self.problem = residuals.problem
        self.residuals, self.basis, self.points = residuals, basis, points[0].copy()
        self.axis, self.order = problem.coordinates.index(problem.time), order_in_time(problem) or 0
        self.forced = any(depends_on_time(problem, term) for term in problem.terms if term.is_equation)
        self.expansion = Expansion(residuals, self._by_time_order)
        self.shape = len(problem.fields), self.order + 1, self.expansion.width // (self.order + 1)
        self.tiles: list[Tile] = []
        initial: list[Tile] = []
        boundary: list[Tile] = []
        for block, at in zip(residuals.blocks, points, strict=True):
            kind = (
                self.tiles
                if block.is_equation
                else initial
                if is_initial(problem, block.region)
                else boundary
            )
            kind += self.expansion.tiles(block, block.bind(at, problem.coefficients))

        root = np.sqrt(weights)
        self._find_modes(np.repeat(root, len(problem.equations))[:, None], boundary)
        matrices, values = self._linear(initial, np.zeros(self.order * self.size))
        root = np.repeat(root, len(values) // len(root))
        matrix = root[:, None] * np.hstack(matrices)
        self.start = -np.linalg.solve(
            matrix.T @ matrix, (root * values) @ matrix
        )  # the modes are orthonormal

    def _by_time_order(self, inputs: Array, derivative: Derivative) -> Array:
        """A basis whose weights are c, c′ and c″, each of which is read by that time derivative alone."""
        in_space = self.basis(inputs, tuple(axis for axis in derivative if axis != self.axis))
        columns = np.zeros((len(inputs), self.order + 1, in_space.shape[1]))
        columns[:, derivative.count(self.axis)] = in_space
        return columns.reshape(len(inputs), -1)

    def _part(self, jacobian: Array, order: int) -> Array:
        return jacobian.reshape(-1, *self.shape)[:, :, order].reshape(len(jacobian), -1)

    def _find_modes(self, root: Array, boundary: list[Tile]) -> None:
        mass = self._part(self.expansion.rows(self.tiles)[0], self.order)
        left, singular, right = np.linalg.svd(root * mass, full_matrices=False)
        kept = singular > RANK * singular[0]
        self.modes, self.projection = right[kept].T / singular[kept], (root * left[:, kept]).T
        self.lift = np.zeros(len(self.modes))
        if boundary:
            jacobian, values = self.expansion.rows(boundary)
            rows = self._part(jacobian, 0) @ self.modes
            sizes = np.linalg.norm(rows, axis=1)
            free = scipy.linalg.null_space(rows / sizes[:, None], BOUNDARY_RANK)
            self.lift = (
                -self.modes @ scipy.linalg.lstsq(rows / sizes[:, None], values / sizes, BOUNDARY_RANK)[0]
            )
            self.modes, self.projection = self.modes @ free, free.T @ self.projection
        self.size = self.modes.shape[1]

    def _set(self, state: Array) -> None:
        weights = np.zeros((self.order + 1, len(self.modes)))
        weights[:-1] = state.reshape(self.order, -1) @ self.modes.T
        weights[0] += self.lift
        self.expansion.solution = (
            weights.reshape(self.order + 1, self.shape[0], -1).transpose(1, 0, 2).ravel()
        )

    def _linear(self, tiles: list[Tile], state: Array) -> tuple[list[Array], Array]:
        self._set(state)
        jacobian, values = self.expansion.rows(tiles)
        return [self._part(jacobian, order) @ self.modes for order in range(self.order)], values

    def _at(self, time: float) -> list[Tile]:
        if not self.forced:
            return self.tiles
        scaling, block = self.residuals.scaling, self.tiles[0].block
        self.points[:, self.axis] = scaling.centre[self.axis] + time * scaling.half[self.axis]
        batch, ends = (
            block.bind(self.points, self.problem.coefficients),
            np.cumsum([len(t.batch) for t in self.tiles]),
        )
        return [
            tile._replace(batch=batch[end - len(tile.batch) : end])
            for tile, end in zip(self.tiles, ends, strict=True)
        ]

    def rate(self, time: float, state: Array) -> Array:
        self._set(state)
        return np.r_[state[self.size :], -self.projection @ self.expansion.values(self._at(time)).ravel()]

    def jacobian(self, time: float, state: Array) -> Array:
        highest = -self.projection @ np.hstack(self._linear(self._at(time), state)[0])
        return np.vstack([np.eye(len(state))[self.size :], highest])

    def fields(self, path: Function) -> Evolution:
        return Evolution(self.basis, self.axis, self.shape[0], self.lift, self.modes, path)
