"""Units in which a problem's coordinates, fields and residuals are of order one."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.formulas import numeric
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.sampling import uniform
from pinnarena.solvers.terms import Term

# The data give only a rough idea of a solution's size, so sizes in this range count as one.
ORDINARY_SIZES = (0.02, 200.0)


@dataclass(frozen=True)
class Scaling:
    """A model sees (x − centre) / half and gives fields / amplitude. Each residual is multiplied by its factor."""

    centre: Array
    half: Array
    amplitude: float
    factors: dict[str, float]

    @classmethod
    def none(cls, problem: Problem) -> "Scaling":
        dimension = len(problem.coordinates)
        return cls(np.zeros(dimension), np.ones(dimension), 1.0, {term.name: 1.0 for term in problem.terms})

    @classmethod
    def of(cls, problem: Problem) -> "Scaling":
        """Residuals are those of the problem restated on [−1, 1] in space and [0, 1] in time."""
        sizes = {term.name: _Sizes(problem, term) for term in problem.terms}
        amplitude = 1.0
        for is_equation in (False, True):  # conditions tell the size better than sources do
            data = [sizes[term.name].data() for term in problem.terms if term.is_equation == is_equation]
            if largest := max(data, default=0):
                amplitude = 1.0 if ORDINARY_SIZES[0] < largest < ORDINARY_SIZES[1] else largest
                break
        low, high = problem.domain.low, problem.domain.high
        factors = {name: 1 / size.leading(amplitude) for name, size in sizes.items()}
        return cls((low + high) / 2, (high - low) / 2, amplitude, factors)

    def inputs(self, points: Array) -> Array:
        return np.asarray((points - self.centre) / self.half)


class _Sizes:
    """How large the parts of one term are over its region."""

    def __init__(self, problem: Problem, term: Term) -> None:
        self.problem, self.residual = problem, term.residual
        points = term.region.sample(256, uniform, np.random.default_rng(0))
        self.known: dict[sp.Symbol, Any] = problem.coefficients | problem.unknowns
        self.known |= dict(zip((*problem.coordinates, *term.region.extras), points.T, strict=True))
        is_time = np.array([coordinate == problem.time for coordinate in problem.coordinates])
        self.units = (problem.domain.high - problem.domain.low) / np.where(is_time, 1, 2)

        # What measures a term: an equation's highest derivative in time, or else its derivatives; all of a condition.
        orders = {
            symbol: (sum(is_time[list(probe.derivative)]), bool(probe.derivative))
            if term.is_equation
            else (0, 0)
            for symbol, probe in self.residual.probes.items()
            if self.residual.expression.has(symbol)
        }
        self.symbols = list(orders)
        self.leads = [order == max(orders.values()) for order in orders.values()]
        self.evolves = any(in_time for in_time, _ in orders.values())

    def _root_mean_squares(self, expressions: Sequence[sp.Expr], amplitude: float) -> list[float]:
        """With each derivative at its natural size, amplitude / unitⁿ. What is not finite counts as zero."""
        values = self.known | dict.fromkeys(self.residual.integrals, amplitude)
        for symbol, probe in self.residual.probes.items():
            values[symbol] = amplitude / np.prod(self.units[list(probe.derivative)])
        with np.errstate(all="ignore"):
            results = numeric(list(values), expressions)(*map(np.float64, values.values()))
            sizes = [float(np.sqrt(np.mean(np.square(result)))) for result in results]
        return [size if math.isfinite(size) else 0.0 for size in sizes]

    def leading(self, amplitude: float) -> float:
        """A steady equation on a long domain has undifferentiated terms that dwarf its derivatives. Dividing by
        either lets the optimiser neglect the conditions or the equation, so it gets their geometric mean.
        """
        parts = [self.residual.expression.diff(symbol) * symbol for symbol in self.symbols]
        sizes = self._root_mean_squares(parts, amplitude)
        leader = max(itertools.compress(sizes, self.leads), default=0) or amplitude
        return leader if self.evolves else math.sqrt(leader) * math.sqrt(max([leader, *sizes]))

    def data(self) -> float:
        """The size of field that would balance what remains of the term when the fields vanish."""
        return self._root_mean_squares([self.residual.expression], 0.0)[0] / self.leading(1.0)
