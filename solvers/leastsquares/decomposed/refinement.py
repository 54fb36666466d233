"""Ever more subdomains, for as long as the solution changes and the budget and the memory allow."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.leastsquares.decomposed.solvers import StepByStep
from pinnarena.solvers.leastsquares.frozen_solvers import Fit
from pinnarena.solvers.method import Solver
from pinnarena.solvers.portable import Function
from pinnarena.solvers.problem import Problem, Slice, uniform

SOLVED = 1e-5  # a root mean square of the residuals, or a relative change between two solutions
WORSE = 10  # a finer solution with so much larger residuals is passed over
ROUNDING = 1e-3  # if the coarser one's were below this, that also ends the run
HELD_OUT = 512  # points of each region
FINER, COST = 1.5, 4  # the factor on the subdomains a side, and the power of it by which the cost may grow

Level = Fit | StepByStep
# From a number of subdomains and the solution so far to a solver, if it fits in memory.
Finer = Callable[[int, Function], Level | None]


class Result(NamedTuple):
    model: Function
    losses: dict[str, float]
    residual: float  # on held-out points


class Refinement(Solver):
    """It predicts with the `first` solver, and then with the latest finer one that has ended well."""

    precision, derivatives, is_direct = "float64", "analytic", True

    def __init__(self, problem: Problem, first: Level, count: int, finer: Finer) -> None:
        self.solver: Level | None = first
        self.result: Result | None = None
        self.count, self.finer, self.opened, self.parameter_count = count, finer, 0.0, first.parameter_count
        self.probes = Slice(problem.domain).sample(HELD_OUT, uniform, np.random.default_rng(0))

    def advance(self, progress: float) -> None:
        self.solver = self.solver or self._next(progress)
        self.done = not self.solver
        if self.solver:
            self.solver.advance(progress)
        if self.solver and self.solver.done:
            self._judge(self.solver)
            self.solver = None

    def _next(self, progress: float) -> Level | None:
        affordable = ((1 - progress) / max(progress - self.opened, 1e-9)) ** (1 / COST)
        last, self.count, self.opened = self.count, int(min(FINER, affordable) * self.count), progress
        return self.finer(self.count, self.predict) if self.count > last else None

    def _judge(self, solver: Level) -> None:
        new, old = Result(solver.export(), solver.losses(), solver.held_out(HELD_OUT)), self.result
        if old and math.isfinite(np.sum(before := old.model(self.probes))):
            after = new.model(self.probes)
            if (
                not np.isfinite(after).all()
                or new.residual == math.inf
                or new.residual > WORSE * old.residual
            ):
                self.done = old.residual < ROUNDING
                return
            self.done = bool(
                np.linalg.norm(after - before) <= SOLVED * np.linalg.norm(after - after.mean(axis=0))
            )
        self.result, self.parameter_count = new, solver.parameter_count
        self.done = self.done or new.residual <= SOLVED

    def predict(self, points: Array) -> Array:
        return self.export()(points)

    def export(self) -> Function:
        return self.result.model if self.result else cast(Level, self.solver).export()

    def losses(self) -> dict[str, float]:
        return self.result.losses if self.result else cast(Level, self.solver).losses()

    def monitors(self) -> dict[str, float]:
        return {"weights": self.parameter_count}
