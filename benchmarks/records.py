"""The accuracy records: each method at its defaults, on one core, as the median of 3 seeds.

Run it with `python benchmarks/records.py [CASE...]`, on an idle machine. It does the runs that docs/results/records.csv
lacks, adds each to that file as it ends, and prints the table. All of it takes about three hours on two cores.
"""

import math
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import cyclopts
import pandas as pd
from loky import cpu_count
from partial_runs import run_until
from tabulate import tabulate

from pinnarena.bench.harness.jobs import Job, budget_of, plan
from pinnarena.bench.harness.provenance import provenance

FILE = Path(__file__).parents[1] / "docs/results/records.csv"
SEEDS = range(3)
CLEAR = 2  # a run ends once it is this many times below its target


class Record(NamedTuple):
    case: str
    method: str
    error: float
    seconds: float


RECORDS = [
    Record("poisson-holes", "frozen", 1e-3, 30),
    Record("poisson-boltzmann", "frozen", 1e-3, 30),
    Record("burgers", "gauss-newton", 1e-6, 40),
    Record("burgers:nu=0.01", "gauss-newton", 1e-6, 40),
    Record("burgers:nu=0.001", "gauss-newton", 1e-6, 40),
    Record("heat-varying", "frozen", 2.1e-2, 300),
    Record("wave-long", "frozen", 9.8e-2, 300),
    Record("kuramoto-sivashinsky", "frozen", 9.6e-2, 300),
    Record("heat-nd", "gauss-newton", 1.2e-5, 300),
    Record("poisson-3d", "frozen", 1e-2, 300),
    Record("heat-long", "frozen", 0.1, 300),
    Record("heat-exchanger", "frozen", 2.4e-3, 300),
    Record("poisson-blocks", "frozen", 5.9e-2, 300),
    Record("gray-scott", "time-marching", 8e-3, 300),
    Record("burgers-2d", "frozen", 2.6e-2, 300),
    Record("wave-medium", "frozen", 7.9e-2, 300),
    Record("step-flow", "gauss-newton", 8.2e-3, 300),
    Record("channel-flow", "frozen", 9.7e-2, 300),
    Record("poisson-inverse", "pinn", 2e-3, 300),
    Record("lid-driven:re=100", "gauss-newton", 5e-3, 300),
    Record("burgers", "gauss-newton", 1e-8, 900),
    Record("allen-cahn", "time-marching", 1e-6, 900),
    Record("kdv", "time-marching", 1e-5, 300),
    Record("kuramoto-sivashinsky", "time-marching", 1e-3, 900),
    Record("lid-driven:re=1000", "gauss-newton", 5e-3, 900),
]


def job_of(record: Record, seed: int) -> Job:
    return plan(record.case, record.method, [seed], budget_of(None, record.seconds))[0]


def attempt(record: Record, seed: int) -> dict[str, Any]:
    """It has reached the target from the evaluation after which its error stays below it."""
    job = job_of(record, seed)
    rows = run_until(job, lambda row: row["rel_l2"] <= record.error / CLEAR)
    above = [number for number, row in enumerate(rows) if not row["rel_l2"] <= record.error]
    staying = rows[max(above, default=-1) + 1 :]
    return record._asdict() | {
        "seed": seed,
        "reached": staying[0]["seconds"] if staying else math.inf,
        "last_error": rows[-1]["rel_l2"],
        "bound": job.case.value.solution.error,
        "key": job.identity.key,
        "processor": provenance("cpu").processor,
    }


def table(runs: pd.DataFrame) -> str:
    rows = []
    for record in RECORDS:
        own = runs[(runs[list(Record._fields)] == list(record)).all(axis=1)]
        if len(own) == len(SEEDS):
            reached, is_sure = own.reached.median(), 10 * own.bound.max() <= record.error
            verdict = (
                "missed" if reached > record.seconds else "met" if is_sure else "the reference is too coarse"
            )
            figures = f"{reached:.3g}" * math.isfinite(reached), f"{own.last_error.median():.1e}", verdict
            rows.append(
                [f"`{record.case}`", f"`{record.method}`", f"{record.error:.1e}", record.seconds, *figures]
            )
    columns = ["Case", "Method", "Target", "Within, s", "Reached, s", "Last error", "Result"]
    return tabulate(rows, columns, "github", disable_numparse=True)


def main(*cases: str, seconds: float = math.inf) -> None:
    """Attempts the records of these cases, or all, that allow at most so many `seconds`."""
    keys = {(record, seed): job_of(record, seed).identity.key for record in RECORDS for seed in SEEDS}
    runs = [
        run
        for run in (pd.read_csv(FILE).to_dict("records") if FILE.exists() else ())
        if run["key"] in keys.values()
    ]
    done = {(run["key"], run["seed"]) for run in runs}
    lacking = [
        (record, seed)
        for (record, seed), key in keys.items()
        if (key, seed) not in done and record.seconds <= seconds and (record.case in cases or not cases)
    ]
    lacking.reverse()  # the longest first, so that no core waits at the end
    with ProcessPoolExecutor(cpu_count(), get_context("spawn"), max_tasks_per_child=1) as pool:
        for future in as_completed([pool.submit(attempt, *one) for one in lacking]):
            runs.append(future.result())
            pd.DataFrame(runs).sort_values(["case", "method", "seconds", "seed"]).to_csv(FILE, index=False)
    print(table(pd.DataFrame(runs)))


if __name__ == "__main__":
    cyclopts.run(main)
