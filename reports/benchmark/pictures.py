"""Solutions and their errors, along a line or over a plane."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.figure import Figure

from pinnarena.bench.store import Picture, Record
from pinnarena.reports.output.figures import (
    Sheet,
    error_scale,
    even_scale,
    largest,
    log_axes,
    panels,
    plane,
    wrapped,
)
from pinnarena.reports.output.styles import Styles
from pinnarena.reports.output.text import figure_text, scientific, some
from pinnarena.reports.statistics.measures import below_reference, final_error, overran

Pictures = list[tuple[str, Record, Picture]]  # with the method's label


def solution_pictures(runs: Mapping[str, Record], field: str, styles: Styles) -> Figure:
    """One field's reference and each run's error in it, or without a reference each run's solution."""
    pictures = [(label, run, run.picture) for label, run in runs.items() if run.picture]
    return _lines(pictures, field, styles) if len(pictures[0][2].axes) == 1 else _planes(pictures, field)


def shown_error(run: Record, picture: Picture, field: str) -> float:
    """The run's error, or the picture's own if that is of one field among several or of a later model."""
    if len(picture.error) == 1 and not overran(run):
        return final_error(run)
    size = np.nansum(picture.reference[field] ** 2) or np.nan
    return math.sqrt(np.nansum(picture.error[field] ** 2) / size)


def late_models(runs: Iterable[tuple[str, Record]]) -> str:
    """For a caption, after a space. A picture is of a run's last model, which the tables may not count."""
    late = [label for label, run in runs if overran(run)]
    return f" Shown after a last step that overran the budget: {some(late, len(late))}." * bool(late)


def _lines(pictures: Pictures, field: str, styles: Styles) -> Figure:
    first = pictures[0][2]
    ((name, x),), truth = first.axes.items(), first.reference.get(field)
    sheet = Sheet(1, 1 if truth is None else 2, (4, 3), [label for label, _, _ in pictures])
    solution, error = sheet.axes[0], sheet.axes[-1]
    error.set(xlabel=figure_text(name), ylabel="absolute error")
    solution.set(xlabel=figure_text(name), ylabel=figure_text(field))
    if truth is not None:
        solution.plot(x, truth, color="0.8", linewidth=5, gid="reference")
    for number, (label, _, picture) in enumerate(pictures):
        x = picture.axes[name]
        style = styles[label] | {"markevery": (int(number * 0.618 % 1 * len(x) / 4), len(x) // 4 + 1)}
        if truth is None:
            solution.plot(x, picture.prediction[field], **style)
            continue
        solution.plot(x, picture.reference[field] + (miss := picture.error[field]), **style)
        error.plot(x, np.where(miss == 0, np.nan, np.abs(miss)), **style)
    if truth is not None and any(largest(picture.error[field]) for _, _, picture in pictures):
        log_axes(error, "y")
        scale = error_scale(picture.error[field] for picture in _ranked(pictures))
        error.set_ylim(scale.vmin / 10, scale.vmax * 3)  # type: ignore[operator]
        if size := largest(truth):  # a wild model would flatten the rest
            solution.set_ylim(*np.clip(solution.get_ylim(), -2.5 * size, 2.5 * size))
    return sheet.finish()


def _ranked(pictures: Pictures) -> list[Picture]:
    """Those that set a scale."""
    return [picture for _, run, picture in pictures if not run.oracle] or [
        picture for _, _, picture in pictures
    ]


def _planes(pictures: Pictures, field: str) -> Figure:
    first = pictures[0][2]
    count = len(pictures) + bool(first.reference)
    figure, axes = panels(math.ceil(count / 4), min(count, 4), (2, 1.7), right=0.7)
    for unused in axes[count:]:
        unused.remove()
    if first.reference:
        plane(axes.pop(0), first, first.reference[field], f"reference {figure_text(field)}")
        scale = error_scale(picture.error[field] for picture in _ranked(pictures))
    else:
        scale = even_scale(picture.prediction[field] for _, _, picture in pictures)  # type: ignore[assignment]
    for panel, (label, run, picture) in zip(axes, pictures, strict=False):
        title = f"{wrapped(label, 40)}\nseed {run.seed}"
        if picture.error:
            title += f", error {scientific(shown_error(run, picture, field))}{' †' * below_reference(run)}"
        plane(panel, picture, (picture.error or picture.prediction)[field], title, scale)
    return figure
