"""Runs arranged for comparison: a cell is one method's seeds; a group, the cells that may be compared."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pinnarena.bench.store import Budget, Record
from pinnarena.bench.store.record import CaseFacts
from pinnarena.reports.statistics.intervals import (
    Estimate,
    accuracy_gain,
    allowing_for_reference,
    sign_interval,
    time_ratio,
)
from pinnarena.reports.statistics.measures import (
    Unit,
    as_judged,
    counts,
    doubt_of,
    error_bounds,
    final_error,
    in_force,
    same_clock,
    time_to_tolerance,
    trained,
    waited,
)
from pinnarena.reports.statistics.selection import preference
from pinnarena.reports.statistics.tuned import Tunings, short_names

BASELINE = "pinn"
COMMON_LIBRARIES = "python", "torch", "numpy", "scipy", "llvmlite"


@dataclass(frozen=True, eq=False)
class Cell:
    """One method's runs on one case under one budget, by rising seed."""

    runs: list[Record]
    tuned_name: str = ""

    @property
    def method(self) -> str:
        return self.runs[0].method

    @cached_property
    def oracle(self) -> bool:
        return any(run.oracle for run in self.runs)

    @property
    def imported(self) -> bool:
        return any(run.imported for run in self.runs[:1])

    @property
    def name(self) -> str:
        return self.tuned_name or self.method

    @property
    def label(self) -> str:
        return self.name + " (oracle)" * self.runs[0].oracle + " (imported)" * self.imported

    @cached_property
    def counted(self) -> list[Record]:
        return list(filter(counts, self.runs))

    @cached_property
    def identical(self) -> bool:
        """The method ignores its seed, no clock cut it short, and its runs bear that out."""
        same = len({final_error(run) for run in self.counted}) == 1 and self.runs[0].facts.has_reference
        return same and all(
            run.deterministic and trained(run) and run.budget.share_of_time(run.seconds, run.cpu_seconds) < 1
            for run in self.counted
        )

    @cached_property
    def error(self) -> Estimate:
        estimate = sign_interval(map(final_error, self.counted), floor=0.0)
        return estimate.without_chance() if self.identical else estimate

    def successes(self, tolerance: float) -> int:
        return sum(time_to_tolerance(run, tolerance).high < math.inf for run in self.counted)

    def time(self, tolerance: float, unit: Unit) -> Estimate:
        """Of no seeds at all, if it would pool seconds that do not compare."""
        runs = self.counted if unit == "steps" or same_clock(self.counted) else []
        estimate = sign_interval((time_to_tolerance(run, tolerance, unit) for run in runs), floor=0.0)
        return estimate.without_chance() if self.identical and unit == "steps" else estimate


def paired(new: Cell, base: Cell, timed: bool = False) -> list[tuple[Record, Record]]:
    """Runs of equal seed. A deterministic run stands for every seed, but its seconds are only its own."""
    if not timed and new.identical != base.identical:
        if new.identical:
            return [(new.counted[0], run) for run in base.counted]
        return [(run, base.counted[0]) for run in new.counted]
    if not timed and new.identical:
        return [(new.counted[0], base.counted[0])]
    if new.imported or base.imported:  # another program's seeds have nothing in common with ours
        return list(zip(new.counted, base.counted, strict=False))
    bases = {run.seed: run for run in base.counted}
    pairs = [(run, bases[run.seed]) for run in new.counted if run.seed in bases]
    return [pair for pair in pairs if not timed or same_clock(pair)]


def compare_errors(new: Cell, base: Cell) -> Estimate:
    """log₁₀(error_base / error_new)."""
    pairs = paired(new, base)
    return allowing_for_reference(
        lambda strict: accuracy_gain(
            (error_bounds(one, strict), error_bounds(other, strict)) for one, other in pairs
        ),
        new.identical and base.identical,
    ).doubted(doubt_of(new.runs + base.runs, timed=False), -math.inf)


def compare_times(new: Cell, base: Cell, tolerance: float, unit: Unit = "seconds") -> Estimate:
    """T_new / T_base."""
    pairs = paired(new, base, timed=unit != "steps")
    return allowing_for_reference(
        lambda strict: time_ratio(
            (
                time_to_tolerance(one, tolerance, unit, strict),
                time_to_tolerance(other, tolerance, unit, strict),
            )
            for one, other in pairs
        ),
        new.identical and base.identical and unit == "steps",
    ).doubted(doubt_of(new.runs + base.runs, timed=unit != "steps"), 0.0)


