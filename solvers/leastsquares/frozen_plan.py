"""Which solver the frozen method takes for a problem."""

from functools import partial
from typing import TYPE_CHECKING

from pinnarena.solvers.leastsquares.decomposed.layers import LocalLayers
from pinnarena.solvers.leastsquares.decomposed.refinement import Level, Refinement
from pinnarena.solvers.leastsquares.decomposed.rothe import steps_in_time
from pinnarena.solvers.leastsquares.decomposed.solvers import StepByStep, all_at_once, entries_of, layers_of
from pinnarena.solvers.leastsquares.frozen_solvers import TimeIntegrator, initial_fields, one_layer
from pinnarena.solvers.leastsquares.method_of_lines import depends_on_time, order_in_time
from pinnarena.solvers.method import Solver
from pinnarena.solvers.portable import Function
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.problem.analysis.values import is_inverse
from pinnarena.solvers.residuals import TO_ROUNDING, compile_problem
from pinnarena.solvers.residuals.residuals import Steps

if TYPE_CHECKING:
    from pinnarena.solvers.leastsquares.frozen import Frozen

MOST_ENTRIES = 2**27  # a gigabyte, in the basis and the Jacobian
FIRST_COUNTS = {2: 6, 3: 3}  # of subdomains a side, by their dimension


class Plan:
    def __init__(self, method: "Frozen", problem: Problem, seed: int) -> None:
        self.method, self.problem, self.seed = method, problem, seed
        self.in_time = method.in_time and method.loss == "strong" and not method.pseudo_step
        # On an inverse problem, finer layers would fit the noise.
        self.is_free = method.in_time and not (method.units or method.subdomains or is_inverse(problem))
        self.steps = (
            self.in_time and steps_in_time(problem) and ((method.subdomains or 0) > 1 or self._needs_steps())
        )
        steps: Steps = "time" if self.steps else "pseudo-time" if method.pseudo_step else None
        self.residuals = compile_problem(problem, True, TO_ROUNDING, None, method.loss, steps)
        # Newton's method seldom finds an evolution from zero.
        self.guess = (
            partial(initial_fields, self.residuals) if method.in_time and problem.initial_conditions else None
        )

    def _needs_steps(self) -> bool:
        """In a plane, one layer does well only where its eigenvectors give the solution, on a plain box."""
        problem, domain = self.problem, self.problem.domain
        is_exact = problem.is_linear and not any(depends_on_time(problem, term) for term in problem.terms)
        is_plain = not (domain.holes or domain.polygons or problem.interfaces)
        return (
            self.is_free
            and len(problem.coordinates) == 3
            and not (is_exact and is_plain and order_in_time(problem))
        )

    def _layers(self, count: int) -> LocalLayers:
        return layers_of(self.residuals, count, self.method.units, self.steps, self.seed)

    def _decomposed(self, layers: LocalLayers, guess: Function | None) -> Level:
        if self.steps:
            return StepByStep(self.residuals, layers, self.seed)
        return all_at_once(self.residuals, layers, self.seed, guess, self.method.pseudo_step)

    def _finer(self, count: int, guess: Function) -> Level | None:
        layers = self._layers(count)
        return self._decomposed(layers, guess) if entries_of(self.residuals, layers) <= MOST_ENTRIES else None

    def solver(self) -> Solver:
        method, problem = self.method, self.problem
        if self.steps or (method.subdomains or 0) > 1:
            count = method.subdomains or FIRST_COUNTS[2]
            solver = self._decomposed(self._layers(count), self.guess)
        elif self.in_time and order_in_time(problem):
            return TimeIntegrator(problem, method.units, self.seed)
        else:
            count = FIRST_COUNTS.get(len(problem.coordinates), 0)
            solver = one_layer(self.residuals, method.units, self.seed, self.guess, method.pseudo_step)
        return Refinement(problem, solver, count, self._finer) if self.is_free and count else solver
