import numpy as np
import pytest

from pinnarena import Method, Solver
from pinnarena.bench.catalogue import registry
from pinnarena.bench.catalogue.suites import PAPER_CASES, PAPER_METHODS
from pinnarena.bench.harness.jobs import budget_of, plan
from pinnarena.bench.harness.trial import Trial
from pinnarena.contracts import check_case, check_method


@pytest.mark.parametrize("method", list(registry.methods))
def test_every_method_keeps_the_contract(method):
    check_method(method, "poisson-holes" if method in ("reference-solver", "deep-ritz") else None)


@pytest.mark.parametrize("case", ["wave", "heat", "ruin-exponential", "ruin-pareto"])
def test_the_papers_cases_keep_the_contract(case):
    check_case(case)


def test_all_66_pairs_run():
    records = [Trial(job).run() for job in plan(PAPER_CASES, PAPER_METHODS, 1, budget_of(1, None))]
    assert [record.status for record in records] == ["finished"] * 66


class Constant(Method, Solver):
    """Nears the mean of the contract's solution, about 0.82, unless it is told to misbehave."""

    def __init__(self, fault):
        self.fault, self.value = fault, 0.0

    def start(self, problem, setup):
        return Constant(self.fault)

    def advance(self, progress):
        noise = np.random.default_rng().normal(scale=1e-3) * (self.fault == "unseeded")
        self.value += (0.82 - self.value) / 10 * (self.fault != "idle") + noise

    def predict(self, points):
        self.value += 1e-4 * (self.fault == "peeking")
        return np.full(len(points), self.value + (self.fault == "batchy") * len(points) * 1e-4)

    def state(self):
        return {"value": self.value * (self.fault != "forgetful")}

    def restore(self, state):
        self.value = state["value"]


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("idle", "learns nothing"),
        ("unseeded", "same seed"),
        ("forgetful", "restored run"),
        ("peeking", "measuring changes"),
        ("batchy", "other points"),
    ],
)
def test_a_broken_method_is_caught(fault, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_method(Constant(fault))
