"""From a SymPy equation to a term: a residual in plain symbols, and what each symbol reads."""

from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from pinnarena.solvers.errors import InputError
from pinnarena.solvers.geometry.regions import Region

HIGHEST_ORDER = 6

# A partial derivative, as the sorted axes that it differentiates along: u_xxt is (0, 0, 1).
Derivative = tuple[int, ...]
Limits = tuple[tuple[sp.Symbol, sp.Expr, sp.Expr], ...]


@dataclass(frozen=True)
class Probe:
    """One derivative of one field, read at `arguments`: (x, t), (0, t), (x − s,) and so on."""

    field: int
    derivative: Derivative
    arguments: tuple[sp.Expr | None, ...]  # None along a coordinate that the field does not depend on
    limits: Limits = ()  # of the integral whose variables are among the arguments


@dataclass(frozen=True)
class Integral:
    integrand: sp.Expr
    limits: Limits  # innermost first, as in SymPy
    nodes: int | None = None  # of a Gauss rule along each variable, if the rule is not to be chosen by trial


@dataclass(frozen=True)
class Residual:
    """`expression` = 0, in the coordinates, the coefficients and the keys of `probes` and `integrals`."""

    expression: sp.Expr
    probes: dict[sp.Symbol, Probe]
    integrals: dict[sp.Symbol, Integral]


@dataclass(frozen=True)
class Term:
    name: str
    statement: sp.Eq
    residual: Residual
    region: Region
    is_equation: bool  # else a condition
    is_energy: bool = False  # whether the loss has its mean, and not its mean square


class Parser:
    """Replaces fields and integrals by symbols. Equal probes get one symbol throughout a problem."""

    def __init__(
        self, fields: tuple[sp.Expr, ...], coordinates: tuple[sp.Symbol, ...], is_complex: bool = False
    ) -> None:
        self.fields, self.is_complex = fields, is_complex
        self.functions = [field.func for field in fields]
        self.coordinates = coordinates
        self.symbols: dict[Probe | Integral, sp.Symbol] = {}

    def parse(self, expression: sp.Expr) -> Residual:
        self.probes: dict[sp.Symbol, Probe] = {}
        self.integrals: dict[sp.Symbol, Integral] = {}
        return Residual(self._replace(expression, ()), self.probes, self.integrals)

    def symbol(self, item: Probe | Integral) -> sp.Symbol:
        name = f"_y{len(self.symbols):03}"
        return self.symbols.setdefault(
            item, sp.Symbol(name) if self.is_complex else sp.Symbol(name, real=True)
        )

    def _replace(self, expression: sp.Basic, limits: Limits) -> sp.Basic:
        if isinstance(expression, sp.Integral):
            return self._integral(expression, limits)
        if not expression.has(*self.functions):
            return expression.doit(integrals=False) if expression.has(sp.Derivative) else expression
        if (read := self._read(expression)) is not None:
            return self._probe(*read, limits)
        if isinstance(expression, sp.Derivative | sp.Subs):
            expanded = expression.doit(integrals=False)
            if expanded == expression:
                raise InputError(f"{expression} is not a derivative of a field")
            return self._replace(expanded, limits)
        return expression.func(*(self._replace(argument, limits) for argument in expression.args))

    def _read(self, expression: sp.Basic) -> tuple[int, list[int], list[sp.Expr]] | None:
        """The field, the differentiated argument positions and the arguments, if `expression` is a probe."""
        if isinstance(expression, AppliedUndef) and expression.func in self.functions:
            return self.functions.index(expression.func), [], list(expression.args)
        inner = self._read(expression.expr) if isinstance(expression, sp.Derivative | sp.Subs) else None
        if inner is None:
            return None
        field, positions, arguments = inner
        if isinstance(expression, sp.Subs):
            values = dict(zip(expression.variables, expression.point, strict=True))
            return field, positions, [argument.xreplace(values) for argument in arguments]
        for variable in expression.variables:
            if [argument for argument in arguments if argument.has(variable)] != [variable]:
                return None  # the chain rule applies
            positions.append(arguments.index(variable))
        return field, positions, arguments

    def _probe(self, field: int, positions: list[int], arguments: list[sp.Expr], limits: Limits) -> sp.Symbol:
        declared = self.fields[field]
        if len(arguments) != len(declared.args):
            raise InputError(f"{declared.func(*arguments)} does not have the arguments of {declared}")
        if any(argument.has(*self.functions) for argument in arguments):
            raise InputError(f"{declared.func(*arguments)} has a field inside its arguments")
        if len(positions) > HIGHEST_ORDER:
            raise InputError(f"derivatives go up to order {HIGHEST_ORDER}, not {len(positions)}")
        given = dict(zip(declared.args, arguments, strict=True))
        moves = any(argument.has(variable) for argument in arguments for variable, _, _ in limits)
        probe = Probe(
            field,
            tuple(sorted(self.coordinates.index(declared.args[position]) for position in positions)),
            tuple(given.get(coordinate) for coordinate in self.coordinates),
            limits if moves else (),
        )
        self.probes[self.symbol(probe)] = probe
        return self.symbol(probe)

    def _integral(self, integral: sp.Integral, enclosing: Limits) -> sp.Symbol:
        if enclosing:
            raise InputError("write nested integrals as one: Integral(f, (s, a, b), (r, c, d))")
        if len(integral.limits) > 2:
            raise InputError(f"{integral} has more than two variables")
        for limit in integral.limits:
            if len(limit) != 3 or limit.has(sp.oo, -sp.oo, *self.functions):
                raise InputError(f"{integral} needs finite limits that are free of the fields")
        # Fresh variables: ∫u(x) dx may stand beside u(x). A limit sees only the variables outside it.
        fresh = [(limit[0], sp.Symbol(f"_s{i}", real=True)) for i, limit in enumerate(integral.limits)]
        limits = tuple(
            (fresh[i][1], low.subs(fresh[i + 1 :]), high.subs(fresh[i + 1 :]))
            for i, (_, low, high) in enumerate(integral.limits)
        )
        parsed = Integral(self._replace(integral.function.subs(fresh), limits), limits)
        self.integrals[self.symbol(parsed)] = parsed
        return self.symbol(parsed)


def stated_symbols(residual: Residual) -> set[sp.Symbol]:
    """The symbols that the author wrote, less the variables of integration."""
    integrals = residual.integrals.values()
    parts = [
        residual.expression,
        *(integral.integrand for integral in integrals),
        *(end for integral in integrals for limit in integral.limits for end in limit[1:]),
        *(argument for probe in residual.probes.values() for argument in probe.arguments if argument),
    ]
    internal = {*residual.probes, *residual.integrals, *(lim[0] for i in integrals for lim in i.limits)}
    return set().union(*(part.free_symbols for part in parts)) - internal
