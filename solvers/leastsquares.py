"""Fields as combinations of fixed basis functions, with weights by least squares on the collocated terms."""

import math
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import scipy.linalg

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.blocks import Batch, Block
from pinnarena.solvers.residuals import Residuals
from pinnarena.solvers.terms import Derivative

TILE_ENTRIES = 2**19
MOST_ITERATIONS = 40
DAMPINGS = 0.5 ** np.arange(12)
STALLED = 0.99  # Gauss–Newton ends when a step leaves this share of the sum of squares


class Basis(Protocol):
    def __len__(self) -> int: ...

    def __call__(self, inputs: Array, derivative: Derivative) -> Array:
        """That derivative of every basis function: a row a point."""


class Expansion:
    """The `solution` holds the weights, field by field, and then the problem's unknown coefficients."""

    def __init__(self, residuals: Residuals, basis: Basis) -> None:
        self.residuals, self.basis, problem = residuals, basis, residuals.problem
        self.size = len(basis) * len(problem.fields)
        self.solution = np.r_[np.zeros(self.size), list(problem.unknowns.values())]

    @property
    def weights(self) -> Array:
        return self.solution[: self.size].reshape(-1, len(self.basis)).T

    def predict(self, points: Array) -> Array:
        def values(inputs: Array) -> Array:
            tiles = np.array_split(inputs, math.ceil(len(inputs) * len(self.basis) / TILE_ENTRIES))
            return np.vstack([self.basis(tile, ()) @ self.weights for tile in tiles])

        return self.residuals.predict(values, self.solution[self.size :], points)

    def _tiles(self, block: Block, batch: Batch) -> Iterator[tuple[list[Array], list[Array], list[Array]]]:
        """For each tile: the basis's jets by site, as (points, nodes, streams, basis); residuals; slopes."""
        entries = len(self.basis) * sum(block.nodes(site) * len(site.jet) for site in block.sites)
        size = max(1, TILE_ENTRIES // entries)
        for first in range(0, len(batch), size):
            tile, jets = batch[first : first + size], []
            for site, inputs, coefficients in zip(block.sites, tile.inputs, tile.coefficients, strict=True):
                flat = inputs.reshape(-1, inputs.shape[2])
                jet = np.zeros((len(flat), len(site.jet), len(self.basis)))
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

    def _linear_system(self, batches: Sequence[Batch]) -> tuple[Array, Array]:
        """The residuals' Jacobian and values. Every collocated equation is one row, of weight one."""
        pairs = list(zip(self.residuals.blocks, batches, strict=True))
        count, width = sum(len(block.names) * len(batch) for block, batch in pairs), len(self.basis)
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
        """Damped Gauss–Newton, yielding after each solve whether it was the last. A linear problem needs one."""
        for iteration in range(1, MOST_ITERATIONS + 1):
            jacobian, values = self._linear_system(batches)
            if not (np.isfinite(jacobian).all() and np.isfinite(values).all()):
                self.solution = np.full_like(self.solution, np.nan)
                break
            # The minimum-norm solution, as the Moore–Penrose inverse gives.
            step = scipy.linalg.lstsq(
                jacobian, values, cond=1e-14, lapack_driver="gelsy", check_finite=False
            )[0]
            if self.residuals.problem.is_linear:
                self.solution = self.solution - step
                break
            before = float(values @ values)
            if self._descend(step, before, batches) > STALLED * before or iteration == MOST_ITERATIONS:
                break
            yield False
        yield True

    def _descend(self, step: Array, before: float, batches: Sequence[Batch]) -> float:
        """Takes the longest halving of `step` that lowers the sum of squares, and returns the sum."""
        start = self.solution
        for damping in DAMPINGS:
            self.solution = start - damping * step
            if (after := sum(squares.sum() for squares in self.squares(batches).values())) < before:
                return float(after)
        self.solution = start
        return before
