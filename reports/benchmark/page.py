"""`report.md`: the answer first, then each case, then what failed and where the runs came from."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from pinnarena.reports.benchmark import no_reference, published
from pinnarena.reports.benchmark.cautions import cautions, left_out
from pinnarena.reports.benchmark.leaderboard import EXPLANATION, TASK, rankings
from pinnarena.reports.benchmark.matrix import Matrix, median_error
from pinnarena.reports.output.text import (
    batches,
    bounded,
    escape,
    latex_block,
    number,
    scientific,
    signed,
    some,
    table,
    with_interval,
)
from pinnarena.reports.statistics.comparison import Cell, Group, compare_errors, compare_times
from pinnarena.reports.statistics.leaders import Lead, significantly_faster
from pinnarena.reports.statistics.measures import (
    Unit,
    below_reference,
    final_error,
    found,
    overran,
    scored_off_grid,
    time_to_tolerance,
)
from pinnarena.reports.statistics.selection import Stale

LONGEST_REASON = 300
WIDEST, MOST_ROWS = 110, 40  # characters and methods in the opening tables, which a terminal shows too

KEY = """\
Errors are relative L2 errors at the end of the run. A run has reached the tolerance when a running median of
its error is within it and stays there. Figures are medians over seeds; round brackets give the range
of the seeds, and square brackets the exact 90% sign interval of the ratios between runs of equal seed.
A run that its budget cut short gives only a bound (≥, ≤). One that diverged, crashed or stopped
by itself above the tolerance never reaches it.
Digits gained is log₁₀(baseline's error / method's error): +1 is ten times more accurate. A time ratio is
method / baseline: below 1 is faster, and it is unknown if neither reaches the tolerance.
A step's cost differs between methods."""

# Captions in plain text and relative paths, by group, or under "leaderboard" or "settings".
Images = Mapping[Group | str, Sequence[tuple[str, str]]]
UNIT_HEADINGS = {"steps": "Steps", "seconds": "Seconds", "cpu_seconds": "CPU seconds"}


def page(matrix: Matrix, images: Images, stale: Sequence[Stale] = ()) -> str:
    blocks, groups = ["# Benchmark report"], matrix.groups
    if not groups:
        return f"{blocks[0]}\n\n{escape(left_out(stale)) if stale else 'No run has been stored yet.'}\n"
    boards = rankings(groups)
    blocks += [
        escape(" ".join(matrix.sentences())),
        *([*boards[0].blocks(), TASK] if boards else ()),
        *_matrix(matrix),
    ]
    if notes := [f"- {escape(caution)}" for caution in cautions(groups, stale)]:
        blocks.append("\n".join(notes))
    if boards:
        blocks += ["## Across the cases", EXPLANATION, *_shown(images, "leaderboard")]
        blocks += [block for board in boards[1:] for block in board.blocks()]
    if beside := list(published.rows(matrix)):
        blocks += ["## Beside published errors", published.CAPTION, table(published.HEADINGS, beside)]
    blocks += _tuned(groups)
    if "settings" in images:
        blocks += ["## The effect of each setting", *_shown(images, "settings")]
    if matrix.known:
        blocks += [*_leaders(matrix), "## How to read the tables", KEY]
    for group in groups:
        blocks += [*_section(group), *_shown(images, group)]
    return "\n\n".join([*blocks, *failures(groups), *origins(groups)]) + "\n"


def _shown(images: Images, group: Group | str) -> Iterator[str]:
    for caption, path in images.get(group, ()):
        yield from (f"![Figure]({path})", f"*{escape(caption)}*")


def _tuned(groups: list[Group]) -> Iterator[str]:
    cases: dict[tuple[str, str], list[str]] = defaultdict(list)
    for group in groups:
        for cell in (cell for cell in group.cells if cell.tuned_name):
            cases[cell.name, cell.method].append(group.name)
    if cases:
        rows = [[*ids, "all" if len(own) == len(groups) else ", ".join(own)] for ids, own in cases.items()]
        yield from ("## The tuned settings", table(["Method", "Id", "Cases"], sorted(rows)))


