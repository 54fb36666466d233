"""Planted claims, whose truth is known, must get the right verdicts."""

import math
from collections import Counter

import numpy as np
import pytest

from pinnarena.bench.store import Budget, Picture
from pinnarena.reports.papers.schema import Claim
from pinnarena.reports.papers.verdicts import decide
from pinnarena.reports.statistics.intervals import sign_interval

REPEATS = 100


@pytest.fixture
def race(run):
    """Runs of old and new that arrive at the given steps. The budget is 1,000."""

    def make(old, new, **options):
        return [
            run(method, seed, arrives=step, **options)
            for method, steps in (("old", old), ("new", new))
            for seed, step in enumerate(steps)
        ]

    return make


@pytest.fixture
def simulate(race, judged):
    """Verdicts on "a ratio of at most 0.67" over many sweeps, and how often the truth is covered."""

    def make(ratio, typical, noise):
        rng, verdicts, covered = np.random.default_rng(0), Counter(), 0
        for _ in range(REPEATS):
            old = typical * rng.lognormal(0, 0.3, 8)
            new = old * ratio * rng.lognormal(0, noise, 8)
            finding = judged(race(old, new, steps=np.arange(4.0, 1001, 4)), seeds=8).overall
            verdicts[finding.verdict] += 1
            covered += finding.estimate.low <= ratio <= finding.estimate.high
        return verdicts, covered / REPEATS

    return make


@pytest.mark.parametrize(
    ("ratio", "typical", "noise", "verdict"),
    [
        (0.4, 400, 0.15, "supported"),
        (0.2, 1500, 0.15, "supported"),  # the baseline seldom arrives
        (1.1, 300, 0.15, "contradicted"),
        (5.0, 400, 0.15, "contradicted"),  # the new method seldom does
        (0.67, 300, 0.1, "direction only"),
        (0.3, 10_000, 0.15, "inconclusive"),  # true, but neither arrives
        (0.8, 200, 1.5, "inconclusive"),
    ],
)
def test_planted_time_claims(simulate, ratio, typical, noise, verdict):
    verdicts, coverage = simulate(ratio, typical, noise)
    assert verdicts[verdict] >= 0.8 * REPEATS
    assert coverage >= 0.88


@pytest.mark.parametrize(("ratio", "wrong"), [(0.68, "supported"), (0.66, "contradicted")])
def test_censoring_does_not_make_wrong_verdicts_at_the_threshold(simulate, ratio, wrong):
    verdicts, coverage = simulate(ratio, typical=1000, noise=0.4)  # half of the baseline's runs are cut short
    assert verdicts[wrong] <= 0.05 * REPEATS
    assert coverage >= 0.9


@pytest.mark.parametrize(
    ("digits", "verdict"), [(1.0, "supported"), (0.1, "contradicted"), (0.5, "direction only")]
)
def test_planted_accuracy_claims(run, judged, digits, verdict):
    rng, verdicts = np.random.default_rng(1), Counter()
    for _ in range(REPEATS):
        runs = [run("old", seed, error=10 ** rng.normal(-1, 0.1)) for seed in range(5)]
        runs += [run("new", seed, error=10 ** rng.normal(-1 - digits, 0.1)) for seed in range(5)]
        verdicts[judged(runs, holds_if="error(new) <= error(old) / 10^0.5").overall.verdict] += 1
    assert verdicts[verdict] >= 0.85 * REPEATS


def test_a_smaller_gain_contradicts_and_says_so(race, judged):
    finding = judged(race([100] * 5, [80] * 5)).overall
    assert (finding.verdict, finding.reason) == ("contradicted", "in the claimed direction, but by less")


def test_a_tie_is_not_better(race, judged):
    assert (
        judged(race([100] * 5, [100] * 5), holds_if="time(new) < time(old)").overall.verdict == "contradicted"
    )
    assert (
        judged(race([100] * 5, [50] * 5), unit="steps", holds_if="2 * time(new) <= time(old)").overall.verdict
        == "supported"
    )


