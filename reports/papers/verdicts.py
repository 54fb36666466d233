"""From a claim and its evidence to a verdict, by the rules of docs/statistics.md."""

import math
from dataclasses import dataclass, replace

from pinnarena.reports.output.text import plural, some
from pinnarena.reports.papers.evidence import Evidence
from pinnarena.reports.papers.paper import Paper
from pinnarena.reports.papers.schema import EVERY_CASE, Claim, Part, for_case
from pinnarena.reports.papers.statement import TIMES_TO_TOLERANCE
from pinnarena.reports.papers.verification import Run
from pinnarena.reports.statistics.intervals import (
    FEWEST_SEEDS,
    Bounds,
    Estimate,
    seeds_to_decide,
    sign_interval,
)
from pinnarena.reports.statistics.measures import trained, waited

SUPPORTED, DIRECTION_ONLY, INCONCLUSIVE = "supported", "direction only", "inconclusive"
CONTRADICTED, NOT_TESTED = "contradicted", "not tested"
TOO_SMALL = "not tested at the paper's size"
WORST_FIRST = (CONTRADICTED, NOT_TESTED, TOO_SMALL, INCONCLUSIVE, DIRECTION_ONLY, SUPPORTED)

NARROW = 2  # a part gets no more seeds once its interval spans less than this factor
NOTHING = sign_interval([])


@dataclass(frozen=True)
class Finding:
    verdict: str
    reason: str = ""
    estimate: Estimate = NOTHING
    whole: bool = True  # every declared run is there
    seeds: int = 0  # of the look that it stands at
    needs: int = 0  # and of the one that it has to reach


@dataclass(frozen=True)
class Judgement:
    name: str
    claim: Claim
    overall: Finding
    parts: dict[Part, Finding]
    weakest: Part | None = None  # whose estimate stands for the claim


def _side(claim: Claim, bounds: tuple[float, float]) -> int:
    """1 if all values within these bounds meet the claim, −1 if none does, and otherwise 0."""
    sign, strict = 1 if claim.more_is_better else -1, "=" not in claim.statements[0].relation
    met = [
        sign * value > sign * claim.threshold or (value == claim.threshold and not strict) for value in bounds
    ]
    return 0 if any(map(math.isnan, bounds)) else sum(met) - 1


def decide(claim: Claim, estimate: Estimate) -> tuple[str, str]:
    """The verdict that an interval gives, and a remark."""
    sign = 1 if claim.more_is_better else -1
    tie = sign * (0 if claim.in_digits else 1) if claim.compares else math.nan
    ahead = min(sign * claim.threshold, sign * estimate.low, sign * estimate.high) > tie
    if (side := _side(claim, (estimate.low, estimate.high))) > 0:
        return SUPPORTED, ""
    if side < 0:
        return CONTRADICTED, "in the claimed direction, but by less" if ahead else ""
    return DIRECTION_ONLY if ahead else INCONCLUSIVE, _what_would_decide(claim, estimate)


def _what_would_decide(claim: Claim, estimate: Estimate) -> str:
    if claim.ladder:
        return "it depends on the seed or the threshold; a claim at one stated tolerance could be decided"
    sides, seeds = [_side(claim, value) for value in estimate.values], estimate.seeds
    agreeing = max(sides.count(1), sides.count(-1))
    if 2 * agreeing <= seeds and 0 in sides:
        if claim.metric in TIMES_TO_TOLERANCE:
            return f"in {sides.count(0)} of {plural(seeds, 'seed')} a time is unknown; a larger budget could decide it"
        if claim.metric in ("error", "mse", "printed_mse"):
            return "the reference's own error hides the difference; a finer reference would decide it"
        return f"{plural(sides.count(0), 'seed')} gave no such reading; a method that reports it is needed"
    tally = f"{sides.count(1)} of {plural(seeds, 'seed')} meet it"
    if len(claim.looks) > 1:
        then = next((f"the next is {look}" for look in claim.looks if look > seeds), "this is the last")
        return f"{tally}, which does not decide it; the numbers of seeds were fixed beforehand, and {then}"
    if needed := seeds_to_decide(agreeing, seeds):
        return f"{tally}; at that rate {needed} seeds would decide it"
    return f"{tally}; the median lies near the threshold, and only many more seeds could decide it"


def at_threshold(claim: Claim, threshold: float) -> Claim:
    return claim.model_copy(update={"ladder": [], "tolerance": {EVERY_CASE: threshold}})


