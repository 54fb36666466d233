"""A frozen layer on each subdomain: over all coordinates at once, or over space and step by step in time."""

import copy
import math
from collections.abc import Iterator

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.leastsquares.decomposed.expansion import SparseExpansion
from pinnarena.solvers.leastsquares.decomposed.layers import LocalLayers
from pinnarena.solvers.leastsquares.decomposed.rothe import TICKS, Rothe
from pinnarena.solvers.leastsquares.frozen_solvers import POINTS_A_UNIT, Fit, initial_fields, scaled_levels
from pinnarena.solvers.leastsquares.method_of_lines import is_initial
from pinnarena.solvers.leastsquares.tanh_layer import TanhLayer
from pinnarena.solvers.method import Solver
from pinnarena.solvers.portable import Function, Outputs
from pinnarena.solvers.problem import sobol
from pinnarena.solvers.residuals import Residuals
from pinnarena.solvers.residuals.decomposition import subdomains_of

UNITS = {1: 24, 2: 40, 3: 64, 4: 80}  # on each subdomain, by its dimension
SIDE_POINTS = 2  # times as dense as the interior points
TOLERANCE = 1e-2  # of a step in time, with four subdomains a side


def layers_of(residuals: Residuals, count: int, units: int | None, in_space: bool, seed: int) -> LocalLayers:
    problem = residuals.problem
    subdomains = subdomains_of(problem, residuals.scaling, count, in_space)
    dimension, rng = len(subdomains.axes), np.random.default_rng(seed)
    layer = TanhLayer.over(list(range(dimension)), np.ones(dimension), units or UNITS[dimension], rng)
    return LocalLayers.of(subdomains, layer, scaled_levels(residuals), len(problem.coordinates))


def entries_of(residuals: Residuals, layers: LocalLayers) -> int:
    """About how many numbers the basis and the Jacobian take at the interior points."""
    near = layers.width / len(layers.subdomains) * 2 ** len(layers.subdomains.axes)
    block, fields = residuals.trained[0], len(residuals.problem.fields)
    return int(POINTS_A_UNIT * layers.width * near * (block.rows_a_point + len(block.names) * fields))


def _points(residuals: Residuals, layers: LocalLayers, seed: int) -> list[Array]:
    count, rng = POINTS_A_UNIT * layers.width, np.random.default_rng([seed, 1])
    on_a_side = math.ceil(SIDE_POINTS * count ** (1 - 1 / len(layers.subdomains.axes)))
    interior = residuals.trained[0].region.sample(count, sobol, rng)
    sides = [
        one.region.sample(on_a_side * one.region.sides, sobol, rng).copy() for one in residuals.trained[1:]
    ]
    return [interior, *sides]


def all_at_once(
    residuals: Residuals, layers: LocalLayers, seed: int, guess: Function | None, pseudo_step: float | None
) -> Fit:
    return Fit(SparseExpansion(residuals, layers), _points(residuals, layers, seed), guess, pseudo_step)


class StepByStep(Solver):
    """Until the steps have reached a time, the prediction there is the latest state."""

    precision, derivatives, is_direct = "float64", "analytic", True

    def __init__(self, residuals: Residuals, layers: LocalLayers, seed: int) -> None:
        self.residuals, self.parameter_count = (
            copy.copy(residuals),
            layers.width * len(residuals.problem.fields),
        )
        self.residuals.trained = [
            one for one in residuals.trained if not is_initial(residuals.problem, one.region)
        ]
        self.work = self._work(layers, seed)

    def _work(self, layers: LocalLayers, seed: int) -> Iterator[bool]:
        expansion, points = SparseExpansion(self.residuals, layers), _points(self.residuals, layers, seed)
        # A short step has thin boundary layers, which could hide between the points unless some lie on the boundary.
        scaling, dimension = self.residuals.scaling, points[0].shape[1]
        points[0] = np.vstack([at[:, :dimension] for at in points])
        expansion.match(scaling.inputs(points[0]), scaling.outputs(initial_fields(self.residuals, points[0])))
        self.rothe = Rothe(expansion, points, TOLERANCE * (4 / layers.subdomains.counts.max()) ** 3)
        for _ in self.rothe.march():
            yield self.rothe.ticks[-1] == TICKS
        yield True

    def advance(self, progress: float) -> None:
        self.done = next(self.work)

    def predict(self, points: Array) -> Array:
        return self.export()(points)

    def export(self) -> Outputs:
        return self.rothe.predict

    def held_out(self, count: int) -> float:
        """Its residuals are not known, so this tells only whether it has reached the end."""
        return math.nan if self.rothe.ticks[-1] == TICKS else math.inf
