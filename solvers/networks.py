"""The network architectures that take the fast path."""

from dataclasses import dataclass

from pinnarena.solvers.errors import unknown
from pinnarena.solvers.jets import ACTIVATIONS


@dataclass(frozen=True)
class MLP:
    """`depth` hidden layers of `width` units, with Glorot-normal weights and zero biases."""

    width: int = 64
    depth: int = 3
    activation: str = "tanh"

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            raise unknown("activation", self.activation, ACTIVATIONS)
