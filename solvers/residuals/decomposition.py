"""The subdomains of a problem, in the units that a model sees."""

from typing import Annotated

import numpy as np
from pydantic import Field

from pinnarena.solvers.arrays import Array
from pinnarena.solvers.geometry.subdomains import Subdomains
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.residuals.scaling import Scaling

MOST_AXES, MOST_SUBDOMAINS = 4, 4096
SubdomainCount = Annotated[int, Field(ge=1, le=MOST_SUBDOMAINS)]


def counts_of(problem: Problem, count: int) -> Array:
    """So many along time and along the longest side in space. A shorter side has fewer, in proportion."""
    in_space = np.array([x != problem.time for x in problem.coordinates])
    sides = problem.domain.high - problem.domain.low
    shares = np.where(in_space, sides / (sides[in_space].max() if in_space.any() else 1), 1)
    return np.asarray(1 + np.ceil((count - 1) * shares - 1e-9), dtype=int).clip(2)


def why_no_subdomains(problem: Problem, count: int) -> str | None:
    if len(problem.coordinates) > MOST_AXES:
        return f"subdomains are limited to {MOST_AXES} coordinates"
    total = counts_of(problem, count).prod()
    return (
        f"it would have {total:,} subdomains, and the limit is {MOST_SUBDOMAINS:,}"
        * bool(total > MOST_SUBDOMAINS)
        or None
    )


def subdomains_of(problem: Problem, scaling: Scaling, count: int, in_space: bool = False) -> Subdomains:
    """The windows have as many continuous derivatives as any term reads."""
    low, high, counts = (
        scaling.inputs(problem.domain.low),
        scaling.inputs(problem.domain.high),
        counts_of(problem, count),
    )
    order = max(len(probe.derivative) for term in problem.terms for probe in term.residual.probes.values())
    axes = [axis for axis, x in enumerate(problem.coordinates) if not (in_space and x == problem.time)]
    return Subdomains(axes, low[axes], ((high - low) / (counts - 1))[axes], counts[axes], max(order, 2))
