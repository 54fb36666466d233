"""Kinds of problem that people bring, each against its closed form."""

import numpy as np
import pytest
import sympy as sp
from sympy import Eq, Function, Heaviside, I, Integral, Piecewise, Sum, cos, exp, log, oo, pi, sin, sinh, sqrt

import pinnarena as pa
from pinnarena import Box, Case, InputError, On, Polygon, Problem
from pinnarena.bench.harness.jobs import plan
from pinnarena.bench.harness.special import special_families
from pinnarena.bench.harness.trial import Trial
from pinnarena.bench.scoring.checks import check
from pinnarena.bench.store import Budget
from pinnarena.solvers.problem import training_points
from pinnarena.solvers.problem.analysis.symmetries import symmetries_of

x, y, t, n = sp.symbols("x y t n")
U = Function("u")
LINE, STRIP, SQUARE = Box({x: (0, 1)}), Box({x: (0, 1), t: (0, 1)}), Box({x: (0, 1), y: (0, 1)})


def laplacian(u):
    return u.diff(x, 2) + u.diff(y, 2)


def at(u, coordinate, values):
    return {f"{coordinate} = {end}": Eq(u.subs(coordinate, end), value) for end, value in values.items()}


def wall(k=None):
    k = Piecewise((5, x < 0.25), (1, True)) if k is None else k
    problem = Problem(U(x), LINE, Eq((k * U(x).diff(x)).diff(x), 0), at(U(x), x, {0: 0, 1: 4}))
    return Case(problem, Piecewise((x, x < 0.25), (5 * x - 1, True)))


def inclusion():
    """Maxwell's cylinder, nine times as conductive as its surroundings, in a uniform gradient."""
    u, square, r = U(x, y), Box({x: (-1, 1), y: (-1, 1)}), sqrt(x**2 + y**2)
    k, outside = Piecewise((9, r < 0.5), (1, True)), x * (1 - 0.2 / r**2)
    equation = Eq((k * u.diff(x)).diff(x) + (k * u.diff(y)).diff(y), 0)
    problem = Problem(u, square, equation, {"far": On(square.boundary, Eq(u, outside))})
    return Case(problem, Piecewise((x / 5, r < 0.5), (outside, True)))


def cooling_layers():
    """With tan a = 1 / 2 and conductivities 4 and 1, this mode has one value and one flux at the interface."""
    u, k, a = U(x, t), Piecewise((4, x < 0), (1, True)), sp.atan(sp.S.Half)
    mode = Piecewise((cos(x / 2) + sin(x / 2) / 4, x < 0), (cos(x) + sin(x) / 2, True))
    ends = {-2 * sp.atan(4): 0, pi / 2 + a: 0}
    domain = Box({x: tuple(ends), t: (0, 1)})
    conditions = at(u, x, ends) | {"start": Eq(u.subs(t, 0), mode)}
    return Case(Problem(u, domain, Eq(u.diff(t), (k * u.diff(x)).diff(x)), conditions), mode * exp(-t))


def plane_wave():
    u = U(x)
    conditions = {"in": Eq(u.subs(x, 0), 1), "out": Eq((u.diff(x) - 7 * I * u).subs(x, 1), 0)}
    return Case(Problem(u, LINE, Eq(u.diff(x, 2) + 49 * u, 0), conditions), exp(7 * I * x))


def rotating_phase():
    """A real field beside a complex one, with a function as the reference."""
    z, energy = Function("z")(t), Function("e", real=True)(t)
    equations = {"z": Eq(z.diff(t), I * abs(z) ** 2 * z), "e": Eq(energy.diff(t), abs(z) ** 2)}
    conditions = {"z0": Eq(z.subs(t, 0), 1 + I), "e0": Eq(energy.subs(t, 0), 0)}
    problem = Problem([z, energy], Box({t: (0, 1)}), equations, conditions)
    return Case(problem, {z: lambda points: (1 + 1j) * np.exp(2j * points[:, 0]), energy: 2 * t})


