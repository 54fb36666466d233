import re

import numpy as np
import pytest

from pinnarena.bench.store import Budget, Store
from pinnarena.reports.benchmark.curves import profiles
from pinnarena.reports.benchmark.leaderboard import Leaderboard
from pinnarena.reports.benchmark.matrix import Matrix
from pinnarena.reports.benchmark.page import page
from pinnarena.reports.output.styles import Styles
from pinnarena.reports.report import write_report
from pinnarena.reports.statistics.comparison import arrange
from pinnarena.reports.statistics.tuned import Tuned, add_tunings, short_names


def suite(run, budget):
    """`deep` passes a target every 2 s; `quick` passes the first two within a second, and cannot run case d."""
    for case in "abcd":
        common = {
            "case": case,
            "budget": budget,
            "facts": {"reference_error": 5e-6 if case == "a" else 1e-12},
        }
        yield run("deep", errors=0.5 * 10.0 ** -np.arange(1, 7), pace=2, **common)
        yield run("quick", errors=[5e-3], status="unsupported" if case == "d" else "finished", **common)
        yield run("cheat", errors=[1e-9], oracle=True, **common)


def test_shares_leave_out_unsupported_cases_oracles_and_targets_that_the_reference_cannot_tell(run, tmp_path):
    runs = list(suite(run, Budget(seconds=12)))
    board = Leaderboard.of(arrange(runs))
    assert list(board.seconds) == ["deep", "quick"]
    assert board.seconds["deep"].tolist() == [2, 4, 6, 8] + [2, 4, 6, 8, 10, 12] * 3
    assert board.ratios["deep"][:4].tolist() == [2, 4, 1, 1]
    assert np.isfinite(board.seconds["quick"]).sum() == 6

    store = Store(tmp_path)
    store.prepare()
    for record in runs:
        store.write(record)
    write_report([tmp_path], tmp_path)
    text = " ".join((tmp_path / "report.md").read_text(encoding="utf-8").split())
    assert "| quick | 3 / 4 | 38% | 2 | 38% | 38% |" in text
    assert "figures/leaderboard" in text


def test_a_case_whose_reference_can_tell_no_target_is_not_counted(run):
    runs = list(suite(run, budget := Budget(seconds=12)))
    rough = [
        run(name, case="e", budget=budget, facts={"reference_error": 0.014}) for name in ("deep", "quick")
    ]
    assert list(Leaderboard.of(arrange([*runs, *rough])).blocks()) == list(
        Leaderboard.of(arrange(runs)).blocks()
    )
    assert "does not count e:" in " ".join(page(Matrix(arrange([*runs, *rough])), {}).split())
    assert "does not count" not in " ".join(page(Matrix(arrange(rough)), {}).split())


def test_a_case_on_which_no_method_halves_the_trivial_error_is_named(run):
    runs = [
        run(method, case=case, error=error, facts={"trivial_error": 0.8}, oracle=method == "peek")
        for case, best in {"hard": 0.41, "easy": 0.39}.items()
        for method, error in {"lead": best, "last": 0.9, "peek": 1e-9}.items()
    ]
    assert "On hard, no method halves" in " ".join(page(Matrix(arrange(runs)), {}).split())


@pytest.mark.parametrize("seconds", [12, 50])
def test_the_figure_of_solved_tasks_ends_at_the_budget(run, seconds):
    board = Leaderboard.of(arrange(suite(run, Budget(seconds=seconds))))
    against_time = profiles(board, Styles(board.methods)).axes[0]
    ends = [line.get_xydata()[-1].tolist() for line in against_time.lines]
    assert ends == [[seconds, 1], [seconds, 6 / 16]]


def test_equal_steps_are_not_equal_budgets(run):
    assert Leaderboard.of(arrange(suite(run, Budget(steps=10)))) is None


def test_cases_may_run_on_different_machines_but_the_methods_of_one_case_may_not(run):
    def groups(moves, **where):
        runs = suite(
            lambda method, **own: run(method, **own, **where if moves(own["case"], method) else {}),
            Budget(seconds=12),
        )
        return arrange(runs)

    together, by_case = groups(lambda *_: False), groups(lambda case, _: case == "b", machine="two")
    assert list(Leaderboard.of(by_case).rows()) == list(Leaderboard.of(together).rows())
    assert "buys more on some" in page(Matrix(by_case), {}).replace("\n", " ")
    assert "buys more on some" not in page(Matrix(together), {}).replace("\n", " ")
    assert Leaderboard.of(groups(lambda *ids: ids == ("b", "cheat"), machine="two")) is None
    assert Leaderboard.of(groups(lambda *ids: ids == ("b", "deep"), machine="two")) is None
    assert Leaderboard.of(groups(lambda case, _: case == "b", device="cuda")) is None


