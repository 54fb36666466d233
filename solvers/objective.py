"""The PINN loss, Σ weight × mean square of each term, with its gradient and its residuals' Jacobian."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.blocks import Batch, Block
from pinnarena.solvers.jets import Jet
from pinnarena.solvers.models import Model


class BlockLoss:
    """One block's terms on one model. A tile goes forwards and backwards before the next one starts."""

    def __init__(self, block: Block, model: Model) -> None:
        self.block, self.model = block, model
        self.tile = max(1, model.tile_rows // sum(block.nodes(site) * len(site.jet) for site in block.sites))
        self.passes = [model.open(site.jet, self.tile * block.nodes(site)) for site in block.sites]

    def _tiles(self, batch: Batch) -> Iterator[tuple[slice, Batch]]:
        size = math.ceil(len(batch) / math.ceil(len(batch) / self.tile))
        for first in range(0, len(batch), size):
            rows = slice(first, first + size)
            yield rows, batch if size == len(batch) else batch[rows]

    def _forward(self, tile: Batch) -> tuple[list[Array], list[Array], list[Any]]:
        """The model's outputs by site, the residuals, and their slopes."""
        outputs = []
        for way, inputs, coefficients in zip(self.passes, tile.inputs, tile.coefficients, strict=True):
            streams = way.forward(inputs.reshape(-1, inputs.shape[2]), coefficients)
            outputs.append(streams.reshape(inputs.shape[:2] + streams.shape[1:]))
        return outputs, *self.block.linearise(tile, outputs, self.model.unknowns)

    def _adjoints(
        self, outputs: list[Array], slopes: list[Any], pulls: Sequence[Array]
    ) -> tuple[list[Array], Array]:
        """Σ pull × residual over the terms, differentiated by each site's outputs and, by point, by the unknowns."""
        block, adjoints = self.block, [np.zeros(output.shape) for output in outputs]
        by_unknowns = np.zeros((len(outputs[0]), len(self.model.unknowns)))
        for (term, site, stream, field), slope in zip(block.slopes, slopes, strict=False):
            adjoints[site][:, :, stream, field] += pulls[term] * slope
        for (term, unknown), slope in zip(block.unknown_slopes, slopes[len(block.slopes) :], strict=True):
            by_unknowns[:, unknown, None] += pulls[term] * slope
        return [adjoint.reshape(-1, *adjoint.shape[2:]) for adjoint in adjoints], by_unknowns

    def residuals(self, batch: Batch) -> Array:
        """A row a point and a column a term."""
        return np.vstack([np.hstack(self._forward(tile)[1]) for _, tile in self._tiles(batch)])

    def accumulate(self, batch: Batch, weights: Mapping[str, float]) -> Array:
        """Adds the gradient of the weighted mean squares to the model's, and returns the residuals."""
        factors = [2 * weights[name] / len(batch) for name in self.block.names]
        found = np.empty((len(batch), len(factors)))
        for rows, tile in self._tiles(batch):
            outputs, residuals, slopes = self._forward(tile)
            pulls = []
            for term, residual in enumerate(residuals):
                found[rows, term, None] = residual
                pulls.append(
                    residual * (factors[term] if tile.emphasis is None else factors[term] * tile.emphasis)
                )
            adjoints, by_unknowns = self._adjoints(outputs, slopes, pulls)
            if by_unknowns.size:
                self.model.unknowns_gradient += by_unknowns.sum(axis=0)
            for way, adjoint in zip(self.passes, adjoints, strict=True):
                way.backward(adjoint)
        return found

    def jacobian(self, batch: Batch, factors: Array, out: Array) -> None:
        """Adds to `out`, (points, terms, parameters), the derivatives of the residuals times their `factors`."""
        for rows, tile in self._tiles(batch):
            for term, only in enumerate(np.eye(len(self.block.names))):
                outputs, _, slopes = self._forward(tile)  # again for each term: the way back overwrites it
                adjoints, by_unknowns = self._adjoints(
                    outputs, slopes, list((factors[rows] * only).T[:, :, None])
                )
                self.model.split(out[rows, term])[-1] += by_unknowns
                for way, adjoint in zip(self.passes, adjoints, strict=True):
                    way.rows(adjoint, out[rows, term])


class Values:
    """The model as a function of its inputs."""

    def __init__(self, model: Model) -> None:
        self.tile, self.way = model.tile_rows, model.open(Jet(), model.tile_rows)
        self.no_operators = np.empty(0)

    def __call__(self, inputs: Array) -> Array:
        tiles = (inputs[first : first + self.tile] for first in range(0, len(inputs), self.tile))
        return np.concatenate([self.way.forward(tile, self.no_operators)[:, 0] for tile in tiles])


class Objective:
    """The loss on one step's `batches`, with one step's `weights`."""

    def __init__(self, model: Model, names: Sequence[str]) -> None:
        self.model = model
        self.batches: list[tuple[BlockLoss, Batch]] = []
        self.weights = dict.fromkeys(names, 1.0)
        self.revision = 0  # counts changes to either, after which a remembered loss is out of date
        self.losses: dict[str, float] = {}  # unweighted, at the last evaluation
        self.total = math.inf
        self.first_residuals = np.empty(0)

    def _tally(self, residuals: Sequence[Array]) -> float:
        self.losses, self.total, self.first_residuals = {}, 0.0, residuals[0]
        for (part, batch), values in zip(self.batches, residuals, strict=True):
            for name, column in zip(part.block.names, values.T, strict=True):
                loss = self.losses[name] = float(column @ column) / len(column)
                if batch.emphasis is not None:
                    loss = float(batch.emphasis[:, 0] @ column**2) / len(column)
                self.total += self.weights[name] * loss
        return self.total

    def evaluate(self) -> float:
        """The weighted loss. Its gradient is left in the model."""
        self.model.start_gradient()
        residuals = [part.accumulate(batch, self.weights) for part, batch in self.batches]
        self.model.finish(self.model.gradient)
        return self._tally(residuals)

    def _factors(self, part: BlockLoss, batch: Batch) -> Array:
        emphasis = np.ones((len(batch), 1)) if batch.emphasis is None else batch.emphasis
        return np.sqrt(emphasis * [self.weights[name] for name in part.block.names] / len(batch))

    def residuals(self) -> Array:
        """The vector whose squares add up to the weighted loss."""
        self.model.refresh()
        found = [part.residuals(batch) for part, batch in self.batches]
        self._tally(found)
        return np.concatenate(
            [(self._factors(*pair) * r).ravel() for pair, r in zip(self.batches, found, strict=True)]
        )

    def jacobian(self) -> Array:
        """Of `residuals`, by the parameters."""
        sizes = [len(batch) * len(part.block.names) for part, batch in self.batches]
        jacobian = np.zeros((sum(sizes), len(self.model.parameters)), self.model.parameters.dtype)
        self.model.start_gradient()
        for (part, batch), rows in zip(self.batches, np.split(jacobian, np.cumsum(sizes)[:-1]), strict=True):
            part.jacobian(
                batch, self._factors(part, batch), rows.reshape(len(batch), len(part.block.names), -1)
            )
        self.model.finish(jacobian)
        return jacobian

    def alone(self, name: str, points: int | None = None) -> "Objective":
        """One term, unweighted, on at most `points` of its batch."""
        single = Objective(self.model, ())
        single.weights = {other: float(other == name) for other in self.weights}
        single.batches = [
            (part, batch[:: math.ceil(len(batch) / (points or len(batch)))])
            for part, batch in self.batches
            if name in part.block.names
        ]
        return single
