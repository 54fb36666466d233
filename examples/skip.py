"""A new network: an MLP with skip connections."""

from functools import partial
from typing import Annotated

import torch
from torch import nn

from pinnarena import Pinn, Search, method


class Skip(nn.Module):
    def __init__(self, inputs, outputs, width, depth):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))

    def forward(self, x):
        x = torch.tanh(self.first(x))
        for layer in self.hidden:
            x = x + torch.tanh(layer(x))
        return self.last(x)


@method("skip")
def skip(width: Annotated[int, Search(12, 128)] = 64, depth: Annotated[int, Search(2, 5)] = 3):
    return Pinn(network=partial(Skip, width=width, depth=depth))
