"""A whole problem compiled into blocks. Every method works from this one form."""

import copy
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.portable import Function, Outputs
from pinnarena.solvers.problem import Problem, Term
from pinnarena.solvers.problem.analysis.corners import corners_of, weighted
from pinnarena.solvers.residuals.blocks import Block
from pinnarena.solvers.residuals.energy import Energy, why_no_energy
from pinnarena.solvers.residuals.quadrature import Quadrature
from pinnarena.solvers.residuals.scaling import Inputs, Scaling
from pinnarena.solvers.residuals.steps import extras_of, relaxed, stepped
from pinnarena.solvers.residuals.weak import weak_terms, why_not_weak

Loss = Literal["strong", "weak", "energy"]
Steps = Literal["time", "pseudo-time"] | None


def why_not(problem: Problem, loss: Loss) -> str | None:
    """Why the problem has no loss of this form, if it has none."""
    return None if loss == "strong" else why_not_weak(problem) if loss == "weak" else why_no_energy(problem)


class Residuals:
    """`blocks` hold the problem as it is stated, and `trained` hold what a method minimises, in the same order."""

    def __init__(
        self,
        problem: Problem,
        scale: bool,
        quadrature: Quadrature,
        inputs: Inputs | None,
        loss: Loss,
        steps: Steps,
        corners: bool,
    ) -> None:
        self.problem = problem
        self.corners = corners_of(problem) if corners and loss == "strong" else []  # that have weights
        self.scaling = Scaling.of(problem) if scale else Scaling.none(problem)
        if inputs:
            self.scaling = self.scaling.with_inputs(problem, inputs)
        self.first_guess = (
            np.array(list(problem.unknowns.values())) / self.scaling.amplitudes[len(problem.fields) :]
        )
        stated, terms = problem.terms, self._terms(loss, steps)
        self.blocks, self.trained = list[Block](), list[Block]()
        for region in dict.fromkeys(term.region for term in stated):
            own, changed = (
                [one[i] for i, term in enumerate(stated) if term.region == region] for one in (stated, terms)
            )
            self.blocks.append(block := Block(problem, own, self.scaling, quadrature))
            extras = extras_of(problem) if steps and block.is_equation else ()
            self.trained.append(
                block if changed == own else Block(problem, changed, self.scaling, quadrature, extras)
            )

    def _terms(self, loss: Loss, steps: Steps) -> Sequence[Term]:
        problem = self.problem
        terms = weak_terms(problem) if loss == "weak" else problem.terms
        if steps:
            terms = stepped(problem, terms) if steps == "time" else relaxed(problem, terms, self.scaling)
        if self.corners:
            terms = [weighted(problem, term) for term in terms]
        return Energy(problem, terms[0], self.scaling).terms() if loss == "energy" else terms

    def outputs(self, model: Function, unknowns: Array) -> Outputs:
        problem, scaling = self.problem, self.scaling
        depends = np.array([[x in field.args for x in problem.coordinates] for field in problem.fields])
        return Outputs(
            model,
            unknowns,
            scaling.centre,
            scaling.half,
            scaling.amplitudes,
            scaling.offsets,
            depends,
            problem.domain.low,
        )


_compiled = lru_cache(maxsize=16)(Residuals)


def compile_problem(
    problem: Problem,
    scale: bool,
    quadrature: Quadrature,
    inputs: Inputs | None = None,
    loss: Loss = "strong",
    steps: Steps = None,
    corners: bool = False,
) -> Residuals:
    """The symbolic work is done once in a process. The rules for integrals are chosen at every call."""
    residuals = copy.copy(_compiled(problem, scale, quadrature, inputs, loss, steps, corners))
    ruled = {block: block.with_rules() for block in dict.fromkeys([*residuals.blocks, *residuals.trained])}
    residuals.blocks, residuals.trained = (
        [ruled[one] for one in own] for own in (residuals.blocks, residuals.trained)
    )
    return residuals
