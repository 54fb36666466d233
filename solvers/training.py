"""One run of a PINN: its parts put to work."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.autograd import AutogradModel
from pinnarena.solvers.blocks import Batch
from pinnarena.solvers.curriculum import Stage
from pinnarena.solvers.method import Setup, Solver
from pinnarena.solvers.models import Model
from pinnarena.solvers.networks import MLP
from pinnarena.solvers.objective import BlockLoss, Values
from pinnarena.solvers.optimisers import start_optimiser
from pinnarena.solvers.points import training_points
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.quadrature import Quadrature
from pinnarena.solvers.residuals import compile_problem
from pinnarena.solvers.taylor import TaylorModel

if TYPE_CHECKING:
    from pinnarena.solvers.pinn import Pinn

CONDITION_BATCH = 512  # a condition is used whole up to this many points, however small the batch
MONITORED_POINTS = 512  # of each block, fixed for the run, on which the stored losses are measured
QUADRATURE = {"float32": Quadrature(1e-6), "float64": Quadrature(1e-11)}


class Training(Solver):
    """The parts read `problem`, `steps`, `progress`, `weights`, `last_losses` and `last_loss`."""

    def __init__(self, method: "Pinn", problem: Problem, setup: Setup) -> None:
        self.method, self.problem, self.precision = method, problem, method.precision
        # Separate streams: methods that share a network start from the same weights, points and batches.
        for_weights, for_points, self.rng = np.random.default_rng(setup.seed).spawn(3)
        self.residuals = compile_problem(problem, method.scale, QUADRATURE[method.precision])
        self.model = self._build_model(for_weights)
        self.model.unknowns[:] = list(problem.unknowns.values())
        self.derivatives = self.model.derivatives
        self.values = Values(self.model)
        self.parts = [BlockLoss(block, self.model) for block in self.residuals.blocks]
        self.points = [
            training_points(problem, p.block.region, for_points, method.sampler) for p in self.parts
        ]
        self.monitored = [
            part.block.bind(for_points.permutation(points)[:MONITORED_POINTS], problem.coefficients)
            for part, points in zip(self.parts, self.points, strict=True)
        ]
        self.steps, self.progress, self.decay, self.last_loss = 0, 0.0, 1.0, float("inf")
        self.last_losses: dict[str, float] = {}
        self.weights = {term.name: 1.0 for term in problem.terms}
        self._enter(method.curriculum.first(problem) if method.curriculum else None)
        self.stepper = start_optimiser(method.optimiser, self)

    def _build_model(self, rng: np.random.Generator) -> Model:
        network, problem = self.method.network, self.problem
        sizes = len(problem.coordinates), len(problem.fields)
        if isinstance(network, MLP):
            return TaylorModel(network, *sizes, len(problem.unknowns), self.precision, rng)
        torch.manual_seed(rng.integers(2**63))
        return AutogradModel(network(*sizes), len(problem.unknowns), self.precision)

    def _enter(self, stage: Stage | None) -> None:
        self.stage = stage
        coefficients = dict(self.problem.coefficients)
        if stage and self.problem.ramp:
            coefficients[self.problem.ramp.coefficient] = stage.coefficient
        self.sets = [
            (part, part.block.bind(points, coefficients))
            for part, points in zip(self.parts, self.points, strict=True)
            if not (stage and stage.number == 0 and part.block.is_equation)
        ]

    def _draw(self, part: BlockLoss, whole: Batch) -> Batch:
        if self.method.batch == "all":
            return whole
        size = self.method.batch if part.block.is_equation else max(self.method.batch, CONDITION_BATCH)
        return (
            whole if len(whole) <= size else whole.take((self.rng.random(size) * len(whole)).astype(np.intp))
        )

    def advance(self, progress: float) -> None:
        self.progress, method = progress, self.method
        if (
            method.curriculum
            and self.stage
            and (stage := method.curriculum.next(self, self.stage)) != self.stage
        ):
            self._enter(stage)
        self.batches = [(part, self._draw(part, whole)) for part, whole in self.sets]
        self.weights |= method.weighting(self)
        self.decay = method.schedule(self.steps, progress)
        self.stepper.step(self.decay)
        self.steps += 1

    def evaluate(self) -> float:
        """The weighted loss on this step's points. Its gradient is left in the model."""
        self.model.start_gradient()
        self.last_losses = {}
        for part, batch in self.batches:
            self.last_losses |= part.accumulate(batch, self.weights)
        self.last_loss = sum(self.weights[name] * loss for name, loss in self.last_losses.items())
        return self.last_loss

    def predict(self, points: Array) -> Array:
        with self.model.evaluating():
            return self.residuals.predict(self.values, self.model.unknowns, points)

    def losses(self) -> dict[str, float]:
        with self.model.evaluating():
            squares = [
                np.square(p.residuals(batch)) for p, batch in zip(self.parts, self.monitored, strict=True)
            ]
        names = [name for part in self.parts for name in part.block.names]
        return dict(zip(names, np.hstack([square.mean(axis=0) for square in squares]).tolist(), strict=True))

    def monitors(self) -> dict[str, float]:
        gradient = self.model.gradient.astype(float)
        shown = {
            "rate_factor": self.decay,
            "gradient_norm": float(np.linalg.norm(gradient)),
            "first_layer_gradient_norm": float(np.linalg.norm(self.model.split(gradient)[0])),
        }
        return shown | (
            {"stage": self.stage.number, "coefficient": self.stage.coefficient} if self.stage else {}
        )

    def state(self) -> dict[str, Any]:
        return {
            "model": self.model.state(),
            "optimiser": self.stepper.state(),
            "rng": self.rng.bit_generator.state,
            "stage": self.stage and astuple(self.stage),
            "weights": {name: float(weight) for name, weight in self.weights.items()},
            "last": (self.steps, float(self.last_loss), self.last_losses),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.model.restore(state["model"])
        self.stepper.restore(state["optimiser"])
        self.rng.bit_generator.state = state["rng"]
        self.weights = state["weights"]
        self.steps, self.last_loss, self.last_losses = state["last"]
        self._enter(state["stage"] and Stage(*state["stage"]))
