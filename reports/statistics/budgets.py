"""The same runs as they stood after a part of their budget."""

from dataclasses import replace

from pinnarena.bench.store import Budget, Record
from pinnarena.reports.statistics.comparison import Group
from pinnarena.reports.statistics.measures import as_judged, overran


def at_share(group: Group, share: float) -> Group:
    """Schedules still follow the whole budget, so a method that decays its rate may do better in a short run."""
    limits = {unit: limit * share for unit, limit in group.budget if limit}
    if share == 1 or not limits or not group.facts.has_reference:
        return group
    if "steps" in limits:
        limits["steps"] = max(1, round(limits["steps"]))
    budget = Budget(**limits)
    cells = [replace(cell, runs=[_within(run, budget) for run in cell.runs]) for cell in group.cells]
    return replace(group, budget=budget, cells=cells)


def _within(run: Record, budget: Budget) -> Record:
    run = run.model_copy(update={"budget": budget})
    if run.status == "diverged" and overran(run):  # it had not yet
        run = run.model_copy(update={"status": "finished", "reason": ""})
    return as_judged(run)
