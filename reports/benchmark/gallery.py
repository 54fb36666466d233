"""The figures of a report, with their captions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from matplotlib.figure import Figure

from pinnarena.bench.store import Picture, Record, read_records
from pinnarena.bench.store.folder import name_of
from pinnarena.reports.benchmark.ablations import ablations, against_setting
from pinnarena.reports.benchmark.curves import MOST_CURVES, drawn, error_curves, profiles
from pinnarena.reports.benchmark.leaderboard import fairest
from pinnarena.reports.benchmark.page import Images
from pinnarena.reports.benchmark.pictures import late_models, solution_pictures
from pinnarena.reports.output.figures import AXIS_NAMES, ONE_COLUMN, TWO_COLUMNS, png
from pinnarena.reports.output.files import write_figure
from pinnarena.reports.output.styles import Styles
from pinnarena.reports.statistics.agreement import total
from pinnarena.reports.statistics.comparison import Cell, Group
from pinnarena.reports.statistics.measures import below_reference, final_error, overran

MOST_PICTURES, CASES_A_FIGURE = 15, 9
Captioned = tuple[str, str, Figure]  # a name, a caption and the figure


class Gallery:
    def __init__(self, groups: list[Group]) -> None:
        self.groups, self.ablations = groups, list(ablations(groups))
        self.board = fairest(groups)
        labels = [cell.label for group in groups for cell in [*drawn(group), *_pictured(group)]]
        labels += self.board.methods[:MOST_CURVES] if self.board else []
        labels += [label for one in self.ablations if one.setting.kind == "case" for label in one.labels]
        self.styles = Styles(labels)

    def write(self, folders: Iterable[Path], out: Path) -> Images:
        """Returns the captions and links. Only the runs that are shown are read again, for their pictures."""
        typical = typical_runs([cell for group in self.groups for cell in _pictured(group)], folders)
        places: dict[Group | str, Iterator[Captioned]] = {
            group: self._of_group(
                group, {cell.label: typical[cell] for cell in group.cells if cell in typical}
            )
            for group in self.groups
        }
        places |= {"leaderboard": self._profiles(None), "settings": self._settings(None)}
        images = {
            place: [(caption, write_figure(out, name, png(figure))) for name, caption, figure in figures]
            for place, figures in places.items()
        }
        return {place: own for place, own in images.items() if own}

    def for_print(self) -> Iterator[Captioned]:
        """Each case for one column, and all else for two."""
        groups = [group for group in self.groups if drawn(group)]
        for group in groups:
            caption = f"{group.name}. {_curves_caption(group)}"
            yield f"{group.name} curves", caption, error_curves([group], self.styles, ONE_COLUMN)
        known = [group for group in groups if group.facts.has_reference]
        for number, first in enumerate(range(0, len(known) * (len(known) > 1), CASES_A_FIGURE)):
            figure = error_curves(known[first : first + CASES_A_FIGURE], self.styles, TWO_COLUMNS)
            yield "curves" + f" {number + 1}" * bool(number), _curves_caption(known[first]), figure
        yield from self._settings(TWO_COLUMNS)
        yield from self._profiles(TWO_COLUMNS)

    def _settings(self, inches: float | None) -> Iterator[Captioned]:
        for one in self.ablations:
            width = inches and (ONE_COLUMN if len(one.panels) == 1 else inches)
            yield (
                "against {} {}".format(*one.setting),
                one.caption,
                against_setting(one, self.styles.with_more(one.labels), width),
            )

    def _profiles(self, inches: float | None) -> Iterator[Captioned]:
        if self.board:
            caption = "The share of tasks solved: against time, and as a performance profile."
            yield "leaderboard", caption, profiles(self.board, self.styles, inches)

    def _of_group(self, group: Group, typical: dict[str, Record]) -> Iterator[Captioned]:
        if drawn(group):
            yield f"{group.case} curves", _curves_caption(group), error_curves([group], self.styles)
        if not typical or (first := next(iter(typical.values())).picture) is None:
            return
        where = ", ".join(f"{name} = {value:.3g}" for name, value in list(first.fixed.items())[:4])
        where = f" at {where}" * bool(where) + " and so on" * (len(first.fixed) > 4)
        for field in first.reference or first.prediction:
            runs = {
                label: run
                for label, run in typical.items()
                if run.picture and _shows(run.picture, field, first)
            }
            caption = f"The reference for {field}{where}, and the absolute error of each method's seed of median error."
            if not first.reference:
                caption = f"Each method's {field}{where}, from its seed of median residual."
            caption += " The methods share one scale." * (len(first.axes) > 1 and len(runs) > 1)
            caption += f" These are the best {MOST_PICTURES} methods." * (len(group.cells) > MOST_PICTURES)
            caption += late_models(runs.items())
            caption += " † Below the reference's own error bound." * any(map(below_reference, runs.values()))
            yield f"{group.case} solution {field}", caption, solution_pictures(runs, field, self.styles)


def _shows(picture: Picture, field: str, like: Picture) -> bool:
    return field in (picture.error or picture.prediction) and list(picture.axes) == list(like.axes)


def _pictured(group: Group) -> list[Cell]:
    return sorted(group.cells, key=lambda cell: cell.error.median.high)[:MOST_PICTURES]


def _curves_caption(group: Group) -> str:
    name = "Error" if group.facts.has_reference else "Each method's own loss"
    return (
        f"{name} against {AXIS_NAMES[group.unit]}: the median of the seeds, shaded from the best to the worst."
        + f" These are the best {MOST_CURVES} methods." * (len(group.cells) > MOST_CURVES)
    )


def by_merit(cell: Cell) -> list[Record]:
    """The runs that can have a picture, from the one nearest to the median."""
    ordered = sorted(
        cell.counted, key=lambda run: total(run.inspection.residuals) if run.inspection else final_error(run)
    )
    ranks = sorted(range(len(ordered)), key=lambda rank: abs(rank - len(ordered) // 2))
    return [
        run
        for run in map(ordered.__getitem__, ranks)
        if run.status == "finished" and run.curve.step.size and not (run.imported and overran(run))
    ]


def typical_runs(cells: Iterable[Cell], folders: Iterable[Path]) -> dict[Cell, Record]:
    """For each cell, its run of median error with the picture that is stored."""
    wanted = defaultdict(list)
    for cell in cells:
        for run in by_merit(cell)[:1]:
            wanted[run.case, run.method, run.seed, run.provenance.created].append((cell, run))
    # A run of format 1 is stored under another key.
    names = {_without_key(name_of(case, method, "0" * 16, seed)) for case, method, seed, _ in wanted}
    return {
        cell: run.model_copy(update={"picture": stored.picture})
        for stored in read_records(folders, lambda name: _without_key(name) in names)
        for cell, run in wanted.get((stored.case, stored.method, stored.seed, stored.provenance.created), ())
        if stored.picture
    }


def _without_key(name: str) -> tuple[str, ...]:
    match = re.match(r"(.+)\.[^.]+\.(\d+)(?:\.[a-z].*)?$", name)
    return match.groups() if match else ()
