"""Domain decomposition against autograd, dense linear algebra and closed forms."""

import numpy as np
import pytest
from sympy import Eq, Function, Piecewise, cos, exp, log, pi, sin, symbols

import pinnarena as pa
from pinnarena.bench.scoring.case import errors
from pinnarena.solvers.leastsquares import frozen_plan
from pinnarena.solvers.leastsquares.decomposed import rothe
from pinnarena.solvers.networks.graph.graph import Untraceable
from pinnarena.solvers.portable import from_data, to_data
from pinnarena.solvers.sparse import SparseGram

x, y, t = symbols("x y t")
U = Function("u")


def finished(case, method):
    solver, arrays = method.start(case.problem, pa.Setup(0)), []
    while not solver.done:
        solver.advance(0)
    saved = from_data(to_data(solver.export(), arrays), arrays.__getitem__)
    return errors(case.select(saved(case.points)), case.truth(case.points))[0]


def test_only_the_nearby_networks_are_run_on_any_device(statements, device):
    agrees_with_autograd(statements["unknown_rate"](), device)


def test_a_periodic_condition_reads_the_networks_at_both_ends(statements):
    agrees_with_autograd(statements["periodic_system"](), "cpu")


def agrees_with_autograd(case, device):
    method = pa.Pinn(
        pa.MLP(2, 1), pa.Adam(0.1), batch=24, condition_batch=6, precision="float64", subdomains=4
    )
    training = method.start(case.problem, pa.Setup(0, device))
    for _ in range(3):
        training.advance(0)
    objective, points = training.objective, case.points[::97]

    def everything():
        found = (
            objective.evaluate(),
            objective.gradient.copy(),
            objective.jacobian(),
            training.predict(points),
        )
        return np.concatenate([np.ravel(one) for one in found])

    ours, exported, dense = everything(), training.export()(points), objective.jacobian()
    vector = np.cos(np.arange(dense.shape[1]))
    solved = SparseGram(objective.sparse_jacobian()).inverse(1e-3)(vector)
    assert (dense.T @ dense + 1e-3 * np.eye(len(vector))) @ solved == pytest.approx(vector)
    training.model._use_autograd(Untraceable("the test"))
    assert ours == pytest.approx(everything(), abs=1e-10)
    assert exported == pytest.approx(training.predict(points), abs=1e-10)


def test_small_networks_follow_many_cycles():
    u = U(t)
    problem = pa.Problem(
        u, pa.Box({t: (0, 1)}), Eq(u.diff(t), 60 * cos(60 * t)), {"start": Eq(u.subs(t, 0), 0)}
    )
    method = pa.Pinn(pa.MLP(6, 1), pa.GaussNewton(), precision="float64", subdomains=20, most_steps=30)
    assert finished(pa.Case(problem, sin(60 * t)), method) < 1e-2


def test_frozen_layers_are_refined_around_a_hole(monkeypatch):
    monkeypatch.setattr(frozen_plan, "MOST_ENTRIES", 2**23)
    monkeypatch.setattr("pinnarena.solvers.leastsquares.frozen_solvers.OTHER_UNITS", 300)
    u, exact = U(x, y), log((x - 0.3) ** 2 + y**2)
    plate = pa.Box({x: (-1, 1), y: (-1, 1)}) - pa.Disc({x: 0.3, y: 0}, 0.2)
    equation = Eq(u.diff(x, 2) + u.diff(y, 2), 0)
    case = pa.Case(pa.Problem(u, plate, equation, {"edges": pa.On(plate.boundary, Eq(u, exact))}), exact)
    assert finished(case, pa.Frozen()) < 1e-3 < 0.01 < finished(case, pa.Frozen(subdomains=1))


def test_only_the_subdomains_that_an_interface_crosses_have_a_kink():
    u, k = U(x), Piecewise((1, x < 0.3), (5, True))
    ends = {"left": Eq(u.subs(x, 0), 0), "right": Eq(u.subs(x, 1), 0.44)}
    exact = Piecewise((x, x < 0.3), (0.24 + x / 5, True))
    case = pa.Case(pa.Problem(u, pa.Box({x: (0, 1)}), Eq(k * u.diff(x, 2), 0), ends), exact)
    assert finished(case, pa.Frozen(subdomains=6)) < 1e-4


def forced_heat():
    u, exact = U(x, t), exp(-t) * cos(x) + sin(3 * t) * x**2
    operator = u.diff(t) - u.diff(x, 2) + u**2
    conditions = {
        "start": Eq(u.subs(t, 0), cos(x)),
        "left": Eq(u.diff(x).subs(x, 0), 0),
        "right": Eq(u.subs(x, pi / 2), exact.subs(x, pi / 2)),
    }
    equation = Eq(operator, operator.subs(u, exact).doit())
    return pa.Case(pa.Problem(u, pa.Box({x: (0, pi / 2), t: (0, 2)}), equation, conditions), exact)


def test_implicit_steps_follow_sources_and_conditions_that_change():
    assert finished(forced_heat(), pa.Frozen(subdomains=6)) < 1e-3


def test_implicit_steps_find_the_pressure_of_the_taylor_green_vortex():
    u, v, p = (Function(name)(x, y, t) for name in "uvp")
    square, decay = pa.Box({x: (0, 2), y: (0, 2)}), exp(-0.2 * t)
    exact = {
        u: sin(x) * cos(y) * decay,
        v: -cos(x) * sin(y) * decay,
        p: (cos(2 * x) + cos(2 * y)) / 4 * decay**2,
    }
    equations = {"mass": Eq(u.diff(x) + v.diff(y), 0)}
    conditions = {"pressure": Eq(p.subs({x: 0, y: 0}), decay**2 / 2)}
    for w, along in ((u, x), (v, y)):
        acceleration = w.diff(t) + u * w.diff(x) + v * w.diff(y)
        equations[w.name] = Eq(acceleration + p.diff(along), 0.1 * (w.diff(x, 2) + w.diff(y, 2)))
        conditions[f"initial {w.name}"] = Eq(w.subs(t, 0), exact[w].subs(t, 0))
        conditions[f"boundary {w.name}"] = pa.On(square.boundary, Eq(w, exact[w]))
    problem = pa.Problem((u, v, p), square * pa.Box({t: (0, 1)}), equations, conditions)
    # The grid has the first instant, at which no initial condition gives the pressure.
    case = pa.Case(problem, exact, grid={x: 9, y: 9, t: 4}, scored=[p])
    assert finished(case, pa.Frozen(subdomains=3)) < 5e-3


def test_the_implicit_scheme_meets_butchers_conditions():
    a = np.array([np.pad(row, (0, 5 - len(row))) for row in rothe.BELOW]) + rothe.DIAGONAL * np.eye(5)
    b, c = a[-1], a.sum(axis=1)
    trees = np.array([c**0, c, c**2, a @ c, c**3, c * (a @ c), a @ c**2, a @ a @ c])
    assert 1 / (trees @ b) == pytest.approx([1, 2, 3, 6, 4, 8, 12, 24])
    assert trees[:4] @ rothe.ERROR == pytest.approx(0, abs=1e-14)
