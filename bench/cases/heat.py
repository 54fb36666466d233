"""The heat equation of Fan et al. (2024)."""

from sympy import Eq, Function, exp, pi, sin, symbols

from pinnarena.bench.case import Case
from pinnarena.bench.settings import Count, Positive
from pinnarena.solvers.domains import Box
from pinnarena.solvers.problem import Problem

SLOW_DECAY = 0.01, "one per cent, the usual bar for a smooth, slow solution"
FAST_DECAY = 0.2, "the bar of the fast waves; the paper's plain PINN ends at 0.068 (k = 10) and 0.42 (k = 20)"


def heat(k: Positive = 1, nx: Count = 200, nt: Count = 100) -> Case:
    """u_t = k u_xx, one sine mode between cold ends (Fan et al. 2024)."""
    x, t, diffusivity = symbols("x t k")
    u = Function("u")(x, t)
    problem = Problem(
        u,
        Box({x: (0, 2), t: (0, 1)}),
        Eq(u.diff(t), diffusivity * u.diff(x, 2)),
        {"initial": Eq(u.subs(t, 0), sin(pi * x)), "left": Eq(u.subs(x, 0), 0), "right": Eq(u.subs(x, 2), 0)},
        time=t,
        coefficients={diffusivity: k},
        ramp=diffusivity,
        grid={x: nx, t: nt},
    )
    tolerance, why = SLOW_DECAY if k <= 1 else FAST_DECAY
    # At large k nearly all of the norm lies on t = 0, so the error depends on the grid: this is the paper's.
    solution = exp(-(pi**2) * diffusivity * t) * sin(pi * x)
    return Case(problem, solution, tolerance=tolerance, why=why, title="Heat", grid={x: 200, t: 100})