def test_diverged_runs_count_against_their_method(run, judged):
    runs = [run("old", seed) for seed in range(5)]
    runs += [run("new", seed, arrives=10, status="diverged", rel_l2=None) for seed in range(5)]
    assert judged(runs).overall.verdict == "contradicted"
    assert judged(runs, holds_if="error(new) < error(old)").overall.verdict == "contradicted"


def test_only_the_declared_seeds_count_and_all_of_them_must(race, judged):
    short = judged(race([100] * 7, [10] * 7), seeds=8).overall
    assert (short.verdict, short.reason) == ("inconclusive", "7 of 8 seeds; it needs the missing runs")
    assert short.estimate.median.value == pytest.approx(0.1)
    extra = judged(race([100] * 20, [10] * 4 + [200] + [10] * 15)).overall
    assert (extra.verdict, extra.estimate.seeds) == ("inconclusive", 5)


@pytest.mark.parametrize("new", [10, 500])
def test_a_subset_of_cases_gives_the_claim_no_verdict(race, judged, new):
    judgement = judged(race([100] * 5, [new] * 5), cases=["toy", "other"])
    verdicts = [finding.verdict for finding in judgement.parts.values()]
    assert verdicts == ["supported" if new == 10 else "contradicted", "not tested"]
    assert judgement.overall.verdict == "inconclusive"
    assert judgement.overall.estimate.seeds == 0


def test_a_claim_fares_as_its_weakest_part(race, judged):
    runs = race([100] * 5, [10] * 5) + race([100] * 5, [300] * 5, case="other")
    judgement = judged(runs, cases=["toy", "other"])
    assert (judgement.overall.verdict, judgement.weakest.new.case) == ("contradicted", "other")
    assert judgement.overall.estimate.median.value == pytest.approx(3)


@pytest.mark.parametrize(
    ("change", "verdict", "reason"),
    [
        ({"status": "crashed"}, "inconclusive", "1 run of new crashed"),
        ({"budget": Budget(steps=2000)}, "inconclusive", "4 of 5"),
        ({"made": {"device": "cuda"}}, "inconclusive", "4 of 5"),
        ({"made": {"machine": "two"}}, "inconclusive", "--retime"),
        ({"made": {"source": "later"}}, "inconclusive", "--retime"),
        ({"made": {"versions": {"torch": "3"}}}, "inconclusive", "--retime"),
        ({"key": "other"}, "inconclusive", "1 of 5"),
        ({"oracle": True}, "not tested", "seen the reference"),
        ({"status": "unsupported", "reason": "no ramp"}, "not tested", "no ramp"),
    ],
)
def test_a_run_that_does_not_belong_withholds_the_verdict(run, race, judged, change, verdict, reason):
    finding = judged([*race([100] * 5, [10] * 4), run("new", 4, arrives=10, **change)]).overall
    assert finding.verdict == verdict
    assert reason in finding.reason


def test_waiting_does_not_count_on_a_cpu_but_wall_time_does_on_a_gpu(run, judged):
    for device, verdict in (("cpu", "contradicted"), ("cuda", "supported")):
        runs = [run("old", seed, busy=10, made={"device": device}) for seed in range(5)]
        runs += [run("new", seed, made={"device": device}) for seed in range(5)]
        assert judged(runs, device=device).overall.verdict == verdict


def test_a_ladder_needs_every_threshold_that_is_reached(run, race, judged):
    claim = {"holds_if": "loss_time(new) <= 0.67 * loss_time(old)", "ladder": [0.5, 0.05, 1e-9]}
    assert judged(race([100] * 5, [20] * 5), **claim).overall.verdict == "supported"
    assert judged(race([20] * 5, [100] * 5), **claim).overall.verdict == "contradicted"
    assert judged(race([1e9] * 5, [1e8] * 5), **claim).overall.verdict == "inconclusive"
    runs = race([100] * 5, [20] * 5)
    for record in runs[5:]:  # first to the upper threshold, but it stalls above the next
        record.curve.losses["initial"][:] += 0.06
    assert judged(runs, **claim).overall.verdict == "inconclusive"


