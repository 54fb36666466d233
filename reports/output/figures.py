"""What all figures share, on Matplotlib's object API: they change no global state."""

import io
import math
import re
from collections.abc import Iterable, Sequence

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from PIL import Image

from pinnarena.bench.store import Picture, Record
from pinnarena.reports.output.fonts import make_legible
from pinnarena.reports.output.text import figure_text
from pinnarena.reports.statistics.measures import Series, Unit, errors, evaluation_times
from pinnarena.solvers.arrays import Array

DPI = 100
PALETTE = sns.color_palette("colorblind")
AXIS_NAMES = {"steps": "steps", "seconds": "seconds", "cpu_seconds": "CPU seconds"}
LARGEST = 1e3  # errors beyond this are off the chart
ONE_COLUMN, TWO_COLUMNS = 3.4, 7.0  # inches, in a journal
LETTER, LINE, LEGEND_LETTERS = 0.066, 0.175, 44  # a legend's letter and line, in inches
MOST_LINES = 24  # in a legend's column


def png(figure: Figure) -> bytes:
    """With a palette of 255 colours, which takes a third of the space."""
    canvas, buffer = FigureCanvasAgg(figure), io.BytesIO()
    figure.set_dpi(DPI)
    make_legible(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(buffer, "png")
    return buffer.getvalue()


def pdf(figure: Figure) -> bytes:
    """At most two columns wide, with embedded TrueType fonts, as journals ask."""
    if (shrink := TWO_COLUMNS / figure.get_figwidth()) < 1:
        figure.set_size_inches(*shrink * figure.get_size_inches())
        for text in figure.findobj(Text):
            text.set_fontsize(shrink * float(text.get_fontsize()))
    make_legible(figure)
    with mpl.rc_context({"pdf.fonttype": 42}):
        figure.savefig(buffer := io.BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None})
    return buffer.getvalue()


def panels(
    rows: int, columns: int, size: tuple[float, float], right: float = 0.2
) -> tuple[Figure, list[Axes]]:
    """Axes of `size` inches with fixed margins; a layout engine would take longer than the drawing."""
    (width, height), gap, left, top, bottom = size, 0.95, 0.8, 0.5, 0.55
    across = left + columns * (width + gap) - gap + right
    down = top + rows * (height + gap) - gap + bottom
    figure = Figure(figsize=(across, down))
    margins = {
        "left": left / across,
        "right": 1 - right / across,
        "bottom": bottom / down,
        "top": 1 - top / down,
    }
    spacing = {"wspace": gap / width, "hspace": gap / height}
    axes = list(figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | spacing).flat)
    for panel in axes:
        panel.tick_params(labelsize=8)
    return figure, axes


def wrapped(label: str, width: int = LEGEND_LETTERS) -> str:
    """A long id is broken after its commas."""
    lines = [""]
    for word in re.findall(rf"[^,: ]{{0,{width}}}[,: ]?", label):
        if lines[-1] and len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(map(figure_text, lines[:4])) + "…" * (len(lines) > 4)


class Sheet:
    """Panels with one legend: beside them on a screen, or below them at a journal's width in `inches`."""

    def __init__(
        self,
        rows: int,
        columns: int,
        size: tuple[float, float],
        labels: Iterable[str],
        inches: float | None = None,
    ) -> None:
        texts = [wrapped(label).splitlines() or [""] for label in labels]
        width = 0.6 + LETTER * max([22, *(len(line) for text in texts for line in text)])
        lines, self.inches = sum(map(len, texts)) + 2, inches
        if inches:
            self.legend_columns = max(1, int(inches / (0.8 * width)))
            height = rows * min(2.3, 0.55 + 0.75 * inches / columns) + 0.85 * LINE * math.ceil(
                lines / self.legend_columns
            )
            self.figure = Figure(figsize=(inches, height), layout="constrained")
            self.axes = list(self.figure.subplots(rows, columns, squeeze=False).flat)
        else:
            self.legend_columns = math.ceil(lines / max(MOST_LINES, 16 * rows))
            size = size[0], max(size[1], LINE * lines / self.legend_columns / rows - 0.5)
            self.figure, self.axes = panels(rows, columns, size, width * self.legend_columns)
        self.right = self.axes[-1].get_position().x1

    def finish(self) -> Figure:
        """Every line with a `gid` enters the legend, and panels that are empty go."""
        lines = {str(line.get_gid()): line for axes in self.axes for line in axes.lines if line.get_gid()}
        for axes in self.axes:
            axes.tick_params(labelsize=7 if self.inches else 8)
            for text in (axes.title, axes.xaxis.label, axes.yaxis.label):
                text.set_fontsize(8 if self.inches else 9)
            if not axes.lines:
                axes.remove()
        corner = self.right + 0.005, 1 - 0.4 / self.figure.get_figheight()
        place = (
            {"loc": "outside lower center"}
            if self.inches
            else {"loc": "upper left", "bbox_to_anchor": corner}
        )
        self.figure.legend(
            list(lines.values()),
            list(map(wrapped, lines)),
            frameon=False,
            fontsize=7 if self.inches else 8,
            ncols=self.legend_columns,
            **place,
        )
        return self.figure


