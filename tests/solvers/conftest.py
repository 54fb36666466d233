"""Problems that between them use every part of the language, each with its closed form."""

import numpy as np
import pytest
from sympy import Abs, Eq, Function, Integral, cos, exp, pi, sin, sqrt, symbols

from pinnarena import Box, Case, Disc, Observed, On, Problem

x, y, z, t, s, r, k = symbols("x y z t s r k")
U, V = symbols("u v", cls=Function)


def beam():
    u = U(x)
    ends = {
        f"{name} {end}": Eq(u.diff(x, n).subs(x, end), 0)
        for n, name in ((0, "value"), (2, "moment"))
        for end in (0, 1)
    }
    return Case(Problem(u, Box({x: (0, 1)}), Eq(u.diff(x, 4), pi**4 * sin(pi * x)), ends), sin(pi * x))


def plate():
    u, square, exact = U(x, y), Box({x: (0, 1), y: (0, 1)}), sin(x) * exp(y / 2)
    operator = u.diff(x, 4) + 2 * u.diff(x, 2, y, 2) + u.diff(y, 4) + u.diff(x, y)
    edge = square.boundary
    conditions = {
        "value": On(edge, Eq(u, exact)),
        "slope": On(edge, Eq(edge.normal_derivative(u), edge.normal_derivative(exact))),
    }
    return Case(Problem(u, square, Eq(operator, operator.subs(u, exact).doit()), conditions), exact)


def robin_annulus():
    u, outer, hole, exact = U(x, y), Disc({x: 0, y: 0}, 1), Disc({x: 0, y: 0}, 0.4), x**2 + y**2
    conditions = {
        "outer": On(outer.boundary, Eq(outer.boundary.normal_derivative(u) + u, 3)),
        "hole": On(hole.boundary, Eq(hole.boundary.normal_derivative(u), -0.8)),
    }
    equation = Eq(((1 + x**2) * u.diff(x)).diff(x) + u.diff(y, 2), 4 + 6 * x**2)
    return Case(Problem(u, outer - hole, equation, conditions), exact)


def heated_ball():
    u, ball, exact = U(x, y, z, t), Disc({x: 0, y: 0, z: 0}, 1), x**2 + y**2 + z**2 + 6 * t
    conditions = {
        "start": Eq(u.subs(t, 0), exact),
        "flux": On(ball.boundary, Eq(ball.boundary.normal_derivative(u), 2)),
    }
    equation = Eq(u.diff(t), u.diff(x, 2) + u.diff(y, 2) + u.diff(z, 2))
    return Case(Problem(u, ball * Box({t: (0, 1)}), equation, conditions, time=t), exact)


def periodic_system():
    u, v = U(x, t), V(x, t)
    square = u**2 + v**2
    equations = {
        "real": Eq(u.diff(t) + v.diff(x, 2), -square * v / 2),
        "imaginary": Eq(v.diff(t) - u.diff(x, 2), square * u / 2),
    }
    conditions = {"u0": Eq(u.subs(t, 0), cos(x)), "v0": Eq(v.subs(t, 0), sin(x))}
    for name, quantity in {"u": u, "v": v, "u_x": u.diff(x), "v_x": v.diff(x)}.items():
        conditions[name] = Eq(quantity.subs(x, 0), quantity.subs(x, 2 * pi))
    problem = Problem([u, v], Box({x: (0, 2 * pi), t: (0, 1)}), equations, conditions, time=t)
    return Case(problem, {u: cos(x - t / 2), v: sin(x - t / 2)})


def nonlinear_volterra():
    u = U(x)
    equation = Eq(u.diff(x) + Integral(u * u.subs(x, s) ** 2, (s, 0, x)), exp(x) * (exp(2 * x) + 1) / 2)
    return Case(Problem(u, Box({x: (0, 1)}), equation, {"start": Eq(u.subs(x, 0), 1)}), exp(x))


def abel():
    u = U(x)
    equation = Eq(u + Integral(u.subs(x, x - s) / sqrt(s), (s, 0, x)), 1 + x + 2 * sqrt(x) + 4 * x**1.5 / 3)
    return Case(Problem(u, Box({x: (0, 1)}), equation), 1 + x)


def memory_and_mass():
    u, exact = U(x, t), x**2 * t
    memory = Integral(u.diff(x, 2).subs(t, s), (s, 0, t))
    conditions = {
        "start": Eq(u.subs(t, 0), 0),
        "left": Eq(u.subs(x, 0), 0),
        "mass": Eq(Integral(u, (x, 0, 1)), t / 3),
    }
    equation = Eq(u.diff(t) - u.diff(x, 2) - memory, x**2 - 2 * t - t**2)
    return Case(Problem(u, Box({x: (0, 1), t: (0, 1)}), equation, conditions, time=t), exact)


def double_integral():
    u = U(x, y)
    equation = Eq(u - Integral(U(s, r), (s, 0, r), (r, 0, 1)), x * y - 0.125)
    return Case(Problem(u, Box({x: (0, 1), y: (0, 1)}), equation, points=64), x * y)


def interior_point():
    u = U(x)
    conditions = {"middle": Eq(u.subs(x, 0.5), exp(0.5)), "slope": Eq(u.diff(x).subs(x, 1), exp(1))}
    return Case(
        Problem(u, Box({x: (0, 1)}), Eq(u.diff(x, 2) + u.diff(x) * Abs(u), exp(x) + exp(2 * x)), conditions),
        exp(x),
    )


def unknown_rate():
    u, times = U(t), np.linspace(0.1, 1, 10)
    conditions = {"start": Eq(u.subs(t, 0), 1), "data": Observed(u, times, np.exp(-2 * times))}
    problem = Problem(u, Box({t: (0, 1)}), Eq(u.diff(t), -k * u), conditions, time=t, unknowns={k: 1})
    return Case(problem, {u: exp(-2 * t), k: 2})


def unknown_source():
    u, source, places = U(x, t), V(x), np.linspace(0, 1, 40)
    data = Observed(u, np.c_[places, np.ones(40)], np.sin(places))
    problem = Problem(
        [u, source],
        Box({x: (0, 1), t: (0, 1)}),
        Eq(u.diff(t), source),
        {"start": Eq(u.subs(t, 0), 0), "end": data},
        time=t,
    )
    return Case(problem, {u: t * sin(x), source: sin(x)})


STATEMENTS = {
    statement.__name__: statement
    for statement in (
        beam, plate, robin_annulus, heated_ball, periodic_system, nonlinear_volterra, abel, memory_and_mass,
        double_integral, interior_point, unknown_rate, unknown_source,
    )
}  # fmt: skip


@pytest.fixture(params=STATEMENTS)
def stated(request):
    return STATEMENTS[request.param]()


@pytest.fixture
def statements():
    return STATEMENTS
