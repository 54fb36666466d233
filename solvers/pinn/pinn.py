"""The physics-informed neural network, as a composition of parts."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.errors import InputError
from pinnarena.solvers.method import Method, Setup, Solver
from pinnarena.solvers.networks.architectures import MLP, Architecture
from pinnarena.solvers.pinn import parts
from pinnarena.solvers.pinn.growth import Growth
from pinnarena.solvers.pinn.optimisers.adam import Adam
from pinnarena.solvers.pinn.optimisers.gauss_newton import GaussNewton
from pinnarena.solvers.pinn.optimisers.torch_optim import AnyOptimiser, as_optimiser
from pinnarena.solvers.pinn.parts import NO_SQUARES, Function, Part, Run
from pinnarena.solvers.pinn.schedules import StepDecay
from pinnarena.solvers.pinn.weights import Penalty
from pinnarena.solvers.problem import MOST_POINTS, Problem, Sampler
from pinnarena.solvers.problem.analysis.ansatz import ansatz_of
from pinnarena.solvers.residuals.decomposition import SubdomainCount, counts_of, why_no_subdomains
from pinnarena.solvers.residuals.residuals import Loss, why_not
from pinnarena.solvers.residuals.scaling import Inputs
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Choice, Configurable, Count, Positive, Search
from pinnarena.solvers.windows import WindowCount, Windows, why_no_windows

Points = Annotated[int, Field(ge=1, le=MOST_POINTS)]
AnySchedule = parts.Schedule[Any] | Callable[[int, float], float]
AnyWeighting = parts.Weighting[Any] | Callable[[Run], Mapping[str, float]]
AnyPointWeights = parts.PointWeights[Any] | Callable[[Run], Array]
AnyCurriculum = parts.Continuation[Any] | Callable[[Run], parts.Stage]
AnyResampling = parts.Resampling[Any] | Callable[[Run], Array | None]
BASES = {
    "curriculum": parts.Continuation,
    "resampling": parts.Resampling,
    "attention": parts.PointWeights,
    "weighting": parts.Weighting,
    "schedule": parts.Schedule,
    "optimiser": parts.Optimiser,
}


@labelled("pinn", "pinn")
@dataclass(frozen=True)
class Pinn(Configurable, Method):
    """The PINN of Raissi, Perdikaris and Karniadakis (2019). Swap any part and keep the rest.

    Args:
        network: A built-in one, or a function from the numbers of inputs and outputs to any `nn.Module`. The module
            sees coordinates in [−1, 1], and its outputs are the fields in the problem's own units.
        optimiser: An `Optimiser`, or a `torch.optim` class or factory.
        schedule: A `Schedule`, or a function from the step and the share of the budget spent to a factor on the rate.
        weighting: A `Weighting`, or a function from a `Run` to weights by term name.
        attention: `PointWeights`, or a function from a `Run` to a weight for each point of its batch.
        curriculum: A `Continuation`, or a function from a `Run` to a `Stage`.
        sampler: A function from a count, a dimension and a generator to points of the unit cube. Without one,
            training uses the problem's own points.
        resampling: A `Resampling`, or a function from a `Run` to new interior points or None.
        batch: Interior points a step. A condition is used whole up to 512 points, or up to this if it is larger.
        scale: Whether inputs, outputs and residuals are made dimensionless.
        precision: tf32 is float32 with a GPU's matrix products rounded to ten bits.
        exact: Whether initial and Dirichlet conditions are built into the network, and not penalised.
        inputs: What the network sees, whatever `scale` is: the coordinates raw, normalised to [−1, 1], or standardised
            to mean 0 and variance 1 over the domain's box.
        points: How many interior training points are sampled, in place of the problem's own.
        initial_points: The same for the initial conditions.
        boundary_points: The same for each side of any other condition.
        condition_batch: Points a step on each side of a condition.
        most_steps: After how many steps it stops, if the budget allows more.
        windows: In how many windows of time the problem is solved, each by a fresh network, or adaptive.
        window_steps: There are more windows, if the budget allows each so many steps at the cost of the first few.
        subdomains: How many overlapping subdomains lie along time and along the longest side, each with a network.
        loss: strong has the residuals at the points, and weak their integrals against a test function at each point.
            energy is the Deep Ritz method.
        pseudo_step: The length τ of a step in pseudo-time, which adds (u − u_previous) / τ to each equation.
        pseudo_steps: Into how many such steps the budget is cut.
        growth: A `Growth`, which adds points and widens the network as they are resampled.
        corners: Whether singular corners get more points, smaller weights, and polar coordinates as further inputs.

    Examples:
        >>> method = Pinn(MLP(width=20), Lbfgs(), weighting=Penalty(100), precision="float64")
    """

    uses_device = True

    network: Annotated[Architecture | Callable[[int, int], Any], Choice("network")] = field(
        default_factory=MLP
    )
    optimiser: Annotated[AnyOptimiser, Choice("optimiser")] = field(default_factory=Adam)
    schedule: Annotated[AnySchedule, Choice("schedule")] = field(default_factory=StepDecay)
    weighting: Annotated[AnyWeighting, Choice("weights")] = field(default_factory=Penalty)
    attention: Annotated[AnyPointWeights | None, Choice("attention")] = None
    curriculum: Annotated[AnyCurriculum | None, Choice("curriculum")] = None
    sampler: Annotated[Sampler | None, Choice("sampler")] = None
    resampling: Annotated[AnyResampling | None, Choice("resampling")] = None
    batch: Annotated[Count | Literal["all"], Search(128, 4096)] = 512
    scale: bool = True
    precision: Literal["float32", "float64", "tf32"] = "float32"
    exact: bool = False
    inputs: Inputs | None = None
    points: Points | None = None
    initial_points: Points | None = None
    boundary_points: Points | None = None
    condition_batch: Points | None = None
    most_steps: Count | None = None
    windows: WindowCount = 1
    subdomains: SubdomainCount = 1
    loss: Loss = "strong"
    pseudo_step: Positive | None = None
    pseudo_steps: Count = 200
    growth: Annotated[Growth | None, Choice("grow")] = None
    corners: bool = False
    window_steps: Count | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.network, Architecture | type) and (
            hasattr(self.network, "forward") or not callable(self.network)
        ):
            raise InputError(
                "each seed builds its own module: give network=lambda inputs, outputs: MyModule(...)"
            )
        super().__post_init__()
        for name, base in BASES.items():
            part = getattr(self, name)
            is_function = callable(part) and not (isinstance(part, type) and issubclass(part, Configurable))
            if not (isinstance(part, base) or is_function or part is getattr(Pinn, name, ...)):
                raise InputError(f"{name} takes a function or an instance of {base.__name__}, not {part!r}")
        for name, reason in self.unread(vars(self)):
            if getattr(self, name) != getattr(Pinn, name, StepDecay()):
                raise InputError(f"the {name} would have no effect: {reason}")
        if self.loss == "energy" and as_optimiser(self.optimiser).needs_squares:
            raise InputError(NO_SQUARES)
        for name in ("attention", "resampling", "curriculum") if self.loss == "energy" else ():
            if getattr(self, name):
                raise InputError(f"{name} goes by squared residuals, so it cannot be used with loss=energy")

    @staticmethod
    def unread(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        if getattr(fields["optimiser"], "searches", False):
            yield "schedule", f"{type(fields['optimiser']).__name__} has no learning rate"
        if not fields["resampling"]:
            yield "growth", "it needs resampling, such as resampling=rad"
        if fields["windows"] == 1:
            yield "window_steps", "it needs windows, such as windows=10"
        if not fields["pseudo_step"]:
            yield "pseudo_steps", "it needs pseudo-time, such as pseudo_step=1"

    def parts(self) -> dict[str, Any]:
        """By field, with each function wrapped as a `Part`."""
        given = {name: part for name in BASES if (part := getattr(self, name)) is not None}
        given["optimiser"] = as_optimiser(self.optimiser)
        if not isinstance(schedule := self.schedule, Part):
            given["schedule"] = lambda run: schedule(run.steps, run.progress)
        return {name: part if isinstance(part, Part) else Function(part) for name, part in given.items()}

    def unsupported(self, problem: Problem) -> str | None:
        if self.windows != 1 and (reason := why_no_windows(problem)):
            return reason
        if self.subdomains > 1 and (reason := why_no_subdomains(problem, self.subdomains)):
            return reason
        if reason := why_not(problem, self.loss):
            return reason
        if self.curriculum and problem.ramp is None:
            return "the problem declares no coefficient to ramp"
        if self.exact and not ansatz_of(problem, bool(self.curriculum)).conditions:
            return "it has no initial or Dirichlet condition with smooth data to build in"
        reasons = self.too_large(problem), *(part.unsupported(problem) for part in self.parts().values())
        return next(filter(None, reasons), None)

    def too_large(self, problem: Problem, parameters: int | None = None) -> str | None:
        """With subdomains, Gauss–Newton's largest dense matrix is that of one slice across their grid."""
        counts = counts_of(problem, self.subdomains).tolist() if self.subdomains > 1 else [1]
        if parameters is None:
            each = self.network.size(problem) if isinstance(self.network, Architecture) else 0
            parameters = math.prod(counts) * each
        size = parameters // (max(counts) if isinstance(self.optimiser, GaussNewton) else 1)
        if size > (most := as_optimiser(self.optimiser).most_parameters):
            return f"its dense matrix is limited to {most:,} parameters, and the network has {size:,}"
        return None

    def prepare(self, problem: Problem, device: str) -> None:
        import torch

        self.start(problem, Setup(0, device, torch.get_num_threads())).advance(0)  # the harness has set them

    def start(self, problem: Problem, setup: Setup) -> Solver:
        if self.windows != 1:
            each = replace(self, windows=1, window_steps=None)
            return Windows(each, self.windows, self.window_steps).start(problem, setup)
        from pinnarena.solvers.pinn.training import Training  # loads torch and LLVM

        return Training(self, problem, setup)