def test_deterministic_methods_need_no_interval(run, judged):
    runs = [run("old", 0, error=1e-2, deterministic=True), run("new", 0, error=1e-5, deterministic=True)]
    finding = judged(runs, holds_if="error(new) <= error(old) / 10", seeds=1).overall
    assert (finding.verdict, finding.estimate.low) == ("supported", pytest.approx(3))
    assert judged(runs, holds_if="cost(new) <= 2 * cost(old)", seeds=1).overall.verdict == "inconclusive"


def test_cases_can_be_compared_and_monitors_read(run, judged):
    runs = [
        run("new", seed, case=case, monitors={"norm": np.linspace(start, 1, 1000)})
        for seed in range(5)
        for case, start in (("toy", 1e-4), ("other", 1e-1))
    ]
    claim = {"monitor": "norm", "baseline_cases": "other"}
    claim["holds_if"] = "monitor(new) <= monitor(new on baseline_cases) / 100"
    start = judged(runs, **claim, moment="start").overall
    assert (start.verdict, start.estimate.median.value) == ("supported", pytest.approx(1e-3))
    assert judged(runs, **claim).overall.verdict == "contradicted"


def test_errors_on_given_points_against_the_truth_and_the_printed_values(run, judged):
    x = np.linspace(0, 1, 501)
    picture = Picture(axes={"x": x}, reference={"u": np.exp(-x)}, error={"u": 0.01 * x})
    runs = [run("new", seed, picture=picture) for seed in range(5)]
    points = "[points.toy]\nat = [0.5, 1]\nprinted = [0.6, 0.4]"
    expected = {
        "mse": (0.005**2 + 0.01**2) / 2,
        "printed_mse": ((math.exp(-0.5) + 0.005 - 0.6) ** 2 + (math.exp(-1) + 0.01 - 0.4) ** 2) / 2,
    }
    for metric, value in expected.items():
        finding = judged(runs, points, holds_if=f"{metric}(new) <= 1").overall
        assert finding.estimate.median.value == pytest.approx(value)


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("error(new) <= error(old) / 10", "contradicted"),
        ("error(new) <= 0.1 * error(old)", "contradicted"),
        ("error(old) >= 10 * error(new)", "contradicted"),
        ("10 × error(new) ≤ error(old)", "contradicted"),
        ("error(new) <= error(old) / 4", "supported"),
        ("error(old) > error(new) * 4", "supported"),
        ("error(new) >= error(old) / 10**1", "supported"),
        ("error(new) <= 0.1", "supported"),
        ("0.1 <= error(new)", "contradicted"),
    ],
)
def test_a_fifth_of_the_error_is_judged_as_the_statement_reads(run, judged, statement, verdict):
    runs = [
        run(name, seed, error=error) for name, error in (("old", 0.05), ("new", 0.01)) for seed in range(5)
    ]
    assert judged(runs, holds_if=statement).overall.verdict == verdict


def test_a_crash_fails_its_seed_and_supports_no_claim(run, race, judged):
    def verdict(crashing, count, statement):
        runs = [
            run(one.method, one.seed, status="crashed")
            if one.method == crashing and one.seed < count
            else one
            for one in race([100] * 8, [10] * 8)
        ]
        return judged(runs, holds_if=statement, seeds=8).overall.verdict

    assert verdict("new", 7, "error(new) < error(old)") == "contradicted"
    assert verdict("new", 4, "error(new) < error(old)") == "inconclusive"
    assert verdict("new", 7, "error(old) < error(new)") == "inconclusive"
    assert verdict("new", 7, "error(new) >= 0.5") == "inconclusive"
    assert verdict("new", 8, "error(new) < error(old)") == "not tested"


def test_a_method_that_waits_for_its_work_is_judged_in_wall_seconds(run, judged):
    runs = [run("old", seed) for seed in range(5)]
    runs += [run("new", seed, pace=0.001, busy=130, waited_seconds=129) for seed in range(5)]
    finding = judged(runs).overall
    assert (finding.verdict, finding.estimate.median.value) == ("contradicted", pytest.approx(13))


