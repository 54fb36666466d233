import math

import pytest

from pinnarena.reports.output.text import bounded
from pinnarena.reports.statistics.intervals import Bounds


@pytest.mark.parametrize(
    ("low", "high", "text"), [(19.99, 20.01, "20"), (19.9, 20.1, "19.9 to 20.1"), (20, math.inf, "≥ 20")]
)
def test_bounds_that_round_alike_are_one_number(low, high, text):
    assert bounded(Bounds(low, high)) == text
