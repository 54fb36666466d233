"""The fast path: all of a jet's streams pass a layer as one matrix product, in tiles that stay in cache."""

import itertools
from typing import NamedTuple

import numpy as np

from pinnarena.solvers.arrays import Array, aligned_zeros
from pinnarena.solvers.jets import Jet
from pinnarena.solvers.kernels import kernels
from pinnarena.solvers.models import Model
from pinnarena.solvers.networks import MLP
from pinnarena.solvers.products import Products, products

TILE_BYTES = 576 * 1024  # of one layer's streams


class Layer(NamedTuple):
    weights: Array
    bias: Array
    weights_gradient: Array
    bias_gradient: Array
    transposed: Array
    products: Products


class TaylorModel(Model):
    derivatives = "taylor"

    def __init__(
        self, network: MLP, inputs: int, outputs: int, unknowns: int, precision: str, rng: np.random.Generator
    ) -> None:
        sizes = list(itertools.pairwise([inputs, *[network.width] * network.depth, outputs]))
        super().__init__([*(shape for size in sizes for shape in (size, size[1:])), (unknowns,)], precision)
        self.network = network
        self.tile_rows = max(256, TILE_BYTES // (network.width * self.parameters.itemsize))
        parameters, gradients = self.split(self.parameters), self.split(self.gradient)
        self.layers = []
        for i, size in enumerate(sizes):
            own, transposed = slice(2 * i, 2 * i + 2), aligned_zeros(size[::-1], precision)
            self.layers.append(
                Layer._make([*parameters[own], *gradients[own], transposed, products(*size, precision)])
            )
            self.layers[i].weights[:] = rng.normal(scale=np.sqrt(2 / sum(size)), size=size)

    def start_gradient(self) -> None:
        super().start_gradient()
        for layer in self.layers[1:]:
            layer.transposed[:] = layer.weights.T

    def open(self, jet: Jet, capacity: int) -> "TaylorPass":
        return TaylorPass(self, jet, capacity)


class TaylorPass:
    """Buffers have a row for each point and stream. Biases are added inside the kernels, to the value stream."""

    def __init__(self, model: TaylorModel, jet: Jet, capacity: int) -> None:
        self.layers, self.jet, self.streams = model.layers, jet, len(jet)
        network, dtype = model.network, model.parameters.dtype
        self.kernels = kernels(jet, network.activation, network.width, dtype.name)
        rows = capacity * self.streams
        self.seeds = np.zeros((capacity, self.streams, len(self.layers[0].weights)), dtype)
        self.all_signals = [self.seeds.reshape(rows, -1)]
        self.all_signals += [aligned_zeros((rows, network.width), dtype) for _ in self.layers[1:]]
        self.all_sums = [aligned_zeros((rows, len(layer.bias)), dtype) for layer in self.layers]
        self.coefficients: Array | None = None
        self.points = 0

    def _seed(self, coefficients: Array) -> None:
        """The inputs' own jet: constant but for the value stream, since ∂xᵢ/∂xⱼ = δᵢⱼ."""
        self.coefficients, self.rounded = coefficients, coefficients.astype(self.seeds.dtype)
        for index, stream in enumerate(self.jet.streams(coefficients)):
            self.seeds[:, index] = [stream.get((axis,), 0) for axis in range(self.seeds.shape[2])]

    def _resize(self, points: int) -> None:
        self.points = points
        self.signals = [buffer[: points * self.streams] for buffer in self.all_signals]
        self.sums = [buffer[: points * self.streams] for buffer in self.all_sums]
        self.outputs = self.sums[-1].reshape(points, self.streams, -1)

    def forward(self, inputs: Array, coefficients: Array) -> Array:
        if coefficients is not self.coefficients:
            self._seed(coefficients)
        if len(inputs) != self.points:
            self._resize(len(inputs))
        signals, sums = self.signals, self.sums
        self.seeds[: self.points, 0] = inputs
        for i, layer in enumerate(self.layers):
            if i:
                self.kernels.forward(sums[i - 1], self.layers[i - 1].bias, self.rounded, signals[i])
            layer.products.forward(signals[i], layer.weights, sums[i])
        outputs = self.outputs.astype(np.float64)
        outputs[:, 0] += self.layers[-1].bias
        return outputs

    def backward(self, adjoints: Array) -> None:
        """Each adjoint overwrites the buffer that it is the adjoint of, which is already in cache."""
        signals, sums = self.signals, self.sums
        self.layers[-1].bias_gradient[:] += adjoints[:, 0].sum(axis=0)
        self.outputs[:] = adjoints
        for i in reversed(range(len(self.layers))):
            layer = self.layers[i]
            layer.products.gradient(signals[i], sums[i], layer.weights_gradient)
            if i:
                below = self.layers[i - 1]
                layer.products.backward(sums[i], layer.transposed, signals[i])
                self.kernels.backward(sums[i - 1], below.bias_gradient, self.rounded, signals[i])
