"""Singular corners: where they are found, and closed forms around them."""

import numpy as np
import pytest
from sympy import Eq, Function, Rational, atan2, pi, sin, symbols
from torch import nn

import pinnarena as pa
from pinnarena.bench.harness.jobs import budget_of, plan
from pinnarena.bench.harness.trial import Trial
from pinnarena.solvers.problem import uniform
from pinnarena.solvers.problem.analysis.corners import corners_of, graded

x, y = symbols("x y")
u = Function("u")(x, y)
LAPLACE, SQUARE = Eq(u.diff(x, 2) + u.diff(y, 2), 0), pa.Box({x: (-1, 1), y: (-1, 1)})
L_SHAPE = pa.Polygon((x, y), [(0, 0), (0, -1), (1, -1), (1, 1), (-1, 1), (-1, 0)])


def held(domain, value=1):
    return pa.Problem(u, domain, LAPLACE, {"boundary": pa.On(domain.boundary, Eq(u, value))})


def places(problem):
    return sorted((*corner.place.tolist(), corner.is_jump) for corner in corners_of(problem))


@pytest.mark.parametrize(
    ("domain", "expected"),
    [
        (SQUARE, []),
        (SQUARE - pa.Disc({x: 0, y: 0}, 0.5), []),
        (L_SHAPE, [(0, 0)]),
        (SQUARE - pa.Box({y: (0.5, 1), x: (0, 1)}), [(0, 0.5)]),
        (SQUARE - pa.Polygon((y, x), [(0, 0), (0.5, 0), (0, 0.25)]), [(0, 0), (0, 0.5), (0.25, 0)]),
    ],
)
def test_re_entrant_corners_are_found(domain, expected):
    assert places(held(domain)) == [(*place, False) for place in expected]


def test_jumps_in_the_data_are_found():
    assert places(pa.get_case("cavity").problem) == places(pa.get_case("heat-multiscale").problem) == []
    assert places(pa.get_case("lid-driven").problem) == [(0, 1, True), (1, 1, True)]
    triangle = pa.Polygon((x, y), [(0, 0), (1, 0), (0, 1)])
    sides = {"floor": pa.On(triangle.edges(0), Eq(u, x)), "rest": pa.On(triangle.edges(1, 2), Eq(u, 0))}
    assert places(pa.Problem(u, triangle, LAPLACE, sides)) == [(1, 0, True)]


def test_points_crowd_a_corner_and_stay_on_their_own_side():
    """The floor passes close by the hole's lowest corner."""
    domain = SQUARE - pa.Polygon((x, y), [(0, -0.95), (0.5, 0), (-0.5, 0)])
    problem, rng = held(domain), np.random.default_rng(0)
    for term in problem.terms:
        before = term.region.sample(8000, uniform, rng)
        after = graded(corners_of(problem), term.region, before, rng)
        close = [(np.linalg.norm(rows[:, :2] - [0, -0.95], axis=1) < 0.01).sum() for rows in (before, after)]
        assert close[1] > 3 * close[0] + 10
        assert domain.contains(after[:, :2]).all()
    assert not domain.contains(after[:, :2] + 1e-6 * after[:, 2:]).any()


def module(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, outputs))


@pytest.mark.parametrize("network", [pa.MLP(8, 2), module])
def test_laplace_on_an_l_shape(network):
    exact = (x**2 + y**2) ** Rational(1, 3) * sin(2 * (atan2(y - x, x + y) + 3 * pi / 4) / 3)
    case, errors = pa.Case(held(L_SHAPE, exact), exact), []
    for corners in (True, False):
        method = pa.Pinn(network, pa.GaussNewton(), batch=400, precision="float64", corners=corners)
        (job,) = plan({"l": case}, {"own": method}, 1, budget_of(60, None))
        record = Trial(job).run()
        assert record.provenance.derivatives == "taylor"
        errors.append(record.rel_l2)
    assert errors[0] < min(2e-3, errors[1] / 5)
