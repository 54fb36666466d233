"""One run of a PINN: the order in which its parts act."""

import copy
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.compiling import compiling
from pinnarena.solvers.errors import unknown
from pinnarena.solvers.method import Setup, Solver
from pinnarena.solvers.networks.architectures import Architecture
from pinnarena.solvers.networks.autograd import Autograd
from pinnarena.solvers.networks.decomposed import Blend
from pinnarena.solvers.networks.embedding import Embedding, Polar
from pinnarena.solvers.networks.model import Model
from pinnarena.solvers.networks.modules import Scaled, constrained, kinked, module_of
from pinnarena.solvers.pinn import states
from pinnarena.solvers.pinn.growth import MORE, Growth, widen, width_of, with_width
from pinnarena.solvers.pinn.objective import Objective
from pinnarena.solvers.pinn.parts import PointWeights, Run, Stage
from pinnarena.solvers.pinn.training_set import TrainingSet
from pinnarena.solvers.portable import Outputs
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.problem.analysis.ansatz import ansatz_of
from pinnarena.solvers.problem.analysis.corners import corners_of
from pinnarena.solvers.residuals import Quadrature, Selection, compile_problem
from pinnarena.solvers.residuals.decomposition import subdomains_of
from pinnarena.solvers.settings import MOST_WIDTH

if TYPE_CHECKING:
    from pinnarena.solvers.pinn.pinn import Pinn

QUADRATURE = {"float32": Quadrature(1e-6), "float64": Quadrature(1e-11)}


