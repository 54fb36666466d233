"""Rothe's method: implicit steps in time, each a least-squares problem in space.

The scheme is the L-stable SDIRK of order 4(3) of Hairer and Wanner (1996). Its stages share one factorisation, which
is kept for as long as the step's length stays the same and Newton's method converges with it.
"""

import math
from collections.abc import Iterator

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.leastsquares.decomposed.expansion import SparseExpansion
from pinnarena.solvers.leastsquares.decomposed.layers import LocalEvolution
from pinnarena.solvers.portable import Function, Outputs
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.problem.analysis.values import given_values
from pinnarena.solvers.problem.analysis.window import constraints_of, orders_in_time, why_no_windows
from pinnarena.solvers.residuals.scaling import field_sizes
from pinnarena.solvers.residuals.steps import with_previous

DIAGONAL = 1 / 4
BELOW = [
    [],
    [1 / 2],
    [17 / 50, -1 / 25],
    [371 / 1360, -137 / 2720, 15 / 544],
    [25 / 24, -49 / 48, 125 / 16, -85 / 12],
]
ERROR = np.array([*BELOW[-1], DIAGONAL]) - [59 / 48, -17 / 96, 225 / 32, -85 / 12, 0]
# Time is cut into ticks, and a step is a power of two of them. Only Newton's method may ask for less than the shortest.
TICKS, SHORTEST_STEP, LONGEST_STEP = 2**14, 2**2, 2**10
ROUGH_STEPS = 4  # so many are not shortened after a start that is not smooth
MOST_ITERATIONS, NEWTON = 8, 0.01  # the share of the tolerance that Newton's method may leave
# The weight of an equation with no rate of change: what a step leaves of it, the next divides by its length.
CONSTRAINT = 100


def steps_in_time(problem: Problem) -> bool:
    """Whether the problem is of first order in time, from initial values, with no rate of change in a condition."""
    if why_no_windows(problem) or len(problem.coordinates) == 1 or max(orders_in_time(problem)) != 1:
        return False
    axis, values = problem.coordinates.index(problem.time), [one.term.name for one in given_values(problem)]
    return set(problem.initial_conditions) <= set(values) and all(
        None not in probe.arguments
        and (
            axis not in probe.derivative
            or (term.is_equation and probe.derivative == (axis,) and probe.arguments == problem.coordinates)
        )
        and not (probe.derivative and term.name in problem.initial_conditions)
        for term in problem.terms
        for probe in term.residual.probes.values()
    )


