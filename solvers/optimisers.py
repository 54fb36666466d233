"""Optimisers. Any `torch.optim` class or factory is one; `Adam` is the default."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pinnarena.solvers.training import Training


class Stepper(ABC):
    """An optimiser at work on one run."""

    @abstractmethod
    def step(self, decay: float) -> None:
        """One update, at `decay` times the optimiser's own rate."""

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...


class Optimiser(ABC):
    @abstractmethod
    def start(self, training: "Training") -> Stepper: ...


@dataclass(frozen=True)
class Adam(Optimiser):
    """Kingma and Ba (2015), with PyTorch's defaults."""

    rate: float = 1e-3

    def start(self, training: "Training") -> Stepper:
        from pinnarena.solvers.steppers import AdamStepper

        return AdamStepper(training, self.rate)


def start_optimiser(optimiser: Optimiser | Callable[..., Any], training: "Training") -> Stepper:
    from pinnarena.solvers.steppers import TorchStepper

    return (
        optimiser.start(training) if isinstance(optimiser, Optimiser) else TorchStepper(training, optimiser)
    )
