"""A hidden layer that is never trained, with output weights by least squares."""

from dataclasses import dataclass

from pinnarena.solvers.method import Method, Setup, Solver
from pinnarena.solvers.problem import Problem


@dataclass(frozen=True)
class Frozen(Method):
    """An extreme learning machine (Huang, Zhu and Siew 2006) of tanh units.

    For an evolution equation the layer spans space alone, and its output weights are integrated in time (Datar et
    al. 2024). The departure from both: in one dimension the units are evenly spaced, not drawn at random.

    Args:
        units: by default, as many as the kind of problem can use within a few seconds.
        in_time: whether to integrate in time where the problem allows it.
    """

    units: int | None = None
    in_time: bool = True

    def prepare(self, problem: Problem, device: str) -> None:
        self.start(problem, Setup(0))

    def start(self, problem: Problem, setup: Setup) -> Solver:
        from pinnarena.solvers.frozen_runs import InTime, Whole
        from pinnarena.solvers.lines import order_in_time

        run = InTime if self.in_time and order_in_time(problem) else Whole
        return run(problem, self.units, setup.seed)
