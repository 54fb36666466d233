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
    if not case.solution.deferred:
        _check_reference(case)
    _check_start(case.problem)


def _check_start(problem: Problem) -> None:
    """Without all its initial conditions a problem has many solutions, and the simplest may be the reference."""
    if (
        problem.time is None
        or len(problem.outputs) > 1
        or any(isinstance(t.region, Measurements) for t in problem.terms)
    ):
        return
    axis = problem.coordinates.index(problem.time)
    probes = [probe for term in problem.terms if term.is_equation for probe in term.residual.probes.values()]
    order = max(probe.derivative.count(axis) for probe in probes)
    given = sum(isinstance(term.region, Slice) and axis in dict(term.region.pinned) for term in problem.terms)
    if given < order:
        time = problem.time
        raise InputError(
            f"an equation of order {order} in {time} needs {order} condition(s) at a fixed {time}, not {given}"
        )


def _check_reference(case: Case) -> None:
    problem, reference = case.problem, case.solution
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
    else:
        check_conditions(problem, reference, np.abs(values).max(axis=0))


def _check_formula(problem: Problem, formula: Formula) -> None:
    residuals = compile_problem(problem, True, Quadrature(1e-10))
    rng = np.random.default_rng(0)
    sample = Slice(problem.domain).sample(POINTS, uniform, rng)
    scaled = (
        formula.evaluate([formula.formulas[name] for name in problem.outputs], sample)
        / residuals.scaling.amplitudes
    )
    size, unknowns = np.abs(scaled).max(), scaled[0, len(problem.fields) :]
    for block in residuals.blocks:
        if isinstance(block.region, Measurements):  # they may be noisy
            continue
        points = block.region.sample(POINTS, uniform, rng)
        batch = block.bind(points, problem.coefficients)
        with np.errstate(all="ignore"):
            outputs = _jets(formula, block, batch)
            values, _ = block.linearise(batch, outputs, unknowns)
        largest = max(np.max(np.abs(jet), where=np.isfinite(jet), initial=size) for jet in outputs)
        allowed = (MISMATCH + 100 * block.quadrature_error) * largest
        for name, residual in zip(block.names, values, strict=True):
            residual = np.where(
                np.isnan(residual), 0, residual
            )  # 0/0 at a removable singularity tells nothing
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
    fields = [
        formula.formulas[u.name] / size for u, size in zip(problem.fields, scaling.amplitudes, strict=False)
    ]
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
