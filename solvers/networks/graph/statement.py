"""A block's residuals as a graph, whose inputs are the network's outputs and the block's known values."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.networks.graph.functions import FUNCTIONS
from pinnarena.solvers.networks.graph.graph import Graph, Untraceable, Values, operand
from pinnarena.solvers.networks.graph.scalars import ZERO, Scalar, scalar, where
from pinnarena.solvers.problem import uniform
from pinnarena.solvers.residuals import Block

# SymPy's functions that take any number of arguments, or whose names ATen does not share.
FOLDED = {
    sp.Add: "add",
    sp.Mul: "mul",
    sp.Max: "maximum",
    sp.Min: "minimum",
    sp.And: "logical_and",
    sp.Or: "logical_or",
}
RENAMED = {sp.Not: "logical_not", sp.Mod: "remainder", sp.ceiling: "ceil"}
RELATIONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


def formula_of(expression: Any, symbols: Mapping[sp.Symbol, Scalar]) -> Scalar:
    if expression in symbols:
        return symbols[expression]
    if expression in (sp.true, sp.false) or getattr(expression, "is_number", False):
        return scalar(float(expression) if isinstance(expression, sp.Expr) else bool(expression))
    if isinstance(expression, sp.Piecewise):
        pieces = [[formula_of(part, symbols) for part in piece] for piece in reversed(expression.args)]
        return reduce(lambda rest, piece: where(piece[1], piece[0], rest), pieces, scalar(np.nan))
    kind, arguments = expression.func, [formula_of(part, symbols) for part in expression.args]
    if kind in FOLDED:
        return reduce(FUNCTIONS[FOLDED[kind]], arguments)
    if kind is sp.Heaviside:
        return where(arguments[0] > 0, 1, where(arguments[0] < 0, 0, arguments[1]))
    name = RELATIONS.get(getattr(expression, "rel_op", "")) or RENAMED.get(kind, kind.__name__.lower())
    if kind is not sp.DiracDelta and (name not in FUNCTIONS or hasattr(expression, "_imp_")):
        raise Untraceable(f"{kind.__name__} of a field, in the problem's statement")
    return ZERO if kind is sp.DiracDelta else FUNCTIONS[name](*arguments)


class Statement(Graph):
    """`sites` has the numbers of the network's jets, by (node, stream, output), and `inputs` the known columns."""

    def __init__(self, shapes: Sequence[tuple[int, int, int]], knowns: int) -> None:
        super().__init__()
        self.power = 2  # of a residual in the loss
        self.sites = [self.new(True, int(np.prod(shape))).numbers.reshape(shape) for shape in shapes]
        self.sought, self.inputs = Values(True, np.arange(self.sizes[True])), self.new(True, knowns)

    @classmethod
    def of(cls, block: Block, outputs: int) -> "Statement":
        points = block.region.sample(16, uniform, np.random.default_rng(0))[:1]
        widths = block.bind(points, block.problem.coefficients).widths
        graph = cls([(block.nodes(site), len(site.jet), outputs) for site in block.sites], sum(widths))
        graph.power = block.power
        numbers = {
            symbol: graph.sites[site][:, stream, field]
            for symbol, (site, stream, field) in block.reads.items()
        }
        numbers |= dict(
            zip(block.problem.unknowns, graph.sites[0][0, 0, len(block.problem.fields) :, None], strict=True)
        )
        numbers |= dict(zip(block.knowns, np.split(graph.inputs.numbers, np.cumsum(widths)), strict=False))

        def add(expression: sp.Expr) -> Array:
            """Its sum over the nodes, if it has any."""
            used = [symbol for symbol in numbers if expression.has(symbol)] or list(numbers)[:1]
            formula = formula_of(expression, {symbol: operand(i) for i, symbol in enumerate(used)})
            return graph.formula(formula, [Values(True, numbers[symbol][None]) for symbol in used]).numbers

        for symbol, summand in block.summands.items():
            numbers[symbol] = add(summand)
        graph.finish(Values(True, np.concatenate(list(map(add, block.residuals)))))
        return graph

    @classmethod
    def of_values(cls, outputs: int) -> "Statement":
        """The network's outputs as they are."""
        graph = cls([(1, 1, outputs)], 0)
        graph.finish(graph.sought)
        return graph