def arrowhead():
    u, shape, exact = U(x, y), Polygon((x, y), [(0, 0), (1, 2), (2, 0), (1, 0.5)]), exp(x) * cos(y)
    flux = shape.boundary.normal_derivative
    conditions = {
        "value": On(shape.edges(0), Eq(u, exact)),
        "flux": On(shape.edges(1, 2, 3), Eq(flux(u), flux(exact))),
    }
    return Case(Problem(u, shape, Eq(laplacian(u), 0), conditions), exact)


def pascals():
    ends = at(U(x), x, {0: 101_325, 1: 101_326})
    return Case(Problem(U(x), LINE, Eq(U(x).diff(x, 2), 2), ends), 101_325 + x**2)


def gompertz():
    u = U(t)
    return Case(
        Problem(u, Box({t: (0, 3)}), Eq(u.diff(t), -u * log(u)), at(u, t, {0: 0.05})), 0.05 ** exp(-t)
    )


def draining():
    u = U(t)
    return Case(Problem(u, Box({t: (0, 3)}), Eq(u.diff(t), -sqrt(u)), at(u, t, {0: 4})), (2 - t / 2) ** 2)


def insulated():
    ends = {f"{end}": Eq(U(x).diff(x).subs(x, end), 0) for end in (0, 1)}
    return Case(Problem(U(x), LINE, Eq(U(x).diff(x, 2), -(pi**2) * cos(pi * x)), ends), cos(pi * x) + 1000)


def ground_state():
    u, level = U(x), sp.Symbol("E")
    conditions = at(u, x, {0: 0, 1: 0}) | {"norm": Eq(Integral(u**2, (x, 0, 1)), 0.5)}
    problem = Problem(u, LINE, Eq(-u.diff(x, 2), level * u), conditions, unknowns={level: 7})
    return Case(problem, {u: -sin(pi * x), level: pi**2})


def warming(order=1):
    u = U(x, t)
    conditions = {f"{end}": Eq(u.diff(x).subs(x, end), 2 * end) for end in (0, 1)}
    exact = x**2 + 2 * t**order / order
    conditions |= {
        f"start {d}": Eq(u.diff(t, d).subs(t, 0), exact.diff(t, d).subs(t, 0)) for d in range(order)
    }
    return Case(Problem(u, STRIP, Eq(u.diff(t, order), u.diff(x, 2)), conditions), exact)


def pushed():
    return warming(2)


def many_dimensions():
    axes = sp.symbols("x:34")
    u, cube, exact = U(*axes), Box(dict.fromkeys(axes, (0, 1))), sum(map(exp, axes))
    equation = Eq(sum(u.diff(axis, 2) for axis in axes), exact)
    return Case(Problem(u, cube, equation, {"wall": On(cube.boundary, Eq(u, exact))}), exact)


def hot_lid(last=oo):
    u, k = U(x, y), (2 * n + 1) * pi
    problem = Problem(u, SQUARE, Eq(laplacian(u), 0), at(u, x, {0: 0, 1: 0}) | at(u, y, {0: 0, 1: 1}))
    return Case(problem, Sum(4 / k * sin(k * x) * sinh(k * y) / sinh(k), (n, 0, last)), grid={x: 21, y: 21})


def trained(case, method, steps=100):
    check(case)
    (job,) = plan({"mine": case}, {"mine": method}, 1, Budget(steps=steps))
    return (trial := Trial(job)), trial.run()


FROZEN = {
    **{wall: (40, 1e-4), inclusion: (300, 1e-2), cooling_layers: (80, 1e-3), plane_wave: (80, 1e-6)},
    **{rotating_phase: (60, 1e-6), arrowhead: (150, 1e-4), pascals: (60, 1e-11), gompertz: (60, 1e-6)},
    **{draining: (60, 1e-6), insulated: (60, 1e-6), ground_state: (60, 1e-6), warming: (60, 1e-5)},
    **{pushed: (60, 1e-5), many_dimensions: (400, 3e-3)},
}


