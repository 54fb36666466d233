from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import pytest

import pinnarena as pa
from pinnarena import Search
from pinnarena.bench.catalogue import registry
from pinnarena.bench.catalogue.search import Tuner
from pinnarena.bench.harness.jobs import plan_suite, seeds_of
from pinnarena.bench.harness.trial import Trial
from pinnarena.bench.store import Id, Store, read_records
from pinnarena.commands import tune
from pinnarena.reports.statistics.tuned import read_tunings

CASE = "ruin-exponential"


@dataclass
class Bowl(pa.Method, pa.Solver):
    """Its error is least at a rate of 0.01, and it diverges above 0.3."""

    rate: Annotated[float, Search(1e-5, 1.0)] = 1e-5
    shape: Annotated[str, Search(among=["bad", "good"])] = "bad"

    def start(self, problem, setup):
        return self

    def advance(self, progress):
        self.done = True

    def predict(self, points):
        error = 1e-3 * (1 + np.log10(self.rate / 0.01) ** 2) * (10 if self.shape == "bad" else 1)
        return 2 / 3 * np.exp(-2 * points / 3) * (1 + error if self.rate < 0.3 else np.nan)


@pytest.fixture
def done(monkeypatch, own_names):
    """The jobs that tuning has run, here and not in workers."""
    pa.method("bowl")(Bowl)
    jobs = []

    def sweep(lacking, out, *_, **__):
        jobs.extend(lacking)
        for job in lacking:
            Store(out).write(Trial(job).run())
        return []

    monkeypatch.setattr(tune, "sweep", sweep)
    return jobs


def test_a_method_with_nothing_to_search_is_not_called_tuned(done, tmp_path):
    methods = ["bowl:rate=0.01,shape=good", "bowl"]
    tuned = pa.tune(CASE, methods, trials=3, steps=1, seeds=1, out=tmp_path, quiet=True)
    assert list(tuned.trials) == [1, 3]
    assert list(read_tunings([tmp_path])) == [tuned.id[1]]


def test_every_method_gets_the_same_trials_on_seeds_of_their_own_and_a_search_resumes(done, tmp_path):
    options = {"steps": 1, "seeds": 1, "quiet": True}
    pa.tune(CASE, ["bowl", "bowl:shape=bad"], trials=10, out=tmp_path, **options)
    tuned = pa.tune(CASE, ["bowl", "bowl:shape=bad"], trials=20, out=tmp_path, **options)
    assert tuned.equals(pa.tune(CASE, ["bowl", "bowl:shape=bad"], trials=20, out=tmp_path, **options))
    assert len(done) == len(list(read_records([tmp_path / "tuning"]))) <= 40
    assert {job.seed for job in done} == {1_000_000}
    assert pd.read_csv(tmp_path / "tuned.csv")[["method", "trials"]].to_numpy().tolist() == [
        ["bowl", 20],
        ["bowl:shape=bad", 20],
    ]
    assert tuned.untuned_rel_l2.tolist() == pytest.approx([0.1, 0.1])
    assert tuned.rel_l2.tolist() == pytest.approx([1e-3, 1e-2], rel=0.2)
    assert registry.methods.resolve(tuned.id[0]).value.shape == "good"
    assert pa.tune(CASE, "bowl", trials=20, out=tmp_path / "again", **options).id[0] == tuned.id[0]


def test_a_search_in_time_that_moves_to_another_machine_is_scored_there_alone(
    own_names, monkeypatch, tmp_path
):
    pa.method("bowl")(Bowl)
    options = {"seconds": 5, "seeds": 1, "jobs": 1, "quiet": True, "out": tmp_path}
    first = pa.tune(CASE, "bowl", trials=1, **options)
    (stored,) = (store := Store(tmp_path / "tuning")).runs.iterdir()
    (run,) = read_records([store.folder])
    faster = run.provenance.model_copy(update={"machine": "faster"})
    store.write(run.model_copy(update={"rel_l2": 1e-9, "provenance": faster}), name=stored.stem)
    assert pa.tune(CASE, "bowl", trials=1, **options).equals(first)
    monkeypatch.delattr(tune, "sweep")
    assert pa.tune(CASE, "bowl", trials=1, **options).equals(first)


