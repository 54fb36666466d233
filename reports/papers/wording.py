"""Claims, metrics and estimates in plain words."""

import math
from collections.abc import Callable

from pinnarena.reports.output.text import bounded, number, plural, signed, with_interval
from pinnarena.reports.papers.schema import EVERY_CASE, Claim, Measure, Part
from pinnarena.reports.papers.statement import IN_DIGITS, TIMES_TO_TOLERANCE
from pinnarena.reports.papers.verdicts import Finding, Judgement
from pinnarena.reports.statistics.intervals import Estimate

UNIT_NAMES = {"cpu_seconds": "CPU seconds", "seconds": "wall seconds", "steps": "steps"}
RELATIONS = {"<": "less than", "<=": "at most", ">": "more than", ">=": "at least"}


def quantity(measure: Measure) -> str:
    unit = UNIT_NAMES[measure.unit]
    return {
        "error": "error",
        "lowest_error": "lowest error during the run",
        "mse": "MSE",
        "printed_mse": "MSE against the printed values",
        "loss": "lowest loss",
        "time": f"{unit} to tolerance",
        "loss_time": f"{unit} to a loss",
        "cost": f"total {unit}",
        "monitor": f"{measure.monitor.replace('_', ' ')} at the {measure.moment}",
    }[measure.metric]


def compared(claim: Claim) -> str:
    """What the claim's figure is."""
    if claim.not_tested:
        return ""
    if claim.in_digits:
        return f"digits gained in {quantity(claim)}"
    return f"ratio of {quantity(claim)}" if claim.compares else quantity(claim)


def requirement(claim: Claim) -> str:
    if claim.not_tested:
        return ""
    relation = "≥>" if claim.more_is_better else "≤<"
    remarks = [
        f"digits gained {relation['=' not in claim.statements[0].relation]} {claim.threshold:.3g}"
        * claim.in_digits,
        f"in {UNIT_NAMES[claim.unit]}" * (claim.metric in (*TIMES_TO_TOLERANCE, "cost")),
        "at every threshold" * bool(claim.ladder),
    ]
    remark = ", ".join(filter(None, remarks))
    return " and ".join(claim.holds_if) + f" ({remark})" * bool(remark)


def sentence(claim: Claim) -> str:
    """What will be judged, for its author to check."""
    if claim.not_tested:
        return f"It is not tested: {claim.not_tested}."
    clauses = []
    for one in claim.statements:
        relation = RELATIONS[one.relation]
        bar = f"{one.bound:.4g}"
        if one.baseline:
            share = f"1/{1 / one.bound:.4g} of" if one.bound <= 1 / 3 else f"{one.bound:.4g} times"
            bar = f"{share} " * (one.bound != 1) + f"that of {one.baseline}"
        verb = "are" if claim.metric in (*TIMES_TO_TOLERANCE, "cost") else "is"
        clauses.append(f"the {quantity(claim)} of {one.method} {verb} {relation} {bar}")
    where = f"On {'each of ' * (len(claim.cases) > 1)}{', '.join(claim.cases)}"
    elsewhere = f" on {', '.join(claim.baseline_cases)} in turn" * bool(claim.baseline_cases)
    by_case = [f"{level:g}" + f" on {case}" * (case != EVERY_CASE) for case, level in claim.tolerance.items()]
    levels = ", ".join([f"{level:g}" for level in claim.ladder] or by_case)
    tolerance = f" The tolerance is {'each of ' * bool(claim.ladder)}{levels or 'that of the case'}."
    return (
        f"{where}, in the median of {seeds_of(claim)}, {', and '.join(clauses)}{elsewhere}."
        + tolerance * (claim.metric in TIMES_TO_TOLERANCE)
    )


def seeds_of(claim: Claim) -> str:
    first, *later = claim.looks
    return plural(first, "seed") + f" (or {' or '.join(map(str, later))} while undecided)" * bool(later)


