"""A process that runs jobs one after another, so that whatever befalls it costs only one run."""

import io
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

import cloudpickle
from loky.backend import get_context

from pinnarena.bench.jobs import Job
from pinnarena.bench.outcome import record_of
from pinnarena.bench.record import Record

CHECKPOINT_SECONDS = 15.0


class Worker:
    def __init__(self) -> None:
        self.process = None

    def run(
        self, job: Job, checkpoint: bytes | None, listener: Callable[[float, bytes | None], None]
    ) -> Record:
        """`listener` gets the run's progress, and now and then a checkpoint to keep."""
        if self.process is None:
            context = get_context("loky")
            self.connection, theirs = context.Pipe()
            self.process = context.Process(target=_serve, args=(theirs, os.getpid()))
            self.process.start()
            theirs.close()
        self.connection.send_bytes(cloudpickle.dumps((job, checkpoint)))
        try:
            while not isinstance(message := self.connection.recv(), Record):
                listener(*message)
        except EOFError:
            self.close()
            return record_of(job, "crashed", "its worker died")
        return message

    def close(self) -> None:
        if self.process is not None:
            self.process.terminate()
            self.process.join()
            self.process = None


def _serve(connection: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    import torch

    from pinnarena.bench.trial import Trial

    while True:
        job, checkpoint = cloudpickle.loads(connection.recv_bytes())
        told = saved = time.monotonic()

        def tell(trial: Trial) -> None:
            nonlocal told, saved
            now, buffer = time.monotonic(), io.BytesIO()
            if now - saved > CHECKPOINT_SECONDS and (snapshot := trial.snapshot()):
                saved = now
                torch.save(snapshot, buffer)
            if now - told > 0.2 or buffer.tell():
                told = now
                connection.send((trial.progress, buffer.getvalue() or None))

        try:
            record = Trial(job, tell).run(
                checkpoint and torch.load(io.BytesIO(checkpoint), weights_only=True)
            )
        except Exception as error:
            record = record_of(job, "crashed", f"{type(error).__name__}: {error}")
        connection.send(record)


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
