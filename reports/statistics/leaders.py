"""Which method leads a group, and whether the paired intervals bear that out against every rival."""

import math
from dataclasses import dataclass

from pinnarena.reports.statistics.comparison import Cell, Group, compare_errors, compare_times
from pinnarena.reports.statistics.intervals import Estimate
from pinnarena.reports.statistics.measures import Unit, was_busy


@dataclass(frozen=True)
class Lead:
    cell: Cell
    doubt: str  # empty if the lead is significant


def most_accurate(group: Group) -> Lead | None:
    """The lowest median error, if any is finite."""
    best = min(group.ranked, key=lambda cell: cell.error.median.high, default=None)
    if best is None or best.error.median.high == math.inf:
        return None
    gains = [(rival, compare_errors(best, rival)) for rival in group.ranked if rival is not best]
    return _lead(best, [(rival, gain, gain.low > 0) for rival, gain in gains])


def fastest(group: Group) -> Lead | None:
    """The shortest median time to tolerance, if any method reaches it with most of its seeds."""
    medians = {cell: cell.time(group.tolerance, group.unit).median.high for cell in group.ranked}
    best = min(medians, key=medians.__getitem__, default=None)
    if best is None or medians[best] == math.inf:
        return None
    contests = [
        (
            rival,
            compare_times(best, rival, group.tolerance, group.unit),
            significantly_faster(best, rival, group),
        )
        for rival in group.ranked
        if rival is not best
    ]
    if group.unit == "steps":  # one method's step may cost a hundred of another's
        return Lead(best, "in steps only")
    return _lead(best, contests)


def significantly_faster(one: Cell, other: Cell, group: Group) -> bool:
    """On a busy machine CPU seconds must agree, so that a lead does not come from the other's waiting."""
    units: list[Unit] = [group.unit]
    if group.unit == "seconds" and any(map(was_busy, one.counted + other.counted)):
        units.append("cpu_seconds")
    return all(compare_times(one, other, group.tolerance, unit).high < 1 for unit in units)


def _lead(best: Cell, contests: list[tuple[Cell, Estimate, bool]]) -> Lead:
    """Each contest is a rival, the paired estimate against it, and whether its interval favours `best`."""
    if not contests:
        return Lead(best, "no rival")
    for doubt in (estimate.doubt for _, estimate, _ in contests if estimate.doubt):
        return Lead(best, doubt)
    if few := [estimate.seeds for _, estimate, _ in contests if estimate.too_few]:
        return Lead(best, f"too few seeds ({min(few)})")
    if close := list(dict.fromkeys(rival.name for rival, _, won in contests if not won)):
        return Lead(best, f"overlaps {' or '.join(close) if len(close) < 3 else f'{len(close)} rivals'}")
    return Lead(best, "")
