"""What identifies a run, and what it shares with other runs. See docs/storage.md."""

import inspect
import sys
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from pinnarena.bench.catalogue.registry import Named
from pinnarena.bench.fingerprints.description import Description, globals_read
from pinnarena.bench.fingerprints.sources import PLUGIN_PREFIX, closure, is_ours, is_users, users_source
from pinnarena.bench.harness.special import special_families
from pinnarena.bench.scoring.case import Case
from pinnarena.bench.store import Budget
from pinnarena.solvers.problem.canonical import digest
from pinnarena.solvers.revisions import (
    BY_SETTING,
    EVERY_RUN,
    FROZEN_CONSTRAINED,
    FROZEN_SPECIAL,
    FROZEN_WAVES,
    LABELS,
    REVISIONS,
)


@dataclass(frozen=True)
class Identity:
    """Of a case, a method or a run.

    Attributes:
        code: a digest of each named piece of the user's code. Runs that disagree on one are not compared.
        modules: the user's modules that have a part in it.
    """

    key: str
    revisions: dict[str, int]
    code: dict[str, str]
    libraries: frozenset[str]
    modules: frozenset[str]


def identify(named: Named[Any]) -> Identity:
    value, code, families = named.value, {}, {EVERY_RUN}
    settings = vars(value) if any(kind in LABELS for kind in type(value).__mro__) else {}
    families |= {name for name, plain in BY_SETTING.items() if settings.get(name) not in (None, plain)}
    if isinstance(value, Case):
        families |= special_families(value)
        scoring = value.problem, value.reference, value.axes, value.outputs
        code[f"case {named.id}, statement {value.problem.hash}"] = Description(scoring).digest
        value = *scoring, float(value.tolerance)
    description = Description((value, named.factory))
    return Identity(
        description.digest,
        {family: REVISIONS[family] for family in sorted(families | description.families)},
        code | _files(description.sources) | _pieces(description.definitions),
        frozenset(description.libraries),
        frozenset(description.own_modules),
    )


def of_run(case: Identity, method: Identity, budget: Budget, device: str, threads: int) -> Identity:
    revisions, limits = case.revisions | method.revisions, budget.model_dump(exclude_none=True)
    for family in () if "frozen" in revisions else (FROZEN_SPECIAL, FROZEN_CONSTRAINED, FROZEN_WAVES):
        revisions.pop(family, None)
    return Identity(
        digest([case.key, method.key, revisions, limits, device, threads]),
        revisions,
        case.code | method.code,
        case.libraries | method.libraries,
        case.modules | method.modules,
    )


def loaded_code(modules: Iterable[str], pieces: Container[str]) -> dict[str, str]:
    """These pieces as the modules and the plug-ins now define them, whether or not a planned run uses them."""
    names = {*modules, *(name for name in sys.modules if name.startswith(PLUGIN_PREFIX))}
    sources = closure(names)
    loaded = [sys.modules[name] for name in {*names, *sources} if name in sys.modules and not is_ours(name)]
    definitions = [one for module in loaded for one in _defined_in(module) if _name(one) in pieces]
    return _files(sources) | _pieces(definitions)


def _defined_in(module: ModuleType) -> Iterator[FunctionType | type]:
    for value in list(vars(module).values()):
        for member in [value, *(vars(value).values() if inspect.isclass(value) else ())]:
            if isinstance(member, FunctionType | type) and _module(member) == module.__name__:
                yield member


def _files(modules: Iterable[str]) -> dict[str, str]:
    sources = {name: users_source(name) for name in modules if not name.startswith(PLUGIN_PREFIX)}
    return {f"module {name}": source.digest[:16] for name, source in sources.items() if source}


def _module(definition: FunctionType | type) -> str:
    return str(
        definition.__module__ if isinstance(definition, type) else definition.__globals__.get("__name__")
    )


def _name(definition: FunctionType | type) -> str:
    """After its file, since a plug-in's module is named after its whole path."""
    if isinstance(definition, FunctionType):
        return f"{Path(definition.__code__.co_filename).stem}.{definition.__code__.co_qualname}"
    file = getattr(sys.modules.get(definition.__module__), "__file__", None) or "<none>"
    return f"{Path(file).stem}.{definition.__qualname__}"


def _pieces(definitions: Iterable[FunctionType | type]) -> dict[str, str]:
    """The code of functions that have one name for good, and the data in files other than the running script.

    A factory may set such data to suit its own method, so the digest of data comes with that of the files: runs
    disagree only where both do.
    """
    found, files = {}, dict[str, str]()
    for definition in definitions:
        name, module = _name(definition), _module(definition)
        if isinstance(definition, FunctionType) and _has_own_name(definition):
            found[name] = Description(definition.__code__).digest
        if module == "__main__" or module not in sys.modules or name.startswith("<"):
            continue
        if module not in files:
            files[module] = digest(
                sorted(one.digest for own, one in closure([module]).items() if is_users(own))
            )
        found |= {piece: f"{Description(data).digest} {files[module]}" for piece, data in _data(definition)}
    return found


def _has_own_name(function: FunctionType) -> bool:
    namesake = inspect.unwrap(function.__globals__.get(function.__code__.co_qualname, function))
    return "<" not in _name(function) and (namesake is function or not isinstance(namesake, FunctionType))


def _data(definition: FunctionType | type) -> Iterator[tuple[str, Any]]:
    """A class's constants, or a function's defaults and the globals that it reads and that are not pieces."""
    name = _name(definition)
    if isinstance(definition, type):
        members = vars(definition).items()
        plain = {
            key: value
            for key, value in members
            if not (key.startswith(("__", "_abc")) or hasattr(value, "__get__"))
        }
        yield from [(name, sorted(plain.items()))] if "<" not in name else ()
        return
    if _has_own_name(definition):
        yield f"the defaults of {name}", (definition.__defaults__, definition.__kwdefaults__)
    for key, value in globals_read(definition).items():
        if not (
            isinstance(value, ModuleType | type) or (isinstance(value, FunctionType) and _has_own_name(value))
        ):
            yield f"{Path(definition.__code__.co_filename).stem}.{key}", value
