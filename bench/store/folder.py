"""A folder of runs: one JSON file each under `runs/`, or all of them packed in one. See docs/storage.md."""

import errno
import hashlib
import heapq
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from pinnarena.bench.store import archive
from pinnarena.bench.store.current import Current
from pinnarena.bench.store.files import write_atomically
from pinnarena.bench.store.record import FORMAT, Record
from pinnarena.solvers.errors import InputError

PACK, CURRENT = "runs.jsonl.xz", "runs.current.json"
LOCK = ".report.lock"  # held while the files beside the runs are written
CRASHED, IMPORTED = ".crashed.json", ".imported-"
# A record is one line, so a file that was cut short has lost this ending.
OPENINGS, ENDING = tuple(b'{"format":%d,' % version for version in range(1, FORMAT + 1)), b"}}\n"
# Only files named like these are ours to remove. A key of format 1 has 20 digits.
RUN_NAME, FORMAT_1_NAME = (re.compile(rf".+\.[0-9a-f]{{{digits}}}\.-?\d+") for digits in ("16,20", "20"))
PACKING = "pinnarena-pack"


class Damaged(Exception):
    """A file that is not a record."""


def stem_of(case: str, method: str) -> str:
    return re.sub(r"[^A-Za-z0-9.=]+", "-", f"{case} {method}").lstrip(".-")[:80] or "run"


def name_of(case: str, method: str, key: str, seed: int) -> str:
    return f"{stem_of(case, method)}.{key}.{seed}"


def run_name(file: str) -> str:
    """As `name_of` gave it, also for a crash and for a run that was timed again."""
    return re.sub(r"(\.after-\d+)?(\.crashed)?\.json$", "", file)


def read_records(folders: Iterable[str | Path], named: Callable[[str], object] = bool) -> Iterator[Record]:
    """Every stored run whose file is so `named`, stale ones too. A damaged one is left out, with a warning."""
    for folder in folders:
        current = (store := Store(folder)).current()
        for _, _, record in store.read(named):
            if record.format == 1:
                from pinnarena.bench.harness.format1 import completed  # loads SymPy and the cases

                record = current.adopt(completed(record))
            yield record