def _matrix(matrix: Matrix) -> Iterator[str]:
    labels = matrix.labels
    if len(labels) > MOST_ROWS:
        errors = {cell.label: cell.error.median.high for cell in matrix.groups[0].cells}
        labels = sorted(
            sorted(labels, key=lambda label: errors.get(label, math.inf))[:MOST_ROWS], key=labels.index
        )
        yield f"These are the {MOST_ROWS} most accurate of {len(matrix.labels):,} methods on the first case."
    columns = {
        group.name: [
            tuple(filter(None, (matrix.error(one, group), matrix.time(one, group)))) for one in labels
        ]
        for group in matrix.groups
    }
    widths = {
        name: 7 + max(len(name), *(len(", ".join(entry)) for entry in own)) for name, own in columns.items()
    }
    for names in batches(widths, WIDEST - min(max(map(len, labels)), 40)):
        yield table(["Method", *names], zip(labels, *map(columns.get, names), strict=True))
    meaning = (
        "An entry is the median relative L2 error, and then the median time to the case's tolerance. Bold is "
        "significantly better than every other method. "
    )
    yield escape(meaning * bool(matrix.known) + matrix.key())


def _leaders(matrix: Matrix) -> Iterator[str]:
    def named(lead: Lead | None) -> list[str]:
        return [lead.cell.name, f"no: {lead.doubt}" if lead.doubt else "yes"] if lead else ["none", "–"]

    yield "## The leaders"
    yield (
        "The leader has the best median. A lead is significant if its paired 90% interval against every other "
        "method excludes a tie."
    )
    yield table(
        ["Case", "Most accurate", "Significant?", "Tolerance", "First to it", "Significant?"],
        [
            [
                group.name,
                *named(matrix.accurate[group]),
                f"{group.tolerance:.3g}",
                *named(matrix.quick[group]),
            ]
            for group in matrix.known
        ],
    )


def _section(group: Group) -> Iterator[str]:
    facts, unit = group.facts, group.unit
    why = facts.tolerance_reason
    if group.tolerance < group.asked:
        why = f"half the error of doing nothing, in place of {group.asked:g}"
    elif group.tolerance != facts.tolerance:
        why = f"set for this report; the case's own is {facts.tolerance:g}"
    yield f"## {escape(group.name)}"
    yield escape(
        f"Problem: {facts.title or group.case}. Budget: {str(group.budget) or 'none'}. "
        + (
            f"Tolerance: {group.tolerance:.3g} ({why})."
            if facts.has_reference
            else "Its solution is not known."
        )
    )
    yield latex_block(facts.latex)
    if not facts.has_reference:
        headers, rows = no_reference.residuals(group)
        yield no_reference.RESIDUALS
        yield table(
            [*headers, "Notes"], [[*row, _notes(cell)] for row, cell in zip(rows, group.cells, strict=True)]
        )
        yield from (table(*one) for one in no_reference.distances(group))
        yield no_reference.CAUTION
        return
    units: list[Unit] = list(dict.fromkeys([unit, "steps"]))
    yield table(
        [
            "Method",
            "Error",
            "Seeds within tolerance",
            *(f"{UNIT_HEADINGS[unit]} to tolerance" for unit in units),
            "Notes",
        ],
        [
            [
                cell.label,
                _error(cell),
                f"{cell.successes(group.tolerance)} / {len(cell.counted)}",
                *(_time(cell, group.tolerance, unit) for unit in units),
                _notes(cell),
            ]
            for cell in group.cells
        ],
    )
    bound = f"the reference's own error bound, {scientific(group.reference_error)}"
    if any(map(below_reference, group.runs)):
        yield f"† At least one seed's error is below {bound}."
    if group.tolerance < group.reference_error:
        yield (f"The tolerance is below {bound}: reaching it does not show that the true error meets it.")
    if unit == "steps":
        yield "These runs differ in hardware or software. A ratio of seconds uses only the pairs that share both."
    if group.baseline and len(group.ranked) > 1:
        yield from _ratios(group, group.baseline)


