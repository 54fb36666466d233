"""The cases and methods that ids can name."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar, get_type_hints

from pinnarena.bench.cases.builtin import CASES
from pinnarena.bench.catalogue.methods import METHODS
from pinnarena.bench.catalogue.parts import held_by, with_settings
from pinnarena.bench.catalogue.presets import Preset
from pinnarena.bench.scoring.case import Case
from pinnarena.bench.store.ids import Id, check_name
from pinnarena.solvers.errors import InputError, explain, unknown
from pinnarena.solvers.method import Method
from pinnarena.solvers.settings import Search, checked

T = TypeVar("T")
Factory = TypeVar("Factory", bound=Callable[..., Any])


@dataclass(frozen=True)
class Named(Generic[T]):
    """What an id resolves to."""

    id: str
    value: T
    settings: dict[str, Any]  # all of them, defaults included
    factory: Callable[..., T] | None = None  # if it is a user's, which may set up what the value reads


class Registry(Generic[T]):
    """Factories by name. A factory's arguments are its settings, checked against their annotations."""

    def __init__(self, kind: str, product: type[Any], built_in: dict[str, tuple[Any, str]]) -> None:
        self.kind, self.product = kind, product
        self.factories = {name: factory for name, (factory, _) in built_in.items()}
        self.summaries = {name: text or summary(factory) for name, (factory, text) in built_in.items()}
        self.built_in = list(self.factories.values())

    def __iter__(self) -> Iterator[str]:
        return iter(self.factories)

    def add(self, name: str, factory: Factory) -> Factory:
        # Defining a name again is routine in a notebook, but would silently replace someone else's.
        if name in self.factories and _origin(self.factories[name]).__module__ != _origin(factory).__module__:
            raise InputError(f"the {self.kind} name {name!r} is taken")
        for setting in inspect.signature(factory).parameters.values():
            if setting.default is setting.empty:
                raise InputError(f"the setting {setting.name!r} of the {self.kind} {name!r} needs a default")
        self.factories[name], self.summaries[name] = factory, summary(factory)
        return factory

    def defaults(self, name: str) -> dict[str, Any]:
        if isinstance(factory := self.factories[name], Preset):
            return factory.build({})[1]
        return {key: setting.default for key, setting in inspect.signature(factory).parameters.items()}

    def resolve(self, text: str) -> Named[T]:
        wanted = Id.parse(text)
        if wanted.name not in self.factories:
            raise unknown(self.kind, wanted.name, self.factories)
        factory = self.factories[wanted.name]
        try:
            if isinstance(factory, Preset):
                return Named(str(wanted), *factory.build(wanted.settings))
            defaults = self.defaults(wanted.name)
            hints = self.annotations(wanted.name) if wanted.settings else {}
            given = {
                name: _convert(name, text, defaults[name], hints.get(name))
                for name, text in wanted.settings.items()
                if name in defaults
            }
            if not isinstance(value := factory(**given), self.product):
                raise InputError(
                    f"its function returns a {type(value).__name__}, not a {self.product.__name__}"
                )
            if rest := {name: text for name, text in wanted.settings.items() if name not in defaults}:
                value = with_settings(value, rest)
            inherited = {name: held for name, (held, _) in held_by(value).items()}
            for name in rest.keys() - inherited.keys():
                raise unknown("setting", name, [*defaults, *inherited])
        except Exception as error:  # a user's function may fail in any way
            file = getattr(getattr(_origin(factory), "__code__", None), "co_filename", "")
            raise InputError(f"{self.kind} {str(wanted)!r}: {explain(error, file)}") from error
        own = None if factory in self.built_in else factory
        return Named(str(wanted), value, defaults | inherited | defaults | given, own)

    def annotations(self, name: str) -> dict[str, Any]:
        """Of a function's or a class's own arguments."""
        if isinstance(factory := self.factories[name], Preset):
            return {}
        origin = _origin(factory)
        return get_type_hints(origin.__init__ if inspect.isclass(origin) else origin, include_extras=True)

    def search_space(self, text: str) -> dict[str, Search]:
        """What the id leaves open: its function's arguments, and its parts' settings that none of those controls."""
        wanted, named = Id.parse(text), self.resolve(text)
        own, held = self.annotations(wanted.name), held_by(named.value)
        space = {name: search for name, hint in own.items() if (search := Search.of(hint))}
        others = [self.resolve(wanted.name)] * bool(own)
        for name, search in space.items():
            for end in search.among or (search.low, search.high):
                with suppress(InputError):
                    others.append(self.resolve(str(wanted.but({name: str(end)}))))
        controlled = {
            name for one in others for name, pair in held_by(one.value).items() if pair != held.get(name)
        }
        for name in (name for name in held if name not in controlled and name not in own):
            if search := Search.of(held[name][1]):
                space[name] = search.around(held[name][0])
        return {name: search for name, search in space.items() if name not in wanted.settings}


def summary(factory: Any) -> str:
    return (_origin(factory).__doc__ or "").strip().partition("\n")[0]


def _origin(factory: Callable[..., Any]) -> Any:
    return factory.func if isinstance(factory, partial) else factory


def _convert(name: str, text: str, default: Any, annotation: Any) -> Any:
    """Without an annotation a setting is of its default's kind, and any number may be fractional."""
    if text == "auto" and default is None:
        return None
    numeric = default is None or type(default) is int
    return checked(name, text, annotation or (int | float if numeric else type(default)))


cases: Registry[Case] = Registry("case", Case, {name: (factory, "") for name, factory in CASES.items()})
methods: Registry[Method] = Registry("method", Method, METHODS)


def case(name: str) -> Callable[[Factory], Factory]:
    """A decorator that registers a function which returns a `Case`.

    The function's arguments are the id's settings. Each needs a default, and is checked against its annotation.

    Args:
        name: The case's name in ids and reports.
    """
    return partial(cases.add, check_name("case", name))


def method(name: str) -> Callable[[Factory], Factory]:
    """A decorator that registers a `Method` class, or a function which returns one, with settings as for `case`.

    If that is a `Pinn`, an id can also change the settings of its parts, as in `narrow:rate=0.01`.

    Args:
        name: The method's name in ids and reports.

    Examples:
        >>> @method("narrow")
        ... def narrow(width: int = 8) -> Pinn:
        ...     return Pinn(MLP(width))
    """
    return partial(methods.add, check_name("method", name))
