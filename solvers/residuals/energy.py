"""The energy that a steady equation minimises, for the Deep Ritz method (E and Yu 2018).

It is found from the weak form, and is given for each unit of the domain's volume. A flux condition becomes part of it,
as an integral over the boundary. Conditions on values stay penalties.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.solvers.geometry.domains import normal
from pinnarena.solvers.geometry.regions import Evenly, measure
from pinnarena.solvers.problem import (
    Interface,
    Measurements,
    Probe,
    Problem,
    Region,
    Slice,
    Term,
    numeric,
    uniform,
)
from pinnarena.solvers.problem.analysis.periodicity import periodic_conditions
from pinnarena.solvers.problem.analysis.values import is_inverse
from pinnarena.solvers.problem.terms import Residual
from pinnarena.solvers.residuals.collapse import TINY
from pinnarena.solvers.residuals.quadrature import gauss_legendre
from pinnarena.solvers.residuals.scaling import Scaling
from pinnarena.solvers.residuals.weak import ByParts, why_not_by_parts

NODES = 8  # for a nonlinear term's antiderivative
ROUNDING = 1e-9


class NoEnergy(Exception):
    """The message says why."""


def why_no_energy(problem: Problem) -> str | None:
    try:
        Energy(problem, problem.terms[0], Scaling.none(problem)).terms()
    except NoEnergy as error:
        return f"it has no energy to minimise: {error}"
    return None


class Energy:
    def __init__(self, problem: Problem, equation: Term, scaling: Scaling) -> None:
        if problem.time is not None or len(problem.fields) > 1 or len(problem.equations) > 1:
            raise NoEnergy("that needs one steady equation for one field")
        if is_inverse(problem):
            raise NoEnergy("it fits measurements or unknown coefficients")
        if reason := why_not_by_parts(problem):
            raise NoEnergy(reason)
        self.problem, self.equation, self.scaling = problem, equation, scaling
        self.form = form = ByParts(problem, equation.residual)
        self.order, self.probe = max(map(len, form.factors)), next(iter(form.probes.values()))
        slopes = {self._symbol(taken): factor for taken, factor in form.factors.items()}
        if not self.order or not form.used(sum(slopes.values())).keys() <= slopes.keys():
            raise NoEnergy("integration by parts leaves derivatives of more than half its order")
        pairs = [(slopes[a].diff(b), slopes[b].diff(a)) for a, b in itertools.combinations(slopes, 2)]
        leading = [
            slopes[self._symbol(one)].diff(self._symbol(one))
            for one in form.factors
            if len(one) == self.order
        ]
        signs = np.sign(self._sampled(equation.region, leading))
        if not all(self._agree(equation.region, *pair) for pair in pairs):
            raise NoEnergy("its operator is not symmetric, as with convection")
        if np.ptp(signs) > 1:
            raise NoEnergy("its operator is not elliptic")
        self.slopes, self.sign = slopes, 1 if signs.max() > 0 else -1

    def _symbol(self, derivative: tuple[int, ...]) -> sp.Symbol:
        return self.form.symbol(replace(self.probe, derivative=derivative))

    def _sampled(self, region: Region, expressions: Sequence[sp.Expr]) -> Any:
        """At points of the region, with arbitrary positive values for all else."""
        rng, known = np.random.default_rng(0), [*self.problem.coordinates, *region.extras]
        points = region.sample(64, uniform, rng)
        expressions = [sp.sympify(one).subs(self.problem.coefficients) for one in expressions]
        rest = sorted(sp.Tuple(*expressions).free_symbols - set(known), key=str)
        values = numeric([*known, *rest], expressions)(
            *points.T, *rng.uniform(0.5, 1, (len(rest), len(points)))
        )
        return np.array(np.broadcast_arrays(*values))

    def _agree(self, region: Region, first: sp.Expr, second: sp.Expr) -> bool:
        ours, theirs, *sizes = self._sampled(region, [first, second, *self.form.factors.values()])
        return bool(np.abs(ours - theirs).max() <= ROUNDING * np.abs([ours, theirs, *sizes]).max())

    def _potential(
        self, slopes: Mapping[sp.Symbol, sp.Expr], term: Term, probes: Mapping[sp.Symbol, Probe]
    ) -> Term:
        """The function with these partial derivatives, as their integral along the line from a uniform field."""
        scaling, (nodes, weights) = self.scaling, gauss_legendre(1 if self.problem.is_linear else NODES)
        starts = {symbol: 0 if probes[symbol].derivative else float(scaling.offsets[0]) for symbol in slopes}
        work = sp.Add(*(slope * (symbol - starts[symbol]) for symbol, slope in slopes.items()))
        density = sum(
            weight / node * work.xreplace({s: start + node * (s - start) for s, start in starts.items()})
            for node, weight in zip(nodes.tolist(), weights.tolist(), strict=True)
        )
        unit = scaling.factors[self.equation.name] / scaling.factors[term.name] / float(scaling.amplitudes[0])
        residual = Residual(self.sign * unit * density, {symbol: probes[symbol] for symbol in slopes}, {})
        return replace(term, residual=residual, is_energy=True)

    def _condition(self, term: Term) -> Term:
        """A flux condition is a multiple of q + h = 0, where q is the flux that integration by parts leaves."""
        problem, region, given = self.problem, term.region, term.residual.probes
        orders = [len(probe.derivative) for probe in given.values()]
        if (
            max(orders) < self.order
            or isinstance(region, Interface)
            or term.name in periodic_conditions(problem)
        ):
            return term
        refusal = NoEnergy(f"{term.name!r} gives neither a value nor the equation's own flux")
        places = {probe.arguments for probe in given.values()}
        assert not isinstance(region, Measurements)
        if max(orders) > 1 or self.order > 1 or len(places) > 1 or term.residual.integrals:
            raise refusal
        normals = list(map(normal, problem.coordinates))
        if isinstance(region, Slice):
            (axis, end), *others = region.pinned
            if others or end not in problem.domain.limits[axis]:
                raise refusal
            normals = [
                (other == axis) * (1 if end == problem.domain.high[axis] else -1)
                for other in range(len(normals))
            ]
        stated = term.residual.expression.xreplace({s: self._symbol(p.derivative) for s, p in given.items()})
        gradient, value = [self._symbol((axis,)) for axis in range(len(normals))], self._symbol(())
        flux = sp.Add(*(n * self.slopes.get(slope, 0) for n, slope in zip(normals, gradient, strict=True)))
        across = [
            sum(n * one.diff(s) for n, s in zip(normals, gradient, strict=True)) for one in (flux, stated)
        ]
        multiple = across[0] / across[1] * stated
        rest = (multiple - flux).xreplace(dict.fromkeys(gradient, sp.S.Zero))
        if across[1] == 0 or not self._agree(region, multiple, flux + rest):
            raise refusal
        area = measure(region) / measure(Slice(problem.domain))
        here = {value: replace(self.probe, derivative=(), arguments=places.pop())}
        term = self._potential({value: area * rest or TINY}, term, here)  # a block must read something
        return term if isinstance(region, Slice) else replace(term, region=Evenly(**vars(region)))

    def terms(self) -> list[Term]:
        density = self._potential(self.slopes, self.equation, self.form.probes)
        return [density, *map(self._condition, self.problem.terms[1:])]
