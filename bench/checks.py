"""The checks, before any training, that a reference is usable and solves its problem."""

import numpy as np

from pinnarena.bench.case import Case
from pinnarena.bench.reference import Formula
from pinnarena.bench.spotchecks import check_conditions
from pinnarena.bench.table import describe
from pinnarena.solvers.arrays import Array
from pinnarena.solvers.blocks import Batch, Block
from pinnarena.solvers.errors import InputError
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.quadrature import Quadrature
from pinnarena.solvers.regions import Measurements, Slice
from pinnarena.solvers.residuals import compile_problem
from pinnarena.solvers.sampling import uniform

POINTS = 200
MISMATCH = 1e-6  # of the largest part of a term


def check(case: Case) -> None:
    """Raises an `InputError` that names the first fault, such as a condition that the reference breaks."""
    problem, reference = case.problem, case.solution
    if reference.deferred:
        return
    if not len(case.points):
        raise InputError("no point of the evaluation grid lies in the domain")
    with np.errstate(all="ignore"):
        values = reference(case.points)
    if np.shape(values) != (shape := (len(case.points), len(reference.outputs))):
        raise InputError(f"the reference gave the shape {np.shape(values)}, not {shape}")
    for point in case.points[~np.isfinite(values).all(axis=1)][:1]:
        raise InputError(f"the reference is not finite at {describe(problem.domain, point)}")
    if not values[:, [reference.outputs.index(name) for name in case.outputs]].any():
        raise InputError("the reference is zero everywhere, so a relative error has no meaning")
    if isinstance(reference, Formula) and set(reference.outputs) == set(problem.outputs):
        _check_formula(problem, reference)
    elif reference.points is None:
        check_conditions(problem, reference, float(np.abs(values).max()))


def _check_formula(problem: Problem, formula: Formula) -> None:
    residuals = compile_problem(problem, True, Quadrature(1e-10))
    rng = np.random.default_rng(0)
    size = (
        np.abs(formula(Slice(problem.domain).sample(POINTS, uniform, rng))).max()
        / residuals.scaling.amplitude
    )
    unknowns = np.array([float(formula.formulas[symbol.name]) for symbol in problem.unknowns])
    for block in residuals.blocks:
        if isinstance(block.region, Measurements):  # they may be noisy
            continue
        points = block.region.sample(POINTS, uniform, rng)
        batch = block.bind(points, problem.coefficients)
        outputs = _jets(formula, block, batch)
        values, _ = block.linearise(batch, outputs, unknowns)
        allowed = (MISMATCH + 100 * block.quadrature_error) * max(
            size, *(np.abs(jet).max() for jet in outputs)
        )
        for name, residual in zip(block.names, values, strict=True):
            worst = np.argmax(np.abs(residual))
            if not abs(residual.flat[worst]) <= allowed:
                where = ", ".join(
                    f"{x} = {v:.4g}" for x, v in zip(problem.coordinates, points[worst], strict=False)
                )
                gap = residual.flat[worst] / residuals.scaling.factors[name]
                kind = "equation" if block.is_equation else "condition"
                raise InputError(
                    f"the reference breaks the {kind} {name!r}: its sides differ by {gap:.3g} at {where}"
                )


def _jets(formula: Formula, block: Block, batch: Batch) -> list[Array]:
    """What a model that equalled the closed form would give the block."""
    problem, scaling = block.problem, block.scaling
    fields = [formula.formulas[field.name] / scaling.amplitude for field in problem.fields]
    outputs = []
    for site, inputs, coefficients in zip(block.sites, batch.inputs, batch.coefficients, strict=True):
        streams = [
            sum(
                c * np.prod(scaling.half[list(axes)]) * field.diff(*(problem.coordinates[i] for i in axes))
                if axes
                else c * field
                for axes, c in stream.items()
            )
            for stream in site.jet.streams(coefficients)
            for field in fields
        ]
        points = inputs.reshape(-1, inputs.shape[2]) * scaling.half + scaling.centre
        outputs.append(
            formula.evaluate(streams, points).reshape(*inputs.shape[:2], len(site.jet), len(fields))
        )
    return outputs