def _ratios(group: Group, base: Cell) -> Iterator[str]:
    stand_in = f", which stands in for {escape(group.wanted_baseline)} as the baseline" * (
        base.method != group.wanted_baseline
    )
    yield f"Against **{escape(base.name)}**{stand_in}, seed by seed:"
    timed: Unit = "seconds" if group.unit == "steps" else group.unit
    rows = []
    for cell in (cell for cell in group.ranked if cell is not base):
        gain = compare_errors(cell, base)
        ratios = [compare_times(cell, base, group.tolerance, unit) for unit in (timed, "steps")]
        findings = {
            "more accurate": gain.low > 0,
            "less accurate": gain.high < 0,
            "faster" if group.unit != "steps" else "fewer steps": significantly_faster(cell, base, group),
            "slower" if group.unit != "steps" else "more steps": significantly_faster(base, cell, group),
        }
        shown = ", ".join(finding for finding, holds in findings.items() if holds)
        digits = with_interval(gain, signed, floor=-math.inf)
        shown = "; ".join(filter(None, [shown, ratios[0].doubt])) or "no significant difference"
        rows.append([cell.label, digits, *map(with_interval, ratios), shown])
    heading = f"Time ratio, {UNIT_HEADINGS[timed].replace('Seconds', 'seconds')}"
    yield table(["Method", "Digits gained", heading, "Time ratio, steps", "Shows"], rows)


def _error(cell: Cell) -> str:
    errors = sorted(map(final_error, cell.counted))
    if not errors:
        return "–"
    spread = f" ({scientific(errors[0])} to {scientific(errors[-1])})" if errors[0] < errors[-1] else ""
    return median_error(cell) + spread


def _time(cell: Cell, tolerance: float, unit: Unit) -> str:
    times = sorted(
        (time_to_tolerance(run, tolerance, unit) for run in cell.counted), key=lambda time: time[::-1]
    )
    if not times:
        return "–"
    median, first, last = (
        "never" if time.low == math.inf else bounded(time)
        for time in (cell.time(tolerance, unit).median, times[0], times[-1])
    )
    return f"{median} ({first} to {last})" if first != last and times[0].high < math.inf else median


def _notes(cell: Cell) -> str:
    statuses = Counter(run.status for run in cell.runs if run.status != "finished")
    notes = [f"{count} {status}" for status, count in statuses.items()]
    values = [own for run in cell.runs if run.status == "finished" and (own := found(run))]
    for name in values[0] if values else ():
        notes.append(f"found {name} = {statistics.median(own[name] for own in values):.4g}")
    if any(run.provenance.derivatives == "autograd" for run in cell.runs):
        notes.append("slow derivatives (autograd)")
    if any(map(scored_off_grid, cell.runs)):
        notes.append("scored between the training points")
    if late := [run.seconds for run in cell.runs if overran(run)]:
        notes.append(f"overran the budget, to {number(max(late))} s")
    if cell.imported:
        notes.append(
            f"self-reported seconds, {number(statistics.median(run.seconds for run in cell.runs))} in all"
        )
    if cell.identical:
        notes.append("deterministic: its seeds are identical")
    elif cell.counted and cell.error.too_few and cell.runs[0].facts.has_reference:
        notes.append("too few seeds")
    return "; ".join(notes)


def failures(groups: list[Group]) -> Iterator[str]:
    seeds = defaultdict(list)
    for group in groups:
        for cell in group.cells:
            for run in cell.runs:
                if run.status != "finished":
                    reason = run.reason[:LONGEST_REASON] + "…" * (len(run.reason) > LONGEST_REASON)
                    seeds[group.name, cell.label, run.status, reason].append(run.seed)
    if seeds:
        yield "## Runs that did not finish"
        rows = [[*failure, some(numbers, 12)] for failure, numbers in seeds.items()]
        yield table(["Case", "Method", "Status", "Reason", "Seeds"], rows)


def origins(groups: list[Group]) -> Iterator[str]:
    methods = defaultdict(list)
    for group in groups:
        for cell in group.cells:
            for run in cell.runs:
                made = run.provenance
                torch = made.versions.get("torch", "–")
                methods[made.commit, made.machine, made.processor, made.device, made.threads, torch].append(
                    cell.label
                )
    yield "## Where the runs came from"
    yield table(
        ["Commit", "Machine", "Processor", "Device", "Threads", "torch", "Runs", "Methods"],
        [[*origin, len(labels), some(labels, 8)] for origin, labels in methods.items()],
    )
    yield "[runs.csv](runs.csv) has a row for each run, and [summary.csv](summary.csv) their statistics."
