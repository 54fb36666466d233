"""Equations with a difference quotient (u − u_previous) / τ: an implicit step in time, or in pseudo-time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.problem import Probe, Problem, Slice, Term, numeric, uniform
from pinnarena.solvers.problem.analysis.values import given_values
from pinnarena.solvers.residuals.scaling import Scaling

Signs = dict[tuple[int, tuple[int, ...]], int]  # by field and derivative


def extras_of(problem: Problem) -> list[sp.Symbol]:
    """Further columns of an interior point: 1 / τ and the previous fields. Left out, they count as zero."""
    return [sp.Symbol(f"_p{i}", real=True) for i in range(1 + len(problem.fields))]


def with_previous(points: Array, step: float, fields: Array) -> Array:
    return np.column_stack([points, np.full(len(points), 1 / step), fields])


def relaxed(problem: Problem, terms: Sequence[Term], scaling: Scaling) -> list[Term]:
    """A step of u_τ = −residual. τ is dimensionless, as the residuals and the fields are."""
    (rate, *previous), pairs = extras_of(problem), _pairs(problem)

    def relax(term: Term) -> Term:
        (field, sign), residual = pairs[term.name], term.residual
        value, probe = _value(problem, terms, field)
        unit = scaling.factors[term.name] * float(scaling.amplitudes[field])
        expression = residual.expression + sign * rate * (value - previous[field]) / unit
        return replace(
            term, residual=replace(residual, expression=expression, probes=residual.probes | {value: probe})
        )

    return [relax(term) if term.name in pairs else term for term in terms]


def stepped(problem: Problem, terms: Sequence[Term]) -> list[Term]:
    """The quotient takes the place of each first derivative in time."""
    (rate, *previous), in_time = extras_of(problem), (problem.coordinates.index(problem.time),)

    def step(term: Term) -> Term:
        expression, probes = term.residual.expression, dict(term.residual.probes)
        for symbol in [symbol for symbol, probe in probes.items() if probe.derivative == in_time]:
            value, probes[value] = _value(problem, terms, field := probes.pop(symbol).field)
            expression = expression.xreplace({symbol: rate * (value - previous[field])})
        return replace(term, residual=replace(term.residual, expression=expression, probes=probes))

    return [step(term) if term.is_equation else term for term in terms]


def _value(problem: Problem, terms: Sequence[Term], field: int) -> tuple[sp.Symbol, Probe]:
    """The field at the point itself, by the symbol that the terms have for it, if they have one."""
    probe = Probe(
        field, (), tuple(x if x in problem.fields[field].args else None for x in problem.coordinates)
    )
    stated = (symbol for term in terms for symbol, other in term.residual.probes.items() if other == probe)
    return next(stated, sp.Symbol(f"_v{field}", real=True)), probe


def _pairs(problem: Problem) -> dict[str, tuple[int, int]]:
    """By equation, the field that it moves, and the sign with which that flow decays.

    A derivative in time decides, or else the highest even one in space. An equation with neither, such as
    incompressibility, moves a field that is left, in such a way that the two exchange energy and gain none.
    """
    equations, time = [term for term in problem.terms if term.is_equation], problem.time
    signs = {term.name: _signs(problem, term) for term in equations}
    pairs: dict[str, tuple[int, int]] = {}

    def rank(field: int, derivative: tuple[int, ...]) -> tuple[int, int]:
        in_time = sum(problem.coordinates[axis] == time for axis in derivative)
        return in_time, len(derivative) * (len(set(derivative)) == 1 and not len(derivative) % 2)

    def free() -> set[int]:
        return set(range(len(problem.fields))) - {field for field, _ in pairs.values()}

    for name, own in signs.items():
        if leading := [key for key in own if key[0] in free() and any(rank(*key))]:
            key = max(leading, key=lambda key: rank(*key))
            pairs[name] = key[0], own[key] * (1 if rank(*key)[0] else (-1) ** (len(key[1]) // 2))
    for name, own in signs.items():
        if name not in pairs and free():
            field = min(free())
            coupled = (
                sign * signs[other].get((field, derivative), 0) * own[moved, derivative]
                for other, (moved, sign) in pairs.items()
                for one, derivative in own
                if one == moved and len(derivative) == 1
            )
            pairs[name] = (
                field,
                next(filter(None, [*coupled, *_inflow(problem, field, own)]), own.get((field, ()), 1)),
            )
    return pairs


def _inflow(problem: Problem, field: int, signs: Signs) -> Iterator[int]:
    """A first derivative must carry the field away from the end at which it is given."""
    for given in (one for one in given_values(problem) if one.field == field):
        for axis, end in given.term.region.pinned if isinstance(given.term.region, Slice) else ():
            yield signs.get((field, (axis,)), 0) * (1 if end == problem.domain.low[axis] else -1)


def _signs(problem: Problem, term: Term) -> Signs:
    """Of the mean coefficient of each field and derivative, where every field and derivative is one."""
    probes, points = term.residual.probes, term.region.sample(64, uniform, np.random.default_rng(0))
    values = problem.coefficients | problem.unknowns | dict.fromkeys([*probes, *term.residual.integrals], 1.0)
    slopes = [term.residual.expression.diff(symbol).subs(values) for symbol in probes]
    means = map(np.mean, numeric(problem.coordinates, slopes)(*points.T))
    return {
        (probe.field, probe.derivative): 1 if mean > 0 else -1
        for probe, mean in zip(probes.values(), means, strict=True)
        if mean
    }
