"""How methods and parts declare their settings: as annotated dataclass fields, read by ids, `list` and the manual."""

import dataclasses
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from numbers import Real
from typing import Annotated, Any, NamedTuple, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from pinnarena.solvers.errors import InputError

# The upper limits are what one worker can hold.
Positive = Annotated[float, Field(gt=0, le=1e100, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, le=1e100, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1, le=10**9)]
MOST_WIDTH = 1024
Width = Annotated[int, Field(ge=1, le=MOST_WIDTH)]
Few = Annotated[int, Field(ge=1, le=32)]
UpToAThousand = Annotated[int, Field(ge=1, le=1000)]
Plain = Real | str | None


@dataclasses.dataclass(frozen=True)
class Setting:
    """Gives a part's field another name in ids, as in `rate: Annotated[float, Setting("my_rate")] = 0.1`.

    Args:
        name: The name in ids.
    """

    name: str


class Choice(Setting):
    """Marks a field that holds a part, which an id chooses by name."""


@dataclasses.dataclass(frozen=True)
class Search:
    """Says where `tune` looks for a setting's value, as in `rate: Annotated[float, Search(1e-4, 1e-2)] = 1e-3`.

    Args:
        low: The least value. Between two integers only integers are tried.
        high: The greatest value. If it is at least four times a positive `low`, the scale is logarithmic.
        among: The values to choose from, in place of a range.
    """

    low: float | None = None
    high: float | None = None
    among: Sequence[float | str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "among", tuple(self.among))
        is_range = isinstance(self.low, Real) and isinstance(self.high, Real) and self.low < self.high
        if is_range == bool(self.among) or (self.among and (self.low, self.high) != (None, None)):
            raise InputError("a Search has a lower and a higher number, or else among=[…]")

    def __str__(self) -> str:
        return ", ".join(map(str, self.among)) or f"{self.low:g} to {self.high:g}"

    def around(self, default: object) -> "Search":
        """It reaches half as far again beyond a `default` that lies outside it."""
        low, high = self.low, self.high
        if low is None or high is None or not isinstance(default, int | float) or default <= 0:
            return self
        below, above = default / 1.5, default * 1.5
        if isinstance(low, int) and isinstance(high, int):
            below, above = max(1, math.floor(below)), math.ceil(above)
        return Search(below if default < low else low, above if default > high else high)

    @staticmethod
    def of(annotation: Any) -> "Search | None":
        return next(
            (one for one in getattr(annotation, "__metadata__", ())[::-1] if isinstance(one, Search)), None
        )


class Declared(NamedTuple):
    field: str
    name: str  # in an id
    annotation: Any
    is_choice: bool


def declared(instance: object) -> list[Declared]:
    kind: Any = type(instance)
    return _declared(kind)


@cache
def _declared(kind: Any) -> list[Declared]:
    found, hints = [], get_type_hints(kind, include_extras=True)
    for field in filter(lambda field: field.init, dataclasses.fields(kind)):
        marks = [mark for mark in getattr(hints[field.name], "__metadata__", ()) if isinstance(mark, Setting)]
        mark = marks[-1] if marks else Setting(field.name)
        found.append(Declared(field.name, mark.name, hints[field.name], isinstance(mark, Choice)))
    return found


_adapter = cache(TypeAdapter)


def checked(name: str, value: Any, annotation: Any) -> Any:
    """`value`, which may be text, as the annotation's type."""
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        wanted = (re.sub("Input should be |, unable to.*", "", item["msg"]) for item in error.errors())
        raise InputError(f"{name} should be {' or '.join(wanted)}, not {value}") from None


class Configurable:
    """A base for dataclasses whose fields are settings. Values given in Python are checked as those of an id are."""

    def __post_init__(self) -> None:
        for field, _, annotation, is_choice in declared(self):
            value = getattr(self, field)
            if isinstance(value, Plain) and not is_choice and value != getattr(type(self), field, None):
                checked(field, value, annotation)

    @staticmethod
    def unread(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        """Which fields have no effect at these values, each with the reason. An id that sets one is refused."""
        return iter(())