@pytest.mark.parametrize("build", FROZEN)
def test_a_frozen_layer_solves_it_and_its_model_is_plain_data(build):
    units, bar = FROZEN[build]
    trial, record = trained(build(), pa.Frozen(units))
    assert record.rel_l2 < bar
    assert record.picture
    assert trial.exported()
    assert trial.model_file(record)


@pytest.mark.parametrize("build", [wall, plane_wave, pascals, draining, insulated, ground_state])
def test_a_network_solves_it_on_the_fast_path(build):
    method = pa.Pinn(pa.MLP(8, 2), pa.GaussNewton(), batch=64, precision="float64")
    _, record = trained(build(), method, 60)
    assert record.rel_l2 < 0.01 * record.facts.trivial_error
    assert record.provenance.derivatives == "taylor"


@pytest.mark.parametrize("factor", [1.9, 3.7, 7.3])
def test_a_named_coefficient_may_have_any_decimal_factor(factor):
    """For these, SymPy's a / a is not 1."""
    u, k = U(x, t), sp.Symbol("k")
    conditions = at(u, t, {0: sin(pi * x)}) | at(u, x, {0: 0, 1: 0})
    equation = Eq(u.diff(t), factor * k * u.diff(x, 2))
    problem = Problem(u, STRIP, equation, conditions, coefficients={k: 0.01})
    case = Case(problem, sin(pi * x) * exp(-factor * 0.01 * pi**2 * t))
    (job,) = plan({"heat": case}, "frozen:units=40", 1, Budget(steps=10))
    assert Trial(job).run().rel_l2 < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_a_wave_that_is_too_fine_for_its_layer_does_not_grow(seed):
    """Its energy is conserved, and it starts at rest, so its L2 norm never exceeds the first."""
    u, c = U(x, y, t), Piecewise((12, x + y**2 < 0.6), (1, True))
    conditions = {
        "initial": Eq(u.subs(t, 0), exp(-20 * ((x - 0.3) ** 2 + (y - 0.5) ** 2))),
        "velocity": Eq(u.diff(t).subs(t, 0), 0),
        "wall": On(SQUARE.boundary, Eq(SQUARE.boundary.normal_derivative(u), 0)),
    }
    problem = Problem(u, SQUARE * Box({t: (0, 20)}), Eq(u.diff(t, 2), c * laplacian(u)), conditions)
    (solver := pa.Frozen(units=100).start(problem, pa.Setup(seed))).advance(0)
    places = np.random.default_rng(0).random((500, 2))
    first, last = (np.linalg.norm(solver.predict(np.c_[places, np.full(500, at)])) for at in (0, 20))
    assert last < 1.5 * first


def test_a_wave_that_an_oblique_condition_feeds_does_grow():
    """exp(ikx + my + st) with m = 1 + ik and s² = m² − k², whose size doubles by t = 1."""
    u, k = U(x, y, t), 2 * pi
    s = complex(sqrt((1 + I * k) ** 2 - k**2))
    exact = exp(y + s.real * t) * cos(k * (x + y) + s.imag * t)
    conditions = {
        "initial": Eq(u.subs(t, 0), exact.subs(t, 0)),
        "velocity": Eq(u.diff(t).subs(t, 0), exact.diff(t).subs(t, 0)),
        "periodic": Eq(u.subs(x, 0), u.subs(x, 1)),
        "periodic slope": Eq(u.diff(x).subs(x, 0), u.diff(x).subs(x, 1)),
        **at(u.diff(y) - u.diff(x) - u, y, {0: 0, 1: 0}),
    }
    problem = Problem(u, SQUARE * Box({t: (0, 1)}), Eq(u.diff(t, 2), laplacian(u)), conditions)
    assert trained(Case(problem, exact), pa.Frozen(300))[1].rel_l2 < 5e-3


def test_a_step_function_states_the_same_interface():
    assert trained(wall(5 - 4 * Heaviside(x - 0.25)), pa.Frozen(40))[1].rel_l2 < 1e-4


