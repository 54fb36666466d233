"""`pytest --benchmark`: each method on each of the papers' equations."""

import pytest

from pinnarena.bench.suites import PAPER_METHODS

# The bars are two to ten times the errors of working methods, and below those of one that has learned only the
# conditions, or nothing.
BARS = {
    "wave:c2=1": {"gradient": 0.06, "least squares": 0.02},
    "heat:k=0.1": {"gradient": 0.06, "least squares": 1e-8},
    "ruin-pareto:xmax=100": {"gradient": 0.01, "least squares": 1e-10},
}


@pytest.mark.parametrize("method", PAPER_METHODS)
@pytest.mark.parametrize("case", BARS)
def test_method(arena, case, method):
    arena(case, method, steps=1500, below=BARS[case]["least squares" if "tnn" in method else "gradient"])
