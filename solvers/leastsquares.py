"""Fields as combinations of fixed basis functions, with weights by least squares on the collocated terms."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy.linalg

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.blocks import Batch, Block
from pinnarena.solvers.residuals import Residuals
from pinnarena.solvers.terms import Derivative

TILE_ENTRIES = 2**19
MOST_ITERATIONS, MOST_CLIMBS = 30, 6
DECADES = 14  # of singular values that a step uses
STALLED = 0.95  # a step that leaves this share of the sum of squares has gained nothing
CONVERGED = 1e-22  # of the initial sum of squares

# From scaled points and a derivative to that derivative of every basis function: a row a point.
Basis = Callable[[Array, Derivative], Array]


class Expansion:
    """The `solution` holds the weights, field by field, and then the problem's unknown coefficients."""

    def __init__(self, residuals: Residuals, basis: Basis) -> None:
        self.residuals, self.basis, problem = residuals, basis, residuals.problem
        self.width = basis(np.zeros((1, len(problem.coordinates))), ()).shape[1]
        self.size = self.width * len(problem.fields)
        self.solution = np.r_[np.zeros(self.size), list(problem.unknowns.values())]

    @property
    def weights(self) -> Array:
        return self.solution[: self.size].reshape(-1, self.width).T

    def predict(self, points: Array) -> Array:
        def values(inputs: Array) -> Array:
            tiles = np.array_split(inputs, math.ceil(len(inputs) * self.width / TILE_ENTRIES))
            return np.vstack([self.basis(tile, ()) @ self.weights for tile in tiles])

        return self.residuals.predict(values, self.solution[self.size :], points)

    def _tiles(self, block: Block, batch: Batch) -> Iterator[tuple[list[Array], list[Array], list[Array]]]:
        """For each tile: the basis's jets by site, as (points, nodes, streams, basis); residuals; slopes."""
        entries = self.width * sum(block.nodes(site) * len(site.jet) for site in block.sites)
        size = max(1, TILE_ENTRIES // entries)
        for first in range(0, len(batch), size):
            tile, jets = batch[first : first + size], []
            for site, inputs, coefficients in zip(block.sites, tile.inputs, tile.coefficients, strict=True):
                flat = inputs.reshape(-1, inputs.shape[2])
                jet = np.zeros((len(flat), len(site.jet), self.width))
                for index, stream in enumerate(site.jet.streams(coefficients)):
                    if index in block.streams_read(site):
                        jet[:, index] = sum(
                            c * self.basis(flat, derivative) for derivative, c in stream.items()
                        )
                jets.append(jet.reshape(*inputs.shape[:2], *jet.shape[1:]))
            outputs = [np.tensordot(jet, self.weights, 1) for jet in jets]
            yield jets, *block.linearise(tile, outputs, self.solution[self.size :])

    def squares(self, batches: Sequence[Batch]) -> dict[str, Array]:
        """Each term's squared residuals."""
        squares: dict[str, Array] = {}
        for block, batch in zip(self.residuals.blocks, batches, strict=True):
            values = np.vstack([np.hstack(residuals) for _, residuals, _ in self._tiles(block, batch)])
            squares |= dict(zip(block.names, np.square(values).T, strict=True))
        return squares

    def losses(self, batches: Sequence[Batch]) -> dict[str, float]:
        return {name: float(squares.mean()) for name, squares in self.squares(batches).items()}

    def linear_system(self, batches: Sequence[Batch]) -> tuple[Array, Array]:
        """The residuals' Jacobian and values. Every collocated equation is one row, of weight one."""
        pairs = list(zip(self.residuals.blocks, batches, strict=True))
        count, width = sum(len(block.names) * len(batch) for block, batch in pairs), self.width
        jacobian, values, done = np.zeros((count, len(self.solution))), np.empty(count), 0
        for block, batch in pairs:
            for jets, residuals, slopes in self._tiles(block, batch):
                rows = slice(done, done := done + len(residuals) * len(jets[0]))
                values[rows] = np.vstack(residuals)[:, 0]
                terms = jacobian[rows].reshape(len(residuals), len(jets[0]), -1)
                for (term, site, stream, field), slope in zip(block.slopes, slopes, strict=False):
                    slope = np.broadcast_to(slope, jets[site].shape[:2])
                    columns = slice(field * width, (field + 1) * width)
                    terms[term, :, columns] += np.einsum("pn,pnk->pk", slope, jets[site][:, :, stream])
                for (term, unknown), slope in zip(
                    block.unknown_slopes, slopes[len(block.slopes) :], strict=True
                ):
                    terms[term, :, self.size + unknown, None] += slope
        return jacobian, values

    def fit(self, batches: Sequence[Batch]) -> Iterator[bool]:
        """Gauss–Newton, yielding after each solve whether it was the last. A linear problem needs one."""
        if self.residuals.problem.is_linear:
            self._full_step(batches)
        else:
            yield from self._full_steps(batches)
            yield from self._damped_steps(batches)
        yield True

    def _sum_of_squares(self, batches: Sequence[Batch]) -> float:
        return float(sum(squares.sum() for squares in self.squares(batches).values()))

    def _full_step(self, batches: Sequence[Batch]) -> None:
        """The minimum-norm step, as the Moore–Penrose inverse gives."""
        jacobian, values = self.linear_system(batches)
        if np.isfinite(jacobian).all() and np.isfinite(values).all():
            step = scipy.linalg.lstsq(
                jacobian, values, 10.0**-DECADES, check_finite=False, lapack_driver="gelsy"
            )[0]
            self.solution = self.solution - step
        else:
            self.solution = np.full_like(self.solution, np.nan)

    def _full_steps(self, batches: Sequence[Batch]) -> Iterator[bool]:
        """Full steps may climb before they converge, where descent would crawl. The best point is what shows."""
        best = current = self.solution
        initial = lowest = previous = self._sum_of_squares(batches)
        climbs = 0
        for _ in range(MOST_ITERATIONS):
            self.solution = current
            self._full_step(batches)
            current, total = self.solution, self._sum_of_squares(batches)
            climbs += not total < STALLED * previous
            settled = STALLED * previous < total < previous / STALLED or total < CONVERGED * initial
            if total < lowest:
                best, lowest = current, total
            self.solution, previous = best, total
            yield False
            if settled or climbs > MOST_CLIMBS or not math.isfinite(total):
                return

    def _damped_steps(self, batches: Sequence[Batch]) -> Iterator[bool]:
        decade = DECADES
        for _ in range(MOST_ITERATIONS):
            jacobian, values = self.linear_system(batches)
            if not (np.isfinite(jacobian).all() and np.isfinite(values).all()):
                self.solution = np.full_like(self.solution, np.nan)
                return
            decade, after = self._descend(jacobian, values, batches, min(decade + 2, DECADES))
            if after >= STALLED * (values @ values):
                return
            yield False

    def _descend(
        self, jacobian: Array, values: Array, batches: Sequence[Batch], boldest: int
    ) -> tuple[int, float]:
        """A Levenberg–Marquardt step that ignores singular values some decades below the largest.

        It tries fewer decades for as long as that helps, and returns how many it took and the new sum of squares.
        """
        projected, triangle = scipy.linalg.qr_multiply(jacobian, values)
        left, singular, right = np.linalg.svd(triangle, full_matrices=False)
        start, before, pull = self.solution, float(values @ values), singular * (projected @ left)
        lowest, chosen, best = before, 0, start
        for decade in range(boldest, -2, -1):
            self.solution = start - (pull / (singular**2 + (singular[0] * 10.0**-decade) ** 2)) @ right
            after = self._sum_of_squares(batches)
            if after < lowest:
                lowest, chosen, best = after, decade, self.solution
            elif lowest < before:
                break
        self.solution = best
        return chosen, lowest
