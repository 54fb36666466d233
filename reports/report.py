"""From folders of stored runs to `report.md`, `runs.csv`, `summary.csv` and figures."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from pinnarena.bench.store import Store, read_records, write_atomically
from pinnarena.reports.comparison import arrange
from pinnarena.reports.frames import runs_frame, summary_frame
from pinnarena.reports.output import check_folder, remove_figures, write_page, writing
from pinnarena.reports.page import Images, page
from pinnarena.reports.selection import choose, slim
from pinnarena.reports.text import csv_text
from pinnarena.solvers.errors import InputError


def write_report(
    folders: Sequence[Path], out: Path, tolerance: float | None = None, current: Collection[str] = ()
) -> pd.DataFrame:
    """Writes the report in `out` and returns the frame of `runs.csv`.

    Args:
        tolerance: replaces every case's own.
        current: the keys of the sweep just run, which are preferred to other stored runs.
    """
    return _write(folders, Path(out), tolerance, frozenset(current), figures=True)


def write_tables(
    folders: Sequence[Path], out: Path, tolerance: float | None = None, current: Collection[str] = ()
) -> pd.DataFrame:
    """`write_report` without the figures."""
    return _write(folders, Path(out), tolerance, frozenset(current), figures=False)


def _write(
    folders: Sequence[Path], out: Path, tolerance: float | None, current: Collection[str], figures: bool
) -> pd.DataFrame:
    if tolerance is not None and not 0 < tolerance < math.inf:
        raise InputError(f"a tolerance must be a positive number, not {tolerance}")
    check_folder(out)
    for folder in folders:
        Store(folder).require_runs()  # a mistyped folder is refused before `out` is made
    with writing(out):  # the reading too: the report written last has seen the most runs
        groups = arrange(choose(map(slim, read_records(folders)), current), tolerance, current)
        runs, summary = runs_frame(groups), summary_frame(groups)
        images: Images = {}
        if figures:
            from pinnarena.reports.gallery import draw  # Matplotlib and seaborn take seconds to load

            images = draw(groups, read_records(folders), out)
        write_atomically(out / "runs.csv", csv_text(runs).encode())
        write_atomically(out / "summary.csv", csv_text(summary).encode())
        write_page(out / "report.md", page(groups, images))
        remove_figures(out, keep={link for links in images.values() for _, link in links})
    return runs
