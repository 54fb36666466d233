"""What a problem says of its fields' values: those that conditions give, and those that must stay positive."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.formulas import numeric
from pinnarena.solvers.geometry.regions import Measurements
from pinnarena.solvers.problem.problem import Problem
from pinnarena.solvers.problem.terms import Residual, Term


class Given(NamedTuple):
    """A condition's value of a field. That of a Robin condition is the one at which there is no flux."""

    term: Term
    field: int
    value: sp.Expr

    @property
    def is_robin(self) -> bool:
        return len(self.term.residual.probes) > 1

    def at(self, problem: Problem, rows: Array) -> Array:
        """For rows of the term's region."""
        symbols = [*problem.coordinates, *self.term.region.extras]
        with np.errstate(all="ignore"):
            return np.broadcast_to(numeric(symbols, [self.value])(*rows.T)[0], len(rows))


def given_values(problem: Problem) -> Iterator[Given]:
    for term in problem.terms:
        expression, probes = term.residual.expression, term.residual.probes
        values = [symbol for symbol, probe in probes.items() if not probe.derivative]
        if term.is_equation or term.residual.integrals or len(values) != 1:
            continue
        if (slope := expression.diff(values[0])) != 0 and not slope.has(*probes):
            value = -expression.xreplace(dict.fromkeys(probes, sp.S.Zero)) / slope
            if not value.has(sp.nan, sp.zoo):
                yield Given(
                    term, probes[values[0]].field, value.subs(problem.coefficients | problem.unknowns)
                )


def roots_and_logarithms(residual: Residual) -> list[sp.Expr]:
    """Those of something in the fields that could be negative or zero."""
    parts = residual.expression, *(integral.integrand for integral in residual.integrals.values())
    found = {one for part in parts for one in part.atoms(sp.Pow, sp.log)}
    return [
        one
        for one in sorted(found, key=sp.default_sort_key)
        if one.args[0].has(*residual.probes)
        and not (one.is_Pow and one.exp.is_number and float(one.exp).is_integer())
        and not one.args[0].is_positive
    ]


def singular_at_zero(problem: Problem) -> set[int]:
    """The fields at whose zero a root, a logarithm or a quotient has no slope."""
    fields = set()
    for residual in (term.residual for term in problem.terms):
        quotients = [one for one in residual.expression.atoms(sp.Pow) if one.exp.is_negative]
        for base in (one.args[0] for one in [*roots_and_logarithms(residual), *quotients]):
            at_zero = base.xreplace(dict.fromkeys(residual.probes, sp.S.Zero)).subs(problem.coefficients)
            if at_zero.is_nonpositive:
                fields |= {
                    p.field for symbol, p in residual.probes.items() if base.has(symbol) and not p.derivative
                }
    return fields


def is_inverse(problem: Problem) -> bool:
    return bool(problem.unknowns) or any(isinstance(term.region, Measurements) for term in problem.terms)
