"""Claims, metrics and estimates in plain words."""

import math
from collections.abc import Callable

from pinnarena.reports.papers.schema import IN_DIGITS, Claim, Measure, Part
from pinnarena.reports.papers.verdicts import Finding
from pinnarena.reports.statistics import Estimate
from pinnarena.reports.text import bounded, number, signed, with_interval

UNIT_NAMES = {"cpu_seconds": "CPU seconds", "seconds": "wall seconds", "steps": "steps"}


def quantity(measure: Measure) -> str:
    unit = UNIT_NAMES[measure.unit]
    return {
        "error": "error",
        "mse": "MSE",
        "printed_mse": "MSE against the printed values",
        "loss": "lowest loss",
        "time": f"{unit} to arrive",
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
    strict = claim.compares and claim.threshold == (0 if claim.in_digits else 1)
    relation = ("≥>" if claim.at_most is None else "≤<")[strict]
    return f"{compared(claim)} {relation} {claim.threshold:g}" + " on every rung" * bool(claim.ladder)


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
