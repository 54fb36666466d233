"""A frozen layer on each subdomain, times its window: the random feature method of Chen, Chi, E and Yang (2022)."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.sampling import product
from pinnarena.solvers.geometry.subdomains import Group, Subdomains, ramp
from pinnarena.solvers.leastsquares.kinks import Kinked, leibniz, level_values
from pinnarena.solvers.leastsquares.models import TILE_ENTRIES, Basis, Combination
from pinnarena.solvers.leastsquares.tanh_layer import TanhLayer
from pinnarena.solvers.portable import Function, portable
from pinnarena.solvers.problem import Derivative

RANK = 1e-9  # the smallest singular value of a layer that is kept, as a share of the largest
PROBES = 2000  # about so many points of a subdomain


@portable("local layers")
@dataclass(frozen=True)
class LocalLayers:
    """Every subdomain has the same `layer`, in its own coordinates. `mix` makes its windowed units orthonormal.

    Those that an interface φ = 0 crosses have them again, times |φ|.
    """

    subdomains: Subdomains
    layer: TanhLayer
    mix: Array
    levels: list[Any]  # formulas in the inputs, as data
    crossed: Array  # by level and subdomain

    @classmethod
    def of(
        cls, subdomains: Subdomains, layer: TanhLayer, levels: list[Any], coordinates: int
    ) -> "LocalLayers":
        dimension = len(subdomains.axes)
        local = product([np.linspace(-1, 1, round(PROBES ** (1 / dimension)) + 2)[1:-1]] * dimension)
        window = ramp(subdomains.smoothness)(1 - np.abs(local)).prod(axis=1, keepdims=True)
        _, singular, right = np.linalg.svd(window * layer(local, ()) / len(local) ** 0.5, full_matrices=False)
        kept, crossed = singular > RANK * singular[0], np.zeros((len(levels), len(subdomains)), bool)
        for number, centre in enumerate(subdomains.centres(np.arange(len(subdomains))) if levels else ()):
            inputs = (centre + subdomains.spacing * local) @ np.eye(coordinates)[subdomains.axes]
            crossed[:, number] = np.ptp(np.sign(level_values(levels, inputs, ())), axis=0)
        return cls(subdomains, layer, right[kept].T / singular[kept], levels, crossed)

    @property
    def width(self) -> int:
        return int(self.mix.shape[1] * (len(self.subdomains) + self.crossed.sum()))

    def near(self, subdomains: Array) -> tuple[Basis, Array]:
        """The functions of these subdomains, and their numbers."""
        basis: Basis = Windowed(self, subdomains)
        places = [subdomains]
        later = len(self.subdomains) - 1 + np.cumsum(self.crossed).reshape(self.crossed.shape)
        for level, crossed, own in zip(self.levels, self.crossed, later, strict=True):
            if len(some := subdomains[crossed[subdomains]]):
                basis = Kinked(basis, Windowed(self, some), [level])
                places.append(own[some])
        units = self.mix.shape[1]
        return basis, (units * np.concatenate(places)[:, None] + np.arange(units)).ravel()


class Windowed:
    """As a `Basis`. It keeps the layer's derivatives at the latest inputs, which Leibniz's rule reads many times."""

    def __init__(self, layers: LocalLayers, subdomains: Array) -> None:
        self.layers, self.centres, self.inputs = layers, layers.subdomains.centres(subdomains), np.empty(0)

    def _window(self, derivative: Derivative) -> Array:
        rising, sides = ramp(self.layers.subdomains.smoothness), np.where(self.local < 0, 1, -1)
        window = np.abs(self.local).max(axis=1) < 1
        for axis, local in enumerate(self.local.T):
            if (key := (axis, order := derivative.count(axis))) not in self.ramps:
                self.ramps[key] = rising.deriv(order)(1 - np.abs(local)) * sides[:, axis] ** order
            window = window * self.ramps[key]
        return np.asarray(window[:, None])

    def _units(self, derivative: Derivative) -> Array:
        if derivative not in self.units:
            self.units[derivative] = self.layers.layer(self.local, derivative)
        return self.units[derivative]

    def __call__(self, inputs: Array, derivative: Derivative) -> Array:
        axes, spacing = self.layers.subdomains.axes, self.layers.subdomains.spacing
        derivative = tuple(map(axes.index, derivative))
        if inputs is not self.inputs:
            self.inputs, self.units, self.ramps = inputs, dict[Derivative, Array](), dict[Any, Array]()
            self.local = ((inputs[:, None, axes] - self.centres) / spacing).reshape(-1, len(spacing))
        total = sum(self._window(first) * self._units(second) for first, second in leibniz(derivative))
        return np.asarray(total @ (self.layers.mix / math.prod(spacing[list(derivative)]))).reshape(
            len(inputs), -1
        )


@portable("local combination")
@dataclass(frozen=True)
class LocalCombination:
    layers: LocalLayers
    weights: Array  # a column a field

    def _within(self, group: Group) -> Function:
        basis, functions = self.layers.near(group.subdomains)
        return Combination(basis, self.weights[functions])

    def __call__(self, inputs: Array) -> Array:
        return self.layers.subdomains.assemble(inputs, self._within)


@portable("local evolution")
@dataclass(frozen=True)
class LocalEvolution:
    """Weights that are known at some times, and cubics through the nearest four between them. The last ones stay."""

    layers: LocalLayers
    axis: int
    times: Array
    weights: list[Array]  # at each time, a column a field

    def __call__(self, inputs: Array) -> Array:
        count, times = min(4, len(self.times)), np.minimum(inputs[:, self.axis], self.times[-1])
        firsts = np.clip(np.searchsorted(self.times, times) - 2, 0, len(self.times) - count)
        needed, nearest = np.unique(firsts[:, None] + np.arange(count), return_inverse=True)
        nearest, weights = nearest.reshape(-1, count), np.array([self.weights[number] for number in needed])
        nodes, shares = self.times[needed][nearest], np.ones(nearest.shape)
        for one, other in itertools.permutations(range(count), 2):
            shares[:, one] *= (times - nodes[:, other]) / (nodes[:, one] - nodes[:, other])
        values = np.empty((len(inputs), weights.shape[2]))
        for group in self.layers.subdomains.groups([inputs[:, None]]):
            basis, functions = self.layers.near(group.subdomains)
            for rows in np.array_split(
                group.rows, math.ceil(len(group.rows) * len(functions) / TILE_ENTRIES)
            ):
                own = weights[nearest[rows, :, None], functions]
                values[rows] = np.einsum(
                    "pf,ptfu,pt->pu", basis(inputs[rows], ()), own, shares[rows], optimize=True
                )
        return values