def test_a_users_pinn_is_searched_as_ours_is(own_names):
    @pa.method("mine")
    def mine(lr: Annotated[float, Search(1e-3, 1e-1)] = 0.01):
        return pa.Pinn(pa.MLP(8), pa.Adam(lr))

    assert registry.methods.search_space("mine").keys() == registry.methods.search_space("pinn").keys() - {
        "rate"
    } | {"lr"}
    assert registry.methods.resolve("mine:beta=5,depth=2").value == pa.Pinn(
        pa.MLP(8, 2), pa.Adam(0.01), weighting=pa.Penalty(5)
    )
    with pytest.raises(pa.InputError, match="unknown setting 'betta': did you mean 'beta'"):
        registry.methods.resolve("mine:betta=5")


@pytest.mark.parametrize("method", [name for name in registry.METHODS if name != "reference-solver"])
def test_every_trial_of_a_built_in_method_can_run(method):
    problem = pa.get_case("helmholtz" if method == "deep-ritz" else "burgers").problem
    ids = [attempt.id for attempt in Tuner(method, {"case": problem}).ask(4)]
    assert (ids[0], len(set(ids))) == (method, 4)
    assert not any(registry.methods.resolve(text).value.unsupported(problem) for text in ids)


def test_a_grid_is_every_combination_once():
    assert Id.grid("pinn:rate=1e-3|0.001|1e-2, width=32 | 64") == [
        f"pinn:rate={rate},width={width}" for rate in (0.001, 0.01) for width in (32, 64)
    ]
    jobs = plan_suite("quick", "heat:k=1|2", "pinn|soap", "100-101")
    assert (len(jobs), {job.seed for job in jobs}) == (8, {100, 101})
    assert [list(seeds_of(seeds)) for seeds in (2, "2", "7-7", "0,4-5", np.array([3]))] == [
        [0, 1],
        [0, 1],
        [7],
        [0, 4, 5],
        [3],
    ]


TEN = "|".join(map(str, range(1, 11)))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"methods": "pinn:width=32|"}, "nothing on one side"),
        ({"methods": f"pinn:width={TEN},depth={TEN},beta={TEN},rate={TEN}"}, "10,000 combinations"),
        (
            {"methods": f"pinn:width={TEN},depth={TEN},beta={TEN}", "cases": f"heat:k={TEN},nx={TEN}"},
            "100 cases × 1,000",
        ),
        ({"seeds": "5-3"}, "rising ranges"),
        ({"seeds": "1000000-1000001"}, "from 0 to 999,999"),
        ({"seeds": "0-999999999999"}, "from 0 to 999,999"),
        ({"baseline": "pin"}, "unknown baseline 'pin'"),
        ({"format": "word"}, "unknown format 'word'"),
    ],
)
def test_an_absurd_sweep_is_refused_before_it_starts(options, complaint, tmp_path):
    with pytest.raises(pa.InputError, match=complaint):
        pa.run(**{"cases": "heat", "methods": "pinn"} | options, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_grids_size_and_cost_come_first(capsys, tmp_path):
    pa.run(
        "heat:k=1|2",
        "pinn:width=8|16|32",
        seeds="3-4",
        seconds=50,
        jobs=2,
        out=tmp_path,
        baseline="tnn",
        dry_run=True,
    )
    assert capsys.readouterr().err == (
        "2 cases × 4 methods × 2 seeds: 16 of 16 runs to do.\n"
        "Estimated cost: 13 min of training, or 7 min with 2 runs at a time.\n"
    )


def test_a_method_is_tuned_on_the_cases_that_it_supports(done, tmp_path):
    @pa.method("choosy")
    @dataclass
    class Choosy(Bowl):
        def unsupported(self, problem):
            return "it has time" if problem.time else None

    tuned = pa.tune([CASE, "heat"], "choosy", trials=2, steps=1, seeds=1, out=tmp_path, quiet=True)
    assert {job.case.id for job in done} == set(tuned.cases) == {CASE}
    assert tuned.untuned_rel_l2[0] == pytest.approx(0.1)
    assert read_tunings([tmp_path])[tuned.id[0]].cases == [CASE]


def test_a_range_reaches_beyond_a_default_that_lies_outside_it():
    space = registry.methods.search_space("gauss-newton")
    assert [space["width"], space["depth"]] == [Search(6, 128), Search(2, 9)]
    assert registry.methods.search_space("pinn")["depth"] == Search(2, 5)
