"""Which of a problem's conditions say that it is periodic."""

from pinnarena.solvers.problem import Problem
from pinnarena.solvers.terms import Term


def _periodic_axis(problem: Problem, term: Term) -> int | None:
    """The axis, if the term equates one derivative of one field at its two ends."""
    if len(term.residual.probes) != 2:
        return None
    (first, here), (second, there) = term.residual.probes.items()
    same_quantity = (here.field, here.derivative) == (there.field, there.derivative)
    differing = [axis for axis, argument in enumerate(here.arguments) if argument != there.arguments[axis]]
    if (
        not same_quantity
        or len(differing) != 1
        or term.residual.expression not in (first - second, second - first)
    ):
        return None
    ends = [probe.arguments[differing[0]].subs(problem.coefficients) for probe in (here, there)]  # type: ignore[union-attr]
    spans = (
        all(end.is_number for end in ends)
        and tuple(sorted(map(float, ends))) == problem.domain.limits[differing[0]]
    )
    return differing[0] if spans else None


def periodic_conditions(problem: Problem) -> dict[str, int]:
    """By name, with its axis, each condition that repeats along an axis along which every field repeats."""
    axes = {
        term: axis
        for term in range(len(problem.terms))
        if (axis := _periodic_axis(problem, problem.terms[term])) is not None
    }
    repeating = {
        (axis, probe.field)
        for term, axis in axes.items()
        for probe in problem.terms[term].residual.probes.values()
        if not probe.derivative
    }
    return {
        problem.terms[term].name: axis
        for term, axis in axes.items()
        if all((axis, field) in repeating for field in range(len(problem.fields)))
    }