def test_a_reference_that_ignores_the_interface_is_caught():
    with pytest.raises(InputError, match=r"flux of equation across x = 0\.25"):
        check(Case(wall().problem, 4 * x))


def test_a_coefficient_that_is_continuous_makes_no_interface_and_a_band_makes_two():
    assert not wall(Piecewise((1, x < 0.5), (2 * x, True))).problem.interfaces
    band = wall(Piecewise((3, abs(x - 0.5) < 0.1), (1, True))).problem
    rng = np.random.default_rng(0)
    assert sorted(training_points(band, one, rng)[0, 0] for one in band.interfaces) == pytest.approx(
        [0.4, 0.6]
    )


def test_a_jump_whose_flux_cannot_be_told_is_refused():
    with pytest.raises(InputError, match="make the flux a second field"):
        Problem(U(x), LINE, Eq((Piecewise((2, x < 0.5), (1, True)) * U(x).diff(x, 2)).diff(x, 2), 1))


@pytest.mark.parametrize("turn", [1, -1])
def test_a_polygons_normals_point_out_of_the_domain(turn):
    corners = [(0.2, 0.2), (0.8, 0.2), (0.5, 0.4), (0.5, 1), (0.2, 1)][::turn]  # it reaches the square's side
    shape, u = Polygon((x, y), corners), U(x, y)
    for domain in (shape, SQUARE - shape):
        problem = Problem(u, domain, Eq(u.diff(x), 0), {"edge": On(domain.boundary, Eq(u, 0))})
        points, normals = np.hsplit(
            training_points(problem, problem.terms[1].region, np.random.default_rng(0)), 2
        )
        assert domain.contains(points - 1e-6 * normals).all()
        assert not domain.contains(points + 1e-6 * normals).any()


@pytest.mark.parametrize(
    ("vertices", "cause"),
    [
        ([(0, 0), (1, 1), (1, 0), (0, 1)], "must not cross"),
        ([(0, 0), (1, 1)], "from 3"),
        ([0, 1, 2], "write a polygon"),
    ],
)
def test_a_wrong_polygon_is_refused(vertices, cause):
    with pytest.raises(InputError, match=cause):
        Polygon((x, y), vertices)


def test_an_infinite_series_has_its_known_value_and_the_corners_are_not_scored():
    check(case := hot_lid())
    assert case.truth(np.array([[0.5, 0.5]]))[0, 0] == pytest.approx(0.25, abs=1e-14)  # by symmetry
    assert len(case.points) == 21**2 - 2
    assert "special problems" in special_families(case)


def test_a_truncated_series_is_within_its_bound():
    short, points = hot_lid(30), Case(hot_lid().problem, x).points
    whole = hot_lid().truth(points)
    assert np.linalg.norm(short.truth(points) - whole) / np.linalg.norm(whole) < short.solution.error < 0.1


def test_only_what_the_problem_leaves_open_is_forgiven():
    def error(case, change):
        table = pa.reference(case)
        return pa.score(case, table.assign(u=change(table.u))).rel_l2.item()

    assert error(insulated(), lambda u: u - 77) < 1e-10
    assert error(insulated(), lambda u: -u) == pytest.approx(2)
    assert error(ground_state(), lambda u: -u) < 1e-12
    assert error(ground_state(), lambda u: u + 0.1) > 0.005
    assert min(error(wall(), lambda u: u + 1), error(wall(), lambda u: -u)) > 0.4


def test_the_pressure_of_an_unsteady_flow_is_open_up_to_a_function_of_time():
    u, p = U(x, t), Function("p")(x, t)
    equations = {"momentum": Eq(u.diff(t) + p.diff(x), 0), "mass": Eq(u.diff(x), 0)}
    case = Case(Problem([u, p], STRIP, equations, at(u, x, {0: t}) | at(u, t, {0: 0})), {u: t, p: -x})
    table = pa.reference(case)
    assert symmetries_of(case.problem).functions_of_time == [1]
    assert pa.score(case, table.assign(p=table.p + np.sin(5 * table.t))).rel_l2.item() < 1e-9
    assert pa.score(case, table.assign(p=table.p + table.x * table.t)).rel_l2.item() > 0.1


