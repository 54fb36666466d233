"""The loop and the clock, on a fake clock so that nothing here depends on the machine's speed."""

import time

import numpy as np
import pytest

from pinnarena import Method, Solver
from pinnarena.bench import registry
from pinnarena.bench.case import errors
from pinnarena.bench.jobs import budget_of, plan
from pinnarena.bench.trial import Trial


class Scripted(Method, Solver):
    """On the fake clock, compiling takes 100 s, starting 5 s, a step 1 s and a prediction 1000 s."""

    now = 0.0

    def __init__(self, error):
        self.error, self.seen = error, []

    def prepare(self, problem, device):
        Scripted.now += 100

    def start(self, problem, setup):
        Scripted.now += 5
        return self

    def advance(self, progress):
        Scripted.now += 1
        self.seen.append(progress)

    def predict(self, points):
        Scripted.now += 1000
        return 2 / 3 * np.exp(-2 * points / 3) * (1 + self.error(len(self.seen)))


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: Scripted.now)

    def run(error=lambda step: 1 / step, steps=None, seconds=None):
        method = Scripted(error)
        (job,) = plan("ruin-exponential", {"scripted": method}, 1, budget_of(steps, seconds))
        return Trial(job).run(), method.seen

    return run


def test_starting_is_on_the_clock_and_compiling_and_measuring_are_not(run):
    record, seen = run(steps=50)
    assert (record.steps, record.seconds, record.setup_seconds) == (50, 55, 100)
    assert (record.curve.seconds == record.curve.step + 5).all()
    assert seen == [step / 50 for step in range(50)]


def test_checkpoints_place_a_crossing_within_three_per_cent(run):
    curve = run(steps=5000)[0].curve
    assert (curve.step[1:] <= 1.03 * (curve.step[:-1] + 1)).all()
    np.testing.assert_allclose(curve.rel_l2, 1 / curve.step, rtol=1e-9)
    assert curve.step[-1] == 5000


def test_a_time_budget_ends_the_run_and_drives_the_schedules(run):
    record, seen = run(seconds=205)
    assert (record.steps, record.seconds) == (200, 205)
    assert seen == [(step + 5) / 205 for step in range(200)]
    assert run(steps=1000, seconds=20)[0].steps == 15


def test_the_error_is_the_last_one_not_the_best(run):
    assert run(lambda step: step / 100, steps=40)[0].rel_l2 == pytest.approx(0.4)


@pytest.mark.parametrize("error", [lambda step: np.nan if step > 9 else 1, lambda step: 2.0**step])
def test_divergence_is_a_result(run, error):
    record, _ = run(error, steps=20)
    assert (record.status, record.rel_l2) == ("diverged", None)
    assert len(record.curve.step) >= 10


def test_a_real_run_diverges_at_an_absurd_rate():
    (job,) = plan("heat", "pinn:rate=1e30", 1, budget_of(20, None))
    assert Trial(job).run().status == "diverged"


def test_a_record_says_how_it_was_made():
    (job,) = plan("heat:k=10.0", "penalized:beta=1e1", 1, budget_of(3, None))
    record = Trial(job).run()
    assert (record.case, record.method) == ("heat:k=10", "penalized:beta=10")
    assert record.method_settings == registry.methods.defaults("pinn") | {"beta": 10}
    assert (record.provenance.precision, record.provenance.derivatives) == ("float32", "taylor")
    assert list(record.curve.losses) == ["equation", "initial", "left", "right"]


def test_a_small_field_is_not_hidden_by_a_large_one():
    assert errors(np.array([[3.0, 0]]), np.array([[3.0, 4]]))[0] == pytest.approx(4 / 5)
    assert errors(np.array([[1e5, 0]]), np.array([[1e5, 1e-3]]))[0] == pytest.approx(0.5**0.5)
