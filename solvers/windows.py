"""Time marching: any method on consecutive windows of time (Wight and Zhao 2021; Krishnapriyan et al. 2021)."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.method import Method, Setup, Solver
from pinnarena.solvers.portable import Function, from_data, portable, to_data
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.problem.analysis.window import why_no_windows, window_of
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Configurable, Count

MOST_WINDOWS = 1000
WindowCount = Annotated[int, Field(ge=1, le=MOST_WINDOWS)] | Literal["adaptive"]

# An adaptive window is judged by the root mean square of its residuals: once its solver has stopped, or else after
# the first part of its share of the budget.
SOLVED, PROMISING, FIRST_PART, LONGEST_TRIAL = 1e-6, 0.03, 0.25, 0.05
SHRINK, FORGETTING = 4, 1.03  # a length that has failed is tried again after some windows
TIMED_STEPS = 4  # from which the number that the budget allows is estimated
CHANGING = (
    *("ends", "length", "opened", "attempts", "steps"),
    *("on_trial", "rejected", "too_long", "earlier_parameters"),
)


@labelled("windows", "windows")
@dataclass(frozen=True)
class Windows(Configurable, Method):
    """A method that starts afresh in each window of time, from the state at the end of the last.

    Args:
        method: What solves each window.
        windows: How many there are, of equal length and with equal shares of the budget. With "adaptive", a window
            whose residuals stay large is tried again at half the length, or a quarter if it is the first.
        window_steps: There are more windows, if the budget allows each so many steps at the cost of the first few.

    Examples:
        >>> marching = Windows(Pinn(), 10)
    """

    method: Method
    windows: WindowCount = "adaptive"
    window_steps: Count | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("deterministic", "uses_device", "oracle"):
            object.__setattr__(self, name, getattr(self.method, name))

    def unsupported(self, problem: Problem) -> str | None:
        return why_no_windows(problem) or self.method.unsupported(problem)

    def prepare(self, problem: Problem, device: str) -> None:
        self.method.prepare(problem, device)

    def start(self, problem: Problem, setup: Setup) -> Solver:
        return Marching(self, problem, setup)


@portable("consecutive")
@dataclass(frozen=True)
class Consecutive:
    """Each model up to its end in time. After the last end, the state stays as it is."""

    axis: int
    ends: list[float]
    models: list[Function]

    def __call__(self, points: Array) -> Array:
        points = points.copy()
        points[:, self.axis] = np.minimum(points[:, self.axis], self.ends[-1])
        owners = np.searchsorted(self.ends, points[:, self.axis])
        pieces = [np.asarray(self.models[owner](points[owners == owner])) for owner in np.unique(owners)]
        values = np.vstack([piece.reshape(len(piece), -1) for piece in pieces])
        return values[np.argsort(np.argsort(owners, kind="stable"))]


class Marching(Solver):
    def __init__(self, method: Windows, problem: Problem, setup: Setup) -> None:
        self.method, self.problem, self.setup = method.method, problem, setup
        self.axis, self.adaptive = problem.coordinates.index(problem.time), method.windows == "adaptive"
        self.first, self.last = map(float, problem.domain.limits[self.axis])
        self.length = (self.last - self.first) / (1 if isinstance(method.windows, str) else method.windows)
        self.ends, self.models, self.is_plain = [self.first], list[Function](), True
        self.attempts, self.earlier_parameters, self.steps, self.window_steps = 0, 0, 0, method.window_steps
        self.rejected = math.inf  # the residual of a longer window with the same start
        self.too_long = math.inf  # the shortest length that has failed
        self._open(0)

    def _open(self, progress: float) -> None:
        start, left = self.ends[-1], self.last - self.ends[-1]
        self.end = self.last if left < 1.01 * self.length else start + self.length
        self.opened, self.share = progress, (1 - progress) * (self.end - start) / left
        self.on_trial = self.adaptive and self.end - start > (self.last - self.first) * SHRINK / MOST_WINDOWS
        earlier = self.models[-1] if self.models else None
        window = window_of(self.problem, start, self.end, earlier, self.ends[max(0, len(self.ends) - 2)])
        seed = int(np.random.default_rng([self.setup.seed, self.attempts]).integers(2**31))
        self.solver = self.method.start(
            window, replace(self.setup, seed=seed) if self.attempts else self.setup
        )
        self.attempts += 1
        for name in ("precision", "derivatives", "untraced"):
            setattr(self, name, getattr(self.solver, name))

    @property
    def parameter_count(self) -> int:  # type: ignore[override]
        return self.earlier_parameters + self.solver.parameter_count

    def advance(self, progress: float) -> None:
        if self.window_steps and self.steps == TIMED_STEPS and progress and not self.models:
            count = int(min(self.steps / progress / self.window_steps, MOST_WINDOWS))
            if count * self.length > 1.01 * (self.last - self.first):
                self.length = (self.last - self.first) / count
                self._open(progress)
        self.steps += 1
        spent = 0 if self.solver.is_direct else progress - self.opened
        is_due = self.solver.done or spent >= min(FIRST_PART * self.share, LONGEST_TRIAL)
        if self.on_trial and is_due and self._fails():
            self.too_long = self.end - self.ends[-1]
            self.length = self.too_long / (2 if self.models else SHRINK)
            self._open(progress)
        elif self.end < self.last and (self.solver.done or spent >= self.share - 1e-12):
            self._close()
            self._open(progress)
        if not self.solver.done:
            self.solver.advance(min(1.0, (progress - self.opened) / self.share))
        self.done = self.solver.done and self.end == self.last and not self.on_trial

    def _fails(self) -> bool:
        """A shorter window that is no better shows that length is not what holds the residual up."""
        residual, self.on_trial = math.sqrt(sum(self.solver.losses().values())), False
        at_its_best = PROMISING >= residual > self.rejected / 2
        if residual <= (SOLVED if self.solver.done else PROMISING) or at_its_best:
            return False
        self.rejected = residual
        return True

    def _close(self) -> None:
        model = self.solver.export()
        self.models.append(model or self.solver.predict)
        self.ends.append(self.end)
        self.is_plain &= model is not None
        self.earlier_parameters += self.solver.parameter_count
        if self.adaptive and 2 * self.length < self.too_long and self.rejected == math.inf:
            self.length *= 2
        self.too_long *= FORGETTING
        self.rejected = math.inf

    def _joined(self, latest: Function) -> Consecutive:
        return Consecutive(self.axis, [*self.ends[1:], self.end], [*self.models, latest])

    def predict(self, points: Array) -> Array:
        return self._joined(self.solver.predict)(points)

    def export(self) -> Consecutive | None:
        return self._joined(latest) if self.is_plain and (latest := self.solver.export()) else None

    def losses(self) -> dict[str, float]:
        return self.solver.losses()

    def monitors(self) -> dict[str, float]:
        return self.solver.monitors() | {"window_end": self.end}

    def state(self) -> dict[str, Any] | None:
        if not self.is_plain or (inner := self.solver.state()) is None:
            return None
        import torch

        models = to_data(self.models, arrays := list[Array]())
        return {
            "own": {name: getattr(self, name) for name in CHANGING},
            "models": models,
            "arrays": [torch.from_numpy(array.copy("K")) for array in arrays],
            "solver": inner,
            "solved": self.solver.done,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.models = from_data(state["models"], lambda number: state["arrays"][number].numpy())
        vars(self).update(own := copy.deepcopy(state["own"]))
        self.attempts -= 1
        self._open(self.opened)
        self.on_trial = own["on_trial"]
        self.solver.restore(state["solver"])
        self.solver.done = state["solved"]
