"""Overlapping subdomains on a grid, with window functions that add up to one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.sampling import product
from pinnarena.solvers.portable import Function, portable


class Group(NamedTuple):
    """Points that read the model in the same subdomains."""

    rows: Array
    subdomains: Array
    cell: Array  # the first that they read, by its place along each axis


@cache
def ramp(smoothness: int) -> Polynomial:
    """It rises from 0 to 1 on [0, 1], with so many derivatives zero at both ends."""
    rising = (Polynomial([0, 1, -1]) ** smoothness).integ()
    return rising / rising(1)


@portable("subdomains")
@dataclass(frozen=True)
class Subdomains:
    """Their centres are the nodes of a grid, and each reaches to its neighbours' centres. The last axis counts fastest.

    A window is the product over the axes of ramp(1 − |s|), where s is the distance from the centre in spacings.
    """

    axes: list[int]  # the columns of the inputs that they divide
    low: Array
    spacing: Array
    counts: Array
    smoothness: int

    def __len__(self) -> int:
        return int(self.counts.prod())

    def centres(self, numbers: Array) -> Array:
        return np.asarray(self.low + self.spacing * np.column_stack(np.unravel_index(numbers, self.counts)))

    def cells(self, inputs: Array) -> Array:
        return np.asarray(
            np.clip((inputs[..., self.axes] - self.low) // self.spacing, 0, self.counts - 2), dtype=int
        )

    def around(self, first: Array, last: Array) -> Array:
        """The subdomains that cover the box of cells with these two corners."""
        places = product([np.arange(low, high + 2) for low, high in zip(first, last, strict=True)])
        return np.asarray(np.ravel_multi_index(tuple(places.T), self.counts))

    def groups(self, sites: Sequence[Array]) -> Iterator[Group]:
        """Each site has the inputs at which the points read: (points, nodes, coordinates)."""
        boxes = np.stack([[own.min(axis=1), own.max(axis=1)] for own in map(self.cells, sites)])
        keys = np.ravel_multi_index(tuple(np.moveaxis(boxes, 3, 0)), self.counts).reshape(-1, boxes.shape[2])
        order = np.lexsort(keys)
        for rows in np.split(order, 1 + np.flatnonzero(np.diff(keys[:, order]).any(axis=0))):
            own = boxes[:, :, rows[0]]
            yield Group(rows, np.unique(np.concatenate([self.around(*box) for box in own])), own[0, 0])

    def assemble(self, inputs: Array, model: "ByGroup") -> Array:
        """A function that is given cell by cell."""
        groups = list(self.groups([inputs[:, None]]))
        values = np.concatenate([model(group)(inputs[group.rows]) for group in groups])
        return values[np.argsort(np.concatenate([group.rows for group in groups]))]


ByGroup = Callable[[Group], Function]


@portable("cells")
@dataclass(frozen=True)
class Cells:
    """A model for each cell of the grid."""

    subdomains: Subdomains
    models: list[Function]

    def __call__(self, inputs: Array) -> Array:
        cells = self.subdomains.counts - 1
        return self.subdomains.assemble(
            inputs, lambda one: self.models[np.ravel_multi_index(tuple(one.cell), cells)]
        )