def test_published_errors_stand_beside_the_best_ranked_method(run):
    runs = [
        record.model_copy(update={"case": "burgers"}) if record.case == "b" else record
        for record in suite(run, Budget(seconds=12))
    ]
    runs.append(run("reference-solver", case="burgers", error=1e-9, oracle=True, budget=Budget(seconds=12)))
    text = " ".join(page(Matrix(arrange(runs)), {}).split())
    here = f"12 s | 1 thread of {runs[0].provenance.processor} | this report |"
    assert (
        f"| burgers | 5.0e-07 | deep | {here} | burgers | 1.0e-09 | reference-solver (oracle) | {here}"
        in text
    )
    assert (
        "| burgers | 6.7e-04 | the plain PINN with L-BFGS | about 60 s | one NVIDIA Titan X | Raissi" in text
    )


def test_a_lead_that_rests_on_one_case_leaves_the_places_open(run):
    def places(wins):
        runs = [
            run(method, error=1e-7 if method == winner else 0.5, case=f"c{case}", budget=Budget(seconds=10))
            for case, winner in enumerate(wins)
            for method in "ab"
        ]
        return Leaderboard.of(arrange(runs)).places().tolist()

    assert places("aaaaa") == [[1, 1], [2, 2]]
    assert places("aaabb") == [[1, 2], [1, 2]]


def ranking(run, **digits):
    """From the number of targets that each method reaches on each case; a dash where it is unsupported."""
    runs = [
        run(method, case=f"c{case}", budget=Budget(seconds=10), **outcome)
        for method, own in digits.items()
        for case, digit in enumerate(own)
        for outcome in [{"status": "unsupported"} if digit == "-" else {"error": 0.5 * 10.0 ** -int(digit)}]
    ]
    return Leaderboard.of(arrange(runs))


def test_a_method_gains_no_place_by_supporting_only_easy_cases(run):
    """`picky` has the larger share, 67% against 58%, and loses on every case that it runs."""
    board = ranking(run, picky="44444-----", broad="6666611111")
    assert board.methods == ["broad", "picky"]
    assert board.places().tolist() == [[1, 1], [2, 2]]


def test_a_method_loses_no_place_by_supporting_only_hard_cases(run):
    assert ranking(run, broad="6666611111", special="-----22222").methods == ["special", "broad"]


def test_methods_with_few_cases_do_not_reorder_those_with_all(run):
    """Both narrow methods beat `best` on their cases, and lose there to `second`."""
    board = ranking(run, a="33--", b="33--", second="4400", best="1166", last="0000")
    assert [method for method in board.methods if len(method) > 1] == ["best", "second", "last"]


def test_methods_that_tie_span_their_places(run):
    board = ranking(run, a="1111", b="1111", c="1111", lead="2222")
    assert board.places().tolist() == [[1, 1], [2, 4], [2, 4], [2, 4]]


def test_the_first_ranking_leaves_out_the_cases_that_were_tuned_on(run, tmp_path):
    """The tuned method wins five cases of the family that it was tuned on, and loses the four others."""
    store = Store(tmp_path)
    store.prepare()
    for case in [*"abcd", *(f"seen:k={k}" for k in range(5))]:
        for method in ("fitted:rate=0.5", "plain"):
            wins = case.startswith("seen") == (method != "plain")
            store.write(
                run(method, errors=[0.5, 1e-7 if wins else 0.5], pace=4, case=case, budget=Budget(seconds=10))
            )
    add_tunings(tmp_path, {"fitted:rate=0.5": Tuned(cases=["seen:k=1"])})
    add_tunings(tmp_path, {"never-run": Tuned(cases=["a"])})
    runs = write_report([tmp_path], tmp_path, figures=False)
    assert set(runs["method"]) == {"fitted:rate=0.5", "plain"}
    text = " ".join((tmp_path / "report.md").read_text(encoding="utf-8").split())
    assert re.findall(r"The ranking on (.*?) a run:.*?-\| \| (.*?) \| . / . \| (\d+%)", text) == [
        ("the 4 cases that no method was tuned on, within 10 s", "plain", "100%"),
        ("the 4 cases that no method was tuned on, within 1 s", "fitted (tuned)", "0%"),
        ("the 9 cases, with those that methods were tuned on, within 10 s", "fitted (tuned)", "56%"),
    ]


def test_two_tuned_ids_of_one_method_keep_apart_on_one_case():
    tunings = dict.fromkeys(["a:x=1", "a:x=2", "b:x=1"], Tuned(cases=[]))
    assert short_names(tunings, [("heat", method) for method in [*tunings, "b"]]) == {
        "a:x=1": "a:x=1 (tuned)",
        "a:x=2": "a:x=2 (tuned)",
        "b:x=1": "b (tuned)",
    }


def test_tuned_ids_that_share_no_case_are_ranked_as_one_method(run):
    ids = {"a": "net:size=9", "b": "net:size=9", "c": "net:size=9", "d": "net:size=2"}
    runs = [
        run(method, case=case, error=error, budget=Budget(seconds=10))
        for case, own in ids.items()
        for method, error in {own: 0.5 if case == "d" else 1e-7, "plain": 0.5}.items()
    ]
    groups = arrange(runs, tunings=dict.fromkeys(ids.values(), Tuned(cases=["other"])))
    text = " ".join(page(Matrix(groups), {}).split())
    assert "| net (tuned) | 4 / 4 | 75% |" in text
    assert "| net (tuned) | net:size=2 | d | | net (tuned) | net:size=9 | a, b, c |" in text
