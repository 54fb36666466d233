"""The fast path: all of a jet's streams pass a layer as one matrix product, in tiles that stay in cache."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pinnarena.solvers.arrays import Array, aligned_zeros
from pinnarena.solvers.embedding import Embedding, Seeds
from pinnarena.solvers.jets import Jet
from pinnarena.solvers.kernels import kernels
from pinnarena.solvers.models import Model
from pinnarena.solvers.networks import MLP
from pinnarena.solvers.products import Products, products
from pinnarena.solvers.residuals import Residuals

TILE_BYTES = 576 * 1024  # of one layer's streams
SLOPE_GAIN = 10  # an adaptive layer is σ(10 a (Wx + b)), and a starts at 0.1


class Layer(NamedTuple):
    weights: Array
    bias: Array
    weights_gradient: Array
    bias_gradient: Array
    transposed: Array
    products: Products


class TaylorModel(Model):
    """The parameters are each layer's weights and bias, then the adaptive slopes, then the unknowns."""

    derivatives = "taylor"

    def __init__(self, network: MLP, residuals: Residuals, precision: str, rng: np.random.Generator) -> None:
        problem = residuals.problem
        self.network, self.embedding = network, Embedding.of(network, residuals, rng)
        self.exact = self.embedding.exact
        sizes = list(
            itertools.pairwise([len(self.embedding), *[network.width] * network.depth, len(problem.fields)])
        )
        shapes = [shape for size in sizes for shape in (size, size[1:])]
        super().__init__([*shapes, (network.depth * network.adaptive,), (len(problem.unknowns),)], precision)
        self.tile_rows = max(256, TILE_BYTES // (network.width * self.parameters.itemsize))
        *self.learned, self.slopes, _ = self.split(self.parameters)
        self.slopes[:] = 1 / SLOPE_GAIN
        for weights in self.learned[::2]:
            weights[:] = rng.normal(scale=np.sqrt(2 / sum(weights.shape)), size=weights.shape)
        # The passes use a layer's weights with its slope multiplied in.
        self.used = (
            self.split(aligned_zeros(self.parameters.shape, precision)) if network.adaptive else self.learned
        )
        gradients = self.split(self.gradient)
        self.layers = [
            Layer._make(
                [
                    *self.used[own],
                    *gradients[own],
                    aligned_zeros(size[::-1], precision),
                    products(*size, precision),
                ]
            )
            for i, size in enumerate(sizes)
            for own in [slice(2 * i, 2 * i + 2)]
        ]

    def refresh(self) -> None:
        if self.network.adaptive:
            gains = np.repeat([*(SLOPE_GAIN * self.slopes), 1], 2)
            for used, learned, gain in zip(self.used, self.learned, gains, strict=False):
                used[:] = gain * learned

    def start_gradient(self) -> None:
        super().start_gradient()
        for layer in self.layers[1:]:
            layer.transposed[:] = layer.weights.T

    def finish(self, gradient: Array) -> None:
        if self.network.adaptive:
            *parts, slopes, _ = self.split(gradient)
            for i, (part, learned) in enumerate(zip(parts[:-2], self.learned, strict=False)):
                slopes[..., i // 2] += SLOPE_GAIN * np.tensordot(part, learned, learned.ndim)
                part *= SLOPE_GAIN * self.slopes[i // 2]

    def open(self, jet: Jet, capacity: int) -> "TaylorPass":
        return TaylorPass(self, jet, capacity)


class TaylorPass:
    """Buffers have a row for each point and stream. Biases are added inside the kernels, to the value stream."""

    def __init__(self, model: TaylorModel, jet: Jet, capacity: int) -> None:
        self.model, self.layers, self.streams = model, model.layers, len(jet)
        network, dtype, rows = model.network, model.parameters.dtype, capacity * len(jet)
        self.kernels = kernels(jet, network.activation, network.width, dtype.name)
        self.seeds = Seeds(model.embedding, jet, capacity, dtype)
        self.all_signals = [self.seeds.buffer.reshape(rows, -1)]
        self.all_signals += [aligned_zeros((rows, network.width), dtype) for _ in self.layers[1:]]
        self.all_sums = [aligned_zeros((rows, len(layer.bias)), dtype) for layer in self.layers]
        self.coefficients: Array | None = None
        self.points = 0

    def _resize(self, points: int) -> None:
        self.points = points
        self.signals = [buffer[: points * self.streams] for buffer in self.all_signals]
        self.sums = [buffer[: points * self.streams] for buffer in self.all_sums]
        self.outputs = self.sums[-1].reshape(points, self.streams, -1)

    def forward(self, inputs: Array, coefficients: Array) -> Array:
        if coefficients is not self.coefficients:
            self.coefficients, self.rounded = coefficients, coefficients.astype(self.seeds.buffer.dtype)
            self.seeds.set_operators(coefficients)
        if len(inputs) != self.points:
            self._resize(len(inputs))
        signals, sums = self.signals, self.sums
        self.seeds.fill(inputs)
        for i, layer in enumerate(self.layers):
            if i:
                self.kernels.forward(sums[i - 1], self.layers[i - 1].bias, self.rounded, signals[i])
            layer.products.forward(signals[i], layer.weights, sums[i])
        outputs = self.outputs.astype(np.float64)
        outputs[:, 0] += self.layers[-1].bias
        return outputs

    def _descend(self, adjoints: Array) -> Iterator[int]:
        """Yields each layer, from the last, while `signals` holds its inputs and `sums` its outputs' adjoints.

        Each adjoint overwrites the buffer that it is the adjoint of, which is already in cache.
        """
        self.layers[-1].bias_gradient[:] += adjoints[:, 0].sum(axis=0)
        self.outputs[:] = adjoints
        for i in range(len(self.layers) - 1, 0, -1):
            yield i
            self.layers[i].products.backward(self.sums[i], self.layers[i].transposed, self.signals[i])
            self.kernels.backward(
                self.sums[i - 1], self.layers[i - 1].bias_gradient, self.rounded, self.signals[i]
            )
        yield 0

    def backward(self, adjoints: Array) -> None:
        for i in self._descend(adjoints):
            self.layers[i].products.gradient(self.signals[i], self.sums[i], self.layers[i].weights_gradient)

    def rows(self, adjoints: Array, jacobian: Array) -> None:
        """A point's row is the outer product of each layer's input streams and output adjoints."""
        parts, count = self.model.split(jacobian), len(jacobian)
        for i in self._descend(adjoints):
            signals, pulls = (
                buffer[i].reshape(count, -1, buffer[i].shape[1]) for buffer in (self.signals, self.sums)
            )
            parts[2 * i] += np.matmul(signals.transpose(0, 2, 1), pulls)
            parts[2 * i + 1] += pulls[:, :: self.streams].sum(axis=1)
