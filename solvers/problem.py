"""A problem: fields, a domain, equations and conditions, stated once in SymPy."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from sympy.core.function import AppliedUndef

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.domains import Boundary, Domain, number
from pinnarena.solvers.errors import InputError, unknown
from pinnarena.solvers.regions import MEASURED, Measurements, Region, Slice, Surface
from pinnarena.solvers.sampling import uniform
from pinnarena.solvers.terms import Parser, Residual, Term, stated_symbols

MOST_POINTS = 2_000_000

Grid = Mapping[sp.Symbol, int | ArrayLike]


@dataclass(frozen=True)
class On:
    """A condition on a shape's boundary: `On(hole.boundary, Eq(u, 0))`."""

    boundary: Boundary
    equation: sp.Eq


@dataclass(frozen=True)
class Tangential:
    """A condition that is meant to differentiate only along its own face, as a dynamic boundary does."""

    equation: sp.Eq


@dataclass(frozen=True)
class Observed:
    """Measured `values` of an expression in the fields at `points`, which have a column a coordinate."""

    quantity: sp.Expr
    points: ArrayLike
    values: ArrayLike


@dataclass(frozen=True)
class Ramp:
    """The coefficient that makes the problem hard. A curriculum starts it at `start`, or at one stage's share."""

    coefficient: sp.Symbol
    start: float | None = None


Condition: TypeAlias = sp.Eq | On | Tangential | Observed


