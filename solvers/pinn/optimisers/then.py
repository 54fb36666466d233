"""One optimiser after another."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pinnarena.solvers.pinn.optimisers.adam import Adam
from pinnarena.solvers.pinn.optimisers.quasi_newton import Lbfgs
from pinnarena.solvers.pinn.optimisers.torch_optim import AnyOptimiser, as_optimiser
from pinnarena.solvers.pinn.parts import Optimiser, Run
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.revisions import labelled
from pinnarena.solvers.settings import Search, Setting, Share


@labelled("then", "pinn", "quasi-newton")
@dataclass(frozen=True)
class Then(Optimiser[list[Any]]):
    """One optimiser and then another: by default, Adam and then L-BFGS.

    Args:
        first: An `Optimiser`, or a `torch.optim` class or factory.
        second: The one that takes over.
        share: The first one's share of the budget.
    """

    first: AnyOptimiser = field(default_factory=Adam)
    second: AnyOptimiser = field(default_factory=Lbfgs)
    share: Annotated[Share, Setting("adam_share"), Search(0.02, 0.6)] = 0.2

    def _both(self) -> list[Optimiser[Any]]:
        return [as_optimiser(self.first), as_optimiser(self.second)]

    def init(self, run: Run) -> list[Any]:
        return [one.init(run) for one in self._both()]

    def resampled(self, run: Run, state: list[Any]) -> list[Any]:
        return [one.resampled(run, own) for one, own in zip(self._both(), state, strict=True)]

    def widened(self, run: Run, state: list[Any]) -> list[Any]:
        return [one.widened(run, own) for one, own in zip(self._both(), state, strict=True)]

    def holds_batch(self, run: Run, state: list[Any]) -> bool:
        turn = run.progress >= self.share
        return self._both()[turn].holds_batch(run, state[turn])

    def step(self, run: Run, state: list[Any], factor: float) -> None:
        turn = run.progress >= self.share
        self._both()[turn].step(run, state[turn], factor)
        run.objective.converged &= turn  # the second has yet to try

    def unsupported(self, problem: Problem) -> str | None:
        return next(filter(None, (one.unsupported(problem) for one in self._both())), None)

    @property
    def most_parameters(self) -> float:
        return min(one.most_parameters for one in self._both())

    @property
    def needs_squares(self) -> bool:
        return any(one.needs_squares for one in self._both())
