"""A basis whose slope can jump at interfaces."""

import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.formulas import from_data, numeric
from pinnarena.solvers.leastsquares.models import Basis
from pinnarena.solvers.portable import portable
from pinnarena.solvers.problem import Derivative


@portable("kinked basis")
@dataclass(frozen=True)
class Kinked:
    """The `smooth` functions, and then |φ| times the `factors` for each φ of the `levels`."""

    smooth: Basis
    factors: Basis
    levels: list[Any]  # formulas in the inputs, as data

    def __call__(self, inputs: Array, derivative: Derivative) -> Array:
        products = sum(
            level_values(self.levels, inputs, first)[:, :, None] * self.factors(inputs, second)[:, None]
            for first, second in leibniz(derivative)
        )
        kinks = np.where(level_values(self.levels, inputs, ())[:, :, None] < 0, -1, 1) * products
        return np.hstack([self.smooth(inputs, derivative), kinks.reshape(len(inputs), -1)])


def leibniz(derivative: Derivative) -> Iterator[tuple[Derivative, Derivative]]:
    """The terms of a product's derivative: each differentiation falls on the first factor or on the second."""
    for on_first in itertools.product((False, True), repeat=len(derivative)):
        on_second = (not one for one in on_first)
        yield (
            tuple(itertools.compress(derivative, on_first)),
            tuple(itertools.compress(derivative, on_second)),
        )


def level_values(levels: list[Any], inputs: Array, derivative: Derivative) -> Array:
    values = _derivatives(json.dumps(levels), inputs.shape[1], derivative)(*inputs.T)
    return np.column_stack([np.broadcast_to(value, len(inputs)) for value in values])


@lru_cache(maxsize=256)
def _derivatives(levels: str, dimension: int, axes: Derivative) -> Callable[..., list[Any]]:
    inputs = sp.symbols(f"x:{dimension}", real=True)
    formulas = [from_data(level, inputs) for level in json.loads(levels)]
    return numeric(inputs, [one.diff(*(inputs[axis] for axis in axes)) if axes else one for one in formulas])
