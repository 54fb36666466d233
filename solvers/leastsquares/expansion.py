"""Fields as combinations of fixed basis functions, with weights by least squares on the collocated terms."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.leastsquares.models import TILE_ENTRIES, Basis, Combination
from pinnarena.solvers.leastsquares.tanh_layer import TanhLayer
from pinnarena.solvers.levenberg_marquardt import LevenbergMarquardt
from pinnarena.solvers.portable import Outputs
from pinnarena.solvers.problem import Derivative
from pinnarena.solvers.problem.analysis.symmetries import symmetries_of
from pinnarena.solvers.residuals import Batch, Block, Residuals

MEAN_POINTS, TALL = 1024, 2
MOST_ITERATIONS, MOST_CLIMBS = 30, 6
RANK = 1e-14  # the smallest singular value that a step uses, as a share of the largest
ITERATION = LevenbergMarquardt(ease=1e-4, stiffen=100, least=RANK**2, most=100, thorough=True)
STALLED = 0.95  # a step that leaves this share of the sum of squares has gained nothing
MATCHING = 1e-12  # the damping of a fit to given values, as a share of the trace
CONVERGED = 1e-22  # of the initial sum of squares


class Tile(NamedTuple):
    block: Block
    batch: Batch
    jets: list[Array]  # of the basis, by site: (points, nodes, streams, functions)
    functions: Array | slice = slice(None)  # the numbers of those, if the others are zero at these points


class Expansion:
    """The `solution` holds the weights, field by field, and then the problem's unknown coefficients."""

    def __init__(self, residuals: Residuals, basis: Basis, width: int | None = None) -> None:
        self.residuals, self.basis, problem = residuals, basis, residuals.problem
        self.width = width or basis(np.zeros((1, len(problem.coordinates))), ()).shape[1]
        self.size = self.width * len(problem.fields)
        self.solution = np.r_[np.zeros(self.size), residuals.first_guess]

    @property
    def weights(self) -> Array:
        return self.solution[: self.size].reshape(-1, self.width).T

    @property
    def predict(self) -> Outputs:
        return self.residuals.outputs(Combination(self.basis, self.weights), self.solution[self.size :])

    def tiles(self, block: Block, batch: Batch) -> Iterator[Tile]:
        size = max(1, TILE_ENTRIES // (self.width * block.rows_a_point))
        for first in range(0, len(batch), size):
            tile = batch[first : first + size]
            yield Tile(block, tile, jets_of(self.basis, self.width, block, tile))

    def rebind(self, block: Block, batch: Batch, points: Array) -> Batch:
        """For points that differ from the batch's only in what the basis does not see."""
        return block.bind(points, self.residuals.problem.coefficients)

    def _linearise(self, tile: Tile) -> tuple[list[Array], Array, list[Any]]:
        outputs = [np.tensordot(jet, self.weights[tile.functions], 1) for jet in tile.jets]
        residuals, slopes = tile.block.linearise(tile.batch, outputs, self.solution[self.size :])
        return outputs, np.hstack(residuals), slopes

    def values(self, tiles: Iterable[Tile]) -> Array:
        """One block's residuals: a row a point and a column a term."""
        return np.vstack([self._linearise(tile)[1] for tile in tiles])

    def rows(self, tiles: Iterable[Tile]) -> tuple[Array, Array]:
        """The residuals' Jacobian and values. Every collocated equation is one row, of weight one."""
        jacobians, values = zip(*map(self._rows, tiles), strict=True)
        return np.vstack(jacobians), np.concatenate(values)

    def _rows(self, tile: Tile) -> tuple[Array, Array]:
        """The columns are those of the tile's functions, field by field, and then the unknowns."""
        (outputs, residuals, slopes), count, width = (
            self._linearise(tile),
            len(tile.batch),
            tile.jets[0].shape[3],
        )
        size = width * len(self.residuals.problem.fields)
        jacobian = np.zeros((*residuals.shape, size + len(self.residuals.first_guess)))
        for term, only in enumerate(np.eye(residuals.shape[1]).tolist()):
            adjoints, jacobian[:, term, size:] = tile.block.adjoints(outputs, slopes, only)
            for adjoint, jet in zip(adjoints, tile.jets, strict=True):
                by_field = adjoint.reshape(count, -1, adjoint.shape[2]).swapaxes(1, 2)
                jacobian[:, term, :size] += (by_field @ jet.reshape(count, -1, width)).reshape(count, -1)
        return jacobian.reshape(residuals.size, -1), residuals.ravel()

    def _linear_system(self, batches: Sequence[Batch]) -> tuple[Array, Array]:
        """A field that is fixed only up to a constant gets a mean of zero, or it could drift by millions."""
        jacobian, values = self.rows(itertools.chain(*map(self.tiles, self.residuals.trained, batches)))
        for field in symmetries_of(self.residuals.problem).constants:
            inputs, row = batches[0].inputs[0][:MEAN_POINTS, 0], np.zeros(len(self.solution))
            row[field * self.width : (field + 1) * self.width] = self.basis(inputs, ()).mean(axis=0)
            jacobian, values = np.vstack([jacobian, row]), np.r_[values, row @ self.solution]
        return jacobian, values

    def _squares(self, blocks: Sequence[Block], batches: Sequence[Batch]) -> Iterator[tuple[str, Array]]:
        for block, batch in zip(blocks, batches, strict=True):
            yield from zip(block.names, np.square(self.values(self.tiles(block, batch))).T, strict=True)

    def losses(self, batches: Sequence[Batch]) -> dict[str, float]:
        """For batches of the stated blocks."""
        return {
            name: float(squares.mean()) for name, squares in self._squares(self.residuals.blocks, batches)
        }

    def match(self, inputs: Array, fields: Array) -> None:
        """Sets the weights so that the fields have these values."""
        basis = self.basis(inputs, ())
        gram = basis.T @ basis
        weights = np.linalg.solve(gram + MATCHING * gram.trace() * np.eye(len(gram)), basis.T @ fields)
        self.solution[: self.size] = weights.T.ravel()

    def fit(self, batches: Sequence[Batch]) -> Iterator[bool]:
        """Gauss–Newton, yielding after each solve whether it was the last. A linear problem needs one."""
        if self.residuals.problem.is_linear:
            self.step(batches)
        else:
            yield from self._full_steps(batches)
            yield from self._damped_steps(batches)
        yield True

    def _sum_of_squares(self, batches: Sequence[Batch]) -> float:
        return float(sum(squares.sum() for _, squares in self._squares(self.residuals.trained, batches)))

    def step(self, batches: Sequence[Batch]) -> None:
        """The minimum-norm step, as the Moore–Penrose inverse gives."""
        jacobian, values = self._linear_system(batches)
        if np.isfinite(jacobian).all() and np.isfinite(values).all():
            if len(values) > TALL * len(self.solution):  # pivoting is slow, so it gets only the triangle
                values, jacobian = scipy.linalg.qr_multiply(jacobian, values)
            step = scipy.linalg.lstsq(jacobian, values, RANK, check_finite=False, lapack_driver="gelsy")[0]
            self.solution = self.solution - step
        else:
            self.solution = np.full_like(self.solution, np.nan)

    def _full_steps(self, batches: Sequence[Batch]) -> Iterator[bool]:
        """Full steps may climb before they converge, where descent would crawl. The best of them is what shows."""
        start = best = current = self.solution
        initial = previous = self._sum_of_squares(batches)
        lowest, climbs = math.inf, 0
        for _ in range(MOST_ITERATIONS):
            self.solution = current
            self.step(batches)
            current, total = self.solution, self._sum_of_squares(batches)
            climbs += not total < STALLED * previous
            settled = STALLED * previous < total < previous / STALLED or total < CONVERGED * initial
            if total < lowest:
                best, lowest = current, total
            self.solution, previous = best, total
            yield False
            if settled or climbs > MOST_CLIMBS or not math.isfinite(total):
                break
        self.solution = best if lowest < initial else start

    def _damped_steps(self, batches: Sequence[Batch]) -> Iterator[bool]:
        def loss_at(solution: Array) -> float:
            self.solution = solution
            return self._sum_of_squares(batches)

        damping = ITERATION.least
        for _ in range(MOST_ITERATIONS):
            start, before = self.solution, self._sum_of_squares(batches)
            if not (solve := self._damped(batches)):
                self.solution = np.full_like(start, np.nan)
                return
            best, after, damping = ITERATION.step(solve, loss_at, before, damping)
            self.solution = start if best is None else best
            if after >= STALLED * before:
                return
            yield False

    def _damped(self, batches: Sequence[Batch]) -> Callable[[float], Array | None] | None:
        """The next solution for any damping, by singular values: these bases are too ill conditioned for less."""
        (jacobian, values), start = self._linear_system(batches), self.solution
        if not (np.isfinite(jacobian).all() and np.isfinite(values).all()):
            return None
        projected, triangle = scipy.linalg.qr_multiply(jacobian, values)
        left, singular, right = np.linalg.svd(triangle, full_matrices=False)
        pull = singular * (projected @ left)
        return lambda damping: start - (pull / (singular**2 + damping * singular[0] ** 2)) @ right


def jets_of(basis: Basis, width: int, block: Block, batch: Batch) -> list[Array]:
    jets = []
    for site, inputs, coefficients in zip(block.sites, batch.inputs, batch.coefficients, strict=True):
        flat, streams = inputs.reshape(-1, inputs.shape[2]), site.jet.streams(coefficients)
        jet = np.zeros((len(flat), len(streams), width))
        for index in block.streams_read(site):
            jet[:, index] = _combination(basis, flat, streams[index])
        jets.append(jet.reshape(*inputs.shape[:2], *jet.shape[1:]))
    return jets


def _combination(basis: Basis, inputs: Array, derivatives: dict[Derivative, float]) -> Array:
    if isinstance(basis, TanhLayer):
        return basis.combination(inputs, derivatives)
    return np.asarray(sum(c * basis(inputs, axes) for axes, c in derivatives.items()))
