"""Units in which a problem's coordinates, fields and residuals are of order one."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any, Literal

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.problem import Problem, Term, numeric, uniform
from pinnarena.solvers.problem.analysis.symmetries import symmetries_of
from pinnarena.solvers.problem.analysis.values import given_values, singular_at_zero

# The data give only a rough idea of a solution's size, so sizes in this range count as one.
ORDINARY_SIZES = (0.02, 200.0)
ORDINARY_LEVELS = (0.02, 2.0)  # which a fresh network's bias soon reaches
LARGE_OFFSET = 4  # times the size of what is left of a field without it

Inputs = Literal["raw", "normalised", "standardised"]


@dataclass(frozen=True)
class Scaling:
    """A model sees (x − centre) / half, and gives each of the problem's outputs less its offset, over its amplitude.

    Each residual is multiplied by its factor.
    """

    centre: Array
    half: Array
    amplitudes: Array
    offsets: Array
    factors: dict[str, float]

    @classmethod
    def none(cls, problem: Problem) -> "Scaling":
        dimension, factors = len(problem.coordinates), {term.name: 1.0 for term in problem.terms}
        return cls(
            np.zeros(dimension),
            np.ones(dimension),
            np.ones(len(problem.outputs)),
            np.zeros(len(problem.outputs)),
            factors,
        )

    @classmethod
    def of(cls, problem: Problem) -> "Scaling":
        """Residuals are those of the problem restated on [−1, 1] in space and [0, 1] in time."""
        levels = _levels(problem)
        offsets = np.where((ORDINARY_LEVELS[0] < abs(levels)) & (abs(levels) < ORDINARY_LEVELS[1]), 0, levels)
        if offsets.any():
            offsets[abs(offsets) <= LARGE_OFFSET * field_sizes(problem, offsets)[0]] = 0
        rough, sizes = field_sizes(problem, offsets)
        amplitudes = np.array(
            [
                1.0 if ORDINARY_SIZES[0] < size < ORDINARY_SIZES[1] else size or 1.0
                for size in (*rough, *map(abs, problem.unknowns.values()))
            ]
        )
        # Training cannot leave zero where that is a singularity, or a saddle between two signs.
        signed = {group[0] for group in symmetries_of(problem).signs}
        if away := [field for field in singular_at_zero(problem) | signed if not offsets[field]]:
            amplitudes[away] = [rough[field] or 1.0 for field in away]
            offsets[away] = [levels[field] or amplitudes[field] for field in away]
            sizes = {term.name: _Sizes(problem, term, offsets) for term in problem.terms}
        low, high = problem.domain.low, problem.domain.high
        factors = {name: 1 / size.leading(amplitudes) for name, size in sizes.items()}
        offsets = np.r_[offsets, np.zeros(len(problem.unknowns))]
        return cls((low + high) / 2, (high - low) / 2, amplitudes, offsets, factors)

    def with_inputs(self, problem: Problem, inputs: Inputs) -> "Scaling":
        low, high = problem.domain.low, problem.domain.high
        if inputs == "raw":
            return replace(self, centre=np.zeros(len(low)), half=np.ones(len(low)))
        return replace(
            self, centre=(low + high) / 2, half=(high - low) / (2 if inputs == "normalised" else 12**0.5)
        )

    def inputs(self, points: Array) -> Array:
        return np.asarray((points - self.centre) / self.half)

    def outputs(self, values: Array) -> Array:
        """What a model gives for these values of the problem's outputs."""
        return np.asarray((values - self.offsets) / self.amplitudes)


def _levels(problem: Problem) -> Array:
    """The middle of the values that the conditions give each field."""
    found: list[list[float]] = [[] for _ in problem.fields]
    for given in given_values(problem):
        values = given.at(problem, given.term.region.sample(256, uniform, np.random.default_rng(0)))
        found[given.field] += values[np.isfinite(values)].tolist()
    return np.array([(min(own) + max(own)) / 2 if own else 0.0 for own in found])


def field_sizes(problem: Problem, offsets: Array) -> tuple[Array, dict[str, "_Sizes"]]:
    """Conditions tell a field's size best. Failing those, it balances the equations' sources and sized fields."""
    sizes, terms = (
        np.zeros(len(problem.fields)),
        {term.name: _Sizes(problem, term, offsets) for term in problem.terms},
    )
    for names in (problem.conditions, *[terms] * len(sizes)):
        known = sizes.copy()
        for field in np.flatnonzero(known == 0).tolist():
            guesses = [guess for name in names if (guess := terms[name].balance(field, known))]
            sizes[field] = (max if names is not terms else median_high)(guesses or [0])
        for parts in problem.parts.values():  # those of a complex field turn into each other
            own = list(map(problem.fields.index, parts))
            sizes[own] = sizes[own].max()
    return sizes, terms


class _Sizes:
    """How large the parts of one term are over its region."""

    def __init__(self, problem: Problem, term: Term, offsets: Array) -> None:
        shifted = {
            symbol: symbol + float(offsets[probe.field])
            for symbol, probe in term.residual.probes.items()
            if offsets[probe.field] and not probe.derivative
        }
        self.problem = problem
        self.residual = replace(term.residual, expression=term.residual.expression.xreplace(shifted))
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

    def _root_mean_squares(self, expressions: Sequence[sp.Expr], amplitudes: Array) -> list[float]:
        """With each derivative at its natural size, amplitude / unitⁿ. What is not finite counts as zero."""
        probes = self.residual.probes
        values = self.known | dict.fromkeys(
            self.residual.integrals, max(amplitudes[p.field] for p in probes.values())
        )
        for symbol, probe in probes.items():
            values[symbol] = amplitudes[probe.field] / np.prod(self.units[list(probe.derivative)])
        with np.errstate(all="ignore"):
            results = numeric(list(values), expressions)(*map(np.float64, values.values()))
            sizes = [float(np.sqrt(np.mean(np.square(result)))) for result in results]
        return [size if math.isfinite(size) else 0.0 for size in sizes]

    def _parts(self, amplitudes: Array) -> list[float]:
        return self._root_mean_squares(
            [self.residual.expression.diff(s) * s for s in self.symbols], amplitudes
        )

    def leading(self, amplitudes: Array) -> float:
        """A steady equation on a long domain has undifferentiated terms that dwarf its derivatives. Dividing by
        either lets the optimiser neglect the conditions or the equation, so it gets their geometric mean.
        """
        sizes = self._parts(amplitudes)
        whole = max(amplitudes[probe.field] for probe in self.residual.probes.values())
        leader = (
            max(itertools.compress(sizes, self.leads), default=0) or max(sizes, default=0) or float(whole)
        )
        return leader if self.evolves else math.sqrt(leader) * math.sqrt(max([leader, *sizes]))

    def balance(self, field: int, known: Array) -> float:
        """The size at which `field` would match the term's data and its parts in the fields of `known` size."""
        if all(probe.field != field for probe in self.residual.probes.values()):
            return 0.0
        data = self._root_mean_squares([self.residual.expression], 0 * known)
        return max(data + self._parts(known)) / self.leading(np.eye(len(known))[field])
