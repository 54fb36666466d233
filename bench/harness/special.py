"""The kinds of problem that have a revision of their own, so that a change to their treatment spares other runs."""

from pinnarena.bench.scoring.case import Case
from pinnarena.solvers.leastsquares.method_of_lines import order_in_time
from pinnarena.solvers.leastsquares.tanh_layer import MANY_AXES
from pinnarena.solvers.leastsquares.waves import keeps_its_waves
from pinnarena.solvers.problem import Problem, Slice
from pinnarena.solvers.problem.analysis.jumps import at_a_jump
from pinnarena.solvers.problem.analysis.periodicity import periodic_conditions
from pinnarena.solvers.problem.analysis.symmetries import symmetries_of
from pinnarena.solvers.problem.analysis.values import given_values, roots_and_logarithms
from pinnarena.solvers.problem.analysis.window import constraints_of, why_no_windows
from pinnarena.solvers.residuals.scaling import Scaling
from pinnarena.solvers.revisions import FROZEN_CONSTRAINED, FROZEN_SPECIAL, FROZEN_WAVES, SPECIAL


def special_families(case: Case) -> set[str]:
    return {
        family
        for family, holds in {
            SPECIAL: _is_special(case),
            FROZEN_SPECIAL: _is_special_when_frozen(case.problem),
            FROZEN_CONSTRAINED: not why_no_windows(case.problem) and constraints_of(case.problem),
            FROZEN_WAVES: keeps_its_waves(case.problem),
        }.items()
        if holds
    }


def _is_special(case: Case) -> bool:
    problem = case.problem
    return bool(
        any(symmetries_of(problem))
        or any(roots_and_logarithms(term.residual) for term in problem.terms)
        or (case.axes and at_a_jump(problem, Slice(problem.domain).on_grid(case.axes)).any())
        or Scaling.of(problem).offsets.any()
    )


def _is_special_when_frozen(problem: Problem) -> bool:
    return bool(
        len(problem.coordinates) >= MANY_AXES
        or any(term.region.sides >= 2 * MANY_AXES for term in problem.terms)
        or len(problem.coordinates) == 3
        or (len(problem.coordinates) == 2 and not order_in_time(problem))
        or (len(problem.coordinates) == 1 and not why_no_windows(problem))
        or (problem.initial_conditions and not problem.is_linear and not order_in_time(problem))
        or _may_lack_a_steady_state(problem)
    )


def _may_lack_a_steady_state(problem: Problem) -> bool:
    """A linear evolution with sources or fluxes, in which no condition on the boundary holds the value."""
    if problem.time is None or not problem.is_linear:
        return False
    later = [
        term
        for term in problem.terms
        if term.name not in {*problem.initial_conditions, *periodic_conditions(problem)}
    ]
    has_sources = any(
        term.residual.expression.subs(dict.fromkeys(term.residual.probes, 0)) != 0 for term in later
    )
    return has_sources and not any(given.term in later for given in given_values(problem))
