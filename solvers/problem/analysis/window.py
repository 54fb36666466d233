"""A problem over part of its time, starting from the state that an earlier solution has reached."""

import copy
import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from sympy.utilities.lambdify import implemented_function

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.domains import Domain
from pinnarena.solvers.geometry.regions import Measurements, Region, Slice, Surface
from pinnarena.solvers.portable import Function
from pinnarena.solvers.problem.analysis.values import is_inverse
from pinnarena.solvers.problem.problem import Problem
from pinnarena.solvers.problem.terms import Probe, Residual, Term

# Rates of change come from a polynomial through so many times, in the last part of the earlier window.
NODES, LAST_PART = 8, 0.01


def orders_in_time(problem: Problem) -> list[int]:
    """Each field's order in time."""
    axis = problem.coordinates.index(problem.time)
    probes = [probe for term in problem.terms if term.is_equation for probe in term.residual.probes.values()]
    return [
        max((probe.derivative.count(axis) for probe in probes if probe.field == field), default=0)
        for field in range(len(problem.fields))
    ]


def constraints_of(problem: Problem) -> list[str]:
    """The equations of an evolution that have no rate of change, such as incompressibility."""
    axis = problem.coordinates.index(problem.time)
    return [
        term.name
        for term in problem.terms
        if term.is_equation and not any(axis in probe.derivative for probe in term.residual.probes.values())
    ]


def why_no_windows(problem: Problem) -> str | None:
    """Windows need the future to follow from the present state alone."""
    if problem.time is None or not problem.initial_conditions or not any(orders_in_time(problem)):
        return "windows need a problem that evolves from initial conditions"
    axis = problem.coordinates.index(problem.time)
    if is_inverse(problem):
        return "an inverse problem needs all its measurements at once, so it cannot be solved in windows"
    for term in problem.terms:
        times = {probe.arguments[axis] for probe in term.residual.probes.values()}
        if len(times) > 1 or (term.name not in problem.initial_conditions and times != {problem.time}):
            return f"{term.name!r} links several times, so the problem cannot be solved in windows"
    return None


def window_of(
    problem: Problem, start: float, end: float, earlier: Function | None, earlier_start: float
) -> Problem:
    """`earlier` solves the problem from `earlier_start` to `start`. The first window has none."""
    window, axis = copy.copy(problem), problem.coordinates.index(problem.time)
    for name in [name for name in vars(window) if isinstance(getattr(Problem, name, None), cached_property)]:
        delattr(window, name)
    window.domain = problem.domain.between(problem.time, start, end)
    if problem.grid:
        share = (end - start) / np.ptp(problem.domain.limits[axis])
        times = np.linspace(start, end, max(3, 1 + round(share * (len(problem.grid[axis]) - 1))))
        window.grid = [times if other == axis else values for other, values in enumerate(problem.grid)]
    kept = [term for term in problem.terms if earlier is None or term.name not in problem.initial_conditions]
    terms = [replace(term, region=_within(term.region, window.domain, problem.time)) for term in kept]
    if earlier is not None:
        window.coefficients = dict(problem.coefficients)
        state = partial(_state, earlier, axis, start, LAST_PART * (start - earlier_start))
        terms += [
            _initial_term(problem, window, field, order, partial(state, field, order))
            for field, orders in enumerate(orders_in_time(problem))
            for order in range(orders)
        ]
    window.terms = tuple(terms)
    return window


def _within(region: Region, domain: Domain, time: sp.Symbol) -> Region:
    assert not isinstance(region, Measurements)
    if isinstance(region, Surface):
        region = replace(
            region, shape=region.shape.between(time, *domain.limits[domain.coordinates.index(time)])
        )
    return replace(region, domain=domain)


def _state(
    earlier: Function, axis: int, time: float, span: float, field: int, order: int, *places: Any
) -> Array:
    """A field's derivative of this order in time, at `places` in space."""
    nodes = np.linspace(-1, 0, NODES) if order else np.zeros(1)
    weights = math.factorial(order) * np.linalg.inv(np.vander(nodes, increasing=True))[order] / span**order
    *columns, times = np.broadcast_arrays(
        *(np.asarray(place)[..., None] for place in places), time + span * nodes
    )
    columns.insert(axis, times)
    values = np.asarray(earlier(np.column_stack([column.ravel() for column in columns])), dtype=float)
    return np.asarray(values.reshape(*columns[0].shape, -1)[..., field] @ weights)


def _initial_term(problem: Problem, window: Problem, field: int, order: int, state: Any) -> Term:
    """It has the name of the problem's own condition on the same quantity, so that weights by name still apply."""
    axis, u = problem.coordinates.index(problem.time), problem.fields[field]
    start, space = window.domain.limits[axis][0], [x for x in problem.coordinates if x != problem.time]
    places = tuple(
        sp.Float(start) if x == problem.time else x if x in u.args else None for x in problem.coordinates
    )
    probe, symbol = Probe(field, (axis,) * order, places), sp.Symbol(f"_z{field}_{order}", real=True)
    if space:
        data = implemented_function(f"earlier_{field}_{order}", state)(*space)
    else:
        window.coefficients[data := sp.Symbol(f"earlier_{field}_{order}")] = float(state())
    names = (
        term.name
        for term in problem.terms
        if term.name in problem.initial_conditions
        and [(one.field, one.derivative) for one in term.residual.probes.values()]
        == [(field, probe.derivative)]
    )
    name = next(names, f"{u.name}{'′' * order} at the window's start")
    statement = sp.Eq(u.diff(problem.time, order).subs(problem.time, start), data, evaluate=False)
    return Term(
        name,
        statement,
        Residual(symbol - data, {symbol: probe}, {}),
        Slice(window.domain, ((axis, start),)),
        False,
    )
