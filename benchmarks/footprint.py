"""Start-up times with warm caches, and how a step's time and a worker's memory grow with the points.

Run it with `python benchmarks/footprint.py`, on an idle machine.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from tabulate import tabulate

from pinnarena.bench.jobs import budget_of, plan
from pinnarena.bench.record import Record
from pinnarena.bench.store import read_records
from pinnarena.bench.sweep import sweep


def seconds(action: Callable[[], object]) -> float:
    """The median of three, after one that warms the caches."""
    laps = []
    for _ in range(4):
        start = time.perf_counter()
        action()
        laps.append(time.perf_counter() - start)
    return median(laps[1:])


def command(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pinnarena", *arguments], check=True, capture_output=True)


def in_a_fresh_worker(case: str, method: str, steps: int) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        sweep(plan(case, method, 1, budget_of(steps, None)), folder, workers=1, quiet=True)
        return next(read_records([folder]))


def main() -> None:
    actions = {
        "pinnarena --help": partial(command, "--help"),
        "pinnarena list": partial(command, "list"),
        "a new worker starts, takes a step on wave:c2=40 and stores it": partial(
            in_a_fresh_worker, "wave:c2=40", "pinn", 1
        ),
    }
    print(
        tabulate(
            [(name, seconds(action)) for name, action in actions.items()], ("", "seconds"), "github", ".2f"
        )
    )
    rows = []
    for nx in (20, 200, 2000):
        record = in_a_fresh_worker(f"wave:c2=40,nx={nx}", "pinn:batch=all", 10)
        step = record.seconds / record.steps
        rows.append((100 * nx, 1e3 * step, 1e6 * step / (100 * nx), record.peak_memory_mb))
    print("\n" + tabulate(rows, ("points", "ms a step", "µs a point", "worker's MB"), "github", ".1f"))


if __name__ == "__main__":
    main()