def _rough(value: float) -> str:
    rounded = float(f"{value:.2g}")
    if rounded == 1:  # "1 times higher" would say nothing
        return f"{value:.2f}"
    return (
        f"{rounded:,.0f}"
        if 100 <= rounded < 1e7
        else f"{rounded:.2g}".replace("e-0", "e-").replace("e+0", "e")
    )


def _span(low: float, high: float) -> str:
    if _rough(low) == _rough(high):
        return _rough(low) if low < math.inf else "infinitely"
    if high == math.inf:
        return f"at least {_rough(low)}"
    return f"{_rough(low)} to {_rough(high)}" if low else f"at most {_rough(high)}"


def _gain(low: float, high: float) -> str:
    """From digits."""
    if low >= 0:
        return f"{_span(10**low, 10**high)} times lower"
    if high <= 0:
        return f"{_span(10**-high, 10**-low)} times higher"
    return f"between {_gain(low, low)} and {_gain(high, high)}"


def measurement(judgement: Judgement) -> str:
    """What was measured, as a sentence: the range of the parts' medians, or the one part's with its interval."""
    claim, estimates = (
        judgement.claim,
        [one.estimate for one in judgement.parts.values() if one.estimate.seeds],
    )
    floor = -math.inf if claim.in_digits else 0
    known = [one for one in estimates if one.median != (floor, math.inf)]
    if not known:
        return f"The runs do not show the {quantity(claim)}." * bool(estimates)
    show = _gain if claim.in_digits else _span
    text = show(min(one.median.low for one in known), max(one.median.high for one in known))
    is_plural = claim.metric in (*TIMES_TO_TOLERANCE, "cost")
    if claim.compares:
        against = f"of {' or '.join(claim.baselines)}" if claim.baselines else ""
        elsewhere = f"on {', '.join(claim.baseline_cases)}" * bool(claim.baseline_cases)
        words = "than" if claim.in_digits else "times", "those" if is_plural else "that", against, elsewhere
        text += " " + " ".join(filter(None, words))
    if len(estimates) > 1:
        noun = "case" if len(judgement.parts) == len(claim.cases) else "comparison"
        text += f", over {plural(len(known), noun)}"
        text += f"; {len(estimates) - len(known)} more unknown" * (known != estimates)
    elif not ((only := known[0]).too_few or only.exact or (only.low, only.high) == (floor, math.inf)):
        text += f" (90% interval: {show(only.low, only.high)})"
    return f"The {quantity(claim)} of {' and of '.join(claim.methods)} {'are' if is_plural else 'is'} {text}."


def part_name(claim: Claim, part: Part) -> str:
    """Whatever tells it from the claim's other parts."""
    words = [f"{part.new.method} on"] * (len(claim.methods) > 1) + [part.new.case]
    if part.base and claim.baseline_cases:
        words += ["against", *[f"{part.base.method} on"] * (len(claim.baselines) > 1), part.base.case]
    elif part.base and len(claim.baselines) > 1:
        words += ["against", part.base.method]
    return " ".join(words)


def format_of(measure: Measure) -> Callable[[float], str]:
    return _small if measure.metric in (*IN_DIGITS, "monitor") else number


def _small(value: float) -> str:
    return f"{value:.2e}" if 0 < value < 1e-3 else number(value)


def figure(claim: Claim, value: float) -> str:
    return signed(value) if claim.in_digits else format_of(claim)(value)


def estimated(claim: Claim, estimate: Estimate) -> str:
    """Without its interval if the seeds are too few, which the verdict says."""
    floor = -math.inf if claim.in_digits else 0.0
    show = signed if claim.in_digits else format_of(claim)
    if estimate.seeds and estimate.too_few:
        return bounded(estimate.median, show, floor)
    return with_interval(estimate, show, floor) + " (exact)" * estimate.exact


def verdict(finding: Finding) -> str:
    return f"{finding.verdict} ({finding.reason})" if finding.reason else finding.verdict
