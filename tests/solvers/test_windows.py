"""Time marching against closed forms."""

import numpy as np
import pytest
from scipy.special import ellipj
from sympy import Eq, Function, sin, symbols

import pinnarena as pa
from pinnarena.bench.harness import checkpoint
from pinnarena.bench.harness.jobs import plan
from pinnarena.bench.harness.trial import Trial
from pinnarena.bench.store import Budget


def run(case, method, steps=1000):
    (job,) = plan(case, method, 1, Budget(steps=steps))
    return Trial(job).run()


def test_adaptive_windows_follow_a_pendulum_for_many_swings():
    t = symbols("t")
    u, k = Function("u")(t), 0.9
    start = {"angle": Eq(u.subs(t, 0), 0), "speed": Eq(u.diff(t).subs(t, 0), 2 * k)}
    problem = pa.Problem(u, pa.Box({t: (0, 60)}), Eq(u.diff(t, 2), -sin(u)), start)
    case = {"pendulum": pa.Case(problem, lambda points: 2 * np.arcsin(k * ellipj(points[:, 0], k**2)[0]))}
    assert run(case, "frozen:units=100").rel_l2 < 1e-4
    assert run(case, "frozen:units=100,windows=1").rel_l2 > 0.1


@pytest.mark.parametrize("case", ["wave-modes:mode=2", "reaction:rho=3"])
def test_a_window_starts_from_the_state_that_the_last_one_reached(case):
    assert run(case, "frozen:units=70,windows=3").rel_l2 < 1e-4


def test_any_method_shares_its_budget_equally_among_its_windows():
    network = pa.Pinn(pa.MLP(8, 2, periodic=1), pa.GaussNewton(), batch=200, precision="float64")
    record = run("convection:beta=6", {"marching": pa.Windows(network, 3)}, steps=90)
    assert record.rel_l2 < 0.01
    ends = record.curve.monitors["window_end"]
    assert [ends[record.curve.step == step].item() for step in (30, 31, 60, 61)] == pytest.approx(
        [1 / 3, 2 / 3, 2 / 3, 1], abs=1e-4
    )


@pytest.mark.parametrize(("steps", "windows"), [(20, 2), (55, 5)])
def test_a_longer_budget_gets_more_windows(steps, windows):
    record = run("reaction", "pinn:width=4,depth=1,windows=2,window_steps=10", steps)
    ends = np.unique(record.curve.monitors["window_end"][record.curve.step > 4])
    assert ends == pytest.approx(np.arange(1, windows + 1) / windows, abs=1e-4)


@pytest.mark.parametrize(
    ("case", "cause"), [("helmholtz", "evolves"), ("burgers-inverse", "evolves|inverse")]
)
def test_a_problem_that_does_not_march_is_unsupported(case, cause):
    record = run(case, "pinn:windows=2")
    assert record.status == "unsupported"
    assert any(word in record.reason for word in cause.split("|"))


@pytest.mark.parametrize(("windows", "stop"), [(3, 10), (3, 14), ("adaptive", 14)])
def test_an_interrupted_run_goes_on_exactly(windows, stop):
    case = pa.get_case("wave-modes")
    method = pa.Windows(pa.Pinn(pa.MLP(6, 2), batch=32), windows)
    first, second = (method.start(case.problem, pa.Setup(1)) for _ in range(2))
    for step in range(30):
        if step == stop:
            second.restore(checkpoint.load("run", checkpoint.dump("run", first.state())))
        for solver in (first, second)[: 1 + (step >= stop)]:
            solver.advance(step / 30)
    assert first.attempts > 1
    assert np.array_equal(first.predict(case.points), second.predict(case.points))
