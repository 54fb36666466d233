"""A folder of runs: one JSON file each under `runs/`, with locks and checkpoints under `work/`."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pinnarena.bench.record import Record
from pinnarena.solvers.errors import InputError


def name_of(case: str, method: str, key: str, seed: int) -> str:
    readable = re.sub(r"[^A-Za-z0-9.=]+", "-", f"{case} {method}")[:80]
    return f"{readable}.{key}.{seed}"


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.runs, self.work = Path(folder) / "runs", Path(folder) / "work"
        self.runs.mkdir(parents=True, exist_ok=True)
        self.work.mkdir(exist_ok=True)

    def has(self, name: str) -> bool:
        return (self.runs / f"{name}.json").exists()

    def write(self, record: Record) -> None:
        name = name_of(record.case, record.method, record.key, record.seed)
        crashed = self.runs / f"{name}.crashed.json"
        path = crashed if record.status == "crashed" else self.runs / f"{name}.json"
        write_atomically(path, record.model_dump_json().encode() + b"\n")
        if path != crashed:
            crashed.unlink(missing_ok=True)
            (self.work / f"{name}.pt").unlink(missing_ok=True)


def read_records(folders: Iterable[str | Path]) -> Iterator[Record]:
    """Every stored run, stale ones too, one at a time."""
    for folder in map(Path, folders):
        if not (folder / "runs").is_dir():
            raise InputError(f"{folder} holds no stored runs")
        for path in sorted((folder / "runs").glob("*.json")):
            yield Record.model_validate_json(path.read_bytes())
