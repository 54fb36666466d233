"""A paper's figures, redrawn from whichever of their runs are stored."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from pinnarena.bench.store import Picture, Record
from pinnarena.reports.benchmark.gallery import Captioned, by_merit
from pinnarena.reports.benchmark.pictures import late_models, shown_error
from pinnarena.reports.output.figures import (
    Sheet,
    error_scale,
    even_scale,
    largest,
    log_axes,
    panels,
    plane,
    seed_band,
    share,
    wrapped,
)
from pinnarena.reports.output.styles import Styles
from pinnarena.reports.output.text import figure_text, scientific
from pinnarena.reports.papers.evidence import Evidence
from pinnarena.reports.papers.metrics import monitored
from pinnarena.reports.papers.schema import Plot, Subject
from pinnarena.reports.statistics.comparison import Cell
from pinnarena.reports.statistics.measures import Series, errors, has_steps, losses
from pinnarena.solvers.arrays import Array

Cells = dict[str, dict[str, Cell]]  # by case, then by method
Shown = dict[str, tuple[Record, Picture]]  # by method

CAPTIONS = {
    "solutions": "Each method's seed of median error. What lies far from the reference is cut off.",
    "errors": "The absolute error of each method's seed of median error.",
    "slices": "Each method's seed of median error, along the nearest stored line.",
    "curves": "The median of the seeds, shaded from the least to the greatest.",
}
CURVE_NAMES = {"error": "relative L2 error", "loss": "unweighted loss"}


def figures(evidence: Evidence) -> Iterator[Captioned]:
    """Those that have any runs."""
    subjects = [subject for plot in evidence.paper.figures.values() for subject in plot.subjects]
    styles = Styles(subject.method + " (oracle)" * evidence.cell(subject).oracle for subject in subjects)
    for title, plot in evidence.paper.figures.items():
        cells: Cells = {}
        absent = []
        for case, method in plot.subjects:
            cell = evidence.cell(Subject(case, method))
            if any(_has(plot, run) for run in cell.counted):
                cells.setdefault(case, {})[method + " (oracle)" * cell.oracle] = cell
            else:
                absent.append((case, method))
        if cells:
            drawn = [method for method in plot.methods if any((case, method) not in absent for case in cells)]
            figure, remark = _figure(plot.model_copy(update={"methods": drawn}), cells, styles)
            lacking = dict.fromkeys(
                f"{method} on {case}" if case in cells else case for case, method in absent
            )
            words = (
                CAPTIONS[plot.kind],
                remark,
                plot.note,
                f"No run to draw for {'; '.join(lacking)}." * bool(absent),
            )
            yield title, " ".join(filter(None, words)), figure


def _series(plot: Plot) -> Series:
    return {"error": errors, "loss": losses}.get(plot.curve, partial(monitored, name=plot.curve))


def _has(plot: Plot, run: Record) -> bool:
    if plot.kind == "curves":
        return has_steps(run) and bool(np.isfinite(_series(plot)(run)).any())
    return bool(run.picture and run.picture.reference)


def _figure(plot: Plot, cells: Cells, styles: Styles) -> tuple[Figure, str]:
    if plot.kind == "curves":
        return _curves(plot, cells, styles), ""
    shown: dict[str, Shown] = {
        case: {
            name: (run, run.picture)
            for name, cell in own.items()
            for run in by_merit(cell)[::-1]
            if run.picture
        }
        for case, own in cells.items()
    }
    late = late_models((name, run) for row in shown.values() for name, (run, _) in row.items())
    if plot.kind == "slices" or all(len(_first(row).axes) == 1 for row in shown.values()):
        return _lines(plot, shown, styles), late.strip()
    return _planes(plot, shown), f"A row shares one scale.{late}"


def _first(shown: Shown) -> Picture:
    return next(iter(shown.values()))[1]


def _values(picture: Picture) -> tuple[str, Array, Array]:
    """The first field: its name, reference and error."""
    field = next(iter(picture.reference))
    return figure_text(field), picture.reference[field], picture.error[field]


def _sheet(count: int, plot: Plot) -> Sheet:
    columns = min(count, 2 if count <= 4 else 4 if count > 6 else 3)
    return Sheet(math.ceil(count / columns), columns, (3.6 if columns <= 2 else 2.4, 2.3), plot.methods)


def _curves(plot: Plot, cells: Cells, styles: Styles) -> Figure:
    sheet = _sheet(len(cells), plot)
    for axes, (case, methods) in zip(sheet.axes, cells.items(), strict=False):
        for name, cell in methods.items():
            steps, band = seed_band([run for run in cell.counted if _has(plot, run)], "steps", _series(plot))
            least, median, greatest = np.where(np.isfinite(band) & (band > 0), band, np.nan)
            axes.fill_between(steps, least, greatest, color=styles[name]["color"], alpha=0.15, linewidth=0)
            axes.plot(steps, median, markevery=[-1], **styles[name])
        name = CURVE_NAMES.get(plot.curve, figure_text(plot.curve.replace("_", " ")))
        axes.set(xlabel="steps", ylabel=name, title=wrapped(case))
        if any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
            log_axes(axes)
    share([axes for axes in sheet.axes if axes.get_yscale() == "log"])
    return sheet.finish()


def _cuts(plot: Plot, picture: Picture) -> Iterator[tuple[str, str, Array]]:
    """For each line through a picture: where it lies, the coordinate along it, and its flat indices."""
    places = np.arange(math.prod(map(len, picture.axes.values()))).reshape(*map(len, picture.axes.values()))
    names = list(picture.axes)
    if len(names) == 1:
        yield "", names[0], places
    for name, values in plot.at.items():
        for value in values if len(names) == 2 and name in names else ():
            axis, nearest = names.index(name), int(np.argmin(np.abs(picture.axes[name] - value)))
            yield (
                f", {name} = {picture.axes[name][nearest]:.3g}",
                names[1 - axis],
                np.moveaxis(places, axis, 0)[nearest],
            )


def _lines(plot: Plot, shown: dict[str, Shown], styles: Styles) -> Figure:
    cuts = [(case, *cut) for case, row in shown.items() for cut in _cuts(plot, _first(row))]
    sheet = _sheet(max(len(cuts), 1), plot)
    for axes, (case, where, along, places) in zip(sheet.axes, cuts, strict=False):
        x, (field, truth, _) = _first(shown[case]).axes[along], _values(_first(shown[case]))
        if plot.kind != "errors":
            axes.plot(x, truth[places], color="0.8", linewidth=5, gid="reference")
        for number, (name, (_, picture)) in enumerate(shown[case].items()):
            miss = _values(picture)[2][places]
            line = (
                np.where(miss == 0, np.nan, np.abs(miss)) if plot.kind == "errors" else truth[places] + miss
            )
            axes.plot(x, line, markevery=(number * len(x) // 16, len(x) // 4 + 1), **styles[name])
        axes.set(xlabel=figure_text(along), ylabel="absolute error" if plot.kind == "errors" else field)
        axes.set_title(figure_text(case + where), fontsize=9)
        if plot.kind == "errors" and any(largest(_values(one)[2]) for _, one in shown[case].values()):
            log_axes(axes, "y")
        elif plot.kind != "errors" and (size := largest(truth)):  # a wild model would flatten the rest
            axes.set_ylim(*np.clip(axes.get_ylim(), -2.5 * size, 2.5 * size))
    share([axes for axes in sheet.axes if axes.get_yscale() == "log"])
    return sheet.finish()


def _planes(plot: Plot, shown: dict[str, Shown]) -> Figure:
    """A row for each case, and a column for each method."""
    rows = {case: row for case, row in shown.items() if len(_first(row).axes) == 2}
    is_error = plot.kind == "errors"
    columns = len(plot.methods) + (not is_error)
    figure, all_axes = panels(len(rows), columns, (2, 1.5), right=0.7)
    for number, (case, row) in enumerate(rows.items()):
        axes = dict(enumerate(all_axes[number * columns : (number + 1) * columns], start=is_error - 1))
        field, truth, _ = _values(_first(row))
        if not is_error:
            plane(axes.pop(-1), _first(row), truth, f"{figure_text(case)}\nreference {field}")
        scale = error_scale(_values(one)[2] for _, one in row.values()) if is_error else even_scale([truth])
        for name, (run, picture) in row.items():
            values = _values(picture)[2] + (0 if is_error else truth)
            error = shown_error(run, picture, next(iter(picture.reference)))
            title = f"{figure_text(case)}\n{figure_text(name)}, error {scientific(error)}"
            panel = axes.pop(plot.methods.index(name.removesuffix(" (oracle)")))
            plane(panel, picture, values, title, scale)
        for unused in axes.values():
            unused.remove()
    return figure
