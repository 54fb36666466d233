"""A hash of a configuration and of the code behind it, equal on every machine that has the same source.

The code is each module that defines a part of the configuration, and all that those import, less the installed
libraries. Comments, docstrings and layout do not count.
"""

import ast
import dataclasses
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache, partial
from importlib.machinery import PathFinder
from importlib.metadata import entry_points
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.solvers.problem import Problem

PLUGIN_GROUP = "pinnarena.plugins"
LIBRARY_FOLDERS = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")]
# A user's code reaches us through the front door, which also leads to reports: what matters behind it is these.
BEHIND_FRONT_DOOR = ("pinnarena.solvers.pinn", "pinnarena.solvers.tnn", "pinnarena.bench.case")


def fingerprint(value: Any, *modules: str) -> str:
    """`modules` names further code that the result depends on."""
    description = _Description()
    text = description.of(value)
    sources = {name: path for name in modules if (path := _find(name, ()))} | description.sources
    code = sorted(digest for _, digest in _closure(sources))
    return hashlib.sha256(repr((text, code)).encode()).hexdigest()[:20]


def own_modules(value: Any) -> list[str]:
    """The names of the user's modules that `value` depends on."""
    description = _Description()
    description.of(value)
    return [name for name, _ in _closure(description.sources) if name.partition(".")[0] != "pinnarena"]


class _Description:
    """A value as text that holds no address, noting the source files of the classes and functions in it."""

    def __init__(self) -> None:
        self.sources: dict[str, Path] = {}
        self.open: set[int] = set()

    def of(self, value: Any) -> str:
        if id(value) in self.open:
            return "..."
        self.open.add(id(value))
        text = self._text(value)
        self.open.remove(id(value))
        return text

    def _text(self, value: Any) -> str:
        match value:
            case None | bool() | str() | bytes() | complex() | Path():
                return repr(value)
            case int() | float() | np.number():
                return repr(int(value)) if float(value).is_integer() else repr(float(value))
            case Problem():
                calls = {call for term in value.terms for call in term.statement.atoms(sp.Function)}
                return value.hash + self.of({getattr(call, "_imp_", None) for call in calls})
            case sp.Basic():
                return str(sp.srepr(value))
            case np.ndarray():
                return f"{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
            case Mapping():
                return self.of(sorted((self.of(key), self.of(item)) for key, item in value.items()))
            case set() | frozenset():
                return repr(sorted(map(self.of, value)))
            case list() | tuple():
                return f"[{', '.join(map(self.of, value))}]"
            case partial():
                return self.of((value.func, value.args, value.keywords))
            case MethodType():
                return self.of((value.__func__, value.__self__))
            case ModuleType():
                return value.__name__
            case CodeType():
                return self.of((value.co_code, value.co_consts, value.co_names))
            case type() | FunctionType():
                return self._definition(value)
        if dataclasses.is_dataclass(value):
            return self.of((type(value), {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}))
        if hasattr(value, "__array__"):
            return self.of(np.asarray(value.detach() if hasattr(value, "detach") else value))
        public = {name: item for name, item in getattr(value, "__dict__", {}).items() if name[0] != "_"}
        return self.of((type(value), getattr(value, "__name__", ""), public))

    def _definition(self, value: type | FunctionType) -> str:
        file = getattr(sys.modules.get(value.__module__), "__file__", None)
        parts: list[Any] = [value.__qualname__]
        if isinstance(value, FunctionType):
            parts += [value.__defaults__, [cell.cell_contents for cell in value.__closure__ or ()]]
        if file and _is_own(value.__module__, Path(file)):
            self.sources[value.__module__] = Path(file)
        elif value.__module__ != "__main__":
            return self.of([value.__module__, *parts])
        elif isinstance(value, FunctionType):  # typed at a prompt or in a notebook: there is no file
            parts += [value.__code__, inspect.getclosurevars(value).globals]
        else:
            parts.append(
                {n: item for n, item in vars(value).items() if n[0] != "_" or inspect.isfunction(item)}
            )
        return self.of([*parts, [base for base in getattr(value, "__bases__", ()) if base is not object]])


@cache
def _plugin_packages() -> set[str]:
    return {"pinnarena"} | {point.module.partition(".")[0] for point in entry_points(group=PLUGIN_GROUP)}


def _is_own(module: str, path: Path) -> bool:
    if path.suffix != ".py" or not path.is_file():
        return False
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    if not (installed or any(map(path.resolve().is_relative_to, LIBRARY_FOLDERS))):
        return True
    return module.partition(".")[0] in _plugin_packages()


def _find(module: str, beside: tuple[str, ...]) -> Path | None:
    """The source of one of our or the user's modules, found without importing it."""
    parts, spec = module.split("."), None
    top = sys.modules.get(parts[0])
    if parts[0] in sys.stdlib_module_names and not beside:
        return None
    folders = [str(Path(folder).parent) for folder in getattr(top, "__path__", [])] or [*beside, *sys.path]
    for part in parts:
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return None
        if spec.origin and not _is_own(module, Path(spec.origin)):
            return None
        # The list is read directly: a namespace package's own would look for its imported parent.
        folders = list(
            getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations or [])
        )
    return Path(spec.origin) if spec and spec.origin else None


def _closure(sources: dict[str, Path]) -> Iterator[tuple[str, str]]:
    """The name and digest of each of these modules and of each that they import."""
    waiting, seen = list(sources.items()), {path.resolve() for path in sources.values()}
    while waiting:
        module, path = waiting.pop()
        status = path.stat()
        digest, imported = _read(module, path, (status.st_mtime_ns, status.st_size))
        yield module, digest
        for name, found in imported.items():
            if found.resolve() not in seen:
                seen.add(found.resolve())
                waiting.append((name, found))


@cache
def _read(module: str, path: Path, version: tuple[int, int]) -> tuple[str, dict[str, Path]]:
    tree = ast.parse(path.read_bytes())
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    names: set[str] = set()
    for node in _walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            node.body = [ast.Pass()]
        elif (
            isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            and ast.get_docstring(node) is not None
        ):
            node.body[0] = ast.Pass()
        elif isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            anchor = package[: len(package) - node.level + 1] if node.level else []
            base = ".".join(filter(None, [*anchor, node.module]))
            names.update([base, *(f"{base}.{alias.name}" for alias in node.names)])
    ours = module.startswith("pinnarena.")
    if not ours and any(name.partition(".")[0] == "pinnarena" for name in names):
        names.update(BEHIND_FRONT_DOOR)
    inner = ("pinnarena.solvers.", "pinnarena.bench.")
    names = {
        name
        for name in names
        if name.startswith(inner) or not (ours or name.partition(".")[0] == "pinnarena")
    }
    beside = () if ours else (str(path.parent),)
    imported = {name: found for name in names if (found := _find(name, beside))}
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), imported


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """Unlike `ast.walk`, this looks at a node's children only after the caller has had the node."""
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _walk(child)