def pack(folder: str | Path) -> Path:
    """Moves the folder's runs into one compressed file, whose bytes depend on those runs alone."""
    store = Store(folder)
    store.require_runs()
    if not (lock := store.lock(PACKING)):
        raise InputError(f"{folder} is being packed by another process")
    try:
        loose, sizes = {}, {}
        for path, content, _ in store.read():
            sizes[path.name] = len(content)
            if path.parent == store.runs:
                loose[path.name] = path
        if not sizes:
            raise InputError(f"{folder} holds no stored runs")
        packed = (member for member in store.packed() if member[0] in sizes and member[0] not in loose)
        files = heapq.merge(((name, loose[name].read_bytes()) for name in sorted(loose)), packed)
        content = archive.compress(store.pack, dict(sorted(sizes.items())), (content for _, content in files))
        write_atomically(lock.checkpoint, content, lock.partial)
        for _ in archive.members(lock.checkpoint):  # it must read back before anything is deleted
            pass
        lock.checkpoint.replace(store.pack)
        directory = os.open(store.folder, os.O_RDONLY)
        os.fsync(directory)
        os.close(directory)
        for path in loose.values():
            path.unlink(missing_ok=True)
    finally:
        lock.release(finished=True)
        store.tidy()
    return store.pack


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.runs, self.work, self.crashes = (self.folder / name for name in ("runs", "work", "crashes"))
        self.pack, self.models = self.folder / PACK, self.folder / "models"
        self._index: tuple[object, dict[str, int]] = None, {}
        # An empty folder that was here before us is the user's.
        self._emptied = [one for one in (self.work, self.crashes) if not one.is_dir() or any(one.iterdir())]

    def holds_runs(self) -> bool:
        return self.runs.is_dir() or self.pack.exists()

    def require_runs(self) -> None:
        if not self.holds_runs():
            raise InputError(f"{self.folder} holds no stored runs")

    def prepare(self) -> None:
        """Fails now, rather than after the training, if nothing can be stored."""
        self.runs.mkdir(parents=True, exist_ok=True)
        if not os.access(self.runs, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(self.runs))

    def current(self) -> Current:
        try:
            return Current.model_validate_json((path := self.folder / CURRENT).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return Current()
        except ValidationError:
            raise InputError(f"{path} is damaged, or from a newer pinnarena: move it away") from None

    def declare(self, current: Current) -> None:
        with FileLock(self.folder / LOCK):
            content = self.current().updated(current).model_dump_json()
            write_atomically(self.folder / CURRENT, content.encode() + b"\n")

    def has_format_1(self) -> bool:
        names = [*self._loose(), *(archive.index(self.pack) if self.pack.exists() else ())]
        return any(map(FORMAT_1_NAME.match, names))

    def write(self, record: Record, partial: Path | None = None, name: str = "") -> None:
        self.runs.mkdir(parents=True, exist_ok=True)
        name = name or name_of(record.case, record.method, record.key, record.seed)
        crashed = self.runs / f"{name}{CRASHED}"
        path = crashed if record.status == "crashed" else self.runs / f"{name}.json"
        write_atomically(path, record.model_dump_json().encode() + b"\n", partial)
        if path != crashed:
            crashed.unlink(missing_ok=True)

    def read(self, named: Callable[[str], object] = bool) -> Iterator[tuple[Path, bytes, Record]]:
        """A run counts once: a loose file before a packed one, and either before a record of its crash."""
        self.require_runs()
        names = sorted(name for name in self._loose() if name.endswith(".json") and name[0] != ".")
        served: set[str] = set()
        crashes = []
        for path, content in self._files(names, named):
            if (run := path.name.removesuffix(CRASHED).removesuffix(".json")) in served:
                continue
            try:
                record = _parse(path, content)
            except Damaged as fault:
                quick = path.parent == self.runs and not _looks_whole(content, content)
                advice = "`run` will redo it" if quick else "move it away and `run` will redo it"
                _warn_once(f"leaving out {path}, which {fault}; {advice}", _version(path))
                continue
            if path.name.endswith(CRASHED):
                crashes.append((run, path, content, record))
            else:
                served.add(run)
                yield path, content, record
        for run, path, content, record in crashes:
            if run not in served:
                served.add(run)
                yield path, content, record

    def _loose(self) -> list[str]:
        return os.listdir(self.runs) if self.runs.is_dir() else []  # noqa: PTH208

    def _files(self, names: list[str], named: Callable[[str], object]) -> Iterator[tuple[Path, bytes]]:
        """The archive is opened last, so it has whatever was packed meanwhile."""
        for name in filter(named, names):
            with suppress(FileNotFoundError, IsADirectoryError):
                yield self.runs / name, _content(self.runs / name)
        if self.pack.exists() and (not (held := archive.index(self.pack)) or any(map(named, held))):
            yield from (
                (self.pack / Path(name).name, content) for name, content in self.packed() if named(name)
            )

    def packed(self) -> Iterator[tuple[str, bytes]]:
        return archive.members(self.pack) if self.pack.exists() else iter(())

    def has(self, name: str) -> bool:
        """Whether the run is stored, other than as a crash."""
        with suppress(FileNotFoundError, NotADirectoryError):
            if _is_sound(self.runs / f"{name}.json"):
                return True
        if (version := _version(self.pack)) != self._index[0]:
            self._index = version, archive.index(self.pack) if version else {}
        return f"{name}.json" in self._index[1]

    def crash_version(self, name: str) -> object:
        """Changes whenever a crash of this run is recorded."""
        return _version(self.runs / f"{name}{CRASHED}")

    def crash(self, name: str) -> Record:
        return _parse(path := self.runs / f"{name}{CRASHED}", _content(path))

    def set_aside(self, name: str) -> Path | None:
        """Keeps the damaged file of a run that is to be redone, under a name that nothing reads."""
        if not (path := self.runs / f"{name}.json").exists():
            return None
        return path.rename(path.with_suffix(f".damaged-{hashlib.sha256(_content(path)).hexdigest()[:8]}"))

    def lock(self, name: str) -> "RunLock | None":
        """None while another sweep has the run. The system drops the lock of a process that dies."""
        while True:
            try:
                return RunLock(self, name)
            except Timeout:
                return None
            except FileNotFoundError:  # another sweep has just removed the empty folder
                if self.work.is_symlink():
                    raise

    def tidy(self) -> None:
        """Removes what killed sweeps left behind, but for the checkpoints of unfinished runs."""
        with suppress(OSError):
            for name in [file.stem for file in self.work.glob("*.lock")]:
                if (name == PACKING or RUN_NAME.match(name)) and (lock := self.lock(name)):
                    lock.release(finished=self.has(name))
        for folder in self._emptied:
            with suppress(OSError):
                folder.rmdir()


class RunLock:
    """The sole right to write one run's files."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name, self.log = store, name, store.crashes / f"{name}.log"
        self.file, self.checkpoint, self.partial = (
            store.work / f"{name}.{kind}" for kind in ("lock", "checkpoint", "partial")
        )
        self.held = FileLock(self.file)
        self.held.acquire(blocking=False)

    def write(self, record: Record, log: str = "") -> None:
        self.store.write(record, self.partial, self.name)
        if record.status == "crashed":
            self.log.parent.mkdir(exist_ok=True)
            write_atomically(self.log, log.encode(errors="replace"), self.partial)
        else:
            self.log.unlink(missing_ok=True)

    def release(self, finished: bool = False) -> None:
        """The file goes first: `filelock` drops a lock that it wins on a deleted file."""
        for path in (*[self.checkpoint] * finished, self.partial, self.file):
            with suppress(OSError):
                path.unlink()
        self.held.release()


@cache
def _warn_once(message: str, version: object) -> None:
    """A report reads a folder several times."""
    print(f"pinnarena: {message}", file=sys.stderr)


def _version(path: Path) -> object:
    with suppress(FileNotFoundError, NotADirectoryError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size, archive.MOST_RECORD_BYTES + 1))


def _parse(path: Path, content: bytes) -> Record:
    if len(content) > archive.MOST_RECORD_BYTES:
        raise Damaged(f"is over {archive.MOST_RECORD_BYTES // 10**6} MB")
    try:
        return Record.model_validate_json(content)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        if problem["type"] == "json_invalid":
            raise Damaged("is cut short or damaged") from None
        fault = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
    except TypeError as error:
        fault = str(error)
    if isinstance(fields := json.loads(content), dict):
        archive.refuse_newer(path, fields.get("format"))
    raise Damaged(f"is not a record ({fault})")


def _looks_whole(head: bytes, tail: bytes) -> bool:
    return head.startswith(OPENINGS) and tail.endswith(ENDING)


def _is_sound(path: Path) -> bool:
    """Reads only its two ends, if they are as we write them: parsing a record takes 50 times as long."""
    with path.open("rb", buffering=0) as file:
        head = file.read(len(OPENINGS[0]))
        file.seek(max(file.seek(0, os.SEEK_END) - len(ENDING), 0))
        if _looks_whole(head, file.read()):
            return True
    with suppress(Damaged):
        return bool(_parse(path, _content(path)))
    return False
