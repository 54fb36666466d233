"""From folders of stored runs to `report.md`, `runs.csv`, `summary.csv`, figures and the further formats."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from pinnarena.bench.store import Id, Store, write_atomically
from pinnarena.reports.benchmark.frames import runs_frame, summary_frame
from pinnarena.reports.benchmark.matrix import Matrix
from pinnarena.reports.benchmark.page import page
from pinnarena.reports.options import Options
from pinnarena.reports.output.files import remove_figures, write_files, write_page, writing
from pinnarena.reports.output.text import csv_text
from pinnarena.reports.papers.evidence import Evidence
from pinnarena.reports.papers.report import all_figures, write_verification
from pinnarena.reports.papers.verdicts import judge_all
from pinnarena.reports.papers.verification import Verification
from pinnarena.reports.statistics.comparison import BASELINE, Group, arrange
from pinnarena.reports.statistics.selection import Selection, select, slim
from pinnarena.reports.statistics.tuned import read_tunings
from pinnarena.solvers.errors import unknown

KEPT_BASELINE = ".report.baseline"


def write_report(
    folders: Sequence[Path],
    out: Path,
    tolerance: float | None = None,
    baseline: str | None = None,
    formats: str | Iterable[str] = (),
    figures: bool = True,
) -> pd.DataFrame:
    """Writes the report in `out` and returns the frame of `runs.csv`.

    If the first folder is a paper's verification, the report is that paper's page, with `claims.csv`. A `tolerance`
    replaces every case's own, but never a claim's.
    """
    out, options = Path(out), Options(tolerance, formats)
    verification = Verification.kept_in(Path(folders[0])) if folders else None
    if verification:
        verification.check_folder(out)
    options.check_folder(out)
    for folder in folders:
        Store(folder).require_runs()  # a mistyped folder is refused before `out` is made
    with writing(out):  # the reading too: the report written last has seen the most runs
        selection = select(folders) if verification else select(folders, slim)
        groups = arrange(
            selection.current, tolerance, _baseline(baseline, selection, out), read_tunings(folders)
        )
        if verification:
            markdown, links = _verification(Evidence(verification, selection), folders, options, out, figures)
        else:
            markdown, links = _benchmark(groups, selection, folders, options, out, figures)
        runs = runs_frame(groups, selection.stale, tolerance)
        write_files(out, {"runs.csv": csv_text(runs), "summary.csv": csv_text(summary_frame(groups))})
        write_page(out / "report.md", markdown)
        remove_figures(out, keep=links)
    return runs


write_tables = partial(write_report, figures=False)


def _baseline(asked: str | None, selection: Selection, out: Path) -> str:
    """The folder remembers the last one that was asked for."""
    kept, methods = out / KEPT_BASELINE, {run.method for run in selection.current}
    if not asked:
        return kept.read_text(encoding="utf-8", errors="replace") if kept.is_file() else BASELINE
    if (name := asked if asked in methods else str(Id.parse(asked))) not in methods:
        raise unknown("baseline", asked, methods)
    write_atomically(kept, name.encode())
    return name


def _benchmark(
    groups: list[Group],
    selection: Selection,
    folders: Sequence[Path],
    options: Options,
    out: Path,
    figures: bool,
) -> tuple[str, set[str]]:
    """The page, and the links of the figures written for it."""
    matrix = Matrix(groups)
    if not figures:
        return page(matrix, {}, selection.stale), set()

    from pinnarena.reports.benchmark.gallery import Gallery  # Matplotlib and seaborn take seconds to load

    images = (gallery := Gallery(groups)).write(folders, out)
    if "latex" in options.formats and groups:
        from pinnarena.reports.latex.document import write_latex
        from pinnarena.reports.latex.tables import benchmark_tables

        write_latex(out, benchmark_tables(matrix), gallery.for_print(), groups)
    if "html" in options.formats and groups:
        from pinnarena.reports.html.page import write_benchmark

        write_benchmark(out, matrix, images, selection.stale)
    return page(matrix, images, selection.stale), {link for links in images.values() for _, link in links}


def _verification(
    evidence: Evidence, folders: Sequence[Path], options: Options, out: Path, figures: bool
) -> tuple[str, set[str]]:
    judgements = judge_all(evidence)
    if "latex" in options.formats:
        from pinnarena.reports.latex.document import write_latex
        from pinnarena.reports.latex.tables import claims_table

        write_latex(
            out,
            {"claims": claims_table(evidence, judgements)},
            all_figures(evidence, judgements),
            evidence.groups,
        )
    markdown, written = write_verification(evidence, judgements, out, figures)
    if "html" in options.formats:
        from pinnarena.reports.benchmark.gallery import Gallery
        from pinnarena.reports.html.page import write_paper

        write_paper(out, evidence, judgements, Gallery(evidence.groups).write(folders, out), written)
    return markdown, {link for _, link in written}
