"""The built-in networks as ordinary modules."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
import torch
from torch import Tensor, nn

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.formulas import SMOOTH
from pinnarena.solvers.networks.architectures import (
    MLP,
    Architecture,
    ChebyshevKAN,
    GatedMLP,
    PirateNet,
    Siren,
)
from pinnarena.solvers.networks.embedding import Polar
from pinnarena.solvers.problem.analysis.ansatz import Ansatz
from pinnarena.solvers.problem.interfaces import levels_of
from pinnarena.solvers.residuals import Residuals

SLOPE_GAIN = 10  # an adaptive layer is σ(10 a (Wx + b)), and a starts at 0.1
Sizes = list[tuple[int, int]]


def _learned(values: Array) -> nn.Parameter:
    return nn.Parameter(torch.from_numpy(values))


def _initial(init: str, size: tuple[int, int], rng: np.random.Generator) -> tuple[Array, Array]:
    """A layer's weights and biases."""
    if init == "torch":
        return rng.uniform(-1, 1, size) / size[0] ** 0.5, rng.uniform(-1, 1, size[1]) / size[0] ** 0.5
    if init in ("ntk", "small"):
        weight, bias = (size[0] ** -0.5, 1.0) if init == "ntk" else (0.1, 0.1)
        return rng.normal(scale=weight, size=size), rng.normal(scale=bias, size=size[1])
    normal = rng.normal(size=size)
    while init == "truncated" and (far := np.abs(normal) > 2).any():
        normal[far] = rng.normal(size=far.sum())
    return np.sqrt(2 / sum(size)) * normal, np.zeros(size[1])


class Dense(nn.Module):
    def __init__(self, weights: Array, bias: Array, gains: Array | None = None) -> None:
        """With `gains`, the weights are learned as their product with a matrix."""
        super().__init__()
        self.weights, self.bias = _learned(weights if gains is None else weights / gains), _learned(bias)
        self.gains = None if gains is None else _learned(gains)

    def forward(self, x: Tensor) -> Tensor:
        sums = x @ self.weights
        return (sums if self.gains is None else sums * self.gains) + self.bias


class Plain(nn.Module):
    def __init__(self, network: MLP, sizes: Sizes, rng: np.random.Generator) -> None:
        super().__init__()
        self.layers = nn.ModuleList(self.dense(*_initial(network.init, size, rng), rng) for size in sizes)
        self.function = (
            torch.sin if network.activation == "sin" else getattr(nn.functional, network.activation)
        )
        self.slopes = nn.ParameterList([_learned(np.full(len(sizes) - 1, 1 / SLOPE_GAIN))] * network.adaptive)

    def dense(self, weights: Array, bias: Array, rng: np.random.Generator) -> Dense:
        return Dense(weights, bias)

    def hidden(self, number: int, x: Tensor) -> Tensor:
        sums = self.layers[number](x)
        return self.function(SLOPE_GAIN * self.slopes[0][number] * sums if self.slopes else sums)

    def forward(self, x: Tensor) -> Tensor:
        for number in range(len(self.layers) - 1):
            x = self.hidden(number, x)
        return self.layers[-1](x)


class Gated(Plain):
    def forward(self, x: Tensor) -> Tensor:
        u, v = self.hidden(0, x), self.hidden(1, x)
        for number in range(2, len(self.layers) - 1):
            x = v.lerp(u, self.hidden(number, x))
        return self.layers[-1](x)


class Pirate(Plain):
    def __init__(self, network: MLP, sizes: Sizes, rng: np.random.Generator) -> None:
        super().__init__(network, sizes, rng)
        self.mixes = nn.ParameterList([_learned(np.zeros(network.depth))])

    def dense(self, weights: Array, bias: Array, rng: np.random.Generator) -> Dense:
        return Dense(weights, bias, np.exp(rng.normal(1, 0.1, len(bias))))

    def forward(self, x: Tensor) -> Tensor:
        u, v = self.hidden(0, x), self.hidden(1, x)
        for block, mix in enumerate(self.mixes[0]):
            inner = x
            for number in (3 * block + 2, 3 * block + 3):
                inner = v.lerp(u, self.hidden(number, inner))
            x = x.lerp(self.hidden(3 * block + 4, inner), mix)
        return self.layers[-1](x)


class Sines(nn.Module):
    def __init__(self, network: Siren, sizes: Sizes, rng: np.random.Generator) -> None:
        super().__init__()
        self.omega, self.layers = network.omega, nn.ModuleList()
        for fan_in, fan_out in sizes:
            limit = math.sqrt(6 / fan_in) / self.omega if self.layers else 1 / fan_in
            weights = rng.uniform(-limit, limit, (fan_in, fan_out))
            self.layers.append(Dense(weights, rng.uniform(-1, 1, fan_out) / math.sqrt(fan_in)))

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            x = torch.sin(self.omega * layer(x))
        return last(x)


