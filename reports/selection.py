"""Choosing among stored runs, which may be stale, repeated or crashed."""

from collections.abc import Collection, Iterable
from datetime import datetime

from pinnarena.bench.record import FOUND, Budget, Record


def slim(run: Record) -> Record:
    """Without the picture, losses and the method's monitors, which are most of a record."""
    found = {name: values for name, values in run.curve.monitors.items() if name.startswith(FOUND)}
    curve = run.curve.model_copy(update={"losses": {}, "monitors": found})
    return run.model_copy(update={"curve": curve, "picture": None})


def cell_of(run: Record) -> tuple[str, str, Budget, str]:
    return run.case, run.method, run.budget, run.provenance.device


def preference(run: Record, current: Collection[str] = ()) -> tuple[bool, bool, datetime]:
    return run.key in current, run.status != "crashed", run.provenance.created


def choose(runs: Iterable[Record], current: Collection[str] = ()) -> list[Record]:
    """One run for each cell and seed, preferring a current key, then no crash, then the newest.

    Where some seed has a current key, the seeds that have none are known to be stale and are left out.
    """
    current = frozenset(current)
    best: dict[tuple[object, int], Record] = {}
    for run in runs:
        place = cell_of(run), run.seed
        if place not in best or preference(run, current) > preference(best[place], current):
            best[place] = run
    renewed = {cell_of(run) for run in best.values() if run.key in current}
    return [run for run in best.values() if run.key in current or cell_of(run) not in renewed]