class Problem:
    """Mathematics only: a problem knows neither its solution nor how it will be solved.

    Args:
        fields: the functions to find, such as `Function("u")(x, t)`.
        domain: a `Box`, a `Disc`, or products and differences of them.
        equations: what holds throughout the domain: one `Eq`, or several by name.
        conditions: by name. `Eq(u.subs(t, 0), ...)` holds where it pins the coordinates.
        time: the coordinate that the solution evolves in, if any.
        coefficients: the value of every other symbol.
        unknowns: coefficients to be found, each with its first guess.
        ramp: what a curriculum may raise.
        grid: the training points, as a count or the values along each coordinate.
        points: without a grid, how many interior training points are sampled.
    """

    def __init__(
        self,
        fields: sp.Expr | Sequence[sp.Expr],
        domain: Domain,
        equations: sp.Eq | Mapping[str, sp.Eq],
        conditions: Mapping[str, Condition] | None = None,
        *,
        time: sp.Symbol | None = None,
        coefficients: Mapping[sp.Symbol, Any] | None = None,
        unknowns: Mapping[sp.Symbol, Any] | None = None,
        ramp: Ramp | sp.Symbol | None = None,
        grid: Grid | None = None,
        points: int | None = None,
    ) -> None:
        if not isinstance(domain, Domain):
            raise InputError("the domain must be a Box, a Disc, or a product or difference of them")
        self.fields = tuple(fields) if isinstance(fields, Sequence) else (fields,)
        self.domain, self.coordinates, self.time = domain, domain.coordinates, time
        self.coefficients = {s: number(v, f"the coefficient {s}") for s, v in (coefficients or {}).items()}
        self.unknowns = {s: number(v, f"the first guess of {s}") for s, v in (unknowns or {}).items()}
        self.ramp = Ramp(ramp) if isinstance(ramp, sp.Symbol) else ramp
        self.grid = None if grid is None else grid_axes(domain, grid)
        self.points = (256 if len(self.coordinates) == 1 else 8192) if points is None else points
        self._check_declarations()

        equations = equations if isinstance(equations, Mapping) else {"equation": equations}
        conditions = {} if conditions is None else conditions
        if not isinstance(conditions, Mapping):
            raise InputError('conditions have names: {"initial": Eq(u.subs(t, 0), ...), ...}')
        if not equations:
            raise InputError("a problem needs an equation")
        if twice := equations.keys() & conditions.keys():
            raise InputError(f"{twice.pop()!r} names both an equation and a condition")
        parser = Parser(self.fields, self.coordinates)
        terms = []
        for name, statement in {**equations, **conditions}.items():
            try:
                terms.append(self._term(name, statement, name in equations, parser))
            except InputError as error:
                raise InputError(
                    f"{'equation' if name in equations else 'condition'} {name!r}: {error}"
                ) from None
        self.terms = tuple(terms)
        self.equations, self.conditions = tuple(equations), tuple(conditions)  # their names

    def _check_declarations(self) -> None:
        for field in self.fields:
            if not isinstance(field, AppliedUndef) or not set(field.args) <= set(self.coordinates):
                raise InputError(
                    f"the field {field} must be a function of the coordinates {self.coordinates}"
                )
        if self.time is not None and self.time not in self.coordinates:
            raise InputError(f"the time {self.time} is not one of the coordinates {self.coordinates}")
        symbols = [*self.coordinates, *self.coefficients, *self.unknowns]
        if strays := [symbol for symbol in symbols if not isinstance(symbol, sp.Symbol)]:
            raise InputError(f"the coefficient {strays[0]!r} must be a SymPy symbol")
        names = [item.name for item in (*symbols, *self.fields)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"the name {twice[0]!r} is declared twice")
        if self.ramp and self.ramp.coefficient not in self.coefficients:
            raise InputError(f"the ramp's {self.ramp.coefficient} is not one of the coefficients")
        if not 1 <= self.points <= MOST_POINTS:
            raise InputError(f"points must be from 1 to {MOST_POINTS:,}, not {self.points:,}")

    def _term(self, name: str, statement: Any, is_equation: bool, parser: Parser) -> Term:
        equation = statement.equation if isinstance(statement, On | Tangential) else statement
        if isinstance(statement, Observed):
            equation = sp.Eq(statement.quantity, MEASURED)
        if not isinstance(equation, sp.Eq):
            raise InputError(f"write it as Eq(left, right), with a field on one side; this is {equation}")
        for call in equation.atoms(AppliedUndef):
            if call.func not in parser.functions and not hasattr(call, "_imp_"):
                raise unknown("field", call.name, self.outputs)
        residual = parser.parse(equation.lhs - equation.rhs)
        if not residual.probes:
            raise InputError("it involves no field")

        region = self._region(statement, residual, is_equation)
        known = {*self.coordinates, *self.coefficients, *self.unknowns, *region.extras}
        for symbol in sorted(stated_symbols(residual) - known, key=str):
            twin = " (a symbol of that name has other assumptions)" * (symbol.name in map(str, known))
            raise InputError(f"{symbol} is neither a coordinate, a coefficient nor an unknown{twin}")
        if not len(region.sample(16, uniform, np.random.default_rng(0))):
            raise InputError("no point of the domain lies where it is imposed")
        if isinstance(region, Slice) and not isinstance(statement, Tangential):
            self._check_direction(residual, region)
        return Term(name, equation, residual, region, is_equation)

    def _region(self, statement: Any, residual: Residual, is_equation: bool) -> Region:
        if isinstance(statement, On):
            if not isinstance(statement.boundary, Boundary):
                raise InputError("On takes a shape's boundary, as in On(disc.boundary, ...)")
            if stray := set(statement.boundary.shape.coordinates) - set(self.coordinates):
                raise InputError(f"its shape has the coordinate {stray.pop()}, which the domain lacks")
            return Surface(self.domain, statement.boundary.shape, self.time)
        if isinstance(statement, Observed):
            return self._measurements(statement)
        if is_equation:
            return Slice(self.domain)
        pinned = []
        for axis, (coordinate, (low, high)) in enumerate(
            zip(self.coordinates, self.domain.limits, strict=True)
        ):
            read_at = [at for p in residual.probes.values() if (at := p.arguments[axis]) is not None]
            values = [float(v) for v in (a.xreplace(self._values) for a in read_at) if v.is_number]
            for value in values:
                if not self.domain.spans(axis, value):
                    raise InputError(f"{coordinate} = {value:g} lies outside [{low:g}, {high:g}]")
            if read_at and not any(argument.has(*self.coordinates) for argument in read_at):
                pinned.append((axis, min(values, default=low)))
        if not pinned:
            raise InputError("it pins no coordinate: say where it holds, as in u.subs(x, 0) or On(...)")
        return Slice(self.domain, tuple(pinned))

    def _measurements(self, observed: Observed) -> Measurements:
        values = np.asarray(observed.values, dtype=float).reshape(-1, 1)
        points = np.asarray(observed.points, dtype=float)
        points = points[:, None] if points.ndim == 1 else points
        if points.shape != (len(values), len(self.coordinates)):
            raise InputError(f"{len(values)} values need as many points with the columns {self.coordinates}")
        for row in np.flatnonzero(~self.domain.contains(points) | ~np.isfinite(values[:, 0]))[:1]:
            raise InputError(f"observation {row} is not a finite value inside the domain")
        return Measurements(np.hstack([points, values]))

    def _check_direction(self, residual: Residual, region: Slice) -> None:
        """A flux or a velocity differentiates across the face that it is given on."""
        across = [axis for axis, _ in region.pinned]
        along = {axis for probe in residual.probes.values() for axis in probe.derivative}
        if across and along and along.isdisjoint(across):
            face, wrong = self.coordinates[across[0]], self.coordinates[min(along)]
            raise InputError(
                f"it holds at {face} = {region.pinned[0][1]:g} but differentiates in {wrong}, not in {face}; "
                "if that is meant, wrap it in Tangential(...)"
            )

    @property
    def _values(self) -> dict[sp.Symbol, sp.Float]:
        return {symbol: sp.Float(value) for symbol, value in self.coefficients.items()}

    @property
    def outputs(self) -> list[str]:
        """The columns of a prediction: the fields, then the unknown coefficients."""
        return [item.name for item in (*self.fields, *self.unknowns)]

    @cached_property
    def is_linear(self) -> bool:
        for term in self.terms:
            residual = term.residual
            sought = [*residual.probes, *residual.integrals, *self.unknowns]
            for part in (
                residual.expression,
                *(integral.integrand for integral in residual.integrals.values()),
            ):
                if any(part.diff(symbol).has(*sought) for symbol in sought):
                    return False
        return True

    @cached_property
    def hash(self) -> str:
        """Equal for equal statements, in any process."""
        terms = [(term.name, sp.srepr(term.statement), term.region, term.is_equation) for term in self.terms]
        grid = self.grid and [axis.tolist() for axis in self.grid]
        declared = (self.fields, self.domain, self.time, self.coefficients, self.unknowns, self.ramp)
        return hashlib.sha256(repr((declared, terms, grid, self.points)).encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.hash)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and (self.hash, self._statements) == (other.hash, other._statements)

    @property
    def _statements(self) -> list[sp.Eq]:
        """Unlike the hash, these tell apart two implemented functions of one name."""
        return [term.statement for term in self.terms]

    def latex(self) -> dict[str, str]:
        """Each equation and condition by name, then the domain and the coefficients."""
        lines = {term.name: sp.latex(term.statement) for term in self.terms} | {"domain": self.domain.latex()}
        if self.coefficients:
            lines["coefficients"] = r",\ ".join(
                f"{sp.latex(s)} = {v:g}" for s, v in self.coefficients.items()
            )
        return lines


def grid_axes(domain: Domain, grid: Grid) -> list[Array]:
    """The values along each coordinate. A count stands for evenly spaced values that include both ends."""
    if set(grid) != set(domain.coordinates):
        raise InputError(f"a grid needs an entry for each of the coordinates {domain.coordinates}")
    entries = [np.asarray(grid[coordinate]) for coordinate in domain.coordinates]
    counts = [entry.size if entry.ndim else int(entry) for entry in entries]
    if min(counts) < 3 or math.prod(counts) > MOST_POINTS:
        size = " × ".join(f"{count:,}" for count in counts)
        raise InputError(f"a grid has at least 3 points a coordinate and {MOST_POINTS:,} at most, not {size}")
    return [
        np.unique(entry.astype(float)) if entry.ndim else np.linspace(*limits, int(entry))
        for entry, limits in zip(entries, domain.limits, strict=True)
    ]
