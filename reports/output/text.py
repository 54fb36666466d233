"""Markdown, CSV and figure text in which users' names stay text, and numbers as reports print them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import pandas as pd
from tabulate import tabulate

from pinnarena.bench.store import Record
from pinnarena.reports.statistics.intervals import Bounds, Estimate

T = TypeVar("T")


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def escape(text: str) -> str:
    """Plain text as Markdown that shows just that text, in a heading, a sentence or a table."""
    # Brackets make a link only before "(" or ":". Escaped, some viewers would take them for LaTeX.
    return re.sub(r"([\\`*_<>|$&~#]|(?<=\])[(:])", r"\\\1", one_line(text))


class Bold(str):
    """Plain text that a table emphasises."""


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table of plain text: every entry is escaped here. A tuple is several texts in one cell."""

    def shown(entry: object) -> str:
        if isinstance(entry, tuple):
            return ", ".join(map(shown, entry))
        return f"**{escape(entry)}**" if isinstance(entry, Bold) else escape(str(entry))

    escaped = [list(map(shown, row)) for row in rows]
    return tabulate(escaped, list(map(escape, headers)), tablefmt="github", disable_numparse=True)


def latex_block(formulas: Mapping[str, str]) -> str:
    """Named formulas, one a line. No line can end the fence, since each starts with its name."""
    lines = [
        rf"&\text{{{_latex_text(name)}}} && {one_line(formula)}"
        for name, formula in formulas.items()
        if formula
    ]
    return "\n".join(["```math", r"\begin{aligned}", " \\\\\n".join(lines), r"\end{aligned}", "```"])


def _latex_text(text: str) -> str:
    # KaTeX and MathJax disagree on escapes inside \text, so special characters are dropped.
    return one_line(re.sub(r"[\\{}$&#^_%~]", " ", text))


def figure_text(text: str) -> str:
    """Matplotlib would read what lies between two dollar signs as mathematics."""
    return one_line(text).replace("$", r"\$")


def csv_text(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        safe[column] = frame[column].map(_inert)
    return safe.to_csv(index=False, lineterminator="\n")


def _inert(entry: object) -> object:
    if not isinstance(entry, str):
        return entry
    text = one_line(entry)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def number(value: float) -> str:
    """Three significant digits, or every digit of a count."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "-∞"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e10 else f"{value:.3g}"


def signed(digits: float) -> str:
    return f"{digits:+.2f}" if math.isfinite(digits) else number(digits)


def scientific(value: float) -> str:
    return f"{value:.1e}" if math.isfinite(value) and value else number(value)


def bounded(bounds: Bounds, show: Callable[[float], str] = number, floor: float = 0.0) -> str:
    """A value, or what is known of it. A lower bound at `floor` says nothing."""
    low, high = bounds
    if show(low) == show(high):
        return show(low)
    if high == math.inf:
        return "unknown" if low <= floor else f"≥ {show(low)}"
    return f"≤ {show(high)}" if low <= floor else f"{show(low)} to {show(high)}"


def with_interval(estimate: Estimate, show: Callable[[float], str] = number, floor: float = 0.0) -> str:
    """`median [low, high]`, or why there is no interval."""
    if not estimate.seeds:
        return "–"
    median = bounded(estimate.median, show, floor)
    if estimate.exact or estimate.doubt or median == "unknown":
        return median
    if estimate.too_few:
        return f"{median} (too few seeds)"
    return f"{median} [{show(estimate.low)}, {show(estimate.high)}]"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[object], most: int = 4) -> str:
    """The first few distinct names, and a count of the rest."""
    distinct = list(dict.fromkeys(map(str, names)))
    return ", ".join(distinct[:most]) + (
        f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    )


def hardware(runs: Iterable[Record]) -> str:
    return some(
        (f"{plural(run.provenance.threads, 'thread')} of {run.provenance.processor}" for run in runs), 9
    )


def batches(widths: Mapping[T, int], room: int) -> Iterator[list[T]]:
    """Columns in order, as many at a time as fit."""
    batch: list[T] = []
    for column, width in widths.items():
        if batch and width + sum(map(widths.__getitem__, batch)) > room:
            yield batch
            batch = []
        batch.append(column)
    yield from filter(None, [batch])
