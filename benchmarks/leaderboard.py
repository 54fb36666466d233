"""A leaderboard of equally tuned methods. See docs/entries.md.

Run it with `python benchmarks/leaderboard.py`, on an idle machine. It takes about 16 hours on two cores, and goes on
from the runs that its folder holds.
"""

from collections.abc import Sequence
from pathlib import Path

import cyclopts

import pinnarena
from pinnarena.bench.catalogue.plugins import load_plugins
from pinnarena.contracts import check_method
from pinnarena.reports.benchmark.leaderboard import fairest
from pinnarena.reports.statistics.comparison import arrange
from pinnarena.reports.statistics.selection import select, slim
from pinnarena.reports.statistics.tuned import add_tunings, read_tunings

ENTRIES = sorted(Path(__file__).with_name("entries").glob("*.py"))  # each registers a method of its own name
# Tuning would make the first three alike, so each keeps the settings that define it.
METHODS = (
    *("pinn:beta=1,decay=1", "penalized:decay=1", "decayed-lr", "curriculum", "tnn", "pso-tnn"),
    *("gradient-norm", "causal", "piratenet", "fbpinn", "time-marching"),
    *(f"{name}:corners=true" for name in ("soap", "adam-lbfgs", "ssbroyden")),  # as gauss-newton has it
    *("gauss-newton", "frozen"),
    *(entry.stem for entry in ENTRIES),
)
TUNED_ON = "reaction-diffusion", "helmholtz", "klein-gordon"  # none is PINNacle's
CASES = (
    *TUNED_ON,
    *("convection", "reaction", "allen-cahn", "kdv", "schrodinger", "lid-driven", "ruin-gamma"),
    *("burgers", "burgers-2d", "burgers-inverse", "gray-scott", "kuramoto-sivashinsky"),
    *("poisson-holes", "poisson-boltzmann", "poisson-3d", "poisson-blocks", "poisson-nd", "poisson-inverse"),
    *("heat-varying", "heat-multiscale", "heat-exchanger", "heat-long", "heat-nd", "heat-inverse"),
    *("cavity", "step-flow", "channel-flow", "wave-modes", "wave-medium", "wave-long"),
)
HARD = "burgers", "allen-cahn", "kuramoto-sivashinsky", "lid-driven", "heat-multiscale"
LEADERS, LONGER = 6, 10


def main(
    *,
    method: Sequence[str] = METHODS,
    case: Sequence[str] = CASES,
    cpu_seconds: float = 20,
    trials: int = 12,
    seeds: int = 5,
    out: Path = Path("leaderboard"),
) -> None:
    """Checks the entries, tunes and runs every method, and runs the leaders and the plain PINN ten times longer."""
    load_plugins(ENTRIES)
    for entry in ENTRIES:
        check_method(entry.stem)
    tuned = pinnarena.tune(TUNED_ON, method, trials=trials, cpu_seconds=cpu_seconds, plugins=ENTRIES, out=out)
    ids = tuned["id"].tolist()
    plain = [text for text in ids if text.partition(":")[0] == "pinn"]

    def run(cases: Sequence[str], methods: list[str], budget: float, folder: Path) -> None:
        methods = [*methods, "reference-solver"]
        pinnarena.run(
            cases, methods, seeds=seeds, cpu_seconds=budget, plugins=ENTRIES, out=folder, format="html"
        )

    run(case, ids, cpu_seconds, out)
    groups = arrange(select([out], slim).current, tunings=(tunings := read_tunings([out])))
    if (board := fairest(groups)) and (hard := [one for one in HARD if one in case]):
        id_of = {cell.label: cell.method for cell in groups[0].cells}
        (longer := out / "longer").mkdir(exist_ok=True)
        add_tunings(longer, tunings)
        run(hard, [*map(id_of.__getitem__, board.methods[:LEADERS]), *plain], LONGER * cpu_seconds, longer)


if __name__ == "__main__":
    cyclopts.run(main)
