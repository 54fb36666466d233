"""What one run says of its error and of its arrival at a tolerance."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from pinnarena.bench.record import FOUND, Record
from pinnarena.reports.statistics import Bounds
from pinnarena.solvers.arrays import Array

Unit = Literal["steps", "seconds", "cpu_seconds"]
UNITS: tuple[Unit, ...] = ("steps", "seconds", "cpu_seconds")
Series = Callable[[Record], Array]  # a value for each checkpoint

NEVER = Bounds(math.inf, math.inf)
OVERRUN = 1.1  # of a budget in seconds


def counts(run: Record) -> bool:
    """Crashed and unsupported runs measured nothing, so they enter no statistic. Diverged runs do."""
    return run.status in ("finished", "diverged")


def final_error(run: Record) -> float:
    """Infinite if the run diverged, NaN if it does not count."""
    if run.status == "diverged":
        return math.inf
    return math.nan if run.rel_l2 is None else run.rel_l2


def overran(run: Record) -> bool:
    """A step cannot be interrupted, so a long one may have taken the run well past its budget in seconds."""
    return run.seconds > OVERRUN * (run.budget.seconds or math.inf)


def found(run: Record) -> dict[str, float]:
    """The final values of an inverse problem's unknown coefficients."""
    monitors = run.curve.monitors
    return {
        name.removeprefix(FOUND): float(monitors[name][-1]) for name in monitors if name.startswith(FOUND)
    }


def below_reference(run: Record) -> bool:
    return final_error(run) < run.facts.reference_error


def error_bounds(run: Record) -> Bounds:
    """The final error. Below the reference's own error, the triangle inequality is all that is known."""
    error = final_error(run)
    return Bounds(0.0, error + run.facts.reference_error) if below_reference(run) else Bounds(error, error)


def checkpoints(run: Record, unit: Unit) -> np.ndarray:
    return getattr(run.curve, "step" if unit == "steps" else unit)


def errors(run: Record) -> Array:
    """At each checkpoint. The last is infinite if the run diverged."""
    return np.append(run.curve.rel_l2[:-1], final_error(run))[: run.curve.step.size]


def stopped_by_budget(run: Record) -> bool:
    return run.steps >= (run.budget.steps or math.inf) or run.seconds >= (run.budget.seconds or math.inf)


def arrival(run: Record, tolerance: float, unit: Unit = "seconds", series: Series = errors) -> Bounds:
    """When the error, or another `series`, was first at or below `tolerance`.

    `high` is finite only if the run arrived. A run that its budget cut short might arrive at any later time.
    One that diverged, or that stopped of its own accord above the tolerance, never does.
    """
    if run.status != "finished":
        return NEVER
    within = np.flatnonzero(series(run) <= tolerance)
    if within.size:
        time = float(checkpoints(run, unit)[within[0]])
        return Bounds(time, time)
    return Bounds(float(getattr(run, unit)), math.inf) if stopped_by_budget(run) else NEVER


def clock(run: Record) -> tuple[str, str, int]:
    """Seconds compare only between runs that agree on this."""
    return run.provenance.machine, run.provenance.device, run.provenance.threads


def was_busy(run: Record) -> bool:
    """The run waited for a tenth of its time, and for longer than a scheduler's hiccup."""
    waited = run.seconds - run.cpu_seconds
    return run.provenance.device == "cpu" and waited > max(0.1 * run.cpu_seconds, 0.05)
