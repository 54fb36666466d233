"""A `pinn` step on `wave:c2=40` beside DeepXDE's: the same core, network, points and precision.

Run it with `tox -e deepxde`, on an idle machine. The sides take turns, and each gets the median of its rounds.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from pinnarena import Setup
from pinnarena.bench.jobs import Job, budget_of, plan
from pinnarena.bench.provenance import processor
from pinnarena.bench.trial import Trial

BACK_ENDS = ("tensorflow.compat.v1", "tensorflow", "pytorch")
STEPS = {"all": 30, "512": 400}
ROUNDS = 3


def ours(job: Job) -> float:
    """Through the harness, with sampling and the optimiser on the clock."""
    record = Trial(job).run()
    return record.seconds / record.steps


def peer(back_end: str, batch: str) -> float:
    command = [sys.executable, Path(__file__).with_name("deepxde_wave.py"), batch, str(STEPS[batch])]
    finished = subprocess.run(
        command, env=os.environ | {"DDE_BACKEND": back_end}, capture_output=True, text=True
    )
    if finished.returncode:
        sys.exit(finished.stderr)
    return float(finished.stdout.split()[-1])


def limit(job: Job) -> float:
    """The step's hidden-to-hidden matrix products alone, at BLAS's best rate on operands in cache."""
    training = job.method.value.start(job.case.value.problem, Setup(0))
    training.advance(0)
    rows = sum(
        len(batch) * len(site.jet) for part, batch in training.objective.batches for site in part.block.sites
    )
    signals, weights, sums = (np.ones((count, 64), np.float32) for count in (1024, 64, 1024))
    best = np.inf
    with threadpool_limits(1):
        for _ in range(500):
            start = time.perf_counter()
            np.dot(signals, weights, out=sums)
            best = min(best, time.perf_counter() - start)
    return 2 * 3 * rows * best / len(signals)  # two such layers, each with three products


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    table = []
    for batch, steps in STEPS.items():
        (job,) = plan("wave:c2=40", f"pinn:batch={batch}", 1, budget_of(steps, None))
        sides = {"matrix products alone": partial(limit, job), "pinnarena": partial(ours, job)}
        sides |= {f"DeepXDE, {back_end}": partial(peer, back_end, batch) for back_end in BACK_ENDS}
        rounds = [{name: measure() for name, measure in sides.items()} for _ in range(ROUNDS)]
        seconds = {name: median(times[name] for times in rounds) for name in sides}
        table += [(batch, name, 1e3 * value, value / seconds["pinnarena"]) for name, value in seconds.items()]
    print(f"One core of {processor()}\n")
    print(tabulate(table, ("batch", "side", "ms a step", "× pinnarena"), "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