class Series(nn.Module):
    def __init__(self, network: ChebyshevKAN, sizes: Sizes, rng: np.random.Generator) -> None:
        super().__init__()
        self.degree = network.degree
        self.coefficients = nn.ParameterList(
            _learned(rng.normal(scale=1 / size[0], size=size)) for size in sizes
        )

    def forward(self, x: Tensor) -> Tensor:
        for coefficients in self.coefficients:
            terms = [torch.ones_like(x), x := torch.tanh(x)]
            while len(terms) <= self.degree:
                terms.append(2 * x * terms[-1] - terms[-2])
            x = torch.cat(terms, 1) @ coefficients
        return x


MODULES: dict[type, Callable[[Any, Sizes, np.random.Generator], nn.Module]] = {
    MLP: Plain,
    GatedMLP: Gated,
    PirateNet: Pirate,
    Siren: Sines,
    ChebyshevKAN: Series,
}


def module_of(network: Architecture, embedding: Polar, outputs: int, rng: np.random.Generator) -> nn.Module:
    build = next(MODULES[kind] for kind in type(network).__mro__ if kind in MODULES)
    return nn.Sequential(embedding, build(network, network.layers(embedding.features, outputs), rng))


class Scaled(nn.Module):
    """A user's module gives the fields themselves. This gives them in the units that every network has."""

    amplitudes: Tensor
    offsets: Tensor

    def __init__(self, module: nn.Module, amplitudes: Array, offsets: Array) -> None:
        super().__init__()
        self.module, self.is_needed = module, bool((amplitudes != 1).any() or offsets.any())
        self.register_buffer("amplitudes", torch.tensor(amplitudes))
        self.register_buffer("offsets", torch.tensor(offsets))

    def forward(self, x: Tensor) -> Tensor:
        fields = self.module(x).reshape(len(x), -1)
        if fields.shape[1] != len(self.amplitudes):
            raise ValueError(
                f"the network gives {fields.shape[1]} outputs a point, not {len(self.amplitudes)}"
            )
        return (fields - self.offsets) / self.amplitudes if self.is_needed else fields


class Formulas(nn.Module):
    """Fields that are `formulas` in the coordinates and in a network's `outputs`."""

    def __init__(
        self,
        module: nn.Module,
        outputs: Sequence[sp.Symbol],
        formulas: Sequence[sp.Expr],
        residuals: Residuals,
    ) -> None:
        super().__init__()
        self.module, scaling, coordinates = module, residuals.scaling, residuals.problem.coordinates
        inputs = sp.symbols(f"x:{len(coordinates)}", cls=sp.Dummy)
        physical = {
            x: float(c) + float(h) * own
            for x, c, h, own in zip(coordinates, scaling.centre, scaling.half, inputs, strict=True)
        }
        fields = [formula.xreplace(physical).evalf(17) for formula in formulas]
        functions = {name: getattr(torch, name) for name in (*SMOOTH, "sqrt")} | {"magnitude": torch.abs}
        self.formulas = sp.lambdify([*inputs, *outputs], fields, [functions, "math"], cse=True)

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack(self.formulas(*x.unbind(1), *self.module(x).unbind(1)), 1)


def constrained(module: nn.Module, ansatz: Ansatz, residuals: Residuals) -> Formulas:
    """G + D × network, in the network's own units."""
    outputs, scaling = sp.symbols(f"n:{len(ansatz.lifts)}", cls=sp.Dummy), residuals.scaling
    each = zip(*ansatz[:2], scaling.amplitudes.tolist(), scaling.offsets.tolist(), outputs, strict=False)
    fields = [
        (lift - (offset or 0)) / amplitude + factor * output
        for lift, factor, amplitude, offset, output in each
    ]
    return Formulas(module, outputs, fields, residuals)


def kinked(module: nn.Module, residuals: Residuals) -> Formulas:
    """v + Σ |φ| w, with an output w for each field and interface φ = 0 (after Tseng, Lin, Hu and Lai 2023)."""
    factors, count = (
        [1, *map(sp.Function("magnitude"), levels_of(residuals.problem))],
        len(residuals.problem.fields),
    )
    outputs = sp.symbols(f"n:{count * len(factors)}", cls=sp.Dummy)
    fields = [sum(map(operator.mul, factors, outputs[field::count])) for field in range(count)]
    return Formulas(module, outputs, fields, residuals)
