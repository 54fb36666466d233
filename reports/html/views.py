"""All that the page can show, as plain data. Its script only selects and lays out, and computes no statistic."""

import html
import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from latex2mathml.converter import convert_to_element

from pinnarena.bench.store import Record
from pinnarena.reports.benchmark.curves import with_curves
from pinnarena.reports.benchmark.leaderboard import TARGETS, fairest
from pinnarena.reports.benchmark.matrix import Matrix
from pinnarena.reports.output.figures import AXIS_NAMES
from pinnarena.reports.output.text import Bold, number, scientific
from pinnarena.reports.statistics.budgets import at_share
from pinnarena.reports.statistics.comparison import Cell, Group
from pinnarena.reports.statistics.measures import errors, evaluation_times, final_error, losses

SHARES = 1, 0.1, 0.01  # of the budget
MOST_CURVES, CURVE_POINTS = 10, 80  # for one method on one case


def _finite(value: float) -> float | None:
    return float(f"{value:.4g}") if math.isfinite(value) else None


def views(groups: list[Group], labels: list[str]) -> Iterator[dict[str, Any]]:
    """One for each budget. A table has a row a method and a column a group, and an entry is text, bold and value."""
    known = [group for group in groups if group.facts.has_reference and any(dict(group.budget).values())]
    for share in SHARES if known else SHARES[:1]:
        cut = [at_share(group, share) for group in groups]
        budgets, matrix = {str(group.budget) for group in cut}, Matrix(cut)
        times = {"own": _times(matrix, labels)}
        for tolerance in TARGETS.tolist():
            times[f"{tolerance:g}"] = _times(
                Matrix([replace(group, asked=tolerance) for group in cut]), labels
            )
        kinds = sorted({kind for group in cut for kind in group.facts.kinds})
        boards = {kind: fairest([g for g in cut if kind in (*g.facts.kinds, "")]) for kind in ("", *kinds)}
        yield {
            "share": f"{share:g}",
            "name": (len(budgets) == 1 and budgets.pop()) or f"{share:.0%} of each budget",
            "errors": [[_error(matrix, label, group) for group in cut] for label in labels],
            "times": times,
            "rankings": {kind: [board.scope, list(board.rows())] for kind, board in boards.items() if board},
        }


def _error(matrix: Matrix, label: str, group: Group) -> list[Any]:
    text, cell = matrix.error(label, group), matrix.cells.get((label, group))
    known = cell and cell.counted and group.facts.has_reference
    return [text, isinstance(text, Bold), _finite(cell.error.median.high) if cell and known else None]


def _times(matrix: Matrix, labels: list[str]) -> dict[str, Any]:
    def entry(label: str, group: Group) -> list[Any]:
        if not (text := matrix.time(label, group)):
            return ["", False, None]
        median = matrix.cells[label, group].time(group.tolerance, group.unit).median
        return [text, isinstance(text, Bold), _finite(median.high)]

    return {
        "sentences": " ".join(matrix.sentences()),
        "tolerances": [
            _finite(group.tolerance) if group.facts.has_reference else None for group in matrix.groups
        ],
        "entries": [[entry(label, group) for group in matrix.groups] for label in labels],
    }


def outline(group: Group) -> dict[str, Any]:
    return {
        "name": group.name,
        "kinds": group.facts.kinds,
        "unit": AXIS_NAMES[group.unit],
        "methods": [cell.label for cell in group.cells],
    }


def details(group: Group) -> dict[str, Any]:
    facts = group.facts
    return {
        "measure": "relative L2 error" if facts.has_reference else "loss, as the method reports it",
        "equations": [[name, _typeset(latex)] for name, latex in facts.latex.items()],
        "runs": [_runs(group, cell) for cell in group.cells],
    }


def _typeset(latex: str) -> Any:
    """MathML as nested lists, from which the page builds elements. No markup in a record can reach it."""

    def nested(element: Element) -> list[Any]:
        styles = {
            name: value for name, value in element.attrib.items() if name in ("stretchy", "mathvariant")
        }
        return [element.tag, styles, html.unescape(element.text or ""), *map(nested, element)]

    try:
        return nested(convert_to_element(latex))
    except Exception:  # the converter's errors have no common base
        return latex


def _runs(group: Group, cell: Cell) -> dict[str, Any]:
    return {
        "command": "" if cell.imported else _command(group, cell),
        "seeds": [
            [
                str(run.seed),
                run.status,
                scientific(final_error(run)),
                f"{run.steps:,}",
                number(run.seconds),
                run.reason,
            ]
            for run in cell.runs
        ],
        "curves": [_curve(group, run) for run in with_curves(cell, group)[:MOST_CURVES]],
    }


def _curve(group: Group, run: Record) -> list[Any]:
    kept = np.unique(np.linspace(0, run.curve.step.size - 1, CURVE_POINTS).round().astype(int))
    columns = evaluation_times(run, group.unit), (errors if group.facts.has_reference else losses)(run)
    return [run.seed, *(list(map(_finite, column[kept].tolist())) for column in columns)]


def _command(group: Group, cell: Cell) -> str:
    run, seeds = cell.runs[0], [run.seed for run in cell.runs]
    words = [
        "pinnarena",
        "run",
        "--case",
        run.case,
        "--method",
        run.method,
        "--seeds",
        f"{seeds[0]}-{seeds[-1]}",
    ]
    for unit, limit in group.budget:
        words += [f"--{unit.replace('_', '-')}", f"{limit:.15g}"] if limit else []
    words += ["--device", run.provenance.device] * (run.provenance.device != "cpu")
    words += ["--threads", str(run.provenance.threads)] * (run.provenance.threads > 1)
    return shlex.join(words)
