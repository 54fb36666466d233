"""The stored runs that a protocol asks for, and the estimates that they give."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable

from pinnarena.bench.record import Record
from pinnarena.reports.comparison import Cell, arrange, paired
from pinnarena.reports.measures import clock
from pinnarena.reports.papers.metrics import read
from pinnarena.reports.papers.schema import IN_DIGITS, MOST_SEEDS, Measure, Part, Subject
from pinnarena.reports.papers.verification import Run, Verification
from pinnarena.reports.selection import preference
from pinnarena.reports.statistics import Bounds, Estimate, accuracy_gain, sign_interval, time_ratio


class Evidence:
    """Runs of another budget, device or seed are left out: adding seeds cannot change a verdict."""

    def __init__(
        self, verification: Verification, chosen: Iterable[Record], current: Collection[str] = ()
    ) -> None:
        self.verification, self.paper = verification, verification.paper
        wanted = set(verification.runs)
        runs = [
            run
            for run in chosen
            if (run.case, run.method, run.seed) in wanted
            and (run.budget, run.provenance.device) == (verification.protocol.budget, verification.device)
        ]
        # Under a budget in seconds or a restated problem a case has several groups: the newest stands.
        by_age = sorted(
            arrange(runs, current=current),
            key=lambda group: max(preference(run, current) for run in group.runs),
        )
        self.groups = list({group.case: group for group in by_age}.values())
        self.stored: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for group in self.groups:
            self.stored |= {(group.case, cell.method): cell.runs for cell in group.cells}
        done = {
            Run(*ids, run.seed)
            for ids, runs in self.stored.items()
            for run in runs
            if run.status != "crashed"
        }
        self.missing = [run for run in verification.runs if run not in done]

    def cell(self, subject: Subject, seeds: int = MOST_SEEDS) -> Cell:
        runs = self.stored[subject.case, self.verification.method_id(subject)]
        return Cell([run for run in runs if run.seed < seeds])

    def readings(self, measure: Measure, subject: Subject, seeds: int = MOST_SEEDS) -> list[Bounds]:
        return [self._read(run, measure) for run in self.cell(subject, seeds).counted]

    def arrivals(self, measure: Measure, subject: Subject, seeds: int) -> tuple[int, int]:
        """How many runs arrived, and out of how many."""
        times = self.readings(measure, subject, seeds)
        return sum(time.high < math.inf for time in times), len(times)

    def estimate(self, measure: Measure, part: Part, seeds: int = MOST_SEEDS) -> Estimate:
        """The median, over the first `seeds` seeds, of the values or their paired ratios or digits."""
        cells = [self.cell(subject, seeds) for subject in part if subject]
        if part.base:
            pairs = [
                (self._read(new, measure), self._read(base, measure))
                for new, base in paired(cells[0], cells[1], measure.timed)
            ]
            estimate = accuracy_gain(pairs) if measure.metric in IN_DIGITS else time_ratio(pairs)
        else:
            pooled = measure.timed and len(set(map(clock, cells[0].counted))) > 1
            estimate = sign_interval([] if pooled else self.readings(measure, part.new, seeds), floor=0.0)
        exact = not measure.timed and all(cell.identical for cell in cells)
        return estimate.without_chance() if exact else estimate

    def _read(self, run: Record, measure: Measure) -> Bounds:
        return read(run, measure, self.paper.points.get(run.case))