def test_an_unknown_conductivity_has_its_interface_though_the_first_guess_has_no_jump():
    u, k = U(x), sp.Symbol("k")
    equation = Eq((Piecewise((k, x < 0.5), (1, True)) * u.diff(x)).diff(x), 0)
    problem = Problem(u, LINE, equation, at(u, x, {0: 0, 0.5: 0.5, 1: 2}), unknowns={k: 1})
    case = Case(problem, {u: Piecewise((x, x < 0.5), (3 * x - 1, True)), k: 3})
    assert (
        trained(case, pa.Pinn(pa.MLP(6, 2), pa.GaussNewton(), batch=64, precision="float64"))[1].rel_l2 < 1e-3
    )


def test_a_jump_along_a_coordinate_that_is_not_differentiated_is_no_interface():
    u = U(x, t)
    assert not Problem(u, STRIP, Eq(u.diff(t), Piecewise((1, t < 0.5), (2, True)) * u.diff(x, 2))).interfaces


def test_a_series_that_does_not_solve_the_equation_is_caught_and_one_that_ripples_is_not():
    u, k = U(x, y), (2 * n + 1) * pi
    walls = {"walls": On(SQUARE.boundary, Eq(u, 0))}
    series = Sum(4 / k**3 * sin(k * x) * (1 - sp.cosh(k * (y - 0.5)) / sp.cosh(k / 2)), (n, 0, 20))
    check(Case(Problem(u, SQUARE, Eq(-laplacian(u), 1), walls), series))
    with pytest.raises(InputError, match="breaks the equation"):
        check(Case(Problem(u, SQUARE, Eq(-laplacian(u), 2), walls), series))


def test_a_constant_pressure_is_not_scored_against_its_own_rounding():
    u, p = U(x), Function("p")(x)
    problem = Problem(
        [u, p], LINE, {"flow": Eq(u.diff(x, 2), p.diff(x)), "level": Eq(p.diff(x), 0)}, at(u, x, {0: 0, 1: 1})
    )
    assert trained(Case(problem, {u: x, p: 101_325.3}), pa.Frozen(60))[1].rel_l2 < 1e-6


def test_without_a_reference_an_exact_kink_has_no_residual():
    assert max(trained(Case(wall().problem), pa.Frozen(60))[1].inspection.residuals.values()) < 1e-4


def test_a_slip_in_the_later_terms_of_a_series_is_caught():
    u, k = U(x, t), 2 * n + 1
    problem = Problem(
        u, STRIP, Eq(u.diff(t), u.diff(x, 2)), at(u, x, {0: 0, 1: 0}) | at(u, t, {0: x * (1 - x)})
    )
    right, wrong = (
        Sum(8 / (k * pi) ** 3 * sin(k * pi * x) * exp(-(k**p) * pi**2 * t), (n, 0, 40)) for p in (2, 1)
    )
    check(Case(problem, right))
    with pytest.raises(InputError, match="breaks the equation"):
        check(Case(problem, wrong))


def test_a_complex_eigenfunction_is_scored_up_to_its_phase():
    u, level = U(x), sp.Symbol("E")
    conditions = at(u, x, {0: 0, 1: 0}) | {"norm": Eq(Integral(abs(u) ** 2, (x, 0, 1)), 0.5)}
    problem = Problem(
        u, LINE, Eq(2 * I * u.diff(x) - u.diff(x, 2), level * u), conditions, unknowns={level: 9}
    )
    case = Case(problem, {u: sin(pi * x) * exp(I * (x + 2)), level: pi**2 - 1})
    assert trained(case, pa.Frozen(60))[1].rel_l2 < 1e-6
    assert not symmetries_of(rotating_phase().problem).phases
