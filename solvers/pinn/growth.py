"""More points where a term is overfitted, and in time a wider network."""

import inspect
import math
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Configurable, Count, Search

if TYPE_CHECKING:
    from pinnarena.solvers.networks.model import Model

MORE = 1.25  # the factor on a number of points, and on the width
INTERIOR_ROWS = 5  # at most, for each parameter


@labelled("growth", "growth")
@dataclass(frozen=True)
class Growth(Configurable):
    """At each resampling, a region gets a quarter more points if its residuals are much larger on new ones.

    Args:
        overfit: By what factor the mean square on new points must exceed that on the training points.
        widen_every: After how many resamplings a network that has a `width` becomes a quarter wider.
        widenings: How often it does. When the next is due the run ends, since each makes a step far costlier.
        condition_rows: The most residuals that a condition gets, for each parameter.
    """

    overfit: Annotated[float, Search(1.5, 10.0)] = 3.0
    widen_every: Annotated[Count, Search(10, 200)] = 35
    widenings: Annotated[int, Field(ge=0, le=32)] = 3
    condition_rows: Annotated[int, Field(ge=1, le=100)] = 1

    def count(self, training: Array, held_out: Array, most_rows: int) -> int:
        """How many points a region should have, from its residuals on two sets of them."""
        count, terms = training.shape
        if np.square(held_out).mean() > self.overfit * np.square(training).mean():
            return max(count, min(math.ceil(MORE * count), most_rows // terms))
        return count


def width_of(network: Any) -> int | None:
    """A dataclass's field `width`, or the default of a function's argument of that name."""
    if _has_fields(network):
        width = getattr(network, "width", None)
    else:
        width = getattr(inspect.signature(network).parameters.get("width"), "default", None)
    return width if isinstance(width, int) else None


def with_width(network: Any, width: int) -> Any:
    return replace(network, width=width) if _has_fields(network) else partial(network, width=width)


def _has_fields(network: Any) -> bool:
    return is_dataclass(network) and not isinstance(network, type)


def widen(narrow: "Model", wide: "Model") -> bool:
    """Whether `wide` can be given the function of `narrow`, by letting no old unit read a new one.

    A matrix may have a column for each unit, or a row as in `nn.Linear`.
    """
    old, new = narrow.split(narrow.parameters), wide.split(wide.parameters)
    if len(old) != len(new) or not all(map(_fits, old, new)):
        return False
    fresh, wanted = wide.parameters.copy(), narrow.probed()
    for units in (1, 0):
        wide.parameters[:] = fresh
        for small, large in zip(old, new, strict=True):
            if small.ndim == 2:
                large.swapaxes(0, units)[: small.shape[units]] = 0
            large[tuple(map(slice, small.shape))] = small
        if np.abs(wide.probed() - wanted).max() <= np.finfo(fresh.dtype).eps ** 0.5 * np.abs(wanted).max():
            return True
    return False


def _fits(small: Array, large: Array) -> bool:
    return small.ndim == large.ndim and all(np.less_equal(small.shape, large.shape))
