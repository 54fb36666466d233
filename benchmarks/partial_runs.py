"""Runs that end before their budget does."""

from collections.abc import Callable
from contextlib import suppress

from pinnarena.bench.harness.jobs import Job
from pinnarena.bench.harness.trial import Trial


class Enough(Exception):
    pass


def run_until(job: Job, enough: Callable[[dict[str, float]], bool]) -> list[dict[str, float]]:
    """The evaluations, up to the first that is `enough`."""

    def stop(trial: Trial) -> None:
        if trial.rows and enough(trial.rows[-1]):
            raise Enough

    trial = Trial(job, stop)
    with suppress(Enough):
        trial.run()
    return trial.rows
