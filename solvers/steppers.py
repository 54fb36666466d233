"""PyTorch's optimisers, acting in place on a model's flat parameters."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch.optim.adam import adam

from pinnarena.solvers.optimisers import Stepper

if TYPE_CHECKING:
    from pinnarena.solvers.training import Training


class AdamStepper(Stepper):
    """The functional form: `torch.optim.Adam` imports the compiler stack, which doubles a worker's start-up."""

    def __init__(self, training: "Training", rate: float) -> None:
        self.training, self.rate = training, rate
        parameters = torch.from_numpy(training.model.parameters)
        self.moments = {"mean": torch.zeros_like(parameters), "square": torch.zeros_like(parameters)}
        self.moments["count"] = torch.zeros((), dtype=torch.float32)
        mean, square, count = self.moments.values()
        self.tensors = (
            [parameters],
            [torch.from_numpy(training.model.gradient)],
            [mean],
            [square],
            [],
            [count],
        )

    def step(self, decay: float) -> None:
        self.training.evaluate()
        adam(
            *self.tensors,  # type: ignore[arg-type]
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate * decay,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )

    def state(self) -> dict[str, Any]:
        return self.moments

    def restore(self, state: dict[str, Any]) -> None:
        for name, moment in self.moments.items():
            moment.copy_(state[name])


class TorchStepper(Stepper):
    def __init__(self, training: "Training", factory: Callable[..., torch.optim.Optimizer]) -> None:
        self.training, model = training, training.model
        parameters = []
        for values, gradient in zip(model.split(model.parameters), model.split(model.gradient), strict=True):
            if values.size:
                parameters.append(torch.from_numpy(values).requires_grad_())
                parameters[-1].grad = torch.from_numpy(gradient)
        self.optimiser = factory(parameters)
        self.rates = [group["lr"] for group in self.optimiser.param_groups]

    def step(self, decay: float) -> None:
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = rate * decay
        self.optimiser.step(self.training.evaluate)

    def state(self) -> dict[str, Any]:
        return self.optimiser.state_dict()

    def restore(self, state: dict[str, Any]) -> None:
        self.optimiser.load_state_dict(state)
