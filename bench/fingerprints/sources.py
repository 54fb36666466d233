"""Our source files and the user's: where they are, what they import, and a digest of what they say."""

import ast
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

PLUGIN_GROUP, PLUGIN_PREFIX = "pinnarena.plugins", "pinnarena_plugin_"
STANDARD_LIBRARY = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")]
SOLVERS = "pinnarena.solvers"
ENGINE = (SOLVERS, "pinnarena.bench")
BOOKKEEPING = "pinnarena.bench.fingerprints"  # computes nothing that a run depends on
Memoised = type(lru_cache(lambda: None))


@dataclass(frozen=True)
class Source:
    path: Path
    text: bytes
    digest: str  # comments, docstrings and layout do not count
    imports: frozenset[str]  # candidates: `from a import b` gives both `a` and `a.b`
    words: frozenset[str]  # in a user's file that imports pinnarena: any of them may name one of our parts


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "pinnarena"


def is_users(module: str) -> bool:
    """Whether a module is the user's own code, as opposed to ours or an installed library's."""
    top = module.partition(".")[0]
    if top == "__main__" or (spec := _spec(top)) is None:  # a script, a notebook or generated code
        return True
    if top == "pinnarena" or isinstance(
        getattr(sys.modules.get(module), "__loader__", None), ExtensionFileLoader
    ):
        return False
    places = [spec.origin or ""] if spec.has_location else list(spec.submodule_search_locations or [])
    return any(_is_users_place(top, place) for place in places)


def closure(modules: Iterable[str]) -> dict[str, Source]:
    """These modules and all that they import, even inside functions, less the installed libraries and our store.

    The store computes nothing, and to read an old run it imports everything.
    """
    waiting, found = list(modules), {}
    seen = {*waiting, "pinnarena.bench.store"}
    while waiting:
        module = waiting.pop()
        if source := our_source(module) if is_ours(module) else users_source(module):
            found[module] = source
        further = {module.rpartition(".")[0], *(source.imports if source else ())} - seen - {""}
        seen |= further
        waiting += further
    return found


@cache
def timed_source() -> str:
    """A digest of all of our code that runs on the clock or reads it."""
    root = Path(getattr(_spec(SOLVERS), "origin", "")).parent
    solvers = [
        ".".join([SOLVERS, *file.relative_to(root).with_suffix("").parts]) for file in root.rglob("*.py")
    ]
    modules = [*solvers, "pinnarena.bench.harness.trial", "pinnarena.bench.harness.clock"]
    digests = sorted(source.digest for source in map(our_source, modules) if source)
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:9]


def absolute(module: str | None, level: int, package: str | None) -> str:
    """The full name in `from ..module import …`, written in `package`."""
    parts = (package or "").split(".")
    anchor = parts[: len(parts) - level + 1] if level else []
    return ".".join(filter(None, [*anchor, module]))


@cache
def our_source(module: str) -> Source | None:
    """Read once: a process keeps running the code that it loaded, whatever becomes of the file."""
    if not module.startswith(ENGINE) or module.startswith(BOOKKEEPING) or not (spec := _spec(module)):
        return None
    return _read(module, spec)


def users_source(module: str) -> Source | None:
    if module == "__main__" or not is_users(module) or not (spec := _spec(module)):
        return None
    return _read(module, spec)


def _spec(module: str) -> ModuleSpec | None:
    """Where `import` finds a module, without importing it or its packages."""
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    package, _, name = module.rpartition(".")
    if not package:
        return importlib.util.find_spec(name) if name else None
    folders = getattr(_spec(package), "submodule_search_locations", None)
    return PathFinder.find_spec(name, list(folders)) if folders else None


@cache
def _is_users_place(package: str, place: str) -> bool:
    path = Path(place)
    if {"site-packages", "dist-packages"}.isdisjoint(path.parts):
        return not any(map(path.resolve().is_relative_to, STANDARD_LIBRARY))
    return package in _plugin_packages()


@cache
def _plugin_packages() -> set[str]:
    return {point.module.partition(".")[0] for point in entry_points(group=PLUGIN_GROUP)}


def _read(module: str, spec: ModuleSpec) -> Source | None:
    path = Path(spec.origin or "")
    return _parse(module, path, path.read_bytes()) if path.suffix == ".py" and path.is_file() else None


@lru_cache(maxsize=1024)
def _parse(module: str, path: Path, text: bytes) -> Source:
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    words: list[str] = []
    imports: set[str] = set()

    def visit(node: Any) -> None:
        """Unlike `ast.dump`, this leaves out empty fields, which differ between versions of Python."""
        if isinstance(node, list):
            for item in node:
                visit(item)
        elif not isinstance(node, ast.AST):
            words.append(node if isinstance(node, str) else repr(node))
        elif not _is_inert(node):
            if isinstance(node, ast.Import):
                imports.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = absolute(node.module, node.level, package)
                imports.update([base, *(f"{base}.{alias.name}" for alias in node.names)])
            words.append(type(node).__name__)
            for field, value in ast.iter_fields(node):
                if value is not None and value != []:
                    words.append(field)
                    visit(repr(value) if isinstance(node, ast.Constant) else value)
            words.append(")")

    try:
        visit(ast.parse(text))
    except SyntaxError:  # it will be raised again, in the run that imports the file
        words.append(repr(text))
    named = words if not is_ours(module) and any(map(is_ours, imports)) else ()
    digest = hashlib.sha256(" ".join(words).encode()).hexdigest()
    return Source(path, text, digest, frozenset(imports), frozenset(named))


def _is_inert(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING" and not node.orelse
