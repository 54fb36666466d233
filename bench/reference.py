"""Reference solutions: what every kind offers, and the two simplest kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.errors import InputError, unknown
from pinnarena.solvers.formulas import numeric
from pinnarena.solvers.problem import Problem


class Reference(ABC):
    """Building one must be instant: compute on the first call. Dataclass fields become part of a run's key."""

    outputs: tuple[str, ...] = ("u",)
    points: Array | None = None  # set if it is known only there

    @abstractmethod
    def __call__(self, points: Array) -> Array:
        """A column for each of `outputs`."""

    @property
    def error(self) -> float:
        """A bound on its own relative L2 error."""
        return 1e-15


@dataclass(frozen=True)
class Function(Reference):
    """A Python function from points (a column a coordinate) to values, good to `bound`."""

    function: Callable[[Array], Array]
    outputs: tuple[str, ...] = ("u",)
    bound: float = 1e-15

    def __call__(self, points: Array) -> Array:
        values = np.asarray(self.function(points), dtype=float)
        values = values[:, None] if values.ndim == 1 else values
        if values.shape != (len(points), len(self.outputs)):
            raise InputError(
                f"the reference gave the shape {values.shape}, not {len(points), len(self.outputs)}"
            )
        return values

    @property
    def error(self) -> float:
        return self.bound


@dataclass(init=False)
class Formula(Reference):
    """Closed forms of fields, and the true values of unknown coefficients."""

    coordinates: tuple[sp.Symbol, ...]
    formulas: dict[str, sp.Expr]

    def __init__(self, problem: Problem, formulas: sp.Expr | Mapping[Any, Any] | float) -> None:
        if not isinstance(formulas, Mapping):
            if len(problem.fields) > 1:
                raise InputError("with several fields, the reference is a dictionary: {u: ..., v: ...}")
            formulas = {problem.fields[0]: formulas}
        self.coordinates, self.formulas = problem.coordinates, {}
        for output, formula in formulas.items():
            name = getattr(output, "name", output)
            if name not in problem.outputs:
                raise unknown("field", name, problem.outputs)
            self.formulas[name] = sp.sympify(formula, strict=True).subs(problem.coefficients)
            for symbol in self.formulas[name].free_symbols - set(self.coordinates):
                raise InputError(
                    f"the reference has {symbol}, which is neither a coordinate nor a coefficient"
                )
        self.outputs = tuple(self.formulas)

    def evaluate(self, formulas: list[sp.Expr], points: Array) -> Array:
        columns = numeric(self.coordinates, formulas)(*points.T)
        return np.column_stack([np.broadcast_to(np.real(column), len(points)) for column in columns]).astype(
            float
        )

    def __call__(self, points: Array) -> Array:
        return self.evaluate(list(self.formulas.values()), points)
