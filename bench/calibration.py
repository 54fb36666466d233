"""A clock for comparing nights: a run's own seconds, in units of a fixed workload that takes turns with it.

CPU seconds alone would miss a sleep, and would still grow when a neighbour shares the core or its caches.
"""

import resource
import statistics
import time
import timeit
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.method import Method, Setup, Solver
from pinnarena.solvers.problem import Problem

T = TypeVar("T")

VERSION = "1"  # of the workload: times are compared only between nights that agree on it
MONITOR = "calibrated seconds"
ROUND_SECONDS = 8e-4  # calibrated seconds are those of a machine on which a round takes this long
SHARE = 0.2  # of a run's time, spent on rounds beside it
SPELL = 0.01  # the seconds of a run for which one pace holds, at least
SCHEDULER = Path("/proc/thread-self/schedstat")  # on Linux; its second field is the time queued, in ns


@cache
def _operands() -> tuple[Array, ...]:
    rng = np.random.default_rng(0)
    return rng.random((256, 64), np.float32), rng.random((200, 60)), rng.random((160, 160))


def _round() -> None:
    """A layer, a factorisation, a product and the interpreter.

    All fit in the cache: a pass through memory suffers far more from neighbours than training does.
    """
    layer, tall, square = _operands()
    np.tanh(layer @ layer[:64] / 64)
    np.linalg.qr(tall)
    np.matmul(square, square)
    total = 0
    for number in range(3000):
        total += number * number % 7


def pace(seconds: float) -> float:
    """How many times slower than nominal the machine is now, from rounds that take about `seconds`."""
    count = 3 + int(seconds / ROUND_SECONDS)
    rounds = timeit.repeat(_round, timer=time.process_time, repeat=count, number=1)
    return statistics.median(rounds) / ROUND_SECONDS


def _queued() -> float:
    """The seconds for which this thread has been ready to run while others had the cores."""
    return int(SCHEDULER.read_bytes().split()[1]) / 1e9 if SCHEDULER.exists() else 0.0


def _waits() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def own_seconds(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """The result, and the time spent computing or waiting by choice: not that spent queueing for a core."""
    queued, waits = _queued(), _waits()
    cpu, wall = time.process_time(), time.perf_counter()
    result = work(*arguments)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return result, cpu if _waits() == waits else max(cpu, wall - (_queued() - queued))


class Calibrated(Method):
    """`method`, with the same results, and its calibrated seconds so far as a monitor at every checkpoint."""

    def __init__(self, method: Method) -> None:
        self.method, self.deterministic, self.oracle = method, method.deterministic, method.oracle

    def unsupported(self, problem: Problem) -> str | None:
        return self.method.unsupported(problem)

    def prepare(self, problem: Problem, device: str) -> None:
        self.method.prepare(problem, device)

    def start(self, problem: Problem, setup: Setup) -> Solver:
        return _Timed(self.method, problem, setup)


class _Timed(Solver):
    def __init__(self, method: Method, problem: Problem, setup: Setup) -> None:
        self.pace, self.calibrated = pace(SPELL), 0.0
        self.solver, self.stretch = own_seconds(method.start, problem, setup)  # since the last pace
        self.precision, self.derivatives = self.solver.precision, self.solver.derivatives

    def advance(self, progress: float) -> None:
        self.stretch += own_seconds(self.solver.advance, progress)[1]
        self.done = self.solver.done

    def predict(self, points: Array) -> Array:
        return self.solver.predict(points)

    def monitors(self) -> dict[str, float]:
        """A stretch is divided by the mean of the paces just before and just after it."""
        if self.stretch > SPELL:
            before, self.pace = self.pace, pace(SHARE * self.stretch)
            self.calibrated += 2 * self.stretch / (before + self.pace)
            self.stretch = 0.0
        return {MONITOR: self.calibrated + self.stretch / self.pace}
