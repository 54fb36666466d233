"""The instructions for one block of terms: from its points, through the network and the residuals, and back."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from torch import Tensor

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.networks.engine.memory import Memory, padded
from pinnarena.solvers.networks.engine.passes import Instructions, Passes, sum_over_points
from pinnarena.solvers.networks.graph.graph import Graph, operand
from pinnarena.solvers.networks.graph.statement import Statement
from pinnarena.solvers.networks.kernels.instructions import Access, Instruction, Result, Stage, elementwise
from pinnarena.solvers.residuals import Batch, Jet, Selection

Purpose = Literal["residuals", "gradient", "jacobian"]
# In a tile's rows: a weight's gradient ends in a sum across a vector, which must stay rare.
FEWEST_VECTORS = 16


class Network(NamedTuple):
    graph: Graph
    fixed: Memory  # its parameters, and all else that does not vary


class Program:
    """For at most `capacity` points at a time, out of a batch of at most `rows`. The residuals are in float64."""

    def __init__(
        self,
        network: Network,
        statement: Statement,
        jets: Sequence[Jet],
        purpose: Purpose,
        rows: int,
        capacity: int,
    ) -> None:
        self.network, self.statement, self.jets, self.purpose = network, statement, jets, purpose
        device = self.device = network.fixed.device
        self.dimension, self.terms = len(network.graph.inputs.numbers), len(statement.outputs.numbers)
        columns = self.dimension * sum(map(len, statement.sites)) + len(statement.inputs.numbers)
        self.table, self.rows = (
            device.shared((rows, columns), "float64"),
            device.shared([padded(capacity)], "int64"),
        )
        self.weights, self.residuals = (
            device.shared((n, padded(capacity)), "float64") for n in (2, self.terms)
        )
        self.factors = device.shared([self.terms], "float64")
        # By site: the coefficients of its operators, and then the derivatives of the coordinates.
        self.constants = [
            device.shared([sum(map(len, jet.operators)) + len(jet) * self.dimension], device.dtype)
            for jet in jets
        ]
        self.blocks = min(self._blocks(), padded(capacity) // device.lanes)
        self.tile = self.blocks * device.lanes
        self.whole: Batch | None = None
        self.chosen: Array = np.empty(0)
        self.is_even, self.given = False, list[float]()

    def _blocks(self) -> int:
        vectors = [len(nodes) * len(jet) for nodes, jet in zip(self.statement.sites, self.jets, strict=True)]
        sizes, size = self.network.graph.sizes, self.network.fixed.vector_bytes
        blocks = max(
            self.device.tile_bytes // (size * sizes[True] * sum(vectors)),
            math.ceil(FEWEST_VECTORS / max(vectors)),
        )
        if self.purpose == "jacobian":
            return max(1, min(blocks, self.device.jacobian_bytes // (size * sizes[False])))
        group = 4 // math.gcd(4, max(vectors)) if blocks > 3 else 1  # products take four vectors at a time
        return blocks + -blocks % group

    def load(self, selection: Selection, factors: list[float]) -> None:
        """Copies only what has changed. The lanes after the last point repeat the batch's first, at no weight."""
        whole, rows, emphasis, count = (
            selection.whole,
            selection.rows,
            selection.emphasis,
            len(selection.rows),
        )
        if whole is not self.whole:
            self._load_batch(whole)
        if emphasis is not None or not self.is_even or count != len(self.chosen):
            self.weights.array[:, count:], self.rows.array[count:], self.is_even = 0, 0, emphasis is None
            self.weights.array[:, :count] = 1 / count
            self.weights.array[1, :count] *= 1 if emphasis is None else emphasis
            self.weights.send()
        if rows is not self.chosen:
            self.rows.array[:count] = self.chosen = rows
            self.rows.send()
        if factors != self.given:
            self.factors.array[:] = self.given = factors
            self.factors.send()

    def _load_batch(self, whole: Batch) -> None:
        self.whole, self.table.array[: len(whole)] = whole, whole.table
        self.table.send()
        for jet, coefficients, constants in zip(self.jets, whole.coefficients, self.constants, strict=True):
            slopes = [
                stream.get((axis,), 0)
                for stream in jet.streams(coefficients)
                for axis in range(self.dimension)
            ]
            constants.array[:] = [*coefficients, *slopes]
            constants.send()

    def stage(
        self, instructions: Sequence[Instruction], count: int, share: int = 0, shares: int = 1
    ) -> Stage:
        """One thread's share of the points, in whole blocks."""
        lanes = self.device.lanes
        first, last = (lanes * math.ceil(math.ceil(count / lanes) * i / shares) for i in (share, share + 1))
        return Stage(instructions, first, min(last, count), self.tile)

    def _columns(self, columns: Array) -> Access:
        return Access(
            self.table.tensor.data_ptr() + 8 * columns, "float64", "gathered", 8 * self.table.tensor.stride(0)
        )

    def _listed(self, tensor: Tensor, rows: Array | int) -> Access:
        return Memory(self.device, tensor, self.blocks).by_point(rows)

    def instructions(self, totals: Memory | None = None, losses: Tensor | None = None) -> Instructions:
        """With memory of their own. They add to the adjoints in `totals`, and to each term's two `losses`."""
        (graph, fixed), statement, rows = self.network, self.statement, self.rows.tensor.data_ptr()
        copies, column, sites = 1 + (totals is not None), 0, []
        residuals = Passes(
            statement,
            Memory.new(self.device, "float64", copies * statement.sizes[True], self.blocks),
            fixed,
            differentiated=copies > 1,
        )
        for jet, reads, shared in zip(self.jets, statement.sites, self.constants, strict=True):
            constants, streams, count = (
                Memory(self.device, shared.tensor),
                range(len(jet)),
                sum(map(len, jet.operators)),
            )
            values = Memory.new(
                self.device, fixed.dtype, copies * graph.sizes[True], self.blocks, len(jet), len(reads)
            )
            sites.append(Passes(graph, values, fixed, jet, list(map(constants.at, range(count))), copies > 1))
            axes = np.arange(self.dimension)[:, None]
            inputs = [self._columns(column + self.dimension * np.arange(len(reads)) + axes)]
            inputs += [constants.at(count + self.dimension * stream + axes) for stream in streams[1:]]
            column += self.dimension * len(reads)
            yield elementwise(
                [Result(values.by_node(graph.inputs.numbers), list(map(operand, streams)))], inputs, rows=rows
            )
            yield from sites[-1].forward()
            widened = [Result(residuals.values.at(reads[:, s].T), [operand(0, s)]) for s in streams]
            yield elementwise(widened, [values.by_node(graph.outputs.numbers)])
        if len(knowns := statement.inputs.numbers):
            gathered = self._columns(column + np.arange(len(knowns)))
            yield elementwise([Result(residuals.values.at(knowns), [operand(0)])], [gathered], rows=rows)
        yield from residuals.forward()
        yield from self._loss(residuals, losses)
        if totals is None:
            return
        yield from residuals.backward(totals)
        for site, reads in zip(sites, statement.sites, strict=True):
            pulls = [residuals.values.at(residuals.adjoint_rows(own.T)) for own in reads.swapaxes(0, 1)]
            adjoints = site.values.by_node(site.adjoint_rows(graph.outputs.numbers))
            yield from site.clear()
            yield elementwise([Result(adjoints, list(map(operand, range(len(pulls)))))], pulls)
            yield from site.backward(totals)

    def _loss(self, passes: Passes, losses: Tensor | None) -> Instructions:
        """A residual's adjoint is its factor times its point's weight, and for a gradient times itself."""
        outputs, terms = self.statement.outputs.numbers, np.arange(self.terms)
        operands = [passes.values.at(outputs), Memory(self.device, self.factors.tensor).at(terms)]
        operands += [self._listed(self.weights.tensor, row) for row in (0, 1)]
        residual, factor, even, weight = map(operand, range(4))
        half_slope, loss = (residual, residual**2) if self.statement.power == 2 else (0.5, residual)
        results = [Result(self._listed(self.residuals.tensor, terms), [residual])]
        if self.purpose != "residuals":
            pull = factor * weight * (half_slope if self.purpose == "gradient" else 1)
            results.append(Result(passes.values.at(passes.adjoint_rows(outputs)), [pull]))
            yield from passes.clear()
        if losses is not None:
            squares = passes.values.like(2 * self.terms)
            results += [
                Result(squares.at(2 * terms + i), [one * loss]) for i, one in enumerate((even, weight))
            ]
        yield elementwise(results, operands)
        if losses is not None:
            yield sum_over_points(squares, np.arange(2 * self.terms), losses)
