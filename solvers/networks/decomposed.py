"""A network for each subdomain, blended by windows: the FBPINN of Moseley, Markham and Nissen-Meyer (2023)."""

import copy
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from pinnarena.solvers.arrays import Array, Resident, on_host
from pinnarena.solvers.geometry.subdomains import Cells, Group, Subdomains, ramp
from pinnarena.solvers.networks.engine.engine import Batches, Engine, Losses, losses_of
from pinnarena.solvers.residuals import Batch, Block, Selection
from pinnarena.solvers.sparse import Rows


class Blend(nn.Module):
    """Copies of `network` on all the subdomains, or on `count` of them whose centres are its first parameter."""

    spacing: Tensor

    def __init__(self, network: nn.Module, subdomains: Subdomains, count: int | None) -> None:
        super().__init__()
        centres = torch.from_numpy(subdomains.centres(np.arange(count or len(subdomains))))
        self.centres, self.ramp = (
            nn.Parameter(centres, bool(count)),
            ramp(subdomains.smoothness).coef.tolist(),
        )
        self.networks = nn.ModuleList(copy.deepcopy(network) for _ in centres)
        self.register_buffer("spacing", torch.from_numpy(subdomains.spacing))

    def _windowed(self, network: nn.Module, local: Tensor) -> Tensor:
        nearness, factors, window = (1 - local.abs()).clamp(min=0), torch.zeros_like(local), 1
        for coefficient in reversed(self.ramp):
            factors = factors * nearness + coefficient
        for factor in factors.unbind(1):
            window = window * factor[:, None]
        return window * network(local)

    def forward(self, x: Tensor) -> Tensor:
        pairs = zip(self.networks, self.centres, strict=True)
        return sum(self._windowed(network, (x - centre) / self.spacing) for network, centre in pairs)


class Decomposed:
    """It has the interface of `Engine`, and passes each point through only the networks whose windows reach it.

    `engine_of` gives the engine of a `Blend` of so many networks. `parameters` ends with so many `unknowns`.
    """

    def __init__(
        self, engine_of: Callable[[int], Engine], subdomains: Subdomains, parameters: Array, unknowns: int
    ) -> None:
        self.engine_of, self.subdomains, self.parameters = cache(engine_of), subdomains, parameters
        numbers = np.arange(len(parameters))
        self.shared = numbers[len(numbers) - unknowns :]
        self.by_subdomain = numbers[: len(numbers) - unknowns].reshape(len(subdomains), -1)
        self.groups: WeakKeyDictionary[Batch, tuple[Array, list[tuple[Group, Array, Array]]]] = (
            WeakKeyDictionary()
        )
        self.engine_of(2 ** len(subdomains.counts))

    def _described(self, subdomains: Array) -> tuple[Array, Array]:
        return self.subdomains.centres(subdomains).ravel(), np.r_[
            self.by_subdomain[subdomains].ravel(), self.shared
        ]

    def _loaded(self, count: int, centres: Array, numbers: Array) -> Engine:
        engine = self.engine_of(count)
        engine.parameters[: len(centres)], engine.parameters[len(centres) :] = (
            centres,
            self.parameters[numbers],
        )
        return engine

    def _each(self, selection: Selection) -> Iterator[tuple[Engine, Group, Array, Selection]]:
        """With the numbers of the group's parameters. Its points are padded, at no weight, so that few sizes occur."""
        if (whole := selection.whole) not in self.groups:
            labels, described = np.empty(len(whole), int), []
            for label, group in enumerate(self.subdomains.groups(whole.inputs)):
                labels[group.rows] = label
                described.append((group, *self._described(group.subdomains)))
            self.groups[whole] = labels, described
        labels, described = self.groups[whole]
        labels = labels[selection.rows]
        order, counts = np.argsort(labels, kind="stable"), np.bincount(labels).tolist()
        for count, (group, centres, numbers) in zip(counts, described, strict=False):
            if count:
                places, order, size = (
                    order[:count],
                    order[count:],
                    count + -count % max(8, 2 ** count.bit_length() // 16),
                )
                rows, emphasis = np.full(size, selection.rows[places[0]]), np.zeros(size)
                rows[:count] = selection.rows[places]
                emphasis[:count] = (
                    size / len(selection) * (1 if selection.emphasis is None else selection.emphasis[places])
                )
                engine = self._loaded(len(group.subdomains), centres, numbers)
                yield engine, group._replace(rows=places), numbers, Selection(whole, rows, emphasis)

    def gradient(self, batches: Batches, weights: Mapping[str, float], out: Array) -> Losses:
        out[:], self.latest = (
            0,
            [np.empty((len(selection), len(block.names))) for block, selection in batches],
        )
        for (block, selection), residuals in zip(batches, self.latest, strict=True):
            for engine, group, numbers, padded in self._each(selection):
                engine.gradient([(block, padded)], weights, own := np.empty_like(engine.parameters))
                out[numbers] += own[-len(numbers) :]
                residuals[group.rows] = engine.first_residuals()[: len(group.rows)]
        return [one for pair, own in zip(batches, self.latest, strict=True) for one in losses_of(*pair, own)]

    def first_residuals(self) -> Array:
        return self.latest[0]

    def residuals(self, block: Block, selection: Selection) -> Array:
        found = np.empty((len(selection), len(block.names)))
        for engine, group, _, padded in self._each(selection):
            found[group.rows] = engine.residuals(block, padded)[: len(group.rows)]
        return found

    def sparse_jacobian(self, block: Block, selection: Selection, factors: Array) -> Iterator[Rows]:
        """The rows are numbered as the entries of `factors` are."""
        terms = factors.shape[1]
        for engine, group, numbers, padded in self._each(selection):
            own, count = np.zeros((len(padded), terms)), len(group.rows)
            own[:count] = factors[group.rows]
            columns = engine.fixed.tensor.new_empty(len(engine.parameters), *own.shape)
            engine.jacobian(block, padded, own, columns.numpy() if engine.device.name == "cpu" else columns)
            entries = on_host(columns[-len(numbers) :, :count]).reshape(len(numbers), -1).T
            yield Rows((terms * group.rows[:, None] + np.arange(terms)).ravel(), numbers, entries, group.cell)

    def jacobian(self, block: Block, selection: Selection, factors: Array, out: Resident) -> None:
        out[:] = 0
        for rows in self.sparse_jacobian(block, selection, factors):
            out[(rows.columns[:, None], *np.divmod(rows.numbers, factors.shape[1]))] = rows.entries.T

    def _around(self, cell: Array) -> Engine:
        subdomains = self.subdomains.around(cell, cell)
        return self._loaded(len(subdomains), *self._described(subdomains))

    def values(self, inputs: Array) -> Array:
        def padded(engine: Engine) -> Callable[[Array], Array]:
            return lambda own: engine.values(
                np.resize(own, (2 ** (len(own) - 1).bit_length(), own.shape[1]))
            )[: len(own)]

        return self.subdomains.assemble(inputs, lambda group: padded(self._around(group.cell)))

    def export(self) -> Cells:
        cells = np.ndindex(*(self.subdomains.counts - 1))
        return Cells(self.subdomains, [self._around(np.array(cell)).export() for cell in cells])
