"""The slow path, for what cannot be traced: jets by nested autograd, and residuals in NumPy."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pinnarena.solvers.arrays import Array, Resident, on_host
from pinnarena.solvers.networks.engine.engine import Batches, Losses, losses_of
from pinnarena.solvers.networks.graph.recording import layer_norm
from pinnarena.solvers.problem import Derivative
from pinnarena.solvers.residuals import Batch, Block, Selection

TILE_ROWS = 8192  # points × streams at a time
JACOBIAN_POINTS = 8  # at a time: each row of a Jacobian takes a backward pass through them all
Jets = dict[tuple[int, int], Tensor]  # by stream and field, with an entry for each point and node


class Autograd:
    """It has the interface of `Engine`. `views` are the parameters in their shapes, with the unknowns last."""

    def __init__(self, module: torch.nn.Module, views: Sequence[Tensor], device: str) -> None:
        self.module, self.device, (*self.views, unknowns) = module.to(device), device, views
        for one in module.modules():
            if type(one) is torch.nn.LayerNorm:  # autograd's third derivative of torch's own is wrong
                vars(one)["forward"] = partial(_layer_norm, one)
        self.trained = [one for one in module.parameters() if one.requires_grad]
        self.unknowns, self.dtype = unknowns.numpy(), unknowns.dtype

    def _refresh(self) -> None:
        for parameter, view in zip(self.trained, self.views, strict=True):
            if parameter.data_ptr() != view.data_ptr():
                parameter.data.copy_(view)

    def _outputs(self, inputs: Array, differentiated: bool = False) -> tuple[Tensor, Tensor]:
        x = torch.tensor(inputs, dtype=self.dtype, device=self.device, requires_grad=differentiated)
        # A module may make tensors without naming their device.
        with nullcontext() if x.is_cpu else torch.device(self.device):
            return x, self.module(x)

    @torch.enable_grad()
    def _jets(self, tiles: Sequence[tuple[Block, Batch]]) -> list[list[Jets]]:
        """By tile and site. The sites that need no derivative pass through the module together."""
        sites = [
            (
                block,
                number,
                batch.inputs[number].reshape(-1, batch.inputs[number].shape[2]),
                batch.coefficients[number],
            )
            for block, batch in tiles
            for number in range(len(block.sites))
        ]
        plain = [inputs for block, number, inputs, _ in sites if len(block.sites[number].jet) == 1]
        values = iter(self._outputs(np.vstack(plain))[1].split(list(map(len, plain))) if plain else ())
        found = []
        for block, number, inputs, coefficients in sites:
            streams = block.sites[number].jet.streams(coefficients)
            x, outputs = self._outputs(inputs, True) if len(streams) > 1 else (None, next(values))
            read = [(stream, field) for site, stream, field in block.reads.values() if site == number]
            found.append(_streams(x, outputs, streams, read))
        each = iter(found)
        return [[next(each) for _ in block.sites] for block, _ in tiles]

    def _linearised(
        self, block: Block, batch: Batch, jets: list[Jets]
    ) -> tuple[list[Array], Array, list[Any]]:
        """The jets as arrays, the residuals and their slopes."""
        outputs = []
        for site, inputs, own in zip(block.sites, batch.inputs, jets, strict=True):
            outputs.append(array := np.zeros((*inputs.shape[:2], len(site.jet), len(block.problem.fields))))
            for (stream, field), values in own.items():
                array[:, :, stream, field] = on_host(values.detach()).reshape(inputs.shape[:2])
        residuals, slopes = block.linearise(batch, outputs, self.unknowns)
        return outputs, np.hstack(residuals), slopes

    def _pulled(
        self, jets: list[Jets], adjoints: list[Array], by_unknowns: Array, again: bool = False
    ) -> Array:
        pairs = [
            (values, values.new_tensor(adjoint[:, stream, field]))
            for own, adjoint in zip(jets, adjoints, strict=True)
            for (stream, field), values in own.items()
            if values.requires_grad
        ]
        roots, pulls = [root for root, _ in pairs], [pull for _, pull in pairs]
        gradients = (
            torch.autograd.grad(roots, self.trained, pulls, retain_graph=again, materialize_grads=True)
            if pairs
            else list(map(torch.zeros_like, self.trained))
        )
        return np.concatenate(
            [on_host(torch.cat([one.flatten() for one in gradients])), by_unknowns.sum(axis=0)]
        )

    def gradient(self, batches: Batches, weights: Mapping[str, float], out: Array) -> Losses:
        """The first tiles of all blocks share one backward pass, and so do the second ones."""
        self._refresh()
        out[:] = 0
        self.latest = [np.empty((len(selection), len(block.names))) for block, selection in batches]
        emphases = [np.ones(len(one)) if one.emphasis is None else one.emphasis for _, one in batches]
        for turn in itertools.zip_longest(*itertools.starmap(_tiles, batches)):
            tiles = {number: tile for number, tile in enumerate(turn) if tile}
            jets = self._jets([(batches[number][0], batch) for number, (_, batch) in tiles.items()])
            adjoints, by_unknowns = [], []
            for (number, (rows, batch)), own in zip(tiles.items(), jets, strict=True):
                block, selection = batches[number]
                outputs, self.latest[number][rows], slopes = self._linearised(block, batch, own)
                factors = np.outer(
                    emphases[number][rows],
                    [block.power * weights[name] / len(selection) for name in block.names],
                )
                pulls = block.adjoints(
                    outputs,
                    slopes,
                    list((self.latest[number][rows] ** (block.power - 1) * factors).T[:, :, None]),
                )
                adjoints += pulls[0]
                by_unknowns.append(pulls[1])
            out += self._pulled([one for own in jets for one in own], adjoints, np.vstack(by_unknowns))
        return [one for pair, own in zip(batches, self.latest, strict=True) for one in losses_of(*pair, own)]

    def first_residuals(self) -> Array:
        return np.asarray(self.latest[0])

    def residuals(self, block: Block, selection: Selection) -> Array:
        self._refresh()
        tiles = (batch for _, batch in _tiles(block, selection))
        return np.vstack([self._linearised(block, one, self._jets([(block, one)])[0])[1] for one in tiles])

    def values(self, inputs: Array) -> Array:
        self._refresh()
        tiles = (inputs[first : first + TILE_ROWS] for first in range(0, len(inputs), TILE_ROWS))
        return np.concatenate([on_host(self._outputs(tile)[1].detach().double()) for tile in tiles])

    def jacobian(self, block: Block, selection: Selection, factors: Array, out: Resident) -> None:
        self._refresh()
        for rows, batch in _tiles(block, selection, JACOBIAN_POINTS):
            (jets,) = self._jets([(block, batch)])
            outputs, residuals, slopes = self._linearised(block, batch, jets)
            for point, term in np.ndindex(residuals.shape):
                pulls = np.zeros((*residuals.shape[::-1], 1))
                pulls[term, point] = factors[rows][point, term]
                adjoints = block.adjoints(outputs, slopes, list(pulls))
                out[:, rows.start + point, term] = self._pulled(jets, *adjoints, again=True)


def _tiles(block: Block, selection: Selection, size: int = TILE_ROWS) -> Iterator[tuple[slice, Batch]]:
    size = min(size, max(1, TILE_ROWS // block.rows_a_point))
    size = math.ceil(len(selection) / math.ceil(len(selection) / size))
    for first in range(0, len(selection), size):
        yield (rows := slice(first, first + size)), selection.whole[selection.rows[rows]]


def _streams(
    x: Any, outputs: Tensor, streams: list[dict[Derivative, float]], read: list[tuple[int, int]]
) -> Jets:
    """Only the derivatives that are `read` are taken."""
    known = {(field, ()): values for field, values in enumerate(outputs.unbind(1))}

    def derivative(field: int, axes: Any) -> Tensor:
        if (field, axes) not in known:
            slopes = _gradient(derivative(field, axes[:-1]), x).unbind(1)
            known.update({(field, (*axes[:-1], axis)): own for axis, own in enumerate(slopes)})  # type: ignore[misc]
        return known[field, axes]

    def combined(stream: int, field: int) -> Tensor:
        terms = ((c, derivative(field, axes)) for axes, c in streams[stream].items())
        first, *rest = (values if c == 1 else float(c) * values for c, values in terms)
        return sum(rest, first)

    return {pair: combined(*pair) for pair in read}


def _layer_norm(module: torch.nn.LayerNorm, x: Tensor) -> Tensor:
    return layer_norm(x, module.normalized_shape, module.weight, module.bias, module.eps)[0]


def _gradient(values: Tensor, x: Tensor) -> Tensor:
    if not values.requires_grad:
        return torch.zeros_like(x)
    return torch.autograd.grad(values.sum(), x, create_graph=True, materialize_grads=True)[0]
