"""What training asks of a network: jets forwards, gradients backwards, and one flat vector of parameters."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import numpy as np
import torch

from pinnarena.solvers.arrays import Array, aligned_zeros
from pinnarena.solvers.jets import Jet


class Pass(Protocol):
    """One jet's way through the network. It keeps what `backward` needs from the last `forward`."""

    def forward(self, inputs: Array, coefficients: Array) -> Array:
        """From (points, coordinates) to (points, streams, fields)."""

    def backward(self, adjoints: Array) -> None:
        """Adds to the model's gradient, given the loss's derivatives by the outputs of `forward`."""


class Model(ABC):
    """The last of the parameter `shapes` is that of the problem's unknown coefficients."""

    derivatives: str
    tile_rows: int  # points × streams to pass through at once

    def __init__(self, shapes: Sequence[tuple[int, ...]], precision: str) -> None:
        self.shapes = shapes
        self.parameters = aligned_zeros((sum(map(math.prod, shapes)),), precision)
        self.gradient = aligned_zeros(self.parameters.shape, precision)
        self.unknowns = self.split(self.parameters)[-1]
        self.unknowns_gradient = self.split(self.gradient)[-1]

    def split(self, flat: Array) -> list[Array]:
        """Views of the last axis of `flat`, one in each parameter's shape."""
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self.shapes[:-1]]), axis=-1)
        return [part.reshape(flat.shape[:-1] + shape) for part, shape in zip(parts, self.shapes, strict=True)]

    @abstractmethod
    def open(self, jet: Jet, capacity: int) -> Pass:
        """A pass for up to `capacity` points at a time."""

    def start_gradient(self) -> None:
        """Call this before the backward passes, whenever the parameters have changed."""
        self.gradient.fill(0)

    def evaluating(self) -> AbstractContextManager[None]:
        """Within this, passes leave the model as it is."""
        return nullcontext()

    def state(self) -> dict[str, Any]:
        return {"parameters": torch.from_numpy(self.parameters)}

    def restore(self, state: dict[str, Any]) -> None:
        self.parameters[:] = state["parameters"].numpy()
