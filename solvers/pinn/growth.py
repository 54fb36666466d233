"""More points where a term is overfitted, and in time a wider network."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Configurable, Count, Search

MORE = 1.25  # the factor on a number of points, and on the width
INTERIOR_ROWS, CONDITION_ROWS = 5, 1  # at most, for each parameter


@labelled("growth", "growth")
@dataclass(frozen=True)
class Growth(Configurable):
    """At each resampling, a region gets a quarter more points if its residuals are much larger on new ones.

    Args:
        overfit: By what factor the mean square on new points must exceed that on the training points.
        widen_every: After how many resamplings a built-in network becomes a quarter wider.
        widenings: How often it does. When the next is due the run ends, since each makes a step far costlier.
    """

    overfit: Annotated[float, Search(1.5, 10.0)] = 3.0
    widen_every: Annotated[Count, Search(10, 200)] = 35
    widenings: Annotated[int, Field(ge=0, le=32)] = 3

    def count(self, training: Array, held_out: Array, most_rows: int) -> int:
        """How many points a region should have, from its residuals on two sets of them."""
        count, terms = training.shape
        if np.square(held_out).mean() > self.overfit * np.square(training).mean():
            return max(count, min(math.ceil(MORE * count), most_rows // terms))
        return count


def widen(narrow: list[Array], wide: list[Array]) -> None:
    """The wide network's parameters come to give the narrow one's function: no old unit reads a new one."""
    for old, new in zip(narrow, wide, strict=True):
        if old.ndim == 2:
            new[:, : old.shape[1]] = 0
        new[tuple(map(slice, old.shape))] = old