@dataclass(frozen=True, eq=False)
class Group:
    """The methods on one problem, under one budget, on one kind of device."""

    case: str
    name: str  # the case, and whatever tells this group from others of that case
    budget: Budget
    facts: CaseFacts
    asked: float  # the tolerance of the case, or of this report
    cells: list[Cell]
    wanted_baseline: str = BASELINE
    tuned_on: bool = False  # whether some method was

    @cached_property
    def trivial_error(self) -> float | None:
        return self.runs[0].facts.trivial_error

    @cached_property
    def tolerance(self) -> float:
        return in_force(self.asked, self.trivial_error)

    @cached_property
    def runs(self) -> list[Record]:
        return [run for cell in self.cells for run in cell.runs]

    @cached_property
    def ranked(self) -> list[Cell]:
        cells = self.cells if self.facts.has_reference else []
        return [cell for cell in cells if any(map(trained, cell.runs)) and not cell.oracle]

    @property
    def baseline(self) -> Cell | None:
        """The one asked for, else `pinn`, else a variant of it, else the first method."""
        return min(self.ranked, key=lambda cell: cell.method != self.wanted_baseline, default=None)

    @cached_property
    def unit(self) -> Unit:
        """What the methods' times can be set side by side in."""
        if not same_clock(self.runs):
            return "steps"
        in_cpu = self.budget.cpu_seconds and not (self.budget.seconds or any(map(waited, self.runs)))
        return "cpu_seconds" if in_cpu else "seconds"

    @cached_property
    def reference_error(self) -> float:
        return max(run.facts.reference_error for run in self.runs)


def arrange(
    runs: Iterable[Record],
    tolerance: float | None = None,
    baseline: str = BASELINE,
    tunings: Tunings | None = None,
) -> list[Group]:
    """Chosen runs as groups. Without a `tolerance`, each has that of its case as last stated."""
    cases: dict[str, dict[tuple[str, ...], list[Record]]] = defaultdict(lambda: defaultdict(list))
    runs, tunings = list(runs), tunings or {}
    names = short_names(tunings, ((run.case, run.method) for run in runs if not run.imported))
    for run in sorted(runs, key=lambda run: bool(run.imported)):
        for setting, placed in _places(run, cases[run.case]):
            cases[run.case][setting].append(placed)
    groups = []
    for case in sorted(cases, key=natural):
        differing = [len(set(parts)) > 1 for parts in zip(*cases[case], strict=True)]
        for setting in sorted(cases[case], key=lambda parts: natural("".join(parts).replace(",", ""))):
            members = _one_trivial_error(cases[case][setting])
            latest = max(members, key=preference)
            details = ", ".join(
                part for part, differs in zip(setting, differing, strict=True) if differs and part
            )
            name, facts = f"{case} ({details})" if details else case, latest.facts
            asked, cells = tolerance or facts.tolerance, _cells(members, names)
            tuned_on = any(tunings[method].flatters(case) for method in names)
            groups.append(Group(case, name, latest.budget, facts, asked, cells, baseline, tuned_on))
    return groups


def _places(run: Record, groups: dict[tuple[str, ...], list[Record]]) -> list[tuple[tuple[str, ...], Record]]:
    """An imported run joins every group of its problem, and is held to that group's budget."""
    own = _setting(run)
    joined = [
        (setting, as_judged(run.model_copy(update={"budget": members[0].budget})))
        for setting, members in groups.items()
        if run.imported and setting[-1] == own[-1]
    ]
    return joined or [(own, run)]


def _setting(run: Record) -> tuple[str, ...]:
    """What runs of one case must share to be compared. A budget in seconds buys more on a faster machine."""
    budget, made = run.budget, run.provenance
    return (
        f"{budget.steps:,} steps" if budget.steps else "",
        f"{budget.seconds:.15g} s" if budget.seconds else "",
        f"{budget.cpu_seconds:.15g} CPU s" if budget.cpu_seconds else "",
        made.device,
        f"machine {made.machine} × {made.threads}" if budget.timed else "",
        f"code {made.source}" if budget.timed else "",
        *(f"{name} {made.versions.get(name)}" if budget.timed else "" for name in COMMON_LIBRARIES),
        f"statement {run.facts.problem_hash}",
    )


def _one_trivial_error(runs: list[Record]) -> list[Record]:
    """That of the newest to finish, for all: in format 1 it is estimated from a picture."""
    newest = max(runs, key=lambda run: (run.status == "finished", run.format, run.provenance.created))
    update = {"trivial_error": newest.facts.trivial_error}
    return [
        run
        if run.facts.trivial_error == newest.facts.trivial_error
        else run.model_copy(update={"facts": run.facts.model_copy(update=update)})
        for run in runs
    ]


def _cells(runs: list[Record], names: dict[str, str]) -> list[Cell]:
    methods = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.seed):
        methods[run.method, bool(run.imported)].append(run)
    return sorted(
        (Cell(own, "" if imported else names.get(method, "")) for (method, imported), own in methods.items()),
        key=order_of,
    )


def order_of(cell: Cell) -> tuple[object, ...]:
    return cell.oracle, cell.imported, cell.method.partition(":")[0] != BASELINE, natural(cell.method)


def natural(text: str) -> list[str | float]:
    """A sort key under which `c2=5` comes before `c2=40`."""
    parts = re.split(r"(\d+(?:\.\d+)?(?:e-\d+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]