def log_axes(axes: Axes, which: str = "xy", pad: bool = True) -> None:
    """Call it after plotting. Tick labels are plain: typesetting powers of ten is slow."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        low, high = np.log10(getattr(axes, f"get_{name}lim")())
        if pad and math.floor(high) <= math.ceil(low):  # a scale needs two ticks
            axes.set(**{f"{name}lim": (10.0 ** math.floor(low), 10.0 ** math.ceil(high))})
        axis = getattr(axes, f"{name}axis")
        axis.set_major_locator(LogLocator(numticks=8))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(NullLocator())
    axes.grid(color="0.92")
    axes.set_axisbelow(True)


def share(all_axes: Sequence[Axes], which: str = "y") -> None:
    """Gives panels that are compared the same scale."""
    limits = [getattr(axes, f"get_{which}lim")() for axes in all_axes if axes.lines]
    for axes in all_axes if limits else ():
        axes.set(**{f"{which}lim": (np.min(limits), np.max(limits))})


def mark(axes: Axes, level: float, name: str, dashes: str) -> None:
    axes.axhline(level, color="0.25", linestyle=dashes, linewidth=0.9, gid=name)


def seed_band(runs: Sequence[Record], unit: Unit, series: Series = errors) -> tuple[Array, Array]:
    """Times, and the least, median and greatest error (or other `series`) of the seeds at each.

    An error holds until the next evaluation. It is infinite before the first, and after divergence.
    """
    times = np.unique(np.concatenate([evaluation_times(run, unit) for run in runs]))
    times = times[times > 0]
    if len(times) > 400:
        times = np.geomspace(times[0], times[-1], 400)
    held = np.empty((len(runs), len(times)))
    for row, run in zip(held, runs, strict=True):
        row[:] = np.append(np.inf, series(run))[
            np.searchsorted(evaluation_times(run, unit), times, side="right")
        ]
    held[np.isnan(held)] = np.inf
    return times, np.array([held.min(axis=0), np.median(held, axis=0), held.max(axis=0)])


def even_scale(values: Iterable[Array]) -> Normalize:
    known = np.concatenate([[], *(one[np.isfinite(one)] for one in values)])
    return Normalize(known.min(), known.max()) if known.size else Normalize()


def error_scale(misses: Iterable[Array]) -> LogNorm:
    """One logarithmic scale for the sizes of these errors, down to a tenth of the best one's median."""
    sizes = [own for one in misses if (own := np.abs(one[np.isfinite(one) & (one != 0)])).size] or [
        np.ones(1)
    ]
    low, high = min(map(np.median, sizes)) / 10, max(map(np.max, sizes))
    two_ticks = 10.0 ** (math.floor(math.log10(high)) - 1)
    return LogNorm(min(low, two_ticks), high, clip=True)


def plane(axes: Axes, picture: Picture, values: Array, title: str, scale: Normalize | None = None) -> None:
    """Flat `values` over a picture's two axes, grey outside the domain. On a logarithmic `scale` it is their size."""
    (across, x), (up, y) = picture.axes.items()
    values, is_error = values.reshape(len(x), len(y)).T, isinstance(scale, LogNorm)
    dx, dy = (np.ptp(axis) / (len(axis) - 1) / 2 for axis in (x, y))
    image = axes.imshow(
        np.maximum(np.abs(values), 1e-300) if is_error else values,
        "magma" if is_error else "viridis",
        scale,
        aspect="auto",
        interpolation="bilinear",
        interpolation_stage="data",
        origin="lower",
        extent=(x[0] - dx, x[-1] + dx, y[0] - dy, y[-1] + dy),
    )
    axes.set(facecolor="0.75", xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    axes.set_title(title, fontsize=8, y=1)
    axes.set_xlabel(figure_text(across), fontsize=9, labelpad=1)
    axes.set_ylabel(figure_text(up), fontsize=9, labelpad=1)
    axes.locator_params(nbins=2)
    ticks = LogLocator(numticks=5) if is_error else MaxNLocator(4)
    bar = axes.figure.colorbar(image, ax=axes, pad=0.04, fraction=0.08, ticks=ticks, format="%.3g")
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.ax.tick_params(labelsize=8)


def largest(values: Array) -> float:
    return float(np.max(np.abs(values), where=np.isfinite(values), initial=0))
