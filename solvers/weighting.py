"""Loss weights: called before each step, a weighting gives each term's weight from the state of training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pinnarena.solvers.training import Training

Weighting = Callable[["Training"], Mapping[str, float]]


@dataclass(frozen=True)
class Penalty:
    """Every condition counts `beta` times as much as an equation."""

    beta: float = 1.0

    def __call__(self, training: "Training") -> Mapping[str, float]:
        return {term.name: 1.0 if term.is_equation else self.beta for term in training.problem.terms}