def test_an_undecided_claim_says_what_would_decide_it(run, race, judged):
    assert "at that rate 13 seeds" in judged(race([100] * 5, [10] * 4 + [200])).overall.reason
    assert "a larger budget" in judged(race([1e6] * 5, [1e5] * 5)).overall.reason
    coarse = {"reference_error": 1e-3}
    runs = [
        run(m, seed, error=e, known=coarse) for m, e in (("old", 2e-3), ("new", 1.1e-3)) for seed in range(5)
    ]
    finding = judged(runs, holds_if="error(new) < error(old)").overall
    assert (finding.verdict, "a finer reference" in finding.reason) == ("inconclusive", True)


def gains(run, digits):
    steps = np.array([1000.0])
    return [
        run(method, seed, error=10.0 ** (-1 - gain * (method == "new")), steps=steps)
        for seed, gain in enumerate(digits)
        for method in ("old", "new")
    ]


@pytest.mark.parametrize(
    ("digits", "verdict", "seeds", "needs"),
    [
        ([2] * 5 + [0] * 11, "supported", 5, 5),  # later seeds cannot undo a verdict
        ([2, 2, 2, 2, 0], "inconclusive", 5, 16),
        ([2, 2, 2, 2, 0] + [2] * 11, "supported", 16, 16),
        ([0.9, 1.1, 0.95, 1.05, 1], "direction only", 5, 5),  # it lies at its threshold
    ],
)
def test_only_an_undecided_part_gets_more_seeds(run, judged, digits, verdict, seeds, needs):
    (part,) = judged(
        gains(run, digits), holds_if="error(new) <= error(old) / 10", seeds=[5, 16, 32]
    ).parts.values()
    assert (part.verdict, part.seeds, part.needs) == (verdict, seeds, needs)


def test_no_further_seed_is_advised_after_the_last_look(run, judged):
    """22 of 32 would decide a single look, but the earlier looks have spent most of the 5%."""
    runs, claim = gains(run, [0.2, 2, 2] * 10 + [2, 2]), {"holds_if": "error(new) <= error(old) / 10"}
    assert judged(runs, seeds=32, **claim).overall.verdict == "supported"
    overall = judged(runs, seeds=[5, 16, 32], **claim).overall
    assert overall.verdict == "direction only"
    assert overall.reason.startswith("22 of 32 seeds meet it, which does not decide it")


def test_before_the_last_look_only_the_next_one_is_advised():
    """At 4 of 5 a single look would need 13 seeds, which this claim may not use."""
    claim = Claim(says="It gains", holds_if="error(new) <= error(old) / 10", cases="toy", seeds=[5, 16, 32])
    assert decide(claim, sign_interval([2, 2, 2, 2, 0]))[1].endswith("beforehand, and the next is 16")


def test_a_claim_does_not_lie_at_its_threshold_because_one_part_does(run, judged):
    wide = [one.model_copy(update={"case": "other"}) for one in gains(run, [2, 2, 2, 2, 0.5, 0.5])]
    claim = {"holds_if": "error(new) <= error(old) / 10", "seeds": [5, 6], "cases": ["toy", "other"]}
    overall = judged(gains(run, [0.9, 1.1, 0.95, 1.05, 1]) + wide, **claim).overall
    assert overall.reason.startswith("in the weakest of 2 parts, it lies at the threshold")


def test_looking_three_times_makes_few_wrong_verdicts_at_the_threshold(run, judged):
    rng, claim = np.random.default_rng(0), {"holds_if": "error(new) <= error(old) / 10", "seeds": [5, 10, 20]}
    verdicts = Counter(
        judged(gains(run, rng.normal(1, 1, 20)), **claim).overall.verdict for _ in range(2 * REPEATS)
    )
    assert 0 < max(verdicts["supported"], verdicts["contradicted"]) <= 0.075 * 2 * REPEATS


def test_a_smaller_protocol_contradicts_nothing(run, judged):
    source = {
        "holds_if": "error(new) <= error(old) / 10",
        "more": '[protocols.smoke.smaller]\ntoy = "half the width"',
    }
    finding = judged(gains(run, [0] * 5), **source).overall
    assert (finding.verdict, finding.reason) == (
        "not tested at the paper's size",
        "it fails here, with half the width",
    )
