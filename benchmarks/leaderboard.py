"""A leaderboard of equally tuned methods. See docs/entries.md.

Run it with `python benchmarks/leaderboard.py`, on an idle machine. It takes about 16 hours on two cores, and goes on
from what its folder holds. Only one method's tuning, or one case's runs, must be done on one machine.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cyclopts
import pandas as pd

import pinnarena
from pinnarena.bench.catalogue import registry
from pinnarena.bench.catalogue.plugins import load_plugins
from pinnarena.bench.harness.jobs import plan_suite
from pinnarena.bench.harness.provenance import processor
from pinnarena.bench.store import Id, write_atomically
from pinnarena.bench.store.folder import stem_of
from pinnarena.bench.sweep.sweep import missing, sweep
from pinnarena.commands.tune import TRIALS, TUNED
from pinnarena.contracts import check_method
from pinnarena.reports.benchmark.leaderboard import fairest
from pinnarena.reports.output.text import csv_text
from pinnarena.reports.statistics.comparison import arrange
from pinnarena.reports.statistics.selection import select, slim
from pinnarena.reports.statistics.tuned import add_tunings, read_tunings
from pinnarena.solvers.errors import InputError

ENTRIES = sorted(Path(__file__).with_name("entries").glob("*.py"))  # each registers a method of its own name
# Tuning would make the first three alike, so each keeps the settings that define it.
METHODS = (
    *("pinn:beta=1,decay=1", "penalized:decay=1", "decayed-lr", "curriculum", "tnn", "pso-tnn"),
    *("gradient-norm", "causal", "piratenet", "fbpinn", "time-marching"),
    *(f"{name}:corners=true" for name in ("soap", "adam-lbfgs", "ssbroyden")),  # as gauss-newton has it
    "gauss-newton",
    "frozen:units=auto",  # a number of units would turn its refinement off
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


def tuned_id(method: str, trials: int, cpu_seconds: float, out: Path) -> str:
    """From the method's row of `tuned.csv`. If it has none, it is tuned now."""
    method = str(Id.parse(method))
    if not (out / TUNED).exists() or method not in set(pd.read_csv(out / TUNED)["method"]):
        own = out / "searches" / stem_of(method, "")
        pinnarena.tune(
            TUNED_ON, method, trials=trials, seeds=1, cpu_seconds=cpu_seconds, plugins=ENTRIES, out=own
        )
        add_tunings(out, read_tunings([own]))
        for name in (TRIALS, TUNED):
            rows = pd.read_csv(own / name).assign(cpu_seconds=cpu_seconds, processor=processor())
            if (out / name).exists():
                rows = pd.concat([pd.read_csv(out / name).query("method != @method"), rows])
            write_atomically(out / name, csv_text(rows).encode())
    return pd.read_csv(out / TUNED, index_col="method")["id"][method]


def fitted(text: str, case: str) -> str:
    """The id, less a setting that alone keeps it from running the case, as a size from fewer coordinates may."""
    whole, problem = Id.parse(text), registry.cases.resolve(case).value.problem
    for candidate in map(str, [whole, *map(whole.without, whole.settings)]):
        with suppress(InputError):  # another setting needs this one
            if not registry.methods.resolve(candidate).value.unsupported(problem):
                return candidate
    return text


def main(
    *,
    method: Sequence[str] = METHODS,
    case: Sequence[str] = CASES,
    cpu_seconds: float = 20,
    trials: int = 16,
    seeds: int = 5,
    out: Path = Path("leaderboard"),
) -> None:
    """Checks the entries, tunes and runs every method, and runs the leaders and the plain PINN ten times longer."""
    load_plugins(ENTRIES)
    for entry in ENTRIES:
        check_method(entry.stem)
    ids = [tuned_id(text, trials, cpu_seconds, out) for text in method]
    tunings = read_tunings([out])
    plain = [text for text in ids if text.partition(":")[0] == "pinn"]

    def run(cases: Sequence[str], methods: list[str], budget: float, folder: Path) -> None:
        """A case that was begun on another machine is run again here, and one that was finished there stays."""
        for one in cases:
            own = {fitted(text, one): text for text in methods}
            add_tunings(folder, {new: tunings[text] for new, text in own.items() if text in tunings})
            jobs = plan_suite("quick", [one], [*own, "reference-solver"], seeds, cpu_seconds=budget)
            if missing(jobs, folder):
                sweep(jobs, folder, retime=True)
        pinnarena.report(folder, format="html")

    run(case, ids, cpu_seconds, out)
    groups = arrange(select([out], slim).current, tunings=read_tunings([out]))
    if (board := fairest(groups)) and (hard := [one for one in HARD if one in case]):
        whole = {fitted(text, groups[0].case): text for text in ids}
        id_of = {cell.label: whole.get(cell.method, cell.method) for cell in groups[0].cells}
        (longer := out / "longer").mkdir(exist_ok=True)
        run(hard, [*map(id_of.__getitem__, board.methods[:LEADERS]), *plain], LONGER * cpu_seconds, longer)


if __name__ == "__main__":
    cyclopts.run(main)
