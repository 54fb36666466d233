"""Errors against time, and the share of tasks solved."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinnarena.bench.store import Record
from pinnarena.reports.benchmark.leaderboard import Leaderboard
from pinnarena.reports.output.figures import (
    AXIS_NAMES,
    LARGEST,
    Sheet,
    largest,
    log_axes,
    mark,
    seed_band,
    share,
    wrapped,
)
from pinnarena.reports.output.styles import Styles
from pinnarena.reports.statistics.comparison import Cell, Group
from pinnarena.reports.statistics.measures import errors, evaluation_times, has_steps, losses

MOST_CURVES = 24


def with_curves(cell: Cell, group: Group) -> list[Record]:
    def has_curve(run: Record) -> bool:
        shown = run.curve.step.size and (run.facts.has_reference or run.curve.losses)
        return bool(
            shown and (group.unit != "steps" or has_steps(run)) and evaluation_times(run, group.unit)[-1]
        )

    return list(filter(has_curve, cell.counted))


def drawn(group: Group) -> dict[Cell, list[Record]]:
    """The runs that have a curve. Of very many methods it takes the most accurate, and the baseline."""
    cells = sorted(group.cells, key=lambda cell: (cell is not group.baseline, cell.error.median.high))[
        :MOST_CURVES
    ]
    return {cell: runs for cell in group.cells if cell in cells and (runs := with_curves(cell, group))}


def error_curves(groups: Sequence[Group], styles: Styles, inches: float | None = None) -> Figure:
    """Each method's median error against time, in a band from its best seed to its worst.

    For one case on a screen, where some method goes far below the tolerance, a second panel enlarges the part near it.
    """
    curves = [_Curves(group) for group in groups]
    first, labels = curves[0], dict.fromkeys(cell.label for one in curves for cell in one.bands)
    enlarged = len(groups) == 1 and not inches and first.bottom * 3e3 < first.tolerance < first.top / 3
    columns = 2 if enlarged else min(len(groups), 3 if len(groups) != 4 else 2)
    sheet = Sheet(math.ceil(len(groups) / columns), columns, (6 if columns == 1 else 4, 3), labels, inches)
    for axes, one in zip(sheet.axes, curves, strict=False):
        one.draw(axes, styles, one.bottom)
        axes.set_title(wrapped(one.group.name, 32) * (len(groups) > 1))
    if enlarged:
        first.draw(sheet.axes[1], styles, first.tolerance / 10)
        sheet.axes[1].set_title("near the tolerance")
    elif len(groups) > 1:
        share(sheet.axes)
    return sheet.finish()


class _Curves:
    def __init__(self, group: Group) -> None:
        self.group, self.known, self.runs = group, group.facts.has_reference, drawn(group)
        self.bands = {
            cell: seed_band(runs, group.unit, errors if self.known else losses)
            for cell, runs in self.runs.items()
        }
        self.tolerance = group.tolerance if self.known else math.nan
        # An oracle may go off the chart.
        self.ranked = [own for cell, own in self.bands.items() if not cell.oracle] or list(
            self.bands.values()
        )
        values = np.concatenate([[self.tolerance], *(band.ravel() for _, band in self.ranked)])
        values = values[(values > 0) & (values <= (max(LARGEST, self.tolerance) if self.known else 1e30))]
        self.bottom, self.top = (
            (float(values.min()) / 3, 3 * float(values.max())) if values.size else (0.1, 10.0)
        )

    def draw(self, axes: Axes, styles: Styles, bottom: float) -> None:
        group, name = self.group, "relative L2 error" if self.known else "loss, as the method reports it"
        first, last = (pick(pick(times) for times, _ in self.ranked) for pick in (min, max))
        axes.set(
            xlabel=AXIS_NAMES[group.unit],
            ylabel=name,
            ylim=(bottom, self.top),
            xlim=(first / 1.3, last * 1.3),
        )
        for number, (cell, (times, band)) in enumerate(self.bands.items()):
            least, median, greatest = np.clip(band, bottom / 10, self.top * 10)
            style = styles[cell.label]
            started = times >= max(evaluation_times(run, group.unit)[0] for run in self.runs[cell])
            shade = {"color": style["color"], "alpha": 0.15 if len(self.bands) < 9 else 0.07, "linewidth": 0}
            axes.fill_between(times, least, greatest, where=started, step="post", **shade)
            # Markers at the end, and at a few places that differ from line to line.
            places = np.searchsorted(
                times, times[-1] * (first / last) ** (np.arange(4) / 4 + number * 0.618 % 0.25)
            )
            marked = sorted({*places.tolist(), len(times) - 1})
            shown = np.where(np.isfinite(band[1]), median, np.nan)
            axes.plot(times, shown, drawstyle="steps-post", markevery=marked, **style)
        log_axes(axes)
        if self.known:
            mark(axes, self.tolerance, "tolerance", "--")
        if group.reference_error > self.bottom:
            mark(axes, group.reference_error, "reference's error bound", "-.")


def profiles(board: Leaderboard, styles: Styles, inches: float | None = None) -> Figure:
    """The share of its tasks that each method has solved: by a time, and by a multiple of the best method's time."""
    methods, first = board.methods[:MOST_CURVES], board.groups[0]
    times, ratios = board.times, board.ratios
    budget = getattr(first.budget, first.unit) or 0
    panels = (
        (AXIS_NAMES[first.unit], times, max(budget, *map(largest, times.values())) or 1),
        ("time ÷ the best method's time", ratios, 1.5 * max(1, *map(largest, ratios.values()))),
    )
    sheet = Sheet(1, len(panels), (4, 3), methods, inches)
    for axes, (name, values, end) in zip(sheet.axes, panels, strict=True):
        for label in methods:
            own = values[label]
            steps = np.append(np.sort(own[np.isfinite(own)]), end)
            shares = np.minimum(np.arange(len(steps) + 1), len(steps) - 1) / len(own)
            axes.step(np.r_[steps[0], steps], shares, where="post", markevery=[-1], **styles[label])
        axes.set(xlabel=name, ylabel="share of tasks solved", ylim=(0, 1.02))
        log_axes(axes, "x")
    return sheet.finish()
