"""Copies a leaderboard's folder with only what its report reads, which is about a quarter of the size.

    python benchmarks/publish_leaderboard.py leaderboard COPY

The copy has no losses and no monitors, curves to five digits, and for each method and case the picture of one seed.
`leaderboard.py --out COPY` goes on from it.
"""

import shutil
from pathlib import Path

import cyclopts

import pinnarena
from pinnarena.bench.scoring.picture import rounded
from pinnarena.bench.store import Record, Store, read_records
from pinnarena.bench.store.folder import CURRENT, pack
from pinnarena.commands.tune import TRIALS, TUNED
from pinnarena.reports.benchmark.gallery import by_merit
from pinnarena.reports.statistics import tuned
from pinnarena.reports.statistics.comparison import arrange
from pinnarena.reports.statistics.selection import select, slim

DIGITS = 5


def identity(run: Record) -> tuple[object, ...]:
    return run.case, run.method, run.seed, run.provenance.created


def shortened(run: Record, keeps_picture: bool) -> Record:
    curve = slim(run).curve
    columns = {name: rounded(getattr(curve, name), DIGITS) for name in ("seconds", "cpu_seconds", "rel_l2")}
    return run.model_copy(
        update={"curve": curve.model_copy(update=columns), "picture": run.picture if keeps_picture else None}
    )


def main(folder: Path, copy: Path, *, report: bool = True) -> None:
    """Writes the new folder `copy`, and the same for the longer runs. Stale and repeated runs are left out."""
    current = select([folder], slim).current
    cells = [cell for group in arrange(current) for cell in group.cells]
    kept = set(map(identity, current))
    pictured = {identity(run) for cell in cells for run in by_merit(cell)[:1]}
    copy.mkdir(parents=True)
    for run in read_records([folder]):
        if identity(run) in kept:
            Store(copy).write(shortened(run, identity(run) in pictured))
    pack(copy)
    for name in (CURRENT, TUNED, TRIALS, tuned.FILE):
        if (folder / name).exists():
            shutil.copy(folder / name, copy)
    if report:
        pinnarena.report(copy, format="html")
    if Store(folder / "longer").holds_runs():
        main(folder / "longer", copy / "longer", report=report)


if __name__ == "__main__":
    cyclopts.run(main)
