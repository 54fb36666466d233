"""A report's answer: each method's error and time on each case, and who leads, in a table and in sentences."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from pinnarena.reports.output.text import Bold, bounded, plural, scientific, some
from pinnarena.reports.statistics.agreement import residual
from pinnarena.reports.statistics.comparison import Cell, Group, order_of
from pinnarena.reports.statistics.leaders import Lead, fastest, most_accurate
from pinnarena.reports.statistics.measures import below_reference

SHORT_UNITS = {"steps": "steps", "seconds": "s", "cpu_seconds": "CPU s"}


def median_error(cell: Cell) -> str:
    return scientific(cell.error.median.high) + " †" * any(map(below_reference, cell.runs))


def median_time(cell: Cell, group: Group) -> str:
    median = cell.time(group.tolerance, group.unit).median
    if median == (0, math.inf) or median.low == math.inf:
        return "never" if median.low else "unknown"
    return f"{bounded(median)} {SHORT_UNITS[group.unit]}" + " ‡" * cell.imported


class Matrix:
    """Its entries are plain text, and `Bold` where a lead is significant."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups, self.known = groups, [group for group in groups if group.facts.has_reference]
        self.accurate = {group: most_accurate(group) for group in self.known}
        self.quick = {group: fastest(group) for group in self.known}
        self.cells = {(cell.label, group): cell for group in groups for cell in group.cells}

    @cached_property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(cell.label for cell in sorted(self.cells.values(), key=order_of)))

    def error(self, label: str, group: Group) -> str:
        if not (cell := self.cells.get((label, group))) or not cell.counted:
            return "unsupported" if cell else "–"
        if not group.facts.has_reference:
            return f"residual {scientific(residual(cell))}"
        return _marked(median_error(cell), cell, self.accurate[group])

    def time(self, label: str, group: Group) -> str:
        if not (cell := self.cells.get((label, group))) or not (cell.counted and group.facts.has_reference):
            return ""
        return _marked(median_time(cell, group), cell, self.quick[group])

    def sentences(self) -> Iterator[str]:
        if self.known and max(len(group.ranked) for group in self.known) < 2:
            yield "No case has two methods that can be ranked, so nothing is compared."
        elif self.known:
            yield _leaders(self.accurate, "the most accurate", "has the lowest median error")
            if any(self.quick.values()):
                yield _leaders(self.quick, "the first to reach the tolerance", "has the shortest median time")
            else:
                yield "No method reaches the tolerance with most of its seeds."
        if unknown := [group.name for group in self.groups if not group.facts.has_reference]:
            yield f"The solution of {some(unknown)} is not known, so no method there has an error or a rank."

    def key(self) -> str:
        runs = [run for group in self.groups for run in group.runs]
        sizes = [len({getattr(run, name) for run in runs}) for name in ("case", "method", "seed")]
        budgets = some(filter(None, (str(group.budget) for group in self.groups)))
        scope = f"{plural(len(runs), 'run')} ({', '.join(map(plural, sizes, ('case', 'method', 'seed')))})"
        return (
            f"There {'is' if len(runs) == 1 else 'are'} {scope}"
            + f", with a budget of {budgets}" * bool(budgets)
            + "."
        )


def _marked(text: str, cell: Cell, lead: Lead | None) -> str:
    return Bold(text) if lead and lead.cell is cell and not lead.doubt else text


def _leaders(leads: dict[Group, Lead | None], title: str, hint: str) -> str:
    wins = defaultdict(list)
    for group, lead in leads.items():
        if lead and not lead.doubt:
            wins[lead.cell.name].append(group.name)

    def where(count: int) -> str:
        return "" if len(leads) == 1 else f" on {count} of the {len(leads)} cases"

    if not wins:
        ahead = Counter(lead.cell.name for lead in leads.values() if lead).most_common(1)
        return (
            f"No method is significantly {title}"
            + "".join(f", though {name} {hint}{where(n)}" for name, n in ahead)
            + "."
        )
    (first, cases), *others = sorted(wins.items(), key=lambda item: -len(item[1]))
    rest = len(leads) - sum(map(len, wins.values()))
    return (
        f"{first} is {title}{where(len(cases))}"
        + "".join(f", {name} on {len(own)}" for name, own in others[:3])
        + f", and other methods on {sum(len(own) for _, own in others[3:])}" * (len(others) > 3)
        + f"; on the other {rest}, no lead is significant" * bool(rest)
        + "."
    )
