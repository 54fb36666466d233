"""Which ids came from tuning, and on which cases. `tune` notes that in its folder, for the reports there."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pinnarena.bench.store import Strict, write_atomically
from pinnarena.solvers.errors import InputError

FILE = ".tuned.json"


class Tuned(Strict):
    cases: list[str]

    def flatters(self, case: str) -> bool:
        """Tuning on one coefficient helps at the others too."""
        return _name(case) in map(_name, self.cases)


Tunings = Mapping[str, Tuned]  # by id
_AS_JSON = TypeAdapter(dict[str, Tuned])


def _name(id_: str) -> str:
    return id_.partition(":")[0]


def _joined(tunings: Iterable[Tunings]) -> dict[str, Tuned]:
    cases: dict[str, set[str]] = {}
    for one in tunings:
        for method, tuned in one.items():
            cases.setdefault(method, set()).update(tuned.cases)
    return {method: Tuned(cases=sorted(own)) for method, own in cases.items()}


def _read(path: Path) -> Tunings:
    try:
        return _AS_JSON.validate_json(path.read_bytes()) if path.is_file() else {}
    except ValidationError:
        raise InputError(
            f"{path} is damaged: delete it, and give the “pinnarena tune” command again"
        ) from None


def read_tunings(folders: Iterable[Path]) -> Tunings:
    return _joined(_read(Path(folder) / FILE) for folder in folders)


def add_tunings(folder: Path, new: Tunings) -> None:
    """The ids of earlier searches stay, since their runs may."""
    write_atomically(folder / FILE, _AS_JSON.dump_json(_joined([_read(folder / FILE), new]), indent=1))


def short_names(tunings: Tunings, pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A tuned id is long. It goes by its method's name, unless two would on one case of the (case, id) `pairs`."""
    tuned = {(case, method) for case, method in pairs if method in tunings}
    counts = Counter((case, _name(method)) for case, method in tuned)
    shared = {name for (_, name), count in counts.items() if count > 1}
    return {method: f"{method if _name(method) in shared else _name(method)} (tuned)" for _, method in tuned}
