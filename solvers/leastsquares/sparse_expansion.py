"""An `Expansion` in functions that each live on one subdomain, by sparse normal equations."""

import os
from collections.abc import Callable, Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.subdomains import Group
from pinnarena.solvers.leastsquares.expansion import Expansion, Tile, jets_of
from pinnarena.solvers.leastsquares.local_layers import LocalCombination, LocalLayers
from pinnarena.solvers.portable import Outputs
from pinnarena.solvers.residuals import Batch, Block, Residuals
from pinnarena.solvers.sparse import Rows, SparseGram, SparseRows

LEAST_DAMPING = float(os.environ.get("LD", 1e-14))  # as a share of the largest entry of the Gram matrix
REFINEMENTS = 3
ROW = 0
CONDITIONS = float(os.environ.get("CW", 1))


class SparseExpansion(Expansion):
    """Derivatives grow as subdomains shrink, so each term is weighted to give its rows a mean length of one."""

    def __init__(self, residuals: Residuals, layers: LocalLayers) -> None:
        super().__init__(residuals, layers.near(np.zeros(1, int))[0], layers.width)
        self.base = {}
        self.layers, self.factors = layers, dict[Block, Array]()
        self.known: WeakKeyDictionary[Batch, list[tuple[Group, Tile]]] = WeakKeyDictionary()

    @property
    def predict(self) -> Outputs:
        return self.residuals.outputs(LocalCombination(self.layers, self.weights), self.solution[self.size :])

    def _grouped(self, block: Block, batch: Batch) -> list[tuple[Group, Tile]]:
        if batch not in self.known:
            self.known[batch] = []
            for group in self.layers.subdomains.groups(batch.inputs):
                (basis, functions), own = self.layers.near(group.subdomains), batch[group.rows]
                self.known[batch].append(
                    (group, Tile(block, own, jets_of(basis, len(functions), block, own), functions))
                )
        return self.known[batch]

    def tiles(self, block: Block, batch: Batch) -> Iterator[Tile]:
        return (tile for _, tile in self._grouped(block, batch))

    def match(self, inputs: Array, fields: Array) -> None:
        groups = []
        for group in self.layers.subdomains.groups([inputs[:, None]]):
            basis, functions = self.layers.near(group.subdomains)
            groups.append(Rows(group.rows, functions, basis(inputs[group.rows], ()), group.cell))
        gram = SparseGram(matrix := SparseRows(groups, (len(inputs), self.width)))
        inverse = gram.inverse(1e-8 * gram.trace / self.width)
        assert inverse
        self.solution[: self.size] = np.concatenate([inverse(values @ matrix) for values in fields.T])

    def _weighted(self, block: Block, batch: Batch) -> Array:
        if block not in self.factors:
            rows = (self._rows(tile)[0] for tile in self.tiles(block, batch))
            squares = np.concatenate([np.einsum("ij,ij->i", own, own) for own in rows]).reshape(
                len(batch), -1
            )
            lengths = np.sqrt(squares.mean(axis=0) * (1 - ROW) + ROW * squares)
            self.factors[block] = (1 if block.is_equation else CONDITIONS) / np.where(lengths > 0, lengths, 1)
            self.base[block] = self.factors[block]
        return self.factors[block]

    def reweight(self, batches, power, q, cell):
        pairs = list(zip(self.residuals.trained, batches))
        rs = []
        for b, a in pairs:
            self._weighted(b, a)
            r = np.linalg.norm(self.base[b] * self.values(self.tiles(b, a)), axis=1)
            if cell:
                n = [len(t.batch) for t in self.tiles(b, a)]
                r = np.repeat(np.sqrt(np.add.reduceat(r**2, np.cumsum(n) - n) / n), n)
            rs.append(r)
        c = np.quantile(rs[0], q)
        for (b, a), r in zip(pairs, rs):
            self.factors[b] = self.base[b] / np.sqrt(1 + (r / c) ** power)[:, None]

    def _sum_of_squares(self, batches: Sequence[Batch]) -> float:
        return sum(
            float(np.square(self._weighted(*pair) * self.values(self.tiles(*pair))).sum())
            for pair in zip(self.residuals.trained, batches, strict=True)
        )

    def _system(self, batches: Sequence[Batch]) -> tuple[SparseRows, Array]:
        groups, values, first = [], [], 0
        starts, unknowns = (
            np.arange(0, self.size, self.width)[:, None],
            np.arange(self.size, len(self.solution)),
        )
        for block, batch in zip(self.residuals.trained, batches, strict=True):
            start, all_factors = first, self._weighted(block, batch).ravel()
            for group, tile in self._grouped(block, batch):
                jacobian, own = self._rows(tile)
                factors = all_factors[first - start :][: len(own)]
                jacobian *= factors[:, None]
                columns = np.r_[(starts + tile.functions).ravel(), unknowns]
                groups.append(Rows(first + np.arange(len(own)), columns, jacobian, group.cell))
                values.append(factors * own)
                first += len(own)
        return SparseRows(groups, (first, len(self.solution))), np.concatenate(values)

    def _damped(self, batches: Sequence[Batch]) -> Callable[[float], Array | None] | None:
        (jacobian, values), start = self._system(batches), self.solution
        gram = SparseGram(jacobian)

        def solve(damping: float) -> Array | None:
            if not (inverse := gram.inverse(max(damping, LEAST_DAMPING) * 30 * gram.trace / len(start))):
                return None
            step = np.zeros(len(start))
            for _ in range(REFINEMENTS):
                step -= inverse((values + jacobian @ step) @ jacobian)
            return start + step

        return solve if np.isfinite(gram.trace + values.sum()) else None

    def step(self, batches: Sequence[Batch]) -> None:
        solve = self._damped(batches)
        tried = (solve(LEAST_DAMPING * 100**power) for power in range(4)) if solve else ()
        self.solution = next((one for one in tried if one is not None), np.full_like(self.solution, np.nan))
