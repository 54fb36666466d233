"""What a part of a PINN sees of its run, and what each kind of part has to do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.settings import Configurable

if TYPE_CHECKING:
    from pinnarena.solvers.pinn.objective import Objective

State = TypeVar("State")
NO_SQUARES = "an energy is no sum of squares, so it needs an optimiser that uses only its gradient"


class Interior(Protocol):
    """The collocation points of the equations, with a row a point and a column a coordinate."""

    @property
    def points(self) -> Array:
        """All the training points."""

    @property
    def batch(self) -> Array | slice:
        """The rows of `points` in the latest batch."""

    @property
    def in_use(self) -> int:
        """How many points training uses: only one batch, if the optimiser keeps it from step to step."""

    @property
    def validation(self) -> Array:
        """At most 512 points, fixed for the run."""

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Uniform random points of the domain."""

    def residuals(self, points: Array, coefficient: float | None = None) -> Array:
        """A column for each equation, with the ramped coefficient at this value or at the present stage's."""


@dataclass(frozen=True, slots=True)
class Run:
    """What a part sees of the run that it belongs to.

    Attributes:
        problem: What is being solved. Its `equations` and `conditions` are the names of the loss's terms.
        objective: The loss, with the `losses` and `weights` of the step before.
        interior: The equations' collocation points.
        rng: The run's random numbers, which follow its seed.
        steps: How many steps are done.
        progress: The share of the budget that is spent.
        memory: The state of a part that is a plain function: arrays by name, which resampling empties.
    """

    problem: Problem
    objective: "Objective"
    interior: Interior
    rng: np.random.Generator
    steps: int
    progress: float
    memory: dict[str, Array] = field(default_factory=dict)


class Stage(NamedTuple):
    """A stage of a curriculum.

    Attributes:
        number: Stage 0 trains the conditions alone.
        coefficient: The value of the problem's ramped coefficient, or None for the stated one.
    """

    number: int = 1
    coefficient: float | None = None


class Part(Configurable, ABC, Generic[State]):
    """A part with a state of its own, which it changes in place. Checkpoints save and restore that state."""

    def init(self, run: Run) -> State:
        """The state at the start: usually a dataclass of numbers, arrays, tensors, lists and dictionaries."""
        return cast(State, None)

    def resampled(self, run: Run, state: State) -> State:
        """The state after the collocation points have been replaced."""
        return state

    def unsupported(self, problem: Problem) -> str | None:
        """Why the part cannot work on `problem`, if it cannot."""
        return None


class Weighting(Part[State]):
    """The base of a part that weights the terms of the loss."""

    @abstractmethod
    def step(self, run: Run, state: State) -> Mapping[str, float]:
        """Weights by term name for the coming step. A term that is left out keeps its weight, at first 1."""


class PointWeights(Part[State]):
    """The base of a part that weights each collocation point."""

    @abstractmethod
    def step(self, run: Run, state: State) -> Array:
        """The factor on the squared residual of each point in `run.interior.batch`."""

    def observe(self, run: Run, state: State, squares: Array) -> None:
        """Is called after the step, with those points' squared residuals."""

    def resampled(self, run: Run, state: State) -> State:
        """Starts afresh."""
        return self.init(run)


class Resampling(Part[State]):
    """The base of a part that replaces the collocation points."""

    @abstractmethod
    def step(self, run: Run, state: State) -> Array | None:
        """New points for the coming step, or None to keep them."""


class Continuation(Part[State]):
    """The base of a curriculum, which moves the problem's ramped coefficient from an easy value to the stated one."""

    @abstractmethod
    def step(self, run: Run, state: State) -> Stage:
        """The stage of the coming step."""


class Schedule(Part[State]):
    """The base of a learning-rate schedule that follows the run."""

    @abstractmethod
    def step(self, run: Run, state: State) -> float:
        """The factor on the optimiser's rate in the coming step."""


class Optimiser(Part[State]):
    """The base of an optimiser that works on `run.objective`.

    Attributes:
        searches: Whether it finds each step's length itself, and so has no rate for a schedule to act on.
    """

    searches = False

    @abstractmethod
    def step(self, run: Run, state: State, factor: float) -> None:
        """Changes `run.objective.parameters` in place, at `factor` times its own rate."""

    def widened(self, run: Run, state: State) -> State:
        """The state after the network has grown, and `run.objective` has new arrays."""
        return self.init(run)

    def holds_batch(self, run: Run, state: State) -> bool:
        """Whether it compares losses from step to step, so that its points must stay the same."""
        return self.searches

    @property
    def most_parameters(self) -> float:
        """The size of the largest network that it can train."""
        return math.inf

    @property
    def needs_squares(self) -> bool:
        """Whether it works on the residuals and their Jacobian, which an energy does not have."""
        return False


class Function(Part[dict[str, Array]]):
    """A function of the run as a part. Its state is `run.memory`."""

    def __init__(self, function: Callable[[Run], Any]) -> None:
        self.function = function

    def init(self, run: Run) -> dict[str, Array]:
        return {}

    def resampled(self, run: Run, state: dict[str, Array]) -> dict[str, Array]:
        return {}

    def step(self, run: Run, state: dict[str, Array]) -> Any:
        return self.function(
            Run(run.problem, run.objective, run.interior, run.rng, run.steps, run.progress, state)
        )
