"""The terms that share a region, compiled: what to read from a model, and the residuals that follow.

Every array here has a row a point, and one column or a column for each node of an integral.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array, finite
from pinnarena.solvers.formulas import Total
from pinnarena.solvers.problem import Limits, Probe, Problem, Term, numeric, uniform
from pinnarena.solvers.problem.analysis.values import roots_and_logarithms
from pinnarena.solvers.problem.terms import Integral
from pinnarena.solvers.residuals.batches import Batch
from pinnarena.solvers.residuals.collapse import collapse
from pinnarena.solvers.residuals.jets import Jet
from pinnarena.solvers.residuals.quadrature import Quadrature, Rule, gauss_legendre
from pinnarena.solvers.residuals.scaling import Scaling


@dataclass(frozen=True)
class Site:
    """One place where each point reads the model: itself, its periodic image, or an integral's nodes."""

    arguments: tuple[sp.Expr, ...]
    limits: Limits
    jet: Jet
    coefficients: tuple[sp.Expr, ...]  # of the jet's operators


class Block:
    """`slopes` and `unknown_slopes` list what the partial derivatives of `linearise` are taken of and by.

    The `residuals` are formulas in the `reads`, the `knowns`, the unknowns, and the sums of the `summands`.

    A point has the coordinates, the region's extras, and then these `extras`. Building a block only compiles.
    `with_rules` gives the block that can be evaluated.
    """

    rules: dict[Limits, Rule]
    quadrature_error: float

    def __init__(
        self,
        problem: Problem,
        terms: Sequence[Term],
        scaling: Scaling,
        quadrature: Quadrature,
        extras: Sequence[sp.Symbol] = (),
    ) -> None:
        self.quadrature = quadrature
        self.problem, self.scaling = problem, scaling
        self.names = [term.name for term in terms]
        self.region, self.is_equation = terms[0].region, terms[0].is_equation
        self.power = 1 if terms[0].is_energy else 2  # of a residual in the loss
        probes = {symbol: probe for term in terms for symbol, probe in term.residual.probes.items()}
        integrals = {symbol: item for term in terms for symbol, item in term.residual.integrals.items()}
        self.variables = [*problem.coordinates, *self.region.extras, *extras, *problem.coefficients]
        self.variables += dict.fromkeys(limit[0] for item in integrals.values() for limit in item.limits)

        # From here on a probe's or an unknown's symbol stands for the model's output, in the model's own units.
        physical = {
            symbol: symbol
            * float(scaling.amplitudes[probe.field] / np.prod(scaling.half[list(probe.derivative)]))
            + (0 if probe.derivative else float(scaling.offsets[probe.field]) or 0)
            for symbol, probe in probes.items()
        }
        guards = {
            part: _guarded(part, probes, scaling)
            for term in terms
            for part in roots_and_logarithms(term.residual)
        }
        units = map(float, scaling.amplitudes[len(problem.fields) :])
        physical |= {symbol: symbol * unit for symbol, unit in zip(problem.unknowns, units, strict=True)}
        residuals = [
            scaling.factors[term.name] * term.residual.expression.xreplace(guards).xreplace(physical)
            for term in terms
        ]
        integrands = {
            symbol: item.integrand.xreplace(guards).xreplace(physical) for symbol, item in integrals.items()
        }
        residuals, reads = self._place_sites(residuals, list(integrands.values()), probes)
        self.reads = reads

        self._ends = {item.limits: self._compile_ends(item.limits) for item in integrals.values()}
        self._rules = {item.limits: gauss_legendre(item.nodes) for item in integrals.values() if item.nodes}
        self._trials = [
            (item.limits, self._compile_trial(item, probes)) for item in integrals.values() if not item.nodes
        ]
        self._compile(
            residuals, integrands, {symbol: item.limits for symbol, item in integrals.items()}, reads
        )

    def _arguments(self, probe: Probe) -> tuple[sp.Expr, ...]:
        """A field is read at the lower end of any coordinate that it does not depend on."""
        ends = map(sp.Float, self.problem.domain.low)
        return tuple(
            low if given is None else given for given, low in zip(probe.arguments, ends, strict=True)
        )

    def _place_sites(
        self, residuals: list[sp.Expr], integrands: list[sp.Expr], probes: Mapping[sp.Symbol, Probe]
    ) -> tuple[list[sp.Expr], dict[sp.Symbol, tuple[int, int, int]]]:
        """The residuals in collapsed form, and the site, stream and field that each of their symbols reads."""
        places: dict[tuple[tuple[sp.Expr, ...], Limits], dict[sp.Symbol, Probe]] = {}
        for symbol, probe in probes.items():
            places.setdefault((self._arguments(probe), probe.limits), {})[symbol] = probe
        self.sites: list[Site] = []
        reads: dict[sp.Symbol, tuple[int, int, int]] = {}
        for site, ((arguments, limits), here) in enumerate(places.items()):
            residuals, operators, merged = collapse(residuals, here, self.problem.coefficients, f"_L{site}")
            plain = {s: probe for s, probe in here.items() if any(e.has(s) for e in residuals + integrands)}
            jet = Jet.of((probe.derivative for probe in plain.values()), (op.derivatives for op in operators))
            reads |= {s: (site, jet.derivatives.index(p.derivative), p.field) for s, p in plain.items()}
            reads |= {s: (site, len(jet.derivatives) + index, field) for s, (index, field) in merged.items()}
            coefficients = tuple(c / operator.size for operator in operators for c in operator.coefficients)
            self.sites.append(Site(arguments, limits, jet, coefficients))
        self._locate = [numeric(self.variables, [*site.arguments, *site.coefficients]) for site in self.sites]
        return residuals, reads

    def _compile_ends(self, limits: Limits) -> list[Any]:
        return [numeric(self.variables, [low, high]) for _, low, high in limits]

    def _nodes(self, values: Mapping[sp.Symbol, Any], limits: Limits, rule: Rule) -> tuple[list[Any], Array]:
        """The variables' values at an integral's nodes, and the nodes' weights."""
        values = dict(values)
        weights = np.ones((len(values[self.variables[0]]), 1))
        index = np.indices((len(rule[0]),) * len(limits)).reshape(len(limits), -1)
        for (variable, _, _), ends, picks in reversed(
            list(zip(limits, self._ends[limits], index, strict=True))
        ):
            low, high = ends(*values.values())
            weights = weights * (high - low) * rule[1][picks]
            values[variable] = np.broadcast_to(low + (high - low) * rule[0][picks], weights.shape)
        return list(values.values()), weights

    def _values(self, points: Array, coefficients: Mapping[sp.Symbol, float]) -> dict[sp.Symbol, Any]:
        values: dict[sp.Symbol, Any] = dict.fromkeys(self.variables, np.float64(0))
        values |= dict(zip(self.variables, points.T[:, :, None], strict=False))
        return values | {symbol: np.float64(value) for symbol, value in coefficients.items()}

    def _compile_trial(self, integral: Integral, probes: Mapping[sp.Symbol, Probe]) -> Any:
        """The integrand with a wave in place of the fields, on which rules are tried."""
        low, high = self.problem.domain.low, self.problem.domain.high

        def wave(probe: Probe) -> sp.Expr:
            phase = sum(
                2 * (x - a) / (b - a) for x, a, b in zip(self._arguments(probe), low, high, strict=True)
            )
            return 1.5 + sp.cos(self.quadrature.bandwidth * phase + 1)

        stand_ins = {symbol: wave(probe) for symbol, probe in probes.items()} | self.problem.unknowns
        return numeric(self.variables, [integral.integrand.xreplace(stand_ins)])

    def with_rules(self) -> "Block":
        """A copy with a rule for each integral. That is numerical work, so every run does it for itself."""
        block = copy.copy(self)
        block.rules, block.quadrature_error = dict(self._rules), 0.0
        for limits, integrand in self._trials:
            points = self.region.sample(32, uniform, np.random.default_rng(0))[:32]
            integrate = partial(
                self._integrate, integrand, limits, self._values(points, self.problem.coefficients)
            )
            rule, error = self.quadrature.choose(integrate, len(limits))
            # Integrals with the same limits share their nodes: the most demanding one decides.
            block.rules[limits] = max(rule, block.rules.get(limits, rule), key=lambda r: len(r[0]))
            block.quadrature_error = max(block.quadrature_error, error)
        return block

    def _integrate(
        self, integrand: Any, limits: Limits, values: Mapping[sp.Symbol, Any], rule: Rule
    ) -> Array:
        at_nodes, weights = self._nodes(values, limits, rule)
        with np.errstate(all="ignore"):
            return np.asarray(finite(weights * integrand(*at_nodes)[0]).sum(axis=1))

    def _compile(
        self,
        residuals: list[sp.Expr],
        integrands: dict[sp.Symbol, sp.Expr],
        limits: dict[sp.Symbol, Limits],
        reads: dict[sp.Symbol, tuple[int, int, int]],
    ) -> None:
        sought = [*reads, *self.problem.unknowns]
        knowns: dict[Limits, dict[sp.Expr, sp.Symbol]] = {place: {} for place in [(), *self._ends]}
        weights = {place: sp.Symbol(f"_w{i}", real=True) for i, place in enumerate(self._ends)}
        hoist = partial(_hoist, sought={*sought, *integrands}, names=sp.numbered_symbols("_k", real=True))
        residuals = [hoist(residual, knowns[()]) for residual in residuals]
        summands = {s: weights[limits[s]] * hoist(item, knowns[limits[s]]) for s, item in integrands.items()}
        totals = {symbol: Total(summand) for symbol, summand in summands.items()}

        def slope(residual: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
            at_nodes = symbol in reads and self.sites[reads[symbol][0]].limits
            inner = {s: summand.diff(symbol) for s, summand in summands.items() if summand.has(symbol)}
            through = sum(residual.diff(s) * (part if at_nodes else Total(part)) for s, part in inner.items())
            return (residual.diff(symbol) + through).xreplace(totals)

        slopes = {(i, symbol): slope(r, symbol) for symbol in sought for i, r in enumerate(residuals)}
        slopes = {key: value for key, value in slopes.items() if value != 0}
        self.slopes = [(i, *reads[symbol]) for i, symbol in slopes if symbol in reads]
        self.unknown_slopes = [(i, sought.index(s) - len(reads)) for i, s in slopes if s not in reads]

        self._knowns = {place: numeric(self.variables, list(found)) for place, found in knowns.items()}
        given = list(knowns[()].values())
        for place, weight in weights.items():
            given += [weight, *knowns[place].values()]
        self.residuals, self.summands, self.knowns = residuals, summands, given
        values = [residual.xreplace(totals) for residual in residuals]
        self._linearise = numeric([*sought, *given], [*values, *slopes.values()])

    def nodes(self, site: Site) -> int:
        """How many times a point reads the model at `site`."""
        return len(self.rules[site.limits][0]) ** len(site.limits) if site.limits else 1

    @cached_property
    def rows_a_point(self) -> int:
        """A row is one stream at one place."""
        return sum(self.nodes(site) * len(site.jet) for site in self.sites)

    def streams_read(self, site: Site) -> set[int]:
        """The jet's other streams serve only the chain rule."""
        return {stream for index, stream, _ in self.reads.values() if self.sites[index] is site}

    def bind(self, points: Array, coefficients: Mapping[sp.Symbol, float]) -> Batch:
        values = self._values(points, coefficients)
        at: dict[Limits, list[Any]] = {(): list(values.values())}
        with np.errstate(all="ignore"):
            knowns = [np.asarray(known, dtype=float) for known in self._knowns[()](*at[()])]
            for limits, rule in self.rules.items():
                at[limits], weights = self._nodes(values, limits, rule)
                # A node that has been rounded onto an integrable singularity is dropped.
                knowns += [weights, *map(finite, self._knowns[limits](*at[limits]))]
        inputs, operators = [], []
        dimension = len(self.problem.coordinates)
        for site, locate in zip(self.sites, self._locate, strict=True):
            found = locate(*at[site.limits])
            columns = [
                np.broadcast_to(column, (len(points), self.nodes(site))) for column in found[:dimension]
            ]
            inputs.append(self.scaling.inputs(np.stack(columns, axis=-1)))
            operators.append(np.array(found[dimension:], dtype=float))
        return Batch(inputs, operators, knowns)

    def linearise(
        self, batch: Batch, outputs: Sequence[Array], unknowns: Array
    ) -> tuple[list[Array], list[Any]]:
        """The residuals, and their partial derivatives: those of `slopes`, then those of `unknown_slopes`.

        `outputs` has for each site the model's jet: (points, nodes, streams, fields).
        """
        read = [outputs[site][:, :, stream, field] for site, stream, field in self.reads.values()]
        results = self._linearise(*read, *unknowns, *batch.knowns)
        return results[: len(self.names)], results[len(self.names) :]

    def adjoints(
        self, outputs: Sequence[Array], slopes: Sequence[Any], pulls: Sequence[Any]
    ) -> tuple[list[Array], Array]:
        """Σ pull × residual over the terms, differentiated by each site's outputs and, by point, by the unknowns.

        A site's adjoints have a row for each point and node.
        """
        adjoints = [np.zeros(output.shape) for output in outputs]
        by_unknowns = np.zeros((len(outputs[0]), len(self.problem.unknowns)))
        for (term, site, stream, field), slope in zip(self.slopes, slopes, strict=False):
            adjoints[site][:, :, stream, field] += pulls[term] * slope
        for (term, unknown), slope in zip(self.unknown_slopes, slopes[len(self.slopes) :], strict=True):
            by_unknowns[:, unknown, None] += pulls[term] * slope
        return [adjoint.reshape(-1, *adjoint.shape[2:]) for adjoint in adjoints], by_unknowns


def _guarded(part: sp.Expr, probes: Mapping[sp.Symbol, Probe], scaling: Scaling) -> sp.Expr:
    """A root or a logarithm that is finite where a model in training is negative. A solution never is."""
    size = min(
        float(scaling.amplitudes[probe.field]) for symbol, probe in probes.items() if part.args[0].has(symbol)
    )
    stays_bounded = part.is_Pow and part.exp.is_positive
    floor = min(size, 1) ** 2 * (1e-14 if stays_bounded else 1e-7)
    return part.func(sp.Max(part.args[0], floor), *part.args[1:])


def _hoist(
    expression: sp.Basic, found: dict[sp.Expr, sp.Symbol], sought: set[sp.Symbol], names: Any
) -> sp.Basic:
    """Replaces by a symbol each largest part that is free of the `sought`, so that it is computed only once."""
    if expression.is_number or expression in sought or not expression.free_symbols:
        return expression
    if isinstance(expression, sp.Expr) and expression.free_symbols.isdisjoint(sought):
        return found.setdefault(expression, next(names))
    parts = expression.args
    if isinstance(expression, sp.Add | sp.Mul):
        known, rest = expression.as_independent(*sought, as_Add=expression.is_Add)
        parts = (known, *expression.make_args(rest))
    return expression.func(*(_hoist(part, found, sought, names) for part in parts))
