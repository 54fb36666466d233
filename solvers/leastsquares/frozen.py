"""A hidden layer that is never trained, with output weights by least squares."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from pinnarena.solvers.method import Method, Setup, Solver
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.residuals.decomposition import SubdomainCount, counts_of, why_no_subdomains
from pinnarena.solvers.residuals.residuals import why_not
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Configurable, Positive, Search
from pinnarena.solvers.windows import WindowCount, Windows, why_no_windows

MOST_COLUMNS = 4000
USUAL_UNITS, MOST_COUPLINGS = 50, 2**27  # of a subdomain; pairs of weights that meet
WINDOW_UNITS = 64  # for a nonlinear ordinary equation, whose windows are short


@labelled("frozen", "frozen", "least squares")
@dataclass(frozen=True)
class Frozen(Configurable, Method):
    """An extreme learning machine (Huang, Zhu and Siew 2006) of tanh units.

    For an evolution equation the layer spans space alone, and its output weights are integrated in time (Datar et
    al. 2024). The departure from both: in one dimension the units are evenly spaced, and only their offset is random.

    Args:
        units: Hidden units: by default, as many as the kind of problem can use within a few seconds.
        in_time: Whether to integrate in time where the problem allows it.
        windows: In how many windows of time the problem is solved, or adaptive. By default they are adaptive for
            ordinary differential equations, and otherwise there is one.
        subdomains: How many overlapping subdomains lie along the longest side, each with a layer of `units`. By
            default, and without `units`, a problem in two or three coordinates gets more of them until it is solved.
        loss: weak integrates the equations against a test function at each point.
        pseudo_step: The length τ of the first step in pseudo-time, which adds (u − u_previous) / τ to each equation.
    """

    units: Annotated[Annotated[int, Field(ge=8, le=MOST_COLUMNS)] | None, Search(100, 2500)] = None
    in_time: bool = True
    windows: WindowCount | None = None
    subdomains: SubdomainCount | None = None
    loss: Literal["strong", "weak"] = "strong"
    pseudo_step: Positive | None = None

    def unsupported(self, problem: Problem) -> str | None:
        if self.windows not in (None, 1) and (reason := why_no_windows(problem)):
            return reason
        if self.subdomains and self.subdomains > 1:
            if reason := why_no_subdomains(problem, self.subdomains):
                return reason
            count = int(counts_of(problem, self.subdomains).prod())
            weights = (self.units or USUAL_UNITS) * len(problem.fields)
            if count * weights**2 * 2 ** len(problem.coordinates) > MOST_COUPLINGS:
                return "its sparse matrix would take tens of gigabytes: use fewer subdomains or fewer units"
        if reason := why_not(problem, self.loss):
            return reason
        columns = (self.units or 0) * len(problem.fields)
        return (
            f"it would have {columns:,} weights, and the limit is {MOST_COLUMNS:,}"
            if columns > MOST_COLUMNS
            else None
        )

    def prepare(self, problem: Problem, device: str) -> None:
        self.start(problem, Setup(0))

    def start(self, problem: Problem, setup: Setup) -> Solver:
        from pinnarena.solvers.leastsquares.frozen_plan import Plan  # loads much of SciPy

        is_ordinary = self.in_time and len(problem.coordinates) == 1 and not why_no_windows(problem)
        if (windows := self.windows or ("adaptive" if is_ordinary else 1)) != 1:
            units = self.units or (WINDOW_UNITS if is_ordinary and not problem.is_linear else None)
            each = replace(self, units=units, windows=1, subdomains=self.subdomains or 1)
            return Windows(each, windows).start(problem, setup)
        return Plan(self, problem, setup.seed).solver()
