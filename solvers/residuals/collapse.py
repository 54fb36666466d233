"""Merging the linear part of an operator into one stream: u_tt − c²u_xx travels as one derivative."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sympy as sp

from pinnarena.solvers.problem import Derivative, Probe
from pinnarena.solvers.residuals.jets import lower

TINY = sp.Float(1e-300)
ROUNDING = 1e-15


@dataclass(frozen=True)
class Operator:
    """Σ coefficient × derivative, with coefficients that are the same at every point."""

    derivatives: tuple[Derivative, ...]
    coefficients: tuple[sp.Expr, ...]

    @property
    def size(self) -> sp.Expr:
        """The stream is divided by this, which keeps it within float32's range."""
        return sp.Add(*(sp.Abs(coefficient, evaluate=False) for coefficient in self.coefficients), TINY)

    def multiple_of(self, other: "Operator") -> sp.Expr | None:
        """The number that turns `other` into this operator, if there is one. In SymPy even a / a may be rounded."""
        if self.derivatives != other.derivatives:
            return None
        ratios = [mine / theirs for mine, theirs in zip(self.coefficients, other.coefficients, strict=True)]
        is_one_number = all(one.is_number for one in ratios) and all(
            math.isclose(one, ratios[0], rel_tol=ROUNDING) for one in ratios
        )
        return ratios[0] if is_one_number else None


def collapse(
    expressions: list[sp.Expr],
    probes: Mapping[sp.Symbol, Probe],
    constants: Collection[sp.Symbol],
    prefix: str,
) -> tuple[list[sp.Expr], list[Operator], dict[sp.Symbol, tuple[int, int]]]:
    """Rewrites `expressions` in operators on the `probes`, which are all read at one place.

    Returns the expressions, the operators, and each new symbol's operator and field.
    """
    # A derivative that a higher one needs is carried anyway: merging it would save nothing.
    carried = {()}.union(*(lower(probe.derivative) for probe in probes.values()))
    tops = [symbol for symbol, probe in probes.items() if probe.derivative not in carried]
    tops.sort(key=lambda symbol: probes[symbol].derivative)
    operators: list[Operator] = []
    symbols: dict[sp.Symbol, tuple[int, int]] = {}
    rewritten = []
    for expression in expressions:
        groups: dict[tuple[int, sp.Expr], dict[sp.Symbol, sp.Expr]] = defaultdict(dict)
        for symbol in tops:
            slope = sp.factor_terms(expression.diff(symbol))
            if slope != 0 and not slope.has(*tops):
                variables = slope.free_symbols - set(constants)
                constant, varying = (
                    slope.as_independent(*variables, as_Add=False) if variables else (slope, 1)
                )
                groups[probes[symbol].field, varying][symbol] = constant
        for (field, varying), members in groups.items():
            if len(members) < 2:
                continue
            operator = Operator(
                tuple(probes[symbol].derivative for symbol in members), tuple(members.values())
            )
            if all(operator.multiple_of(known) is None for known in operators):
                operators.append(operator)
            index = next(i for i, known in enumerate(operators) if operator.multiple_of(known) is not None)
            stream = sp.Symbol(f"{prefix}_{index}_{field}", real=True)
            symbols[stream] = (index, field)
            factor = operator.multiple_of(operators[index]) * operators[index].size
            expression = expression.xreplace(dict.fromkeys(members, sp.S.Zero)) + varying * factor * stream
        rewritten.append(expression)
    return rewritten, operators, symbols
