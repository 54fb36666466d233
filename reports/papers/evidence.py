"""The stored runs that a protocol asks for, and the estimates that they give."""

import math
from collections import defaultdict

from pinnarena.bench.store import Record
from pinnarena.reports.papers.metrics import read
from pinnarena.reports.papers.schema import MOST_SEEDS, Claim, Measure, Part, Subject, Table
from pinnarena.reports.papers.statement import IN_DIGITS
from pinnarena.reports.papers.verification import Run, Verification
from pinnarena.reports.statistics.comparison import Cell, Group, arrange, paired
from pinnarena.reports.statistics.intervals import (
    Bounds,
    Estimate,
    accuracy_gain,
    allowing_for_reference,
    sequential_ranks,
    sign_interval,
    time_ratio,
)
from pinnarena.reports.statistics.measures import UNKNOWN, doubt_of, same_clock
from pinnarena.reports.statistics.selection import Selection, preference


class Evidence:
    """Runs of another budget, device or seed are left out: adding seeds cannot change a verdict."""

    def __init__(self, verification: Verification, selection: Selection) -> None:
        self.verification, self.paper = verification, verification.paper
        ids, setting = set(verification.most_runs), (verification.protocol.budget, verification.device)

        def wanted(run: Record) -> bool:
            fits = run.imported or (run.budget, run.provenance.device) == setting
            return (run.case, run.method, run.seed) in ids and bool(fits)

        self.stale = [one for one in selection.stale if wanted(one.run)]
        # Under a budget in seconds or a restated problem a case has several groups: the newest stands.
        self.all_groups = arrange(filter(wanted, selection.current))
        by_age = sorted(self.all_groups, key=lambda group: max(map(preference, group.runs)))
        self.groups = list({group.case: group for group in by_age}.values())
        self.stored: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for group in self.groups:
            self.stored |= {(group.case, cell.method): cell.runs for cell in group.cells}
        self.done = {Run(*ids, run.seed) for ids, runs in self.stored.items() for run in runs}

    def cell(self, subject: Subject, seeds: int = MOST_SEEDS) -> Cell:
        runs = self.stored[subject.case, self.verification.method_id(subject)]
        return Cell([run for run in runs if run.seed < seeds])

    def runs_of(self, measure: Claim | Table) -> list[Record]:
        """Those that it may read: for a claim, up to its last look."""
        seeds = measure.looks[-1] if isinstance(measure, Claim) else MOST_SEEDS
        return [run for subject in measure.subjects for run in self.cell(subject, seeds).runs]

    def timed_groups(self) -> list[Group]:
        """Of the runs on whose seconds a claim or a table depends."""
        if self.verification.protocol.budget.timed:
            return self.all_groups
        timed = (one for _, one in self.paper.sections() if isinstance(one, Measure) and one.timed)
        return arrange({id(run): run for one in timed for run in self.runs_of(one)}.values())

    def readings(self, measure: Measure, subject: Subject, seeds: int = MOST_SEEDS) -> list[Bounds]:
        return [
            read(run, measure, self.paper.points.get(run.case)) for run in self.cell(subject, seeds).counted
        ]

    def successes(self, measure: Measure, subject: Subject, seeds: int) -> tuple[int, int]:
        """How many runs succeeded, and out of how many."""
        times = self.readings(measure, subject, seeds)
        return sum(time.high < math.inf for time in times), len(times)

    def estimate(
        self, measure: Measure, part: Part, seeds: int = MOST_SEEDS, as_evidence: bool = True
    ) -> Estimate:
        """The median, over the first `seeds` seeds, of the values or their paired ratios or digits."""
        cells = [self.cell(subject, seeds) for subject in part if subject]
        upper = measure.statements[0].upper if as_evidence and isinstance(measure, Claim) else True

        def reading(run: Record, strict: bool, is_base: bool = False) -> Bounds:
            """A crash is a failure, but it is no evidence for a claim that says that this side is the worse."""
            if run.status == "crashed" and is_base == upper:
                return UNKNOWN
            return read(run, measure, self.paper.points.get(run.case), strict)

        def estimate(strict: bool) -> Estimate:
            if not part.base:
                runs = cells[0].counted if not measure.timed or same_clock(cells[0].runs) else []
                return sign_interval((reading(run, strict) for run in runs), floor=0.0)
            runs_by_seed = paired(cells[0], cells[1], measure.timed)
            pairs = [(reading(new, strict), reading(base, strict, True)) for new, base in runs_by_seed]
            return accuracy_gain(pairs) if measure.metric in IN_DIGITS else time_ratio(pairs)

        found = allowing_for_reference(estimate, not measure.timed and all(cell.identical for cell in cells))
        floor = -math.inf if part.base and measure.metric in IN_DIGITS else 0.0
        if doubt := doubt_of((run for cell in cells for run in cell.runs), measure.timed):
            return found.doubted(doubt, floor)
        if isinstance(measure, Claim) and found.seeds in measure.looks and not found.exact:
            rank = sequential_ranks(tuple(measure.looks))[measure.looks.index(found.seeds)]
            return found.at_rank(rank, floor)
        return found
