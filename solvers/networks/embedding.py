"""A built-in network's first layer sees some coordinates as they are, and the cosines and sines of fixed waves."""

import numpy as np
import torch
from torch import Tensor, nn

from pinnarena.solvers.networks.architectures import Architecture
from pinnarena.solvers.problem.analysis.periodicity import periodic_conditions
from pinnarena.solvers.residuals import Residuals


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