def reached(evidence: Evidence, claim: Claim, part: Part, seeds: int) -> list[float]:
    """The thresholds that either side reaches with most of its seeds. The others say nothing of speed."""
    return [
        threshold
        for threshold in claim.ladder
        if any(
            2 * succeeded > runs
            for succeeded, runs in (
                evidence.successes(at_threshold(claim, threshold), subject, seeds)
                for subject in part
                if subject
            )
        )
    ]


def measured(evidence: Evidence, claim: Claim, part: Part, seeds: int) -> Estimate:
    """With several thresholds, the widest interval: a verdict then needs all of them to agree."""
    if not claim.ladder:
        return evidence.estimate(claim, part, seeds)
    thresholds = (reached(evidence, claim, part, seeds) if part.base else []) or claim.ladder
    each = [evidence.estimate(at_threshold(claim, threshold), part, seeds) for threshold in thresholds]
    median = Bounds(min(one.median.low for one in each), max(one.median.high for one in each))
    low, high = min(one.low for one in each), max(one.high for one in each)
    return Estimate(median, low, high, each[0].seeds, each[0].exact, doubt=each[0].doubt)


def _is_narrow(claim: Claim, estimate: Estimate) -> bool:
    if claim.in_digits:
        return estimate.high - estimate.low < math.log10(NARROW)
    return estimate.high < NARROW * estimate.low


def _find(evidence: Evidence, claim: Claim, part: Part) -> Finding:
    """At the first look that settles it. Seeds that were run for other claims do not move it on."""
    protocol, (first, *later) = evidence.verification.protocol, claim.looks
    finding = replace(_look(evidence, claim, part, first), seeds=first, needs=first)
    for seeds in (seeds for seeds in later if seeds <= protocol.most_seeds):
        values = finding.estimate.values
        is_censored = 2 * sum(_side(claim, value) == 0 for value in values) > len(
            values
        )  # seeds would not help
        if not finding.whole or finding.verdict not in (INCONCLUSIVE, DIRECTION_ONLY) or is_censored:
            break
        if _is_narrow(claim, finding.estimate):
            break
        if not (further := _look(evidence, claim, part, seeds)).whole:
            reason = f"undecided at {finding.seeds} seeds, and now at {further.reason}"
            return replace(finding, verdict=INCONCLUSIVE, reason=reason, whole=False, needs=seeds)
        finding = replace(further, seeds=seeds, needs=seeds)
    if (
        later
        and finding.whole
        and finding.verdict in (INCONCLUSIVE, DIRECTION_ONLY)
        and _is_narrow(claim, finding.estimate)
    ):
        return replace(
            finding, reason="it lies at the threshold: its interval spans less than a factor of two"
        )
    shortfall = for_case(protocol.smaller, part.new.case)
    if finding.verdict == CONTRADICTED and shortfall and claim.role != "control":
        return replace(finding, verdict=TOO_SMALL, reason=f"it fails here, with {shortfall}")
    return finding


def _look(evidence: Evidence, claim: Claim, part: Part, declared: int) -> Finding:
    cells = [evidence.cell(subject, declared) for subject in part if subject]
    for run in (run for cell in cells for run in cell.runs):
        if run.oracle:
            return Finding(NOT_TESTED, f"{run.method} has seen the reference", whole=False)
        if not run.facts.has_reference and claim.metric not in ("loss", "loss_time", "cost", "monitor"):
            return Finding(NOT_TESTED, f"the solution of {run.case} is not known", whole=False)
        if run.status == "unsupported":
            return Finding(NOT_TESTED, f"{run.method} is unsupported: {run.reason}", whole=False)
    seeds = len(set.intersection(*({run.seed for run in cell.counted} for cell in cells)))
    if not seeds:
        return Finding(NOT_TESTED, "its runs are missing", whole=False)
    for cell in (cell for cell in cells if not any(map(trained, cell.runs))):
        return Finding(NOT_TESTED, f"every run of {cell.method} crashed", whole=False)
    estimate = measured(evidence, claim, part, declared)
    if seeds < declared:
        capped = evidence.verification.protocol.most_seeds < declared
        advice = f"it needs a protocol with {declared}" if capped else "it needs the missing runs"
        return Finding(
            INCONCLUSIVE, f"{seeds} of {plural(declared, 'seed')}; {advice}", estimate, whole=False
        )
    if estimate.seeds < seeds and not estimate.exact:
        return Finding(
            INCONCLUSIVE,
            "its runs differ in hardware or code; it needs verify --retime",
            estimate,
            whole=False,
        )
    if estimate.doubt:
        return Finding(INCONCLUSIVE, estimate.doubt, estimate, whole=False)
    if estimate.too_few:
        return Finding(INCONCLUSIVE, f"an interval needs {FEWEST_SEEDS} seeds", estimate)
    verdict, remark = decide(claim, estimate)
    crashed = [run.method for cell in cells for run in cell.runs if run.status == "crashed"]
    if crashed and verdict != SUPPORTED:
        remark = (
            f"{plural(len(crashed), 'run')} of {some(crashed)} crashed; it needs them mended and run again"
        )
    return Finding(verdict, remark, estimate)


