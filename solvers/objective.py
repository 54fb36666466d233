"""The PINN loss, Σ weight × mean square of each term, and its gradient."""

import math
from collections.abc import Iterator, Mapping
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

    def tiles(self, batch: Batch) -> Iterator[tuple[slice, list[Array], list[Array], list[Any]]]:
        """For each tile, after its forward pass: its rows, the model's outputs, the residuals and their slopes."""
        size = math.ceil(len(batch) / math.ceil(len(batch) / self.tile))
        for first in range(0, len(batch), size):
            rows = slice(first, first + size)
            tile = batch if size == len(batch) else batch[rows]
            outputs = []
            for way, inputs, coefficients in zip(self.passes, tile.inputs, tile.coefficients, strict=True):
                streams = way.forward(inputs.reshape(-1, inputs.shape[2]), coefficients)
                outputs.append(streams.reshape(inputs.shape[:2] + streams.shape[1:]))
            yield rows, outputs, *self.block.linearise(tile, outputs, self.model.unknowns)

    def residuals(self, batch: Batch) -> Array:
        """A row a point and a column a term."""
        return np.vstack([np.hstack(residuals) for _, _, residuals, _ in self.tiles(batch)])

    def accumulate(self, batch: Batch, weights: Mapping[str, float]) -> dict[str, float]:
        """Adds the weighted terms' gradient to the model's, and returns their unweighted mean squares."""
        block = self.block
        factors = [2 * weights[name] / len(batch) for name in block.names]
        squares = [0.0] * len(factors)
        for _, outputs, residuals, slopes in self.tiles(batch):
            pulls = [factor * residual for factor, residual in zip(factors, residuals, strict=True)]
            for term, residual in enumerate(residuals):
                squares[term] += float(np.vdot(residual, residual))
            adjoints = [np.zeros(output.shape) for output in outputs]
            for (term, site, stream, field), slope in zip(block.slopes, slopes, strict=False):
                adjoints[site][:, :, stream, field] += pulls[term] * slope
            for (term, unknown), slope in zip(block.unknown_slopes, slopes[len(block.slopes) :], strict=True):
                self.model.unknowns_gradient[unknown] += np.sum(pulls[term] * slope)
            for way, adjoint in zip(self.passes, adjoints, strict=True):
                way.backward(adjoint.reshape(-1, *adjoint.shape[2:]))
        return {name: square / len(batch) for name, square in zip(block.names, squares, strict=True)}


class Values:
    """The model as a function of its inputs."""

    def __init__(self, model: Model) -> None:
        self.tile, self.way = model.tile_rows, model.open(Jet(), model.tile_rows)
        self.no_operators = np.empty(0)

    def __call__(self, inputs: Array) -> Array:
        tiles = (inputs[first : first + self.tile] for first in range(0, len(inputs), self.tile))
        return np.concatenate([self.way.forward(tile, self.no_operators)[:, 0] for tile in tiles])