class Training(Solver):
    """`parts` and their `states` are by the name of the field of `Pinn` that holds them."""

    def __init__(self, method: "Pinn", problem: Problem, setup: Setup) -> None:
        self.method, self.problem, self.setup = method, problem, setup
        self.precision = dtype = "float64" if method.precision == "float64" else "float32"
        if method.precision == "tf32" and setup.device == "cuda":
            self.precision = torch.backends.cuda.matmul.fp32_precision = "tf32"
        # Separate streams: methods that share a network start from the same weights, points and batches.
        self.for_weights, for_points, self.rng = np.random.default_rng(setup.seed).spawn(3)
        self.residuals = residuals = compile_problem(
            problem,
            method.scale,
            QUADRATURE[dtype],
            method.inputs,
            method.loss,
            "pseudo-time" if method.pseudo_step else None,
            method.corners,
        )
        self.exact = frozenset[str]()  # the conditions that hold whatever the parameters
        self.subdomains = (
            subdomains_of(problem, residuals.scaling, method.subdomains) if method.subdomains > 1 else None
        )
        self.energies = [name for block in residuals.trained if block.power == 1 for name in block.names]
        self.network, self.model = method.network, self._build(method.network)
        self.objective = Objective(self.model, [term.name for term in problem.terms])
        self.data = TrainingSet(method, self.residuals, self.objective, for_points, self.exact)
        self.steps, self.rate_factor, self.parts = 0, 1.0, method.parts()
        self.states = {name: part.init(self.view(0)) for name, part in self.parts.items()}

    def _build(self, network: Any) -> Model:
        def module(count: int | None) -> torch.nn.Module:
            return self._module(network, copy.deepcopy(self.for_weights), count)

        dtype = "float64" if self.precision == "float64" else "float32"
        return Model(module, self.residuals, dtype, self.setup, self.subdomains)

    def _module(self, network: Any, rng: np.random.Generator, count: int | None) -> torch.nn.Module:
        problem, fields = self.problem, len(self.problem.fields)
        scaling, copies = self.residuals.scaling, 1 + len(problem.interfaces)
        corners = corners_of(problem) if self.method.corners and not self.subdomains else []
        corners = [corner for corner in corners if corner.is_reentrant]
        if isinstance(network, Architecture):
            embedding = Embedding(network, self.residuals, rng, bool(self.subdomains))
            # Polar coordinates are not periodic.
            inputs = Polar(embedding, embedding.features, [] if embedding.exact else corners, scaling)
            module, self.exact = module_of(network, inputs, fields * copies, rng), embedding.exact
        else:
            torch.manual_seed(rng.integers(2**63))
            inputs = Polar(torch.nn.Identity(), len(problem.coordinates), corners, scaling)
            own = network(inputs.features, fields * copies)
            module = Scaled(
                torch.nn.Sequential(inputs, own) if corners else own,
                np.tile(scaling.amplitudes[:fields], copies),
                np.pad(scaling.offsets[:fields], (0, fields * (copies - 1))),
            )
        if self.subdomains:
            module = Blend(module, self.subdomains, count)
        if problem.interfaces:
            with compiling():
                module, self.exact = kinked(module, self.residuals), frozenset()
        if self.method.exact:  # the data that are built in need not be periodic
            with compiling():
                ansatz = ansatz_of(problem, bool(self.method.curriculum))
                module, self.exact = constrained(module, ansatz, self.residuals), ansatz.conditions
        return module

    @property
    def parameter_count(self) -> int:  # type: ignore[override]
        return len(self.model.parameters)

    @property
    def untraced(self) -> str:  # type: ignore[override]
        return self.model.untraced

    @property
    def derivatives(self) -> str:  # type: ignore[override]
        return "autograd" if self.untraced else "taylor"

    def view(self, progress: float) -> Run:
        return Run(self.problem, self.objective, self.data, self.rng, self.steps, progress)

    def _step(self, name: str, run: Run) -> Any:
        return self.parts[name].step(run, self.states[name]) if name in self.parts else None

    def advance(self, progress: float) -> None:
        run, data, objective = self.view(progress), self.data, self.objective
        optimiser, attention = self.parts["optimiser"], self.parts.get("attention")
        data.hold(optimiser.holds_batch(run, self.states["optimiser"]))
        if (stage := self._step("curriculum", run) or data.draw.stage) != data.draw.stage:
            data.change(stage, data.draw.resampled)
        if stage.number and (points := self._step("resampling", run)) is not None:
            if growth := self.method.growth:
                self._grow(growth, points, run)
            data.change(stage, points)
            self.states = {name: part.resampled(run, self.states[name]) for name, part in self.parts.items()}
        if self.method.pseudo_step:
            data.step_pseudo_time(
                int(progress * self.method.pseudo_steps), self.method.pseudo_step, self.predict
            )
        data.next_batch(self.rng)
        if attends := bool(attention and stage.number):
            block, batch = objective.batches[0]
            objective.batches[0] = block, Selection(batch.whole, batch.rows, self._step("attention", run))
        weights = objective.weights | dict(self._step("weighting", run))
        if len(weights) > len(objective.weights):
            raise unknown("term", str(list(weights)[-1]), objective.weights)
        for name in self.energies[1:]:  # a flux condition is part of the equation's energy
            weights[name] = weights[self.energies[0]]
        objective.revision += attends or weights != objective.weights
        objective.weights, self.rate_factor = weights, self._step("schedule", run)
        optimiser.step(run, self.states["optimiser"], self.rate_factor)
        if attends and isinstance(attention, PointWeights):
            attention.observe(run, self.states["attention"], np.square(objective.first_residuals).sum(axis=1))
        self.steps += 1
        converged = objective.converged and not self.method.pseudo_step and self._is_target(stage)
        self.done = self.done or self.steps == self.method.most_steps or converged

    def _grow(self, growth: Growth, resampled: Array, run: Run) -> None:
        self.data.grow(growth, resampled, self.rng)
        due, early = divmod(self.data.draw.resamplings, growth.widen_every)
        if early or not (width := width_of(self.network)):
            return
        if due <= growth.widenings:
            self._widen(min(math.ceil(MORE * width), MOST_WIDTH), run)
        else:
            self.done = self.network is not self.method.network

    def _widen(self, width: int, run: Run) -> None:
        """It keeps its size if the wider one cannot start as the same function, or is too large."""
        try:
            wide = self._build(network := with_width(self.method.network, width))
        except (ValueError, AssertionError, RuntimeError):  # a user's module may allow only some widths
            return
        if widen(self.model, wide) and not self.method.too_large(self.problem, len(wide.parameters)):
            self._use(network, wide, run)

    def _use(self, network: Any, model: Model, run: Run) -> None:
        self.network, self.model = network, model
        self.objective.use(model)
        self.states["optimiser"] = self.parts["optimiser"].widened(run, self.states["optimiser"])

    def _is_target(self, stage: Stage) -> bool:
        ramp = self.problem.ramp
        return stage.number > 0 and stage.coefficient in (
            None,
            ramp and self.problem.coefficients[ramp.coefficient],
        )

    def predict(self, points: Array) -> Array:
        with self.model.evaluating() as engine:
            return self.residuals.outputs(engine.values, self.model.unknowns)(points)

    def export(self) -> Outputs | None:
        if isinstance(engine := self.model.engine, Autograd):
            return None
        return self.residuals.outputs(engine.export(), self.model.unknowns)

    def losses(self) -> dict[str, float]:
        self.model.verify()
        return self.data.target_losses()

    def monitors(self) -> dict[str, float]:
        gradient, (number, coefficient) = self.model.gradient.astype(float), self.data.draw.stage
        return {
            "rate_factor": self.rate_factor,
            "gradient_norm": float(np.linalg.norm(gradient)),
            "first_layer_gradient_norm": float(np.linalg.norm(self.model.split(gradient)[0])),
        } | ({} if coefficient is None else {"stage": number, "coefficient": coefficient})

    def _changing(self) -> list[Any]:
        loss = {
            name: getattr(self.objective, name)
            for name in ("weights", "losses", "total", "revision", "converged")
        }
        return [self.model, self.rng, self.data.draw, self.states, self.steps, loss]

    def state(self) -> dict[str, Any]:
        width = None if self.network is self.method.network else width_of(self.network)
        return {"training": states.save(self._changing()), "width": width}

    def restore(self, state: dict[str, Any]) -> None:
        if width := state.get("width"):
            self._use(network := with_width(self.method.network, width), self._build(network), self.view(0))
        *_, self.states, self.steps, loss = states.restore(self._changing(), state["training"])
        vars(self.objective).update(loss)
        self.data.bound = {}
