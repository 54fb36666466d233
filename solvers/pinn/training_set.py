"""A run's collocation points, and the batch that each step draws from them."""

import sys
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.regions import Region
from pinnarena.solvers.pinn.growth import INTERIOR_ROWS, Growth
from pinnarena.solvers.pinn.objective import Objective
from pinnarena.solvers.pinn.parts import Stage
from pinnarena.solvers.portable import Function
from pinnarena.solvers.problem import Measurements, training_points, uniform
from pinnarena.solvers.problem.analysis.corners import graded
from pinnarena.solvers.residuals import Block, Residuals, Selection
from pinnarena.solvers.residuals.steps import with_previous

if TYPE_CHECKING:
    from pinnarena.solvers.pinn.pinn import Pinn

CONDITION_BATCH = 512  # a condition is used whole up to this many points, however small the batch
ENERGY_POINTS = 2**16
VALIDATION_POINTS = 512  # of each block, fixed for the run, on which the stored losses are measured


@dataclass
class Draw:
    """All that changes during a run."""

    stage: Stage = field(default_factory=Stage)
    resampled: Array | None = None  # in place of the first interior points
    rows: dict[int, Array | None] = field(default_factory=dict)  # by block: None for all
    held: bool = False  # whether the optimiser keeps them
    resamplings: int = 0
    grown: int = 0  # the fewest interior points in use
    conditions: dict[int, Array] = field(default_factory=dict)  # by block, in place of its first points
    pseudo_step: int = -1
    with_previous: Array | None = None  # the interior points, with the fields at the start of that step


