"""Across cases: how much of a suite each method solves, and how soon.

A task is one case, seed and target error. A method that crashed on it has not solved it. One that does not support
the case is not judged on it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pinnarena.reports.output.text import some, table
from pinnarena.reports.statistics.budgets import at_share
from pinnarena.reports.statistics.comparison import Cell, Group
from pinnarena.reports.statistics.measures import counts, doubt_of, in_force, same_clock, time_to_tolerance
from pinnarena.solvers.arrays import Array

TARGETS = 10.0 ** -np.arange(1, 7)
FEWEST_CASES = 4
RESAMPLES = 2000
HEADINGS = [
    "Method",
    "Cases it runs",
    "Tasks solved",
    "Place, 90% interval",
    "First",
    "Within 10 times the first",
]
TASK = f"A task is a case, a seed and a target error from {TARGETS[0]:g} to {TARGETS[-1]:g}."
EXPLANATION = (
    "Targets within ten times a reference's own error are left out, and so are those above half the error of "
    "doing nothing. "
    "A method's shares are of the tasks of the cases that it supports. If those are not all, its place is by "
    "how many others solve more on the same cases, and not by its share. The interval of a place comes from "
    "resampling the cases, and the seeds within each. A ranking within a part of the budget reads the same runs "
    "earlier, with their schedules unchanged."
)


@dataclass(frozen=True)
class Leaderboard:
    groups: list[Group]
    methods: list[str]  # best first
    # Times by method, seed and target: infinite if a task is never solved, and NaN if it is unsupported.
    by_case: list[Array]

    @classmethod
    def of(cls, groups: list[Group]) -> "Leaderboard | None":
        """There is one if several methods ran the same several cases, with one budget in seconds.

        A task compares methods on one case, so it is enough that each case has one clock.
        """
        groups = [group for group in groups if group.facts.has_reference and _targets(group).size]
        if len(groups) < FEWEST_CASES or len({group.case for group in groups}) < len(groups):
            return None
        if len({group.budget for group in groups}) > 1 or groups[0].budget.steps:
            return None
        made = [run.provenance for group in groups for run in group.runs if not run.imported]
        if len({(one.device, one.threads) for one in made}) > 1:
            return None
        if not all(same_clock(group.runs) for group in groups):
            return None
        cells = [
            {cell.label: cell for cell in group.cells if not (cell.oracle or doubt_of(cell.runs, timed=True))}
            for group in groups
        ]
        methods = [method for method in cells[0] if all(method in by_method for by_method in cells)]
        if len(methods) < 2:
            return None
        times = [
            _times(group, [own[method] for method in methods])
            for group, own in zip(groups, cells, strict=True)
        ]
        judged = np.flatnonzero(~np.isnan(_by_task(times)).all(axis=1))
        once = np.ones((1, sum(own.shape[1] for own in times)))
        order = judged[
            np.argsort(_places([own[judged] for own in times], once, np.zeros((1, len(judged))))[0])
        ]
        ranked = [methods[row] for row in order]
        return cls(groups, ranked, [own[order] for own in times]) if len(order) > 1 else None

    @property
    def seconds(self) -> dict[str, Array]:
        """Each method's time on every task."""
        return dict(zip(self.methods, _by_task(self.by_case), strict=True))

    def places(self) -> Array:
        """Each method's best and worst place in nine of ten resamplings. Methods that tie span their places."""
        rng, cases = np.random.default_rng(0), len(self.by_case)
        drawn = rng.multinomial(cases, np.ones(cases) / cases, RESAMPLES)
        weights = [
            rng.multinomial(repeats * seeds, np.ones(seeds) / seeds)
            for repeats, times in zip(drawn.T, self.by_case, strict=True)
            if (seeds := times.shape[1])
        ]
        places = _places(self.by_case, np.hstack(weights), rng.random((RESAMPLES, len(self.methods))))
        return np.column_stack(
            [
                np.quantile(places, 0.05, axis=0, method="lower"),
                np.quantile(places, 0.95, axis=0, method="higher"),
            ]
        )

    @property
    def times(self) -> dict[str, Array]:
        """On the tasks that each method is judged on."""
        return {method: _judged(times) for method, times in self.seconds.items()}

    @property
    def ratios(self) -> dict[str, Array]:
        """Each time over the best method's on that task (Dolan and Moré 2002)."""
        best = np.fmin.reduce(list(self.seconds.values()))
        return {
            method: _judged(own / np.where(np.isinf(best), 1, best)) for method, own in self.seconds.items()
        }

    def rows(self) -> Iterator[list[str]]:
        """Under the `HEADINGS`."""
        cells = [cell for group in self.groups for cell in group.cells]
        for (method, ratios), (best, worst) in zip(self.ratios.items(), self.places(), strict=True):
            ran = sum(cell.label == method and bool(cell.counted) for cell in cells)
            solved, *others = (
                f"{np.mean(one):.0%}" for one in (ratios < math.inf, ratios == 1, ratios <= 10)
            )
            yield [
                method,
                f"{ran} / {len(self.groups)}",
                solved,
                f"{best}" + f" to {worst}" * int(worst > best),
                *others,
            ]

    @property
    def scope(self) -> str:
        which = ""
        if any(group.tuned_on for group in self.groups):
            which = ", with those that methods were tuned on,"
        elif any(cell.tuned_name for cell in self.groups[0].cells):
            which = " that no method was tuned on,"
        return f"The ranking on the {len(self.groups)} cases{which} within {self.groups[0].budget} a run:"

    def blocks(self) -> Iterator[str]:
        yield from (self.scope, table(HEADINGS, list(self.rows())))


