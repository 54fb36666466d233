"""A network in training: one flat vector of parameters, and whichever engine can differentiate it."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from pinnarena.solvers.arrays import Array, Resident
from pinnarena.solvers.compiling import compiling
from pinnarena.solvers.geometry.subdomains import Subdomains
from pinnarena.solvers.method import Setup
from pinnarena.solvers.networks.autograd import Autograd
from pinnarena.solvers.networks.decomposed import Decomposed
from pinnarena.solvers.networks.engine.engine import Engine
from pinnarena.solvers.networks.engine.memory import padded
from pinnarena.solvers.networks.graph.graph import Untraceable
from pinnarena.solvers.networks.graph.tracing import Attributes, trace
from pinnarena.solvers.networks.kernels.cpu import Cpu
from pinnarena.solvers.networks.kernels.gpu import Gpu
from pinnarena.solvers.residuals import Residuals

DRIFT = 0.01  # of the outputs' size, far beyond rounding: the module no longer computes what was traced
AnyEngine = Engine | Decomposed | Autograd


def _trained(module: nn.Module) -> list[nn.Parameter]:
    return [one for one in module.parameters() if one.requires_grad]


class Model:
    """`parameters` and `gradient` are NumPy arrays on every device, so each optimiser is written once.

    `build(None)` gives the same module at every call, and with `subdomains`, `build(n)` gives that for n of them. The
    last of the `shapes` is that of the problem's unknowns.
    """

    def __init__(
        self,
        build: Callable[[int | None], nn.Module],
        residuals: Residuals,
        precision: str,
        setup: Setup,
        subdomains: Subdomains | None = None,
    ) -> None:
        problem, dtype = residuals.problem, getattr(torch, precision)
        self.device, self.untraced = setup.device, ""
        self.module = build(None).to(dtype)
        self.shapes = [*(tuple(one.shape) for one in _trained(self.module)), (len(problem.unknowns),)]
        count = sum(map(math.prod, self.shapes))
        self.padded = [torch.zeros(padded(count), dtype=dtype) for _ in range(2)]
        self.tensors = [one[:count] for one in self.padded]
        self.parameters, self.gradient = (one.numpy() for one in self.tensors)
        self.unknowns = self.split(self.parameters)[-1]
        self.unknowns[:] = residuals.first_guess
        self._adopt()
        self.probes = np.random.default_rng(0).uniform(-1, 1, (8, len(problem.coordinates)))

        @compiling()
        def engine_of(module: nn.Module, parameters: Array) -> Engine:
            graph = trace(module, _trained(module), len(problem.coordinates), len(problem.unknowns))
            device = Cpu(precision, setup.threads) if setup.device == "cpu" else Gpu(precision, setup.device)
            return Engine(
                graph, list(dict.fromkeys(residuals.blocks + residuals.trained)), parameters, device
            )

        def of_some(count: int) -> Engine:
            module = build(count).to(dtype)
            size = sum(one.numel() for one in _trained(module))
            return engine_of(module, np.zeros(size + len(self.unknowns), precision))

        try:
            self._engine: AnyEngine = (
                Decomposed(of_some, subdomains, self.parameters, len(self.unknowns))
                if subdomains
                else engine_of(self.module, self.parameters)
            )
            self.attributes = Attributes(self.module)
        except Untraceable as error:
            self.module = build(None).to(dtype)
            self._adopt()
            self._use_autograd(error)

    def _adopt(self) -> None:
        """The module's parameters become views of the flat ones."""
        for parameter, view in zip(_trained(self.module), self.split(self.tensors[0]), strict=False):
            parameter.data = view.copy_(parameter.detach())

    def _use_autograd(self, cause: Untraceable) -> None:
        self._engine, self.untraced = (
            Autograd(self.module, self.split(self.tensors[0]), self.device),
            str(cause),
        )

    @property
    def engine(self) -> AnyEngine:
        """A part may have changed the module, as one that anneals a scale does."""
        if not self.untraced:
            try:
                self.attributes.check()
            except Untraceable as error:
                self._use_autograd(error)
        return self._engine

    def verify(self) -> None:
        """Finds the changes that no attribute shows, such as one to a global variable."""
        if not isinstance(engine := self.engine, Autograd):
            with torch.no_grad():
                theirs = self.module(self.tensors[0].new_tensor(self.probes)).numpy()
            ours = engine.values(self.probes)[:, : theirs.shape[1]]
            if np.abs(ours - theirs).max() > DRIFT * max(np.abs(theirs).max(), 0.01):
                self._use_autograd(Untraceable("a value outside the module, which changes during training"))

    @contextmanager
    def evaluating(self) -> Iterator[AnyEngine]:
        """Within this, the engine leaves the module as it is."""
        if isinstance(engine := self.engine, Autograd):
            self.module.eval()
        yield engine
        if isinstance(engine, Autograd):
            self.module.train()

    def probed(self) -> Array:
        """The network's values at a few fixed points."""
        with self.evaluating() as engine:
            return engine.values(self.probes)

    def split(self, flat: Resident) -> list[Resident]:
        """Views of `flat`, one in each parameter's shape."""
        spans = itertools.pairwise([0, *itertools.accumulate(map(math.prod, self.shapes))])
        return [
            flat[first:end].reshape(shape) for (first, end), shape in zip(spans, self.shapes, strict=True)
        ]

    def resident(self, values: Array) -> Resident:
        """Where Jacobians are kept."""
        return (
            values if self._on_host else torch.tensor(values, dtype=self.tensors[0].dtype, device=self.device)
        )

    def empty(self, *shape: int) -> Resident:
        if self._on_host:
            return np.empty(shape, self.parameters.dtype)
        return self.tensors[0].new_empty(shape, device=self.device)

    @property
    def _on_host(self) -> bool:
        return self.device == "cpu" or not isinstance(self.engine, Engine)

    def state_dict(self) -> dict[str, Any]:
        buffers = dict(self.module.named_buffers()) if self.untraced else {}
        return {"parameters": self.tensors[0], "buffers": buffers, "untraced": self.untraced}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.tensors[0].copy_(state["parameters"])
        if state["untraced"]:
            self._use_autograd(Untraceable(state["untraced"]))
            for name, buffer in self.module.named_buffers():
                buffer.copy_(state["buffers"][name])
