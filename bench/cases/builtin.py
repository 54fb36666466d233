"""The built-in cases by name."""

from collections.abc import Callable

from pinnarena.bench.case import Case
from pinnarena.bench.cases import heat, ruin, wave

CASES: dict[str, Callable[..., Case]] = {
    "wave": wave.wave,
    "heat": heat.heat,
    "ruin-exponential": ruin.ruin_exponential,
    "ruin-pareto": ruin.ruin_pareto,
}