def judge(evidence: Evidence, name: str) -> Judgement:
    """A claim says that all of its parts hold, so it fares as the weakest does."""
    claim = evidence.paper.claims[name]
    if claim.not_tested:
        return Judgement(name, claim, Finding(NOT_TESTED, claim.not_tested), {})
    # CPU seconds miss the work of a GPU, or of whatever a run waited for.
    elsewhere = evidence.verification.device != "cpu" or any(map(waited, evidence.runs_of(claim)))
    if claim.unit == "cpu_seconds" and elsewhere:
        claim = claim.model_copy(update={"unit": "seconds"})
    parts = {part: _find(evidence, claim, part) for part in claim.parts}

    def strength(part: Part) -> tuple[int, float]:
        median = parts[part].estimate.median
        return WORST_FIRST.index(parts[part].verdict), median.low if claim.more_is_better else -median.high

    weakest = min(parts, key=strength)
    findings, overall = list(parts.values()), parts[weakest]
    verdicts = [finding.verdict for finding in findings]
    if absent := [finding for finding in findings if finding.verdict == NOT_TESTED]:
        if len(absent) == len(findings):
            return Judgement(name, claim, absent[0], parts)
        reason = f"{len(absent)} of {len(findings)} parts not tested: {absent[0].reason}"
        return Judgement(name, claim, Finding(INCONCLUSIVE, reason, whole=False), parts)
    if short := [finding for finding in findings if not finding.whole]:
        reason = min(short, key=lambda finding: finding.estimate.seeds).reason
        overall = Finding(INCONCLUSIVE, reason, overall.estimate, whole=False)
    elif len(set(verdicts)) > 1:
        tally = ", ".join(f"{verdicts.count(kind)} {kind}" for kind in WORST_FIRST[::-1] if kind in verdicts)
        advice = f"; in the weakest, {overall.reason}" * (overall.verdict in (INCONCLUSIVE, TOO_SMALL))
        overall = Finding(overall.verdict, f"parts: {tally}{advice}", overall.estimate)
    elif overall.reason and len({finding.reason for finding in findings}) > 1:
        overall = replace(overall, reason=f"in the weakest of {len(findings)} parts, {overall.reason}")
    return Judgement(name, claim, overall, parts, weakest)


def judge_all(evidence: Evidence) -> list[Judgement]:
    claims = evidence.paper.claims
    return [judge(evidence, name) for name in sorted(claims, key=lambda name: claims[name].role != "primary")]


def needed(evidence: Evidence, judgements: list[Judgement]) -> list[Run]:
    """The protocol's runs, and the further seeds of the parts that were undecided."""
    verification, parts = evidence.verification, (item for one in judgements for item in one.parts.items())
    further = [run for part, found in parts for run in verification.runs_of(filter(None, part), found.needs)]
    return list(dict.fromkeys([*verification.runs, *further]))


def published(paper: Paper, claim: Claim, part: Part) -> float:
    """What the paper's own tables give for a part, or NaN."""
    if claim.metric not in ("error", "mse", "printed_mse", "cost"):
        return math.nan
    entries = {
        subject: value
        for table in paper.tables.values()
        if table.metric.removeprefix("printed_") == claim.metric.removeprefix("printed_")
        and table.timed == claim.timed
        for subject, value in table.entries.items()
    }
    new = entries.get(part.new, math.nan)
    if not part.base:
        return new
    base = entries.get(part.base, math.nan)
    return math.log10(base / new) if claim.in_digits else new / base


def against_itself(paper: Paper, claim: Claim) -> dict[Part, float]:
    """The parts in which the paper's own tables miss its claim."""
    values = {part: published(paper, claim, part) for part in claim.parts}
    return {
        part: value
        for part, value in values.items()
        if not math.isnan(value) and _side(claim, (value, value)) < 0
    }
