"""A Dask cluster as a pool. Each Dask task supervises a worker process of its own, as a local sweep does."""

import pickle
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from resource import RLIMIT_NOFILE, getrlimit

from distributed import Client, Future, KilledWorker, Queue, get_worker

from pinnarena.bench.messages import ENDINGS, Crash, Event, Task
from pinnarena.bench.worker import TICK, LocalPool
from pinnarena.solvers.errors import InputError

CONNECT_SECONDS = 10
CENSUS_SECONDS = 2.0
LINGER_SECONDS = 5.0  # how long a worker process waits on a node for the sweep's next task


@dataclass
class _Submission:
    task: Task  # with its newest checkpoint
    future: Future
    outdated: bool = False  # the task has a newer checkpoint than Dask's copy of it


class ClusterPool:
    def __init__(self, address: str, most: int | None) -> None:
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address!r}: {error}") from None
        self.address, self.sweep = address, f"pinnarena-{uuid.uuid4().hex}"
        self.queue = Queue(self.sweep, self.client)
        # Each run under way holds a lock file open.
        files = getrlimit(RLIMIT_NOFILE)[0]
        self.most = min(most or 10**6, files // 2 if files > 0 else 10**6)
        self.threads, self.counted = 0, -CENSUS_SECONDS
        self.running: dict[str, _Submission] = {}  # by Dask's key

    def capacity(self) -> int:
        """One more than the cluster has threads: a waiting task is what makes an adaptive cluster grow."""
        return min(self.most, self.threads + 1)

    def start(self, task: Task) -> None:
        key = f"pinnarena-{uuid.uuid4().hex}"
        future = self.client.submit(_supervise, pickle.dumps(task), self.sweep, key, key=key)
        self.running[key] = _Submission(task, future)

    def events(self) -> list[Event]:
        time.sleep(TICK / 2)
        ended = [key for key, submission in self.running.items() if submission.future.done()]
        try:
            if self.client.status != "running":
                raise OSError
            events = self._relayed() + self._count_threads()
            return events + [self._ending(self.running.pop(key)) for key in ended if key in self.running]
        except OSError:
            raise ConnectionError(f"lost the Dask scheduler at {self.address}") from None

    def _relayed(self) -> list[Event]:
        events: list[Event] = []
        for key, kind, content in self.queue.get(batch=True):
            if not (submission := self.running.get(key)):
                continue
            if kind == "checkpoint":
                submission.task, submission.outdated = replace(submission.task, checkpoint=content), True
            if kind != "started":
                events.append((submission.task.name, kind, content))
            elif (
                submission.outdated
            ):  # its node was lost, and Dask has begun it again from where it first began
                self.running.pop(key).future.cancel()
                self.start(submission.task)
        return events

    def _count_threads(self) -> list[Event]:
        if time.monotonic() - self.counted < CENSUS_SECONDS:
            return []
        had_some = self.threads or self.counted < 0
        self.threads, self.counted = sum(self.client.nthreads().values()), time.monotonic()
        return (
            [("", "note", "waiting for the cluster to have workers")] if had_some and not self.threads else []
        )

    def _ending(self, submission: _Submission) -> Event:
        try:
            ending: Event = pickle.loads(submission.future.result())
        except KilledWorker:
            return submission.task.name, "crash", Crash("every Dask worker that took it was lost")
        except Exception as error:
            if self.client.status != "running" or isinstance(error, OSError):
                raise OSError from error
            return submission.task.name, "refusal", f"the cluster raised {type(error).__name__}: {error}"
        return ending

    def close(self) -> None:
        """The scheduler cancels the tasks of a client that has gone."""
        with suppress(OSError):
            if self.client.status == "running":
                self.queue.close()
            self.client.close(timeout=2)


_lingering: dict[LocalPool, tuple[str, threading.Timer]] = {}
_lock = threading.Lock()


def _supervise(pickled: bytes, sweep: str, key: str) -> bytes:
    """Runs on a Dask worker. Returns the run's ending; all else goes through the sweep's queue."""
    node, queue, pool = get_worker(), Queue(sweep), _take(sweep)
    try:
        queue.put((key, "started", None))
        pool.start(pickle.loads(pickled))
        while getattr(node.state.tasks.get(key), "state", "cancelled") != "cancelled":
            for name, kind, content in pool.events():
                if kind in ENDINGS:
                    return pickle.dumps((name, kind, content))
                queue.put((key, kind, content))
        return b""
    finally:
        pool.close() if pool.busy else _keep(sweep, pool)


def _take(sweep: str) -> LocalPool:
    """A process serves one sweep only: another may have other files under the same names."""
    with _lock:
        for pool in [pool for pool, (owner, _) in _lingering.items() if owner == sweep][:1]:
            _lingering.pop(pool)[1].cancel()
            return pool
    node = get_worker()
    return LocalPool(node.state.nthreads, (node.memory_manager.memory_limit or 0) / node.state.nthreads / 1e9)


def _keep(sweep: str, pool: LocalPool) -> None:
    def release() -> None:
        with _lock:
            if _lingering.pop(pool, None):
                pool.close()

    timer = threading.Timer(LINGER_SECONDS, release)
    timer.daemon = True
    with _lock:
        _lingering[pool] = sweep, timer
    timer.start()
