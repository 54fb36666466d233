"""Giving every method the same search for its settings."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

import pandas as pd

from pinnarena.bench.catalogue import registry
from pinnarena.bench.catalogue.plugins import load_plugins
from pinnarena.bench.catalogue.search import AT_RANDOM, Tuner
from pinnarena.bench.harness.jobs import TUNING_SEEDS, Choice, Job, budget_of, plan, resolve
from pinnarena.bench.scoring.case import RUNAWAY, Case
from pinnarena.bench.store import Id, read_records
from pinnarena.bench.store.folder import name_of, run_name
from pinnarena.bench.sweep.messages import Pool
from pinnarena.bench.sweep.sweep import missing, open_pool, sweep
from pinnarena.reports.output.files import check_tables, write_files, writing
from pinnarena.reports.output.text import csv_text
from pinnarena.reports.statistics.measures import as_judged, final_error
from pinnarena.reports.statistics.selection import preference, slim
from pinnarena.reports.statistics.tuned import Tuned, add_tunings
from pinnarena.solvers.errors import InputError

TUNED, TRIALS, RUNS = "tuned.csv", "trials.csv", "tuning"
A_ROUND = 4  # guided trials at a time. It is fixed, so that the trials do not depend on the hardware.
MOST_TRIALS, MOST_SEEDS = 1000, 100


def tune(
    cases: Choice[Case],
    methods: str | Iterable[str],
    *,
    trials: int = 20,
    seeds: int = 2,
    steps: int | None = None,
    seconds: float | None = None,
    cpu_seconds: float | None = None,
    jobs: int | None = None,
    threads: int = 1,
    device: str = "cpu",
    plugins: Iterable[str | Path] = (),
    scheduler: str | None = None,
    out: str | Path = "results",
    quiet: bool = False,
) -> pd.DataFrame:
    """Searches each method's settings with the same trials and budget, and returns `tuned.csv`.

    Its column `id` can be given to `run`. A trial's score is the geometric mean, over the cases, of its median error.

    Args:
        cases: Ids, or `Case` objects by name in a dictionary.
        methods: Ids. A setting in an id stays fixed, and a list such as `rate=1e-3|1e-2` is searched.
        trials: For each method. The first has its defaults.
        seeds: How many for each trial. They start at 1,000,000, which no other command uses.
        steps: Each run's budget in steps.
        seconds: Each run's budget in seconds.
        cpu_seconds: Each run's budget in processor time.
        jobs: Runs at a time: by default as many as the cores hold, or one on a GPU.
        threads: Cores for each run.
        device: cpu or cuda.
        plugins: Python files that register cases, methods or parts.
        scheduler: The address of a Dask scheduler to run on.
        out: The folder for `tuned.csv` and `trials.csv`. The trials' runs are kept apart, under `tuning`.
        quiet: Show no progress.
    """
    budget, out = budget_of(steps, seconds, cpu_seconds), Path(out)
    for name, count, most in (("trials", trials, MOST_TRIALS), ("seeds", seeds, MOST_SEEDS)):
        if not 1 <= count <= most:
            raise InputError(f"{name} must be from 1 to {most:,}, not {count}")
    load_plugins(plugins)
    named, texts = resolve(cases, registry.cases), [methods] if isinstance(methods, str) else list(methods)
    if not (named and texts and all(isinstance(text, str) for text in texts)) or isinstance(methods, dict):
        raise InputError("tuning needs a case, and methods as ids: register your own with @method")
    for case in (case for case in named if not case.value.has_reference):
        raise InputError(f"tuning needs errors, and the solution of {case.id} is not known")
    problems = {case.id: case.value.problem for case in named}
    tuners = [Tuner(text, problems) for text in dict.fromkeys(str(Id.parse(text)) for text in texts)]
    check_tables([out / TUNED, out / TRIALS])
    for tuner in [] if quiet else tuners:
        space = "; ".join(f"{name} {search}" for name, search in tuner.space.items())
        print(f"{tuner.text}: {space or 'it declares nothing to search'}", file=sys.stderr)
    numbers, ends = range(TUNING_SEEDS, TUNING_SEEDS + seeds), [0, *range(AT_RANDOM, trials, A_ROUND), trials]
    # A trial on a faster machine would win for that alone. A scheduler's workers are not this machine.
    retime = budget.timed and not scheduler
    crashes: list[str] = []
    with ExitStack() as stack:
        pool: Pool | None = None
        for first, end in pairwise(ends):
            attempts = [(tuner, attempt) for tuner in tuners for attempt in tuner.ask(end - first)]
            if not attempts:
                break
            wanted = {(case, attempt.id) for tuner, attempt in attempts for case in tuner.problems}
            pairs = plan(named, [attempt.id for _, attempt in attempts], numbers, budget, device, threads)
            planned = [job for job in pairs if (job.case.id, job.method.id) in wanted]
            if lacking := missing(planned, out / RUNS, retime):
                if not quiet:
                    print(f"trials {first + 1} to {end} of {trials}", file=sys.stderr)
                if pool is None:
                    stack.callback((pool := open_pool(jobs, scheduler, planned)).close)
                crashes += sweep(
                    lacking, out / RUNS, jobs, quiet=quiet, retime=retime, pool=pool, keep_models=False
                )
            scores = _scores(planned, out / RUNS)
            for tuner, attempt in attempts:
                tuner.tell(attempt, scores[attempt.id])
    tuned = _write(tuners, out)
    tuned.attrs["crashes"] = crashes
    return tuned


def _scores(planned: Sequence[Job], folder: Path) -> dict[str, float]:
    """In digits. A failure counts as the largest error, and none counts as less than the reference's own."""
    names = {name_of(job.case.id, job.method.id, job.key, job.seed) for job in planned}
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    stored = read_records([folder], lambda file: run_name(file) in names)
    newest = {(run.case, run.method, run.seed): run for run in sorted(map(slim, stored), key=preference)}
    for run in newest.values():
        error = final_error(as_judged(run))
        error = max(error, run.facts.reference_error, 1e-16) if error < RUNAWAY else RUNAWAY
        found[run.method][run.case].append(math.log10(error))
    return defaultdict(
        lambda: math.log10(RUNAWAY),
        {method: fmean(map(median, own.values())) for method, own in found.items()},
    )


def _write(tuners: list[Tuner], out: Path) -> pd.DataFrame:
    trials = pd.DataFrame(
        {"method": tuner.text, "trial": number, "id": text, "rel_l2": 10**score}
        for tuner in tuners
        for number, (text, score) in enumerate(tuner.scores.items(), 1)
    )
    tuned = pd.DataFrame(
        {
            "method": tuner.text,
            "id": tuner.best,
            "trials": len(tuner.scores),
            "rel_l2": 10 ** tuner.scores[tuner.best],
            "untuned_rel_l2": 10 ** tuner.scores[str(tuner.first)],
            "cases": " | ".join(tuner.problems),
        }
        for tuner in tuners
    )
    with writing(out):
        add_tunings(out, {tuner.best: Tuned(cases=list(tuner.problems)) for tuner in tuners if tuner.space})
        write_files(out, {TUNED: csv_text(tuned), TRIALS: csv_text(trials)})
    return tuned