def fairest(groups: list[Group]) -> Leaderboard | None:
    """On the cases that no method was tuned on, if they are enough."""
    return Leaderboard.of([group for group in groups if not group.tuned_on]) or Leaderboard.of(groups)


def rankings(groups: list[Group]) -> list[Leaderboard]:
    """The fairest, the same after a tenth of the budget, and that on all cases if they are more."""
    if not (first := fairest(groups)):
        return []
    early = Leaderboard.of([at_share(group, 0.1) for group in first.groups])
    is_partial = any(group.tuned_on and group not in first.groups for group in groups)
    return [board for board in (first, early, is_partial and Leaderboard.of(groups)) if board]


def uncounted(groups: list[Group]) -> Iterator[str]:
    """The cases that a ranking passes over, if there is one."""
    names = [group.name for group in groups if group.facts.has_reference and not _targets(group).size]
    if names and fairest(groups):
        yield (
            f"The ranking does not count {some(names)}: no target lies above ten times the reference's own error "
            "and below half the error of doing nothing."
        )


def _places(by_case: list[Array], weights: Array, luck: Array) -> Array:
    """By resampling and method. `weights` counts each seed of each case, and `luck`, from 0 to 1, breaks ties.

    Shares of different cases do not compare. So the methods are placed from the widest support down, each behind as
    many of those before it as solve more on the cases that both support.
    """
    solved = np.hstack([np.isfinite(times).sum(axis=2) for times in by_case])
    tasks = np.hstack([(~np.isnan(times)).sum(axis=2) for times in by_case])
    order, places = np.argsort(-tasks.sum(axis=1), kind="stable"), np.zeros(luck.shape, int)
    for count, new in enumerate(order):
        placed = order[:count]
        leads = np.where(tasks[placed] * tasks[new], solved[placed] - solved[new], 0.0)
        places[:, new] = 1 + (weights @ leads.T + luck[:, placed] >= luck[:, [new]]).sum(axis=1)
        places[:, placed] += places[:, placed] >= places[:, [new]]
    return places


def _by_task(by_case: list[Array]) -> Array:
    return np.hstack([own.reshape(len(own), -1) for own in by_case])


def _judged(times: Array) -> Array:
    return np.asarray(times[~np.isnan(times)])


def _targets(group: Group) -> Array:
    return TARGETS[
        (10 * group.reference_error < TARGETS) & (in_force(math.inf, group.trivial_error) >= TARGETS)
    ]


def _times(group: Group, cells: list[Cell]) -> Array:
    """By method, seed and target, on the seeds that all of them have."""
    runs = [{run.seed: run for run in cell.runs} for cell in cells]
    seeds = sorted(set.intersection(*map(set, runs)))
    targets = _targets(group)
    return np.array(
        [
            [
                time_to_tolerance(own[seed], target, group.unit).high if counts(own[seed]) else math.nan
                for seed in seeds
                for target in targets
            ]
            for own in runs
        ]
    ).reshape(len(runs), len(seeds), len(targets))