class Rothe:
    """The expansion has the initial state. `points` has each trained block's, and `tolerance` is for a step.

    A field with no rate of change, such as a pressure, follows from the others, so only their errors count.
    """

    def __init__(self, expansion: SparseExpansion, points: list[Array], tolerance: float) -> None:
        self.expansion, self.points, self.tolerance = expansion, points, tolerance
        residuals = expansion.residuals
        problem = self.problem = residuals.problem
        self.axis = problem.coordinates.index(problem.time)
        self.first, self.span = problem.domain.low[self.axis], float(np.ptp(problem.domain.limits[self.axis]))
        self.evolves = np.array(orders_in_time(problem)) > 0
        expansion.emphasis = dict.fromkeys(constraints_of(problem), CONSTRAINT)
        self.basis = expansion.basis_at(residuals.scaling.inputs(points[0]))
        self.batches = [
            one.bind(at, problem.coefficients) for one, at in zip(residuals.trained, points, strict=True)
        ]
        self.ticks, self.states = [0], [expansion.solution]
        # Errors count against the largest size so far, or from rest against part of what the data suggest.
        suggested = field_sizes(problem, residuals.scaling.offsets)[0] / residuals.scaling.amplitudes
        self.size = self._size(expansion.solution) or min(suggested[self.evolves].max() or 1, 1) / 2
        self.contraction = 1.0
        self.newton: Function | None = None

    @property
    def predict(self) -> Outputs:
        expansion, times = self.expansion, 2 * np.array(self.ticks) / TICKS - 1
        weights = [state.reshape(-1, expansion.width).T for state in self.states]
        if len(weights) > 1:  # a field that has no initial value is continued backwards
            later = min(3, len(weights) - 1)
            shares = np.linalg.solve(np.vander(times[1 : 1 + later] - times[0]).T, np.eye(later)[-1])
            weights[0] = np.where(self.evolves, weights[0], np.tensordot(shares, weights[1 : 1 + later], 1))
        return expansion.residuals.outputs(
            LocalEvolution(expansion.layers, self.axis, times, weights), np.empty(0)
        )

    def _fields(self, state: Array) -> Array:
        return np.column_stack([self.basis @ own for own in state.reshape(-1, self.expansion.width)])

    def _size(self, state: Array) -> float:
        return math.sqrt(np.mean(np.square(self._fields(state)[:, self.evolves])))

    def _stage(self, time: float, step: float, known: Array, guess: Array) -> Array | None:
        """The state whose rate of change is (state − known) / step, if Newton's method finds it."""
        expansion, scaling = self.expansion, self.expansion.residuals.scaling
        for at in self.points:
            at[:, self.axis] = time
        interior = with_previous(
            self.points[0], step, self._fields(known) * scaling.amplitudes + scaling.offsets
        )
        self.batches = list(
            map(expansion.rebind, expansion.residuals.trained, self.batches, [interior, *self.points[1:]])
        )
        expansion.solution, last, self.contraction = guess, math.inf, max(self.contraction, 1e-9) ** 0.8
        if not self.newton:
            expansion.factors.clear()
            self.newton, self.is_fresh = expansion.linearised(self.batches), True
        for count in range(MOST_ITERATIONS):
            expansion.solution = expansion.solution + (
                change := self.newton(expansion.weighted(self.batches))
            )
            size = self._size(change)
            if not size < last:
                break
            self.contraction, last = size / last if count else self.contraction, size
            if self.contraction * size <= NEWTON * self.tolerance * self.size:
                return expansion.solution
        self.contraction = 1.0
        return None

    def _step(self, ticks: int) -> tuple[Array, float]:
        """The next state, and its error as a share of what is allowed.

        Newton's method starts on the line through the latest stage. It hardly moves the weights' nearly dependent
        combinations, so any bolder extrapolation of them would be unstable.
        """
        step, rates, start, now = self.span * ticks / TICKS, list[Array](), self.states[-1], self.ticks[-1]
        change = (start - self.states[-2]) * ticks / (now - self.ticks[-2]) if now else 0 * start
        for shares in BELOW:
            known = start + step * sum(share * one for share, one in zip(shares, rates, strict=True))
            time = self.first + self.span * now / TICKS + step * (node := sum(shares) + DIAGONAL)
            if (state := self._stage(time, DIAGONAL * step, known, start + node * change)) is None:
                return start, math.inf
            rates.append((state - known) / (DIAGONAL * step))
            change = (state - start) / node
        size = max(self.size, self._size(start + change))
        return start + change, self._size(step * ERROR @ rates) / (self.tolerance * size)

    def _first_step(self) -> tuple[int, bool]:
        """Its length, and whether the start is rough, as where a flux is switched on.

        A shorter step then hardly lowers the error, and opens a boundary layer that the basis cannot resolve.
        """
        ticks, longer = min(2 ** int(math.log2(2 * TICKS * self.tolerance**0.5)), LONGEST_STEP), math.inf
        while ticks > SHORTEST_STEP and not (error := self._step(ticks)[1]) <= 1:
            self.newton = None
            if longer < 8 * error < math.inf:
                return 4 * ticks, True
            ticks, longer = ticks // 4, error
        return ticks, False

    def march(self) -> Iterator[None]:
        """Yields after each step. It ends early if Newton's method fails on a single tick."""
        (ticks, is_rough), calm = self._first_step(), 0
        while (now := self.ticks[-1]) < TICKS:
            self.is_fresh = False
            state, error = self._step(ticks)
            may_shorten = ticks > SHORTEST_STEP and not (is_rough and len(self.ticks) <= ROUGH_STEPS)
            if math.isinf(error) and not self.is_fresh:
                self.newton = None
            elif (math.isinf(error) and ticks > 1) or (error > 1 and may_shorten):
                ticks, calm, self.newton = ticks // 2, 0, None
            elif not math.isfinite(error):
                break
            else:
                self.ticks.append(now + ticks)
                self.states.append(state)
                self.size, calm = max(self.size, self._size(state)), calm + 1 if error < 1 / 16 else 0
                if calm >= 2 and ticks < LONGEST_STEP and not self.ticks[-1] % (2 * ticks):
                    ticks, calm, self.newton = 2 * ticks, 0, None
            yield
