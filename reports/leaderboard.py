"""Across cases: how much of a suite each method solves, and how soon.

A task is one case, seed and target error. A method that crashed on it, or cannot run it, has not solved it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pinnarena.reports.comparison import Cell, Group
from pinnarena.reports.measures import arrival, clock
from pinnarena.reports.text import table
from pinnarena.solvers.arrays import Array

TARGETS = 10.0 ** -np.arange(1, 7)
FEWEST_CASES = 4


@dataclass(frozen=True)
class Leaderboard:
    groups: list[Group]
    seconds: dict[str, Array]  # by method, best first: its time on every task, infinite if it never arrives

    @classmethod
    def of(cls, groups: list[Group]) -> "Leaderboard | None":
        """There is one if several methods ran the same several cases, on one machine with one budget in seconds."""
        settings = {(run.budget, clock(run)) for group in groups for run in group.runs}
        if len(groups) < FEWEST_CASES or len(settings) > 1 or groups[0].budget.steps:
            return None
        cells = [{cell.method: cell for cell in group.cells if not cell.oracle} for group in groups]
        methods = [method for method in cells[0] if all(method in by_method for by_method in cells)]
        if len(methods) < 2:
            return None
        times = [
            _times(group, [own[method] for method in methods])
            for group, own in zip(groups, cells, strict=True)
        ]
        ranked = sorted(zip(methods, np.hstack(times), strict=True), key=lambda row: np.isinf(row[1]).sum())
        return cls(groups, dict(ranked)) if ranked[0][1].size else None

    @property
    def ratios(self) -> dict[str, Array]:
        """Each time over the best method's on that task (Dolan and Moré 2002)."""
        best = np.min(list(self.seconds.values()), axis=0)
        return {method: times / np.where(np.isinf(best), 1, best) for method, times in self.seconds.items()}

    def blocks(self) -> Iterator[str]:
        yield "## Across the cases"
        yield (
            f"A task is a case, a seed and a target error from {TARGETS[0]:g} to {TARGETS[-1]:g}. Targets within "
            "ten times a reference's own error are left out. A method solves no task of a case that it cannot run."
        )
        cells = [cell for group in self.groups for cell in group.cells]
        rows = []
        for method, ratios in self.ratios.items():
            ran = sum(cell.method == method and bool(cell.counted) for cell in cells)
            shares = (np.mean(ratios < math.inf), np.mean(ratios == 1), np.mean(ratios <= 10))
            rows.append([method, f"{ran} / {len(self.groups)}", *(f"{share:.0%}" for share in shares)])
        yield table(["Method", "Cases it runs", "Tasks solved", "First", "Within 10 times the first"], rows)


def _times(group: Group, cells: list[Cell]) -> Array:
    """A row a method, on the seeds that all of them have."""
    runs = [{run.seed: run for run in cell.runs} for cell in cells]
    seeds = sorted(set.intersection(*map(set, runs)))
    targets = TARGETS[10 * group.reference_error < TARGETS]
    times = np.array(
        [[arrival(own[seed], target).high for seed in seeds for target in targets] for own in runs]
    )
    return np.where(times <= (group.budget.seconds or math.inf), times, math.inf)
