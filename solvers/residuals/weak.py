"""An equation in weak form: integrated by parts against a test function that is centred on each point.

The test functions are bumps on small boxes in space, as in Zang and Bao (2023). In time the equation holds pointwise.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from sympy.utilities.lambdify import implemented_function

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.sampling import product
from pinnarena.solvers.problem import Derivative, Probe, Problem, Term, numeric
from pinnarena.solvers.problem.terms import Integral, Residual

SIDE = 1 / 16  # of a box, as a share of the domain's
MOST_HALVINGS = 6  # of a box that does not fit
NODES, MOST_AXES = 5, 3  # Gauss nodes along each axis of a box


def space_of(problem: Problem) -> list[int]:
    axes = range(len(problem.coordinates))
    return [axis for axis in axes if problem.coordinates[axis] != problem.time] or list(axes)


def why_not_weak(problem: Problem) -> str | None:
    if len(space_of(problem)) > MOST_AXES:
        return f"a weak form is integrated in at most {MOST_AXES} dimensions of space"
    return why_not_by_parts(problem)


def why_not_by_parts(problem: Problem) -> str | None:
    for term in (term for term in problem.terms if term.is_equation):
        if term.residual.integrals or any(
            at not in (x, None)
            for probe in term.residual.probes.values()
            for at, x in zip(probe.arguments, problem.coordinates, strict=True)
        ):
            return f"{term.name!r} has an integral or reads other points, so it cannot be integrated by parts"
    return None


class ByParts:
    """∫ residual × v = Σ ∫ `factors`[β] × ∂^β v, for any v that vanishes at the boundary with its derivatives.

    A derivative moves onto v while that lowers the highest order, if its coefficient can be differentiated.
    """

    def __init__(self, problem: Problem, residual: Residual) -> None:
        self.problem, self.space, self.probes = problem, space_of(problem), dict[sp.Symbol, Probe]()
        own = {symbol: self.symbol(probe) for symbol, probe in residual.probes.items()}
        self.factors: dict[Derivative, sp.Expr] = {(): residual.expression.xreplace(own)}
        for order in range(max(len(probe.derivative) for probe in self.probes.values()) // 2):
            for taken in [taken for taken in self.factors if len(taken) == order]:
                for symbol in sorted(self.probes, key=lambda one: -len(self.probes[one].derivative)):
                    self._move(taken, symbol)

    def symbol(self, probe: Probe) -> sp.Symbol:
        symbol = sp.Symbol(f"_w{probe.field}_{'_'.join(map(str, probe.derivative))}", real=True)
        self.probes[symbol] = probe
        return symbol

    def _move(self, taken: Derivative, symbol: sp.Symbol) -> None:
        """c ∂ᵢw v becomes −w ∂ᵢc v − c w ∂ᵢv. A mixed derivative is shared among its axes."""
        probe, coefficient = self.probes[symbol], self.factors[taken].diff(symbol)
        axes = [axis for axis in probe.derivative if axis in self.space]
        steep = [one for one, other in self.probes.items() if other.derivative]
        if len(axes) <= len(taken) + 1 or coefficient == 0 or coefficient.has(*steep):
            return
        slopes = [self._slope(coefficient, axis) for axis in axes]
        if any(slope.has(sp.Derivative) for slope in slopes):
            return
        self.factors[taken] = self.factors[taken].xreplace({symbol: sp.S.Zero})
        for axis, slope in zip(axes, slopes, strict=True):
            rest = list(probe.derivative)
            rest.remove(axis)
            lower, onto = self.symbol(replace(probe, derivative=tuple(rest))), tuple(sorted((*taken, axis)))
            self.factors[taken] -= slope * lower / len(axes)
            self.factors[onto] = self.factors.get(onto, 0) - coefficient * lower / len(axes)

    def _slope(self, coefficient: sp.Expr, axis: int) -> sp.Expr:
        """Through the fields too. A jump gives nothing, since the equation is read in divergence form."""
        through = sum(
            coefficient.diff(symbol) * self.symbol(replace(probe, derivative=(axis,)))
            for symbol, probe in list(self.probes.items())
            if coefficient.has(symbol) and probe.arguments[axis] is not None
        )
        slope = coefficient.diff(self.problem.coordinates[axis]) + through
        return slope.replace(sp.DiracDelta, lambda *_: sp.S.Zero)

    def used(self, expression: sp.Expr) -> dict[sp.Symbol, Probe]:
        return {symbol: probe for symbol, probe in self.probes.items() if expression.has(symbol)}


def weak_terms(problem: Problem) -> list[Term]:
    """Each test function has the integral one, so a weak residual is a local mean of the strong one."""
    space, coordinates = space_of(problem), problem.coordinates
    forms = {term.name: ByParts(problem, term.residual) for term in problem.terms if term.is_equation}
    power = max(1, *(len(taken) for form in forms.values() for taken in form.factors))
    within = {axis: sp.Symbol(f"_s{axis}", real=True) for axis in space}
    share = implemented_function("box_share", partial(_share, problem))(*coordinates)
    halves = {axis: share * SIDE * float(np.ptp(problem.domain.limits[axis])) / 2 for axis in space}
    moved = {coordinates[axis]: coordinates[axis] + halves[axis] * within[axis] for axis in space}
    limits = tuple((variable, sp.S.NegativeOne, sp.S.One) for variable in within.values())
    bumps = [(1 - variable**2) ** power for variable in within.values()]
    bump = math.prod(one / sp.integrate(one, limit) for one, limit in zip(bumps, limits, strict=True))

    def test(taken: Derivative) -> sp.Expr:
        return (
            sp.diff(bump, *map(within.get, taken)) / math.prod(map(halves.__getitem__, taken))
            if taken
            else bump
        )

    def weak(term: Term) -> Term:
        form, total = forms[term.name], sp.Symbol(f"_t{list(forms).index(term.name)}", real=True)
        integrand = sum(factor.xreplace(moved) * test(taken) for taken, factor in form.factors.items())
        probes = {
            symbol: replace(
                probe, arguments=tuple(at and at.xreplace(moved) for at in probe.arguments), limits=limits
            )
            for symbol, probe in form.used(integrand).items()
        }
        integral = Integral(integrand, limits, NODES + power - 1)
        return replace(term, residual=Residual(total, probes, {total: integral}))

    return [weak(term) if term.is_equation else term for term in problem.terms]


def _share(problem: Problem, *columns: Any) -> Array:
    """Of its full size that each point's box may have, so that it crosses no boundary and no interface."""
    domain, space, columns = problem.domain, space_of(problem), np.broadcast_arrays(*columns)
    points, shares = np.column_stack([column.ravel() for column in columns]), np.ones(columns[0].size)
    steps = [np.linspace(-0.5, 0.5, NODES) if axis in space else np.zeros(1) for axis in range(len(columns))]
    offsets, crossing = product(steps) * SIDE * (domain.high - domain.low), np.arange(len(points))
    levels = numeric(problem.coordinates, [interface.level for interface in problem.interfaces])
    for _ in range(MOST_HALVINGS):
        probed = (points[crossing, None] + shares[crossing, None, None] * offsets).reshape(-1, len(columns))
        fits = domain.contains(probed).reshape(-1, len(offsets)).all(axis=1)
        for level in levels(*probed.T):
            fits &= np.ptp(np.sign(level).reshape(-1, len(offsets)), axis=1) == 0
        crossing = crossing[~fits]
        shares[crossing] /= 2
    return shares.reshape(columns[0].shape)
