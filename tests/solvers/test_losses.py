"""Weak forms, energies and pseudo-time against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from sympy import Eq, Function, Piecewise, cos, exp, pi, sin, sinh, symbols

import pinnarena as pa
from pinnarena.bench.catalogue import registry
from pinnarena.bench.scoring.case import errors
from pinnarena.solvers.geometry.regions import measure
from pinnarena.solvers.problem import Slice, Surface
from pinnarena.solvers.residuals.steps import _pairs

x, y = symbols("x y")
U, LINE = Function("u"), pa.Box({x: (0, 1)})
RITZ = pa.Pinn(
    pa.MLP(8, 2),
    pa.SelfScaledBroyden(),
    weighting=pa.Penalty(1e4),
    batch="all",
    points=1024,
    precision="float64",
    loss="energy",
)


def error(case, method, steps=10**6):
    solver = method.start(case.problem, pa.Setup(0))
    for step in range(steps):
        solver.advance(step / steps)
        if solver.done:
            break
    return errors(case.select(solver.predict(case.points)), case.truth(case.points))[0]


def two_materials():
    u, k = U(x), Piecewise((1, x < 0.5), (4, True))
    ends = {"left": Eq(u.subs(x, 0), 0), "flux": Eq(u.diff(x).subs(x, 1), 0.25)}
    return pa.Case(
        pa.Problem(u, LINE, Eq(k * u.diff(x, 2), 0), ends), Piecewise((x, x < 0.5), (0.375 + x / 4, True))
    )


def radiating_rod():
    u, exact = U(x), 1 + x**2
    ends = {"left": Eq(u.diff(x).subs(x, 0), 0), "right": Eq((u.diff(x) + u**3).subs(x, 1), 10)}
    return pa.Case(
        pa.Problem(
            u, LINE, Eq((exp(x) * u.diff(x)).diff(x) - sinh(u), 2 * exp(x) * (1 + x) - sinh(exact)), ends
        ),
        exact,
    )


@pytest.mark.parametrize("name", ["beam", "periodic_system", "unknown_rate"])
def test_the_weak_form_has_the_same_solution(statements, name):
    assert error(statements[name](), pa.Frozen(100, loss="weak")) < 1e-3


@pytest.mark.parametrize("build", [two_materials, radiating_rod])
def test_coefficients_and_fluxes_survive_integration_by_parts(build):
    assert error(build(), pa.Frozen(60, loss="weak")) < 1e-4
    assert error(build(), RITZ, 150) < 3e-3


def test_an_energy_takes_its_flux_conditions_from_curved_boundaries():
    u, ring = U(x, y), pa.Disc({x: 0, y: 0}, 1) - pa.Disc({x: 0, y: 0}, 0.4)
    flux, exact = ring.boundary.normal_derivative, x**2 + y**2
    robin = {"rims": pa.On(ring.boundary, Eq(flux(u) + u, flux(exact) + exact))}
    assert (
        error(pa.Case(pa.Problem(u, ring, Eq(u.diff(x, 2) + u.diff(y, 2), 4), robin), exact), RITZ, 60) < 0.03
    )


def test_an_energy_has_the_value_of_its_integral():
    """−u″ = π² sin πx has the least energy −π² / 4."""
    u = U(x)
    ends = {"left": Eq(u.subs(x, 0), 0), "right": Eq(u.subs(x, 1), 0)}
    method = replace(RITZ, scale=False, exact=True)
    solver = method.start(pa.Problem(u, LINE, Eq(u.diff(x, 2), -(pi**2) * sin(pi * x)), ends), pa.Setup(0))
    for _ in range(40):
        solver.advance(0)
    assert solver.objective.total == pytest.approx(-(np.pi**2) / 4, rel=1e-3)


def test_areas_and_volumes_are_those_of_geometry():
    triangle, hole = pa.Polygon((x, y), [(0, 0), (4, 0), (0, 3)]), pa.Disc({x: 0, y: 0}, 1)
    domain = triangle - hole
    found = map(measure, [Slice(domain), Slice(domain, ((0, 0.0),)), Surface(domain, domain, None)])
    assert list(found) == pytest.approx([6 - np.pi / 4, 2, 10 + np.pi / 2], rel=1e-3)


@pytest.mark.parametrize(
    ("equation", "flux", "cause"),
    [
        (U(x, y).diff(x, 2) + U(x, y).diff(y, 2) + U(x, y).diff(x), U(x, y).diff(x), "not symmetric"),
        (U(x, y).diff(x, 2) - U(x, y).diff(y, 2), U(x, y).diff(x), "not elliptic"),
        (U(x, y).diff(x, 2) + U(x, y).diff(y, 2), U(x, y).diff(x) + U(x, y).diff(y), "own flux"),
    ],
)
def test_a_problem_without_an_energy_is_unsupported(equation, flux, cause):
    conditions = {"value": Eq(U(0, y), cos(y)), "flux": Eq(flux.subs(x, 1), 0)}
    assert cause in RITZ.unsupported(
        pa.Problem(U(x, y), LINE * pa.Box({y: (0, 1)}), Eq(equation, 1), conditions)
    )


@pytest.mark.parametrize("method", ["gauss-newton:loss=energy", "rad:loss=energy", "rba:loss=energy"])
def test_parts_that_would_change_an_energy_are_refused(method):
    with pytest.raises(pa.InputError, match="square"):
        registry.methods.resolve(method)


@pytest.mark.parametrize("sign", [1, -1])
def test_pseudo_time_finds_the_stable_state_where_newton_finds_the_nearest(sign):
    """u³ − u = −0.099 has roots near −1.05, at 0.1 and near 0.95. From zero, the flow goes to the first or last."""
    u = U(x)
    ends = {f"end {end}": Eq(u.diff(x).subs(x, end), 0) for end in (0, 1)}
    problem = pa.Problem(u, LINE, Eq(sign * (u.diff(x, 2) + u - u**3 - 0.099), 0), ends)
    stable, unstable = np.sort(np.roots([1, 0, -1, 0.099]))[:2]
    network = pa.Pinn(
        pa.MLP(4, 1, init="small"), pa.GaussNewton(), precision="float64", pseudo_step=1, pseudo_steps=60
    )
    assert error(pa.Case(problem, unstable + 0 * x), pa.Frozen(40)) < 1e-6
    assert error(pa.Case(problem, stable + 0 * x), pa.Frozen(40, pseudo_step=1)) < 1e-6
    assert error(pa.Case(problem, stable + 0 * x), network, 120) < 1e-3
    assert error(pa.Case(problem, stable + 0 * x), replace(network, optimiser=pa.ScipyLbfgs()), 400) < 1e-2


def test_pseudo_time_gives_a_flow_artificial_compressibility():
    pairs = _pairs(registry.cases.resolve("cavity").value.problem)
    assert pairs == {"x momentum": (0, 1), "y momentum": (1, 1), "mass": (2, 1)}


@pytest.mark.parametrize("end", [0, 1])
def test_pseudo_time_carries_a_field_away_from_where_it_is_given(end):
    u, exact = U(x), exp(2 * x)
    problem = pa.Problem(u, LINE, Eq(u.diff(x), 2 * u), {"given": Eq(u.subs(x, end), exact.subs(x, end))})
    assert _pairs(problem) == {"equation": (0, 1 - 2 * end)}
