"""The fast path: a traced network and a problem's residuals, compiled together."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pinnarena.solvers.arrays import Array, Resident
from pinnarena.solvers.compiling import compiling
from pinnarena.solvers.networks.engine.memory import Memory, padded
from pinnarena.solvers.networks.engine.passes import Passes
from pinnarena.solvers.networks.engine.program import Network, Program, Purpose
from pinnarena.solvers.networks.graph.exported import exported
from pinnarena.solvers.networks.graph.graph import Graph, operand
from pinnarena.solvers.networks.graph.statement import Statement
from pinnarena.solvers.networks.kernels.cpu import Cpu
from pinnarena.solvers.networks.kernels.instructions import Instruction, Result, Stage, in_full
from pinnarena.solvers.portable import Function
from pinnarena.solvers.residuals import Batch, Block, Jet, Selection

Batches = Sequence[tuple[Block, Selection]]
Losses = list[tuple[str, float, float]]  # each term's mean square, without and with the weights of its points
MOST_PLANS = 256
AT_ONCE = 2**15  # points of a prediction


def losses_of(block: Block, selection: Selection, residuals: Array) -> Losses:
    terms = residuals**block.power
    weighted = terms if selection.emphasis is None else selection.emphasis[:, None] * terms
    return list(zip(block.names, terms.mean(axis=0).tolist(), weighted.mean(axis=0).tolist(), strict=True))


class Plan(NamedTuple):
    programs: list[Program]
    run: Callable[[], None]
    columns: Resident = None  # of a Jacobian: a row for each parameter


class Engine:
    """It reads `parameters` afresh at every call."""

    def __init__(self, graph: Graph, blocks: Sequence[Block], parameters: Array, device: Cpu) -> None:
        self.graph, self.parameters, self.device, count = graph, parameters, device, len(parameters)
        size, outputs = padded(graph.sizes[False]), len(graph.outputs.numbers)
        self.fixed, *self.gradients = (device.shared([size], device.dtype) for _ in range(1 + device.threads))
        for numbers, constants in graph.constants:
            self.fixed.array[numbers] = constants
        self.sent, self.summed = self.fixed.array[:count], self.gradients[0].array[:count]
        self.network = Network(graph, fixed := Memory(device, self.fixed.tensor))
        self.weights = Passes(graph, fixed, fixed)  # such as those of a normalised layer
        self.prelude = Stage(list(self.weights.forward()))
        self.statements: dict[Block | None, Statement] = {None: Statement.of_values(outputs)}
        self.statements |= {block: Statement.of(block, outputs) for block in blocks}
        names = dict.fromkeys(name for block in blocks for name in block.names)
        self.places = {name: 2 * i for i, name in enumerate(names)}
        self.losses = device.shared((device.threads, padded(2 * len(self.places))), "float64")
        self.programs: dict[Any, tuple[Program, list[list[Instruction]], Resident]] = {}
        self.plans: dict[Any, Plan] = {}

    def _plan(self, purpose: Purpose, batches: Sequence[tuple[Block | None, Selection]]) -> Plan:
        key = purpose, *[(block, len(one.whole), len(one.rows)) for block, one in batches]
        if (plan := self.plans.get(key)) is None:
            if len(self.plans) == MOST_PLANS:
                self.plans.clear()
            plan = self.plans[key] = self._new_plan(purpose, key[1:])
        return plan

    @compiling()
    def _new_plan(self, purpose: Purpose, sizes: Sequence[Any]) -> Plan:
        built = [
            self._program(purpose, block, *(2 ** (n - 1).bit_length() for n in counts))
            for block, *counts in sizes
        ]
        threads = 1 if purpose == "jacobian" else self.device.threads
        shares = [
            [
                program.stage(own[share], size[2], share, threads)
                for (program, own, _), size in zip(built, sizes, strict=True)
            ]
            for share in range(threads)
        ]
        programs, before, after, results = [one[0] for one in built], [self.prelude], [], []
        if purpose == "residuals":
            results = [program.residuals for program in programs]
        elif purpose == "jacobian":  # one tile at a time, since each point has a row of adjoints
            shares = [[stage._replace(last=min(stage.last, stage.tile)) for stage in shares[0]]]
        else:
            total, *others = totals = [Memory(self.device, one.tensor) for one in self.gradients]
            before.append(Stage([Memory(self.device, self.losses.tensor).clear()]))
            shares = [[Stage([own.clear()]), *stages] for own, stages in zip(totals, shares, strict=True)]
            access, blocks = total.whole()
            sums = [in_full([Result(access, [operand(0)], True)], [one.whole()[0]], blocks) for one in others]
            after, results = [Stage([*sums, *self.weights.backward(total)])], [self.gradients[0], self.losses]
        return Plan(
            programs, self.device.sequence(before, shares, after, results), built[0][2] if built else None
        )

    def _program(
        self, purpose: Purpose, block: Block | None, rows: int, capacity: int
    ) -> tuple[Program, list[list[Instruction]], Resident]:
        """With each thread's instructions, and for a Jacobian the memory that they leave it in."""
        if (key := (purpose, block, rows, capacity)) not in self.programs:
            jets = [site.jet for site in block.sites] if block else [Jet()]
            program = Program(self.network, self.statements[block], jets, purpose, rows, capacity)
            if purpose == "jacobian":
                columns = Memory.new(self.device, self.device.dtype, self.graph.sizes[False], program.blocks)
                each = [[columns.clear(), *program.instructions(columns), *self.weights.backward(columns)]]
                found = columns.tensor[: len(self.parameters)]
                self.programs[key] = program, each, found.numpy() if self.device.name == "cpu" else found
            elif block and purpose == "gradient":
                losses = self.losses.tensor[:, self.places[block.names[0]] :]
                totals = (Memory(self.device, one.tensor) for one in self.gradients)
                self.programs[key] = program, list(map(list, map(program.instructions, totals, losses))), None
            else:
                self.programs[key] = program, [list(program.instructions()) for _ in self.gradients], None
        return self.programs[key]

    def _run(self, plan: Plan) -> None:
        self.sent[:] = self.parameters
        self.fixed.send()
        plan.run()

    def gradient(self, batches: Batches, weights: Mapping[str, float], out: Array) -> Losses:
        self.latest = plan = self._plan("gradient", batches)
        for program, (block, selection) in zip(plan.programs, batches, strict=True):
            program.load(selection, [2 * weights[name] for name in block.names])
        self._run(plan)
        out[:] = self.summed
        found = (self.losses.array.sum(axis=0) if len(self.gradients) > 1 else self.losses.array[0]).tolist()
        places = self.places
        return [
            (name, found[places[name]], found[places[name] + 1])
            for block, _ in batches
            for name in block.names
        ]

    def first_residuals(self) -> Array:
        """Those of the first batch of the latest gradient."""
        program = self.latest.programs[0]
        return program.residuals.fetch()[:, : len(program.chosen)].T

    def residuals(self, block: Block | None, selection: Selection) -> Array:
        """A row for each point, and a column for each term."""
        (program,) = (plan := self._plan("residuals", [(block, selection)])).programs
        program.load(selection, [])
        self._run(plan)
        return program.residuals.array[:, : len(selection)].T.copy()

    def values(self, inputs: Array) -> Array:
        pieces = (inputs[first : first + AT_ONCE, None] for first in range(0, len(inputs), AT_ONCE))
        return np.concatenate(
            [self.residuals(None, Batch([one], [np.empty(0)], []).select()) for one in pieces]
        )

    def jacobian(self, block: Block, selection: Selection, factors: Array, out: Resident) -> None:
        """Fills `out`, (parameters, points, terms), with the derivatives of the residuals times their `factors`."""
        (program,) = (plan := self._plan("jacobian", [(block, selection)])).programs
        for first in range(0, len(selection), program.tile):
            rows = selection.rows[tile := slice(first, first + program.tile)]
            for term, only in enumerate(np.eye(len(block.names)).tolist()):
                program.load(Selection(selection.whole, rows, len(rows) * factors[tile, term]), only)
                self._run(plan)
                out[:, tile, term] = plan.columns[:, : len(rows)]

    def export(self) -> Function:
        return exported(self.graph, self.parameters)
