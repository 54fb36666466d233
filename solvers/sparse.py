"""Least squares with a matrix in which each group of rows has few columns, by nested dissection (George 1973)."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from pinnarena.solvers.arrays import Array

FEW = 2  # groups of rows, which are not split further


class Rows(NamedTuple):
    numbers: Array
    columns: Array
    entries: Array  # a row for each of the `numbers`, and a column for each of the `columns`
    place: Array  # rows that are close to each other share many columns


class Front(NamedTuple):
    """What is left of some rows' Gram matrix when the columns that no other row has are eliminated."""

    columns: Array
    matrix: Array
    uses: Array  # by how many of its groups of rows each column is used


class SparseRows:
    __array_ufunc__ = None  # so that `array @ self` comes here

    def __init__(self, groups: Sequence[Rows], shape: tuple[int, int]) -> None:
        self.groups, self.shape = groups, shape

    def __matmul__(self, vector: Array) -> Array:
        result = np.zeros(self.shape[0])
        for one in self.groups:
            result[one.numbers] = one.entries @ vector[one.columns]
        return result

    def __rmatmul__(self, vector: Array) -> Array:
        result = np.zeros(self.shape[1])
        for one in self.groups:
            result[one.columns] += vector[one.numbers] @ one.entries
        return result


class SparseGram:
    """AᵀA, for a `SparseRows` A."""

    def __init__(self, matrix: SparseRows) -> None:
        self.places = np.array([one.place for one in matrix.groups])
        self.fronts = [
            Front(one.columns, one.entries.T @ one.entries, np.ones(len(one.columns)))
            for one in matrix.groups
        ]
        columns, size = np.concatenate([one.columns for one in self.fronts]), matrix.shape[1]
        self.uses = np.bincount(columns, minlength=size)
        self.trace = float(sum(one.matrix.trace() for one in self.fronts))

    def inverse(self, shift: float) -> Callable[[Array], Array] | None:
        """That of the matrix with `shift` added to its diagonal, if it is positive definite."""
        steps: list[tuple[Array, Array, Array, Array]] = []
        try:
            self._eliminate(np.arange(len(self.fronts)), shift, steps)
        except np.linalg.LinAlgError:
            return None

        def solve(values: Array) -> Array:
            values, triangular = values.astype(float), scipy.linalg.blas.dtrsv
            for inner, outer, lower, coupling in steps:
                values[inner] = triangular(lower, values[inner], lower=True)
                values[outer] -= values[inner] @ coupling
            for inner, outer, lower, coupling in reversed(steps):
                values[inner] = triangular(
                    lower, values[inner] - coupling @ values[outer], lower=True, trans=1
                )
            return values

        return solve

    def _eliminate(
        self, chosen: Array, shift: float, steps: list[tuple[Array, Array, Array, Array]]
    ) -> Front:
        """Each half of the `chosen` groups first, and then the columns that only the two halves share."""
        places = self.places[chosen]
        if len(chosen) <= FEW or not np.ptp(places, axis=0).any():
            parts = [self.fronts[number] for number in chosen]
        else:
            along = places[:, np.ptp(places, axis=0).argmax()]
            below = along <= (along.min() + along.max()) / 2
            parts = [self._eliminate(half, shift, steps) for half in (chosen[below], chosen[~below])]
        columns, where = np.unique(np.concatenate([one.columns for one in parts]), return_inverse=True)
        uses = np.bincount(where, np.concatenate([one.uses for one in parts]))
        order = np.argsort(is_outer := uses < self.uses[columns], kind="stable")
        columns, uses, where, count = columns[order], uses[order], np.argsort(order)[where], (~is_outer).sum()
        matrix = np.zeros((len(columns), len(columns)))
        for one in parts:
            _add(matrix, where[: len(one.columns)], one.matrix)
            where = where[len(one.columns) :]
        if not count:
            return Front(columns, matrix, uses)
        inner, outer = columns[:count], columns[count:]
        pivots = matrix[:count, :count] + shift * np.eye(count)
        lower = scipy.linalg.cholesky(pivots.T, lower=True, overwrite_a=True, check_finite=False)
        coupling = scipy.linalg.solve_triangular(
            lower, matrix[count:, :count].T, lower=True, check_finite=False
        )
        steps.append((inner, outer, lower, coupling))
        return Front(outer, matrix[count:, count:] - coupling.T @ coupling, uses[count:])


def _add(matrix: Array, places: Array, part: Array) -> None:
    """The places come in a few runs, and slices are far faster than lists of indices."""
    edges = [0, *(1 + np.flatnonzero(np.diff(places) != 1)).tolist(), len(places)]
    runs = [(slice(a, b), slice(places[a], places[a] + b - a)) for a, b in itertools.pairwise(edges) if b > a]
    for (rows, to_rows), (columns, to_columns) in itertools.product(runs, repeat=2):
        matrix[to_rows, to_columns] += part[rows, columns]
