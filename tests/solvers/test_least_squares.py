import numpy as np
import pytest

from pinnarena import Setup, Swarm, Tnn
from pinnarena.bench import registry
from pinnarena.bench.case import errors
from pinnarena.bench.checks import check


def solve(method, case, seed=0):
    solver = method.start(case.problem, Setup(seed))
    steps = 0
    while not solver.done:
        solver.advance(0)
        steps += 1
    return solver, steps


def error(solver, case):
    return errors(case.select(solver.predict(case.points)), case.truth(case.points))[0]


def test_closed_forms_pass_the_check_and_the_tnn_finds_them(stated):
    check(stated)
    dimension = len(stated.problem.coordinates)
    solver, steps = solve(Tnn(pairs={1: 12, 2: 6, 4: 2}[dimension], q=4), stated)
    assert error(solver, stated) < (1e-5 if dimension < 4 else 1e-2)
    assert (steps == 1) == stated.problem.is_linear


def test_the_papers_plain_tnn_gives_its_published_error():
    case = registry.cases.resolve("ruin-exponential").value
    solver, _ = solve(Tnn(pairs=6, q=1, points="case", panels=200, scale=False), case)
    points = np.linspace(0, 10, 21)[:, None]
    assert errors(solver.predict(points), case.truth(points))[1] == pytest.approx(4.2635e-6, rel=1e-4)


def test_simpsons_rule_converges_at_fourth_order():
    case = registry.cases.resolve("ruin-exponential").value
    coarse, fine = (error(solve(Tnn(panels=panels), case)[0], case) for panels in (50, 100))
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.2)


def test_the_swarm_beats_a_poor_q_and_takes_a_step_a_particle():
    case = registry.cases.resolve("ruin-exponential").value
    searched, steps = solve(Tnn(pairs=6, swarm=Swarm(5, 4)), case)
    assert steps == 20
    assert error(searched, case) < 0.01 * error(solve(Tnn(pairs=6, q=1), case)[0], case)


def test_too_many_dimensions_are_refused_with_the_reason():
    assert "65,536 weights" in Tnn().unsupported(registry.cases.resolve("poisson-nd:dim=8").value.problem)
