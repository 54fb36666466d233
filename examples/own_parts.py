"""A PINN with one part swapped: `pinnarena run --plugin examples/own_parts.py --method rmsprop --method pinn`."""

from functools import partial

import torch
from torch import nn

from pinnarena import Pinn, method


@method("rmsprop")
def rmsprop(rate: float = 3e-4) -> Pinn:
    """Any optimiser of torch.optim."""
    return Pinn(optimiser=partial(torch.optim.RMSprop, lr=rate))


@method("gelu")
def gelu(width: int = 32) -> Pinn:
    """Any nn.Module, built from the numbers of coordinates and fields."""
    return Pinn(network=lambda i, o: nn.Sequential(nn.Linear(i, width), nn.GELU(), nn.Linear(width, o)))


@method("near-edges")
def near_edges() -> Pinn:
    """Any sampler of the unit cube."""
    return Pinn(sampler=lambda count, dimension, rng: rng.beta(0.5, 0.5, (count, dimension)))


@method("fading-penalty")
def fading_penalty() -> Pinn:
    """Any weights, from the state of training."""
    return Pinn(weighting=lambda run: dict.fromkeys(run.problem.conditions, 100 ** (1 - run.progress)))
