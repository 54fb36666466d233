"""An `Expansion` in functions that each live on one subdomain, by sparse normal equations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.subdomains import Group
from pinnarena.solvers.leastsquares.decomposed.layers import LocalCombination, LocalLayers
from pinnarena.solvers.leastsquares.expansion import Expansion, Tile, jets_of
from pinnarena.solvers.portable import Function, Outputs
from pinnarena.solvers.residuals import Batch, Block, Residuals
from pinnarena.solvers.sparse import Rows, SparseGram, SparseRows

# As shares of the Gram matrix's mean diagonal. Overlapping layers are nearly dependent, so some damping is needed.
LEAST_DAMPING, MATCHING = 3e-13, 1e-9
REFINEMENTS = 3  # of a solution of the normal equations


class SparseExpansion(Expansion):
    """Derivatives grow as subdomains shrink, so each term is weighted to give its rows a mean square length of one."""

    def __init__(self, residuals: Residuals, layers: LocalLayers) -> None:
        super().__init__(residuals, layers.near(np.zeros(1, int))[0], layers.width)
        self.layers, self.factors = layers, dict[Block, Array]()
        self.emphasis: Mapping[str, float] = {}  # further factors, by term
        self.known: WeakKeyDictionary[Batch, list[tuple[Group, Tile]]] = WeakKeyDictionary()

    @property
    def predict(self) -> Outputs:
        return self.residuals.outputs(LocalCombination(self.layers, self.weights), self.solution[self.size :])

    def _grouped(self, block: Block, batch: Batch) -> list[tuple[Group, Tile]]:
        if batch not in self.known:
            self.known[batch] = []
            for group in self.layers.subdomains.groups(batch.inputs):
                (basis, functions), own = self.layers.near(group.subdomains), batch[group.rows]
                jets = jets_of(basis, len(functions), block, own)
                self.known[batch].append((group, Tile(block, own, jets, functions)))
        return self.known[batch]

    def rebind(self, block: Block, batch: Batch, points: Array) -> Batch:
        grouped, again = self._grouped(block, batch), super().rebind(block, batch, points)
        self.known[again] = [(group, tile._replace(batch=again[group.rows])) for group, tile in grouped]
        return again

    def tiles(self, block: Block, batch: Batch) -> Iterator[Tile]:
        return (tile for _, tile in self._grouped(block, batch))

    def basis_at(self, inputs: Array) -> SparseRows:
        groups = []
        for group in self.layers.subdomains.groups([inputs[:, None]]):
            basis, functions = self.layers.near(group.subdomains)
            groups.append(Rows(group.rows, functions, basis(inputs[group.rows], ()), group.cell))
        return SparseRows(groups, (len(inputs), self.width))

    def match(self, inputs: Array, fields: Array) -> None:
        inverse = _inverse(SparseGram(matrix := self.basis_at(inputs)), MATCHING)
        self.solution[: self.size] = np.concatenate([inverse(values @ matrix) for values in fields.T])

    def weighted(self, batches: Sequence[Batch]) -> Array:
        """The residuals, in the order of the rows of `jacobian`."""
        if not self.factors:
            self.jacobian(batches)
        pairs = zip(self.residuals.trained, batches, strict=True)
        return np.concatenate(
            [(self.factors[pair[0]] * self.values(self.tiles(*pair))).ravel() for pair in pairs]
        )

    def jacobian(self, batches: Sequence[Batch]) -> SparseRows:
        """It sets the `factors`, if there are none."""
        groups, first = [], 0
        starts, unknowns = (
            np.arange(0, self.size, self.width)[:, None],
            np.arange(self.size, len(self.solution)),
        )
        for block, batch in zip(self.residuals.trained, batches, strict=True):
            parts = [self._rows(tile)[0] for tile in self.tiles(block, batch)]
            if block not in self.factors:
                squares = np.concatenate([np.einsum("ij,ij->i", part, part) for part in parts])
                lengths = np.sqrt(squares.reshape(len(batch), -1).mean(axis=0))
                emphasis = [self.emphasis.get(name, 1) for name in block.names]
                self.factors[block] = emphasis / np.where(lengths > 0, lengths, 1)
            for part, (group, tile) in zip(parts, self._grouped(block, batch), strict=True):
                part *= np.tile(self.factors[block], len(group.rows))[:, None]
                columns = np.r_[(starts + tile.functions).ravel(), unknowns]
                groups.append(Rows(first + np.arange(len(part)), columns, part, group.cell))
                first += len(part)
        return SparseRows(groups, (first, len(self.solution)))

    def linearised(self, batches: Sequence[Batch]) -> Function:
        """From `weighted` residuals to the step that removes them, with the Jacobian as it is now."""
        inverse = _inverse(SparseGram(jacobian := self.jacobian(batches)), LEAST_DAMPING)
        return lambda values: -inverse(values @ jacobian)

    def _sum_of_squares(self, batches: Sequence[Batch]) -> float:
        return float(np.square(self.weighted(batches)).sum())

    def _damped(self, batches: Sequence[Batch]) -> Callable[[float], Array | None] | None:
        jacobian, values, start = self.jacobian(batches), self.weighted(batches), self.solution
        gram = SparseGram(jacobian)

        def solve(damping: float) -> Array:
            inverse, step = _inverse(gram, max(damping, LEAST_DAMPING)), np.zeros(len(start))
            for _ in range(REFINEMENTS):
                step -= inverse((values + jacobian @ step) @ jacobian)
            return start + step

        return solve if np.isfinite(gram.trace + values.sum()) else None

    def step(self, batches: Sequence[Batch]) -> None:
        solve = self._damped(batches)
        found = solve(0) if solve else None
        self.solution = np.full_like(self.solution, np.nan) if found is None else found


def _inverse(gram: SparseGram, damping: float) -> Function:
    """With more damping, if rounding leaves the matrix indefinite."""
    tried = (gram.inverse(damping * 100**power * gram.trace / len(gram.uses)) for power in range(5))
    return next(filter(None, tried), lambda values: np.full_like(values, np.nan))
