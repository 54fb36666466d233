"""What the computed references share: they solve on first use, and know how far off they can be."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np

from pinnarena.bench.references.cached import cached
from pinnarena.bench.references.reference import Reference
from pinnarena.solvers.arrays import Array
from pinnarena.solvers.errors import InputError
from pinnarena.solvers.geometry.sampling import product

Arrays = dict[str, Array]
Solution = Callable[[Array], Array]
CHUNK = 2048


class Computed(Reference):
    deferred = True
    resolutions: tuple[int, ...]  # for `coarse`, rising

    @abstractmethod
    def solve(self) -> Arrays:
        """What `evaluate` needs, and the bound under the name `error`."""

    @abstractmethod
    def evaluate(self, points: Array) -> Array:
        """The outputs at a few thousand points at most."""

    @abstractmethod
    def coarse(self, resolution: int, points: Array) -> Solution:
        """Does all the work, with no cache, of a cheaper solution that is wanted at `points`."""

    @cached_property
    def solved(self) -> Arrays:
        return self.solve()

    def __call__(self, points: Array) -> Array:
        chunks = np.array_split(points, len(points) // CHUNK + 1)
        return np.concatenate([self.evaluate(chunk) for chunk in chunks]).reshape(-1, len(self.outputs))

    @property
    def error(self) -> float:
        return float(self.solved["error"])


class Tabulated(Computed):
    """A solution that is too large to keep whole, and is known only on its evaluation grid."""

    finest: tuple[int, int]  # the two resolutions that give the bound

    @property
    @abstractmethod
    def axes(self) -> list[Array]:
        """The grid's values along each coordinate."""

    @abstractmethod
    def table(self, resolution: int) -> Array:
        """The outputs on the whole grid, a row a point."""

    def best_tables(self) -> Iterable[Array]:
        """The second best, and the best."""
        return map(self.table, self.finest)

    def is_inside(self, points: Array) -> Array:
        return np.ones(len(points), dtype=bool)

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        return np.asarray((grid := product(self.axes))[self.is_inside(grid)])

    def _read(self, table: Array, points: Array) -> Array:
        places = [
            np.abs(x[:, None] - axis).argmin(axis=1) for x, axis in zip(points.T, self.axes, strict=True)
        ]
        return np.asarray(table[np.ravel_multi_index(places, tuple(map(len, self.axes)))])

    def solve(self) -> Arrays:
        return _tabulate(self)

    def evaluate(self, points: Array) -> Array:
        if not np.allclose(self._read(product(self.axes), points), points, rtol=0, atol=1e-9):
            raise InputError("the reference is known only at the case's evaluation points")
        return self._read(self.solved["values"], points)

    def coarse(self, resolution: int, points: Array) -> Solution:
        return partial(self._read, self.table(resolution))


@cached
def _tabulate(reference: Tabulated) -> Arrays:
    coarse, fine = reference.best_tables()
    inside = reference.is_inside(product(reference.axes))
    return {"values": fine, "error": distance(coarse[inside], fine[inside], 1e-10)}


def distance(coarse: Array, fine: Array, floor: float) -> Array:
    """The relative L2 distance, which bounds the finer one's error if refining at least halves the error.

    `floor` stands for what refining does not show, such as rounding.
    """
    return np.array(max(np.linalg.norm(coarse - fine) / np.linalg.norm(fine), floor))
