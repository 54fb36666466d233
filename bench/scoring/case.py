"""A case: a problem, its reference solution, and the tolerance that counts as solving it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.bench.references.reference import EXACT, Reference, reference_of
from pinnarena.bench.scoring.alignment import Alignment, alignment
from pinnarena.solvers.arrays import Array
from pinnarena.solvers.errors import InputError, unknown
from pinnarena.solvers.problem import Grid, Problem, Slice, grid_axes, uniform
from pinnarena.solvers.problem.analysis.jumps import at_a_jump
from pinnarena.solvers.problem.analysis.symmetries import symmetries_of

# Evaluation points along each coordinate, by dimension. Beyond three dimensions they are drawn at random.
GRID_SIDES = {1: 501, 2: 128, 3: 28}
RANDOM_POINTS, BETWEEN_POINTS = 2**14, 2**10
RUNAWAY = 1e3  # a final error this many times the solution itself counts as divergence
ALIKE = 10  # outputs whose sizes are within this factor are scored together as they are


@dataclass(frozen=True)
class Case:
    """A problem with its reference solution, and the tolerance that counts as solving it.

    Args:
        problem: What methods are given. They never see the rest.
        reference: A SymPy formula (one for each field, in a dictionary, if there are several), a function from points
            to values, a CSV or NPZ file, or a `Reference`. Without one, runs are reported by their residuals and by
            how well they agree.
        tolerance: The relative L2 error that a run has to reach.
        why: The reason for that tolerance.
        title: The case's heading in reports.
        grid: The evaluation points, as a count or the values along each coordinate.
        scored: The fields and unknowns that the error is measured on: by default, all that the reference has.
        bound: The relative L2 error of a function or a data file, if it is an approximation.

    Examples:
        >>> u = Function("u")(t)
        >>> decay = Problem(u, Box({t: (0, 1)}), Eq(u.diff(t), -u), {"initial": Eq(u.subs(t, 0), 1)})
        >>> Case(decay, exp(-t), tolerance=1e-3).points.shape
        (501, 1)
    """

    problem: Problem
    reference: (
        Reference | sp.Expr | Mapping[Any, Any] | Callable[[Array], Array] | str | PathLike[str] | None
    ) = None
    _: KW_ONLY
    tolerance: float = 1e-2
    why: str = "the default: one per cent"
    title: str = ""
    grid: Grid | None = None
    scored: Sequence[sp.Expr] = ()
    bound: float = EXACT

    def __post_init__(self) -> None:
        if not 0 < self.tolerance < math.inf:
            raise InputError(f"a tolerance must be a positive number, not {self.tolerance}")
        if not 0 <= self.bound < 1:
            raise InputError(f"a bound is a relative error from 0 to below 1, not {self.bound}")
        if not isinstance(self.problem, Problem):
            raise InputError(f"a Case takes a Problem first, not a {type(self.problem).__name__}")
        if not self.has_reference:
            return
        # A file is read now: its content is keyed, and travels to the workers.
        object.__setattr__(self, "reference", reference_of(self.problem, self.reference, self.bound))
        if self.grid is not None and self.solution.points is not None:
            raise InputError("a data file is scored on its own points, so the case takes no grid")
        for name in self.outputs:
            if name not in self.solution.outputs:
                raise unknown("output of the reference", name, self.solution.outputs)

    @property
    def has_reference(self) -> bool:
        return self.reference is not None

    @property
    def solution(self) -> Reference:
        if not isinstance(self.reference, Reference):
            raise InputError("the case has no known solution, so no error can be measured")
        return self.reference

    @property
    def known_points(self) -> Array | None:
        """The only points at which the reference is known, if it is a data file."""
        return self.solution.points if self.has_reference else None

    @property
    def outputs(self) -> list[str]:
        """The names of what is scored."""
        scored = (part for item in self.scored for part in self.problem.parts.get(item.name, [item]))
        names = [item.name for item in scored] or list(
            self.solution.outputs if self.has_reference else self.problem.outputs
        )
        for name in names:
            if name not in self.problem.outputs:
                raise unknown("field", name, self.problem.outputs)
        return names

    @cached_property
    def axes(self) -> list[Array] | None:
        """The evaluation grid, if the evaluation points lie on one."""
        coordinates = self.problem.coordinates
        if self.known_points is not None or (self.grid is None and len(coordinates) not in GRID_SIDES):
            return None
        return grid_axes(
            self.problem.domain, self.grid or dict.fromkeys(coordinates, GRID_SIDES[len(coordinates)])
        )

    @cached_property
    def points(self) -> Array:
        """Where errors are measured."""
        if self.known_points is not None:
            return self.known_points
        interior = Slice(self.problem.domain)
        if self.axes is None:
            return interior.sample(RANDOM_POINTS, uniform, np.random.default_rng(0))
        points = interior.on_grid(self.axes)
        return np.asarray(points[~at_a_jump(self.problem, points)])

    @cached_property
    def between(self) -> Array:
        """Random points, where a fit to a grid of training points alone would show. There are none without one."""
        if self.problem.grid is None or self.axes is None or not self.has_reference:
            return self.points[:0]
        points = Slice(self.problem.domain).sample(BETWEEN_POINTS, uniform, np.random.default_rng(0))
        scored = [(axis[0] <= x) & (x <= axis[-1]) for axis, x in zip(self.axes, points.T, strict=True)]
        return np.asarray(points[np.all(scored, axis=0)])

    def truth(self, points: Array) -> Array:
        """The reference's scored outputs at `points`. One that is fixed only up to a constant has a mean of zero."""
        return self.truth_from(points, self.solution(points))

    def truth_from(self, points: Array, solution: Array) -> Array:
        """The same, for all of the reference's outputs at `points`, if they are at hand."""
        columns = [self.solution.outputs.index(name) for name in self.outputs]
        values = solution[:, columns]
        if not symmetries_of(self.problem).constants:
            return values
        own = values if points is self.points else self.solution(self.points)[:, columns]
        centred, rounding = self.alignment(self.points, own, None), 1e-12 * np.abs(own).max(axis=0)
        varies = np.abs(centred(self.points, own)).max(axis=0) > rounding
        return np.asarray(centred(points, values) * varies)

    def alignment(self, points: Array, values: Array, truth: Array | None) -> Alignment:
        """What makes scored `values` comparable with the `truth`, if the problem leaves a constant or a sign open."""
        return alignment(self.problem, self.outputs, points, values, truth)

    def select(self, prediction: Array) -> Array:
        """The scored columns of a method's prediction."""
        return prediction[:, [self.problem.outputs.index(name) for name in self.outputs]]


def errors(prediction: Array, truth: Array) -> tuple[float, float]:
    """The relative L2 error and the mean squared error, over all points and scored outputs.

    Outputs of unlike size, such as a pressure and a strain, count in units of their own size. Otherwise the
    largest would hide any error in the rest.
    """
    square, squares = float(np.mean(np.square(prediction - truth))), np.square(truth).mean(axis=0)
    if np.size(squares) > 1 and squares[squares > 0].min(initial=np.inf) * ALIKE**2 < squares.max():
        units = np.sqrt(np.where(squares > 0, squares, squares.max()))
        return float(np.linalg.norm((prediction - truth) / units) / np.linalg.norm(truth / units)), square
    return math.sqrt(square / float(np.mean(np.square(truth)))), square
