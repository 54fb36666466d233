"""Which wave equations have no oscillation that grows, so that any growth is the discretisation's."""

import itertools

import sympy as sp

from pinnarena.solvers.geometry.domains import normal
from pinnarena.solvers.leastsquares.method_of_lines import order_in_time
from pinnarena.solvers.problem import Interface, Problem, Slice, Term
from pinnarena.solvers.problem.analysis.periodicity import periodic_conditions
from pinnarena.solvers.problem.terms import Residual


def keeps_its_waves(problem: Problem) -> bool:
    """Whether it is a wave in a plane or across an interface whose operator is symmetric, so that no oscillation grows.

    Units are evenly spaced on a plain line, where the discrete operator is as good as symmetric.
    """
    if len(problem.fields) > 1 or not problem.is_linear or order_in_time(problem) != 2:
        return False
    (residual,) = (term.residual for term in problem.terms if term.is_equation)
    orders = (one.derivative.count(axis) for one in residual.probes.values() for axis in one.derivative)
    is_uniform = not any(residual.expression.diff(one).has(*problem.coordinates) for one in residual.probes)
    return (
        not any(order % 2 for order in orders)
        and bool(problem.interfaces or (is_uniform and len(problem.coordinates) > 2))
        and all(_is_conormal(problem, term, residual) for term in _walls(problem))
    )


def _walls(problem: Problem) -> list[Term]:
    """The conditions on the boundary, other than periodic ones."""
    others = {*problem.initial_conditions, *periodic_conditions(problem)}
    return [
        term
        for term in problem.terms
        if not (term.is_equation or term.name in others or isinstance(term.region, Interface))
    ]


def _is_conormal(problem: Problem, wall: Term, equation: Residual) -> bool:
    """Whether the condition differentiates only along the equation's flux. An oblique one can feed a wave."""
    if len({probe.arguments for probe in wall.residual.probes.values()}) > 1:
        return False
    numbers = sp.symbols(f"k:{len(problem.coordinates)}", cls=sp.Dummy)
    space = [axis for axis, x in enumerate(problem.coordinates) if x != problem.time]

    def direction(residual: Residual) -> list[sp.Expr]:
        """The gradient of the operator's symbol, in which each ∂ᵢ is a wave number kᵢ."""
        waves = {s: sp.Mul(*(numbers[i] for i in one.derivative)) for s, one in residual.probes.items()}
        symbol = sp.Add(*(residual.expression.diff(s) * wave for s, wave in waves.items()))
        return [symbol.diff(numbers[axis]) for axis in space]

    normals = list(map(normal, problem.coordinates))
    if isinstance(wall.region, Slice):
        normals = [int(axis in dict(wall.region.pinned)) for axis in range(len(normals))]
    flux = [one.subs(dict(zip(numbers, normals, strict=True))) for one in direction(equation)]
    pairs = itertools.combinations(zip(flux, direction(wall.residual), strict=True), 2)
    return all(sp.expand(a * d - b * c) == 0 for (a, c), (b, d) in pairs)
