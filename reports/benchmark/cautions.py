"""What qualifies a report's answer, in plain text."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pinnarena.bench.store import Budget, Record
from pinnarena.reports.benchmark.leaderboard import uncounted
from pinnarena.reports.output.text import plural, some
from pinnarena.reports.statistics.comparison import Group
from pinnarena.reports.statistics.intervals import FEWEST_SEEDS
from pinnarena.reports.statistics.measures import (
    OFF_GRID,
    below_reference,
    has_steps,
    in_force,
    overran,
    same_clock,
    scored_off_grid,
    was_busy,
)
from pinnarena.reports.statistics.selection import Stale


def left_out(stale: Sequence[Stale], command: str = "run") -> str:
    methods, cases = (some((getattr(run, name) for run, _ in stale), 12) for name in ("method", "case"))
    return (
        f"Left out as stale: {plural(len(stale), 'run')} of {methods} on {cases}, from before a change to "
        f"{some(changed for _, changed in stale)}. To refresh them, give their “pinnarena {command}” command again."
    )


def other_clocks(groups: list[Group], command: str = "run") -> Iterator[str]:
    """What keeps a case's seconds apart, if anything."""
    by_case: dict[tuple[str, Budget], list[Record]] = defaultdict(list)
    for group in groups:
        by_case[group.case, group.budget] += group.runs
    if apart := [case for (case, _), runs in by_case.items() if not same_clock(runs)]:
        yield (
            f"On {some(apart)}, seconds are not compared between runs that differ in machine, device, threads, "
            f"pinnarena's code or a library's version. To time them here, give their “pinnarena {command}” command "
            "again with --retime."
        )


def clocks_by_case(groups: list[Group]) -> Iterator[str]:
    timed = [group for group in groups if group.budget.timed]
    if not same_clock(run for group in timed for run in group.runs) and not any(other_clocks(timed)):
        yield (
            "The cases differ in the machine or the code that they ran on, so the budget buys more on some than on "
            "others. On any one case it buys every method the same."
        )


def slow_path(groups: list[Group]) -> Iterator[str]:
    methods = defaultdict(list)
    for cell in (cell for group in groups for cell in group.cells):
        for run in (run for run in cell.runs if run.provenance.derivatives == "autograd"):
            methods[run.provenance.untraced].append(cell.name)
    for cause, slow in methods.items():
        yield (
            f"{some(slow, 12)} took the slow derivative path, nested autograd, where a step takes several times as "
            "long as with a compiled network." + f" The cause is {cause}." * bool(cause)
        )


def off_grid(groups: list[Group]) -> Iterator[str]:
    cells = [(group, cell) for group in groups for cell in group.cells]
    if fitted := [
        f"{cell.name} on {group.case}" for group, cell in cells for run in cell.runs if scored_off_grid(run)
    ]:
        yield (
            f"In {plural(len(fitted), 'run')} of {some(fitted)}, the error between the training points is over "
            f"{OFF_GRID} times that on them, and is the one that counts."
        )


def imports(groups: list[Group]) -> Iterator[str]:
    marks = [(run, run.imported) for group in groups for run in group.runs if run.imported]
    if elsewhere := [run.method for run, mark in marks if not mark.same_machine]:
        yield f"‡ The seconds of {some(elsewhere)} are self-reported, from an unknown machine, and make no sure winner."
    if here := [run.method for run, mark in marks if mark.same_machine]:
        yield f"‡ The seconds of {some(here)} are self-reported, and were declared to be from the same machine."
    if scattered := [run.method for run, mark in marks if not mark.evaluation_points]:
        yield f"The errors of {some(scattered)} are not on the case's evaluation points, and make no sure winner."
    if uncounted := [run.method for run, _ in marks if run.budget.steps and not has_steps(run)]:
        yield f"No steps were given for {some(uncounted)}, which may have had more or fewer than the budget."


def unsolved(groups: list[Group]) -> Iterator[str]:
    def is_unsolved(group: Group) -> bool:
        best = min((cell.error.median.high for cell in group.ranked), default=0.0)
        return best > in_force(math.inf, group.trivial_error)

    if names := [group.name for group in groups if is_unsolved(group)]:
        yield f"On {some(names, 12)}, no method halves the error of doing nothing, so a lead there means little."


def cautions(groups: list[Group], stale: Sequence[Stale]) -> Iterator[str]:
    if stale:
        yield left_out(stale)
    cells = [cell for group in groups for cell in group.cells]
    runs = [run for group in groups for run in group.runs]
    names = {cell.method: cell.name for cell in cells}
    if tuned_on := [group.name for group in groups if group.tuned_on]:
        yield f"Methods were tuned on {some(tuned_on)}, so their results there may flatter them."
    yield from unsolved(groups)
    yield from uncounted(groups)
    if few := [
        cell for cell in cells if cell.counted and cell.error.too_few and cell.runs[0].facts.has_reference
    ]:
        yield (
            f"Too few seeds for {some(cell.label for cell in few)}: an interval needs {FEWEST_SEEDS}, "
            "and a lead on fewer may be luck."
        )
    if uneven := [group.name for group in groups if _uneven(group)]:
        yield (
            f"The methods do not all have the same seeds on {some(uneven)}, so the sweep may be unfinished. "
            "Ratios use the seeds that both methods have."
        )
    fates = {
        "diverged": "diverged, and each counts as a failure of its seed",
        "crashed": "crashed, and each counts as a failure of its seed",
        "unsupported": "could not run (unsupported)",
    }
    for status, fate in fates.items():
        if failed := [names[run.method] + " (oracle)" * run.oracle for run in runs if run.status == status]:
            yield f"{plural(len(failed), 'run')} of {some(failed)} {fate}. Reasons are at the end."
    if oracles := [cell.method for cell in cells if cell.oracle]:
        yield f"Labelled “oracle” and not ranked, because they have seen the reference: {some(oracles)}."
    if len(commits := {run.provenance.commit for run in runs if not run.imported}) > 1:
        yield f"The runs come from {len(commits)} commits: {some(sorted(commits))}."
    yield from imports(groups)
    yield from other_clocks(groups)
    yield from clocks_by_case(groups)
    yield from slow_path(groups)
    if lowered := [group.name for group in groups if group.tolerance < group.asked]:
        yield f"The tolerance on {some(lowered)} is lowered to half the error of doing nothing."
    if late := [names[run.method] for run in runs if overran(run)]:
        yield f"{plural(len(late), 'run')} of {some(late)} overran the budget, and are judged as they were within it."
    yield from off_grid(groups)
    if busy := sum(map(was_busy, runs)):
        yield (
            f"The machine was busy: in {plural(busy, 'run')} wall time exceeds CPU time by over 10%, "
            "so seconds are inflated. A significant lead there holds in CPU seconds too."
        )
    if any(map(below_reference, runs)):
        yield "† marks errors below the reference's own error bound, which cannot be told apart."


def _uneven(group: Group) -> bool:
    return (
        len(
            {
                tuple(run.seed for run in cell.runs)
                for cell in group.cells
                if not (cell.identical or cell.imported)
            }
        )
        > 1
    )