class TrainingSet:
    """Its lists have an entry for each block. The first is that of the equations, which parts see as an `Interior`."""

    def __init__(
        self,
        method: "Pinn",
        residuals: Residuals,
        objective: Objective,
        rng: np.random.Generator,
        exact: frozenset[str],
    ) -> None:
        self.problem, self.objective = residuals.problem, objective
        self.blocks, self.stated, self.exact = residuals.trained, residuals.blocks, exact
        self.first, self.sizes = list[Array](), list[int]()  # all the points, and how many a step takes
        for block in self.blocks:
            if block.is_equation:
                count, size = method.points, method.batch
            else:
                is_initial = block.names[0] in self.problem.initial_conditions
                count = method.initial_points if is_initial else method.boundary_points
                size = "all" if method.batch == "all" else max(method.batch, CONDITION_BATCH)
                size = method.condition_batch * block.region.sides if method.condition_batch else size
            if block.power == 1:  # an energy on a few fixed points falls without limit between them
                count = count or ENERGY_POINTS
            self.first.append(training_points(self.problem, block.region, rng, method.sampler, count))
            self.sizes.append(sys.maxsize if size == "all" else size)
        self.fixed = [rng.permutation(points)[:VALIDATION_POINTS] for points in self.first]
        self.targets = list(map(self._bind, self.stated, self.fixed))
        self.corners = residuals.corners
        self.judged = self.blocks if self.corners else self.stated  # by whose residuals points are chosen
        self.first = [
            graded(self.corners, block.region, own, rng)
            for block, own in zip(self.blocks, self.first, strict=True)
        ]
        self.draw, self.bound = Draw(), dict[int, Selection]()

    @property
    def points(self) -> Array:
        return self.first[0] if self.draw.resampled is None else self.draw.resampled

    @property
    def batch(self) -> Array | slice:
        return slice(None) if (rows := self.draw.rows.get(0)) is None else rows

    @property
    def in_use(self) -> int:
        count = min(len(self.points), self.sizes[0]) if self.draw.held else len(self.points)
        return max(count, self.draw.grown)

    @property
    def validation(self) -> Array:
        return self.fixed[0]

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self._sample(self.blocks[0].region, count, rng)

    def _sample(self, region: Region, count: int, rng: np.random.Generator) -> Array:
        return graded(self.corners, region, region.sample(count, uniform, rng), rng)

    def residuals(self, points: Array, coefficient: float | None = None) -> Array:
        return self._residuals(0, points, coefficient)

    def _residuals(self, index: int, points: Array, coefficient: float | None = None) -> Array:
        coefficient = self.draw.stage.coefficient if coefficient is None else coefficient
        with self.objective.model.evaluating() as engine:
            return engine.residuals(self.judged[index], self._bind(self.judged[index], points, coefficient))

    def _points(self, index: int) -> Array:
        return self.draw.conditions.get(index, self.first[index]) if index else self.points

    def grow(self, growth: Growth, resampled: Array, rng: np.random.Generator) -> None:
        """Before the interior points are replaced by the `resampled`. Their own number rises at the next time.

        A condition keeps its points, and gains those of a fresh sample at which it holds worst.
        """
        draw, parameters = self.draw, len(self.objective.parameters)
        for index, rows in draw.rows.items():
            if isinstance(self.stated[index].region, Measurements):
                continue
            training = self._points(index)[slice(None) if rows is None else rows]
            fresh = self._sample(self.stated[index].region, 4 * len(training), rng) if index else resampled
            old, new = (self._residuals(index, points) for points in (training, fresh))
            count = growth.count(old, new, parameters * (growth.condition_rows if index else INTERIOR_ROWS))
            if count > len(training) and index:
                worst = np.argsort(np.linalg.norm(new, axis=1))[len(training) - count :]
                draw.conditions[index] = np.vstack([training, fresh[worst]])
            elif count > len(training):
                draw.grown = count
        draw.resamplings += 1

    def _bind(self, block: Block, points: Array, coefficient: float | None = None) -> Selection:
        ramp = self.problem.ramp
        ramped = {ramp.coefficient: coefficient} if ramp and coefficient is not None else {}
        return block.bind(points, self.problem.coefficients | ramped).select()

    def change(self, stage: Stage, resampled: Array | None) -> None:
        self.draw = replace(self.draw, stage=stage, resampled=resampled, rows={}, pseudo_step=-1)
        self.bound = {}
        self.objective.converged = False

    def hold(self, held: bool) -> None:
        if held != self.draw.held:
            self.draw.held, self.draw.rows = held, {}

    def step_pseudo_time(self, number: int, step: float, predict: Function) -> None:
        """The present solution becomes the previous one, if a step is due or solved, or the points are new."""
        if number != self.draw.pseudo_step or self.objective.converged:
            fields = predict(self.points)[:, : len(self.problem.fields)]
            self.draw.pseudo_step, self.draw.with_previous = number, with_previous(self.points, step, fields)
            self.bound, self.objective.converged = {}, False
            self.objective.revision += 1

    def next_batch(self, rng: np.random.Generator) -> None:
        """Gives the objective the coming step's points. Conditions that the network meets exactly are left out."""
        draw = self.draw
        if unbound := not self.bound:
            interior = self.points if draw.with_previous is None else draw.with_previous
            self.bound = {
                index: self._bind(block, self._points(index) if index else interior, draw.stage.coefficient)
                for index, block in enumerate(self.blocks)
                if (index or draw.stage.number) and not self.exact.issuperset(block.names)
            }
        if new := not (draw.held and draw.rows):
            draw.rows = {index: self._rows(index, rng) for index in self.bound}
            self.objective.revision += 1
        if new or unbound:
            self.objective.batches = [
                (
                    self.blocks[index],
                    self.bound[index] if rows is None else Selection(self.bound[index].whole, rows),
                )
                for index, rows in draw.rows.items()
            ]

    def _rows(self, index: int, rng: np.random.Generator) -> Array | None:
        count, size = len(self.bound[index].rows), max(self.sizes[index], 0 if index else self.draw.grown)
        if count <= size or index in self.draw.conditions:
            return None
        return rng.permutation(count)[:size] if self.draw.held else (rng.random(size) * count).astype(np.intp)

    def target_losses(self) -> dict[str, float]:
        with self.objective.model.evaluating() as engine:
            return {
                name: float(mean)
                for block, batch in zip(self.stated, self.targets, strict=True)
                for name, mean in zip(
                    block.names, np.square(engine.residuals(block, batch)).mean(axis=0), strict=True
                )
            }
