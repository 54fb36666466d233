"""What a network's first layer sees: coordinates, the cosines and sines of fixed waves, and where corners are."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pinnarena.solvers.networks.architectures import Architecture
from pinnarena.solvers.problem.analysis.corners import CORE, Corner
from pinnarena.solvers.problem.analysis.periodicity import periodic_conditions
from pinnarena.solvers.residuals import Residuals
from pinnarena.solvers.residuals.scaling import Scaling


class Embedding(nn.Module):
    waves: Tensor  # (coordinates, waves)

    def __init__(
        self, network: Architecture, residuals: Residuals, rng: np.random.Generator, is_local: bool
    ) -> None:
        """A network that sees only one subdomain cannot be periodic."""
        super().__init__()
        problem, dimension = residuals.problem, len(residuals.problem.coordinates)
        conditions = periodic_conditions(problem) if network.periodic and not is_local else {}
        axes = sorted(set(conditions.values()))
        fundamentals = 2 * np.pi * residuals.scaling.half / (problem.domain.high - problem.domain.low)
        random = rng.normal(scale=network.fourier_scale, size=(dimension, network.fourier))
        for axis in axes:
            random[axis] = fundamentals[axis] * np.round(random[axis] / fundamentals[axis])
        harmonics = [
            np.outer(np.diag(fundamentals)[axis], np.arange(1, network.periodic + 1)) for axis in axes
        ]
        self.plain = [] if network.fourier else [axis for axis in range(dimension) if axis not in axes]
        self.register_buffer("waves", torch.from_numpy(np.hstack([random, *harmonics])))
        self.exact = frozenset(conditions)  # those that hold whatever the weights

    @property
    def features(self) -> int:
        return len(self.plain) + 2 * self.waves.shape[1]

    def forward(self, x: Tensor) -> Tensor:
        if not self.waves.numel():
            return x
        phases = x @ self.waves
        waves = torch.stack([phases.cos(), phases.sin()], -1).flatten(1)
        return torch.cat([*(x[:, axis, None] for axis in self.plain), waves], 1)


class Polar(nn.Module):
    """After the `inner` features come cos θ, sin θ and log r about each corner, in which r^λ f(θ) is smooth."""

    def __init__(self, inner: nn.Module, features: int, corners: Sequence[Corner], scaling: Scaling) -> None:
        super().__init__()
        self.inner, self.features = inner, features + 3 * len(corners)
        # For each corner and axis: how an input becomes an offset from the corner, in units of its reach.
        self.maps = [
            [
                (axis, float(scaling.half[axis] / one.reach), float((scaling.centre[axis] - at) / one.reach))
                for axis, at in zip(one.axes, one.place, strict=True)
            ]
            for one in corners
        ]

    def forward(self, x: Tensor) -> Tensor:
        columns = [self.inner(x)]
        for own in self.maps:
            across, up = (x[:, axis, None] * slope + shift for axis, slope, shift in own)
            square = across * across + up * up + CORE**2
            half = 0.5 * square.rsqrt()
            columns += [across * half, up * half, 0.1 * square.log() - 0.3]  # each about as large as an input
        return torch.cat(columns, 1) if self.maps else columns[0]
