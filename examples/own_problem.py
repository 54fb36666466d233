"""A case of your own: `pinnarena run --plugin examples/own_problem.py --case fisher:rho=3`."""

from sympy import Eq, Function, exp, sqrt, symbols

from pinnarena import Box, Case, Problem, case


@case("fisher")
def fisher(rho: float = 2) -> Case:
    """A travelling front of Fisher's equation."""
    x, t, growth = symbols("x t rho")
    u = Function("u")(x, t)
    front = 1 / (1 + exp(sqrt(growth / 6) * x - 5 * growth * t / 6)) ** 2
    conditions = {
        "initial": Eq(u.subs(t, 0), front),
        "left": Eq(u.subs(x, -5), front),
        "right flux": Eq(u.diff(x).subs(x, 10), front.diff(x)),
    }
    equation = Eq(u.diff(t), u.diff(x, 2) + growth * u * (1 - u))
    domain = Box({x: (-5, 10), t: (0, 1)})
    problem = Problem(u, domain, equation, conditions, time=t, coefficients={growth: rho}, ramp=growth)
    return Case(problem, front, tolerance=0.01, why="the front is then placed within a tenth of its width")
