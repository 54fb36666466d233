"""Running the jobs that a folder lacks."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pinnarena.bench.jobs import Job
from pinnarena.bench.store import Store, name_of, write_atomically
from pinnarena.bench.worker import Worker


def missing(jobs: Sequence[Job], out: str | Path) -> list[Job]:
    """The jobs that have no current record in `out`, or only a crashed one."""
    store = Store(out)
    return [job for job in jobs if not store.has(name_of(job.case.id, job.method.id, job.key, job.seed))]


def sweep(
    jobs: Sequence[Job],
    out: str | Path,
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> list[str]:
    """Returns a line for each run that crashed. By default there is a worker for each core."""
    store, waiting, crashes = Store(out), deque(missing(jobs, out)), []

    def serve() -> None:
        worker = Worker()
        while waiting:
            job = waiting.popleft()
            path = store.work / f"{name_of(job.case.id, job.method.id, job.key, job.seed)}.pt"
            record = worker.run(
                job,
                path.read_bytes() if path.exists() else None,
                lambda _, checkpoint, path=path: checkpoint and write_atomically(path, checkpoint),
            )
            store.write(record)
            if record.status == "crashed":
                crashes.append(f"{job}: {record.reason}")
        worker.close()

    with ThreadPoolExecutor() as threads:
        for slot in [threads.submit(serve) for _ in range(workers or 2)]:
            slot.result()
    return crashes
