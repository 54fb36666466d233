import io
import warnings

import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

from pinnarena.bench.store import Budget, Picture, Store
from pinnarena.reports.benchmark.ablations import ablations, against_setting
from pinnarena.reports.benchmark.curves import error_curves
from pinnarena.reports.benchmark.gallery import Gallery, typical_runs
from pinnarena.reports.benchmark.pictures import solution_pictures
from pinnarena.reports.output.figures import png, seed_band
from pinnarena.reports.output.styles import Styles
from pinnarena.reports.statistics.comparison import arrange
from pinnarena.reports.statistics.selection import select, slim


def ramp(error):
    """u = 1 + x on a disc, with an error in proportion."""
    x, y = np.linspace(-1, 1, 41), np.linspace(-1, 1, 21)
    u = np.where(np.hypot(x[:, None], y) <= 1, 1 + x[:, None] + 0 * y, np.nan).ravel()
    return Picture(axes={"x": x, "y": y}, reference={"u": u}, error={"u": error * u})


def curves_of(runs):
    groups = arrange(runs)
    return error_curves(groups, Styles(cell.label for group in groups for cell in group.cells))


@pytest.mark.parametrize("count", [2, 6, 15, 60])
def test_no_colour_or_marker_repeats(count):
    labels = ["pinn", "soap", *(f"mine:width={width}" for width in range(count - 2))]
    styles = Styles(labels)
    assert len({to_hex(styles[label]["color"]) for label in labels}) == count
    assert len({styles[label]["marker"] for label in labels}) == count
    assert styles["pinn"] == Styles(["pinn"])["pinn"]
    assert [styles.with_more(["a", "tnn"])[label] for label in labels] == [styles[label] for label in labels]


def test_planes_are_the_right_way_round_and_share_a_scale(run):
    figure = solution_pictures(
        {"coarse": run(picture=ramp(1.0)), "fine": run("fine", picture=ramp(1e-4))}, "u", Styles([])
    )
    image = Image.open(io.BytesIO(png(figure))).convert("L")

    def brightness(panel, x, y):
        across, up = figure.axes[panel].transData.transform((x, y))
        return image.getpixel((int(across), image.height - int(up)))

    assert brightness(1, 0.8, 0) > brightness(1, -0.8, 0) > brightness(2, 0.8, 0)
    assert brightness(1, 0.9, 0.9) == pytest.approx(191, abs=10)


def test_a_scale_of_errors_within_one_decade_still_has_two_ticks(run):
    flat = ramp(0.5).model_copy(update={"error": {"u": np.full(41 * 21, 0.5)}})
    bar = solution_pictures({"flat": run(picture=flat)}, "u", Styles([])).axes[-1]
    low, high = bar.get_ylim()
    assert [tick for tick in bar.get_yticks() if low <= tick <= high] == pytest.approx([0.01, 0.1])


def test_a_picture_from_after_the_budget_says_so_and_has_its_own_error(run, tmp_path):
    for method, errors in {"late": [0.5, 0.25, 1e-4], "prompt": [0.5, 0.125]}.items():
        Store(tmp_path).write(run(method, errors=errors, picture=ramp(errors[-1]), budget=Budget(seconds=2)))
    groups = arrange(select([tmp_path], slim).current)
    typical = typical_runs(groups[0].cells, [tmp_path])
    figure = solution_pictures({cell.label: one for cell, one in typical.items()}, "u", Styles([]))
    assert figure.axes[1].get_title() == "late\nseed 0, error 1.0e-04"
    assert groups[0].cells[0].error.median.high == 0.25
    caption, _ = Gallery(groups).write([tmp_path], tmp_path)[groups[0]][-1]
    assert caption.endswith("overran the budget: late.")


def test_the_picture_is_of_the_median_seed_and_the_curve_ends_at_the_median(run, tmp_path):
    runs = [run(seed=seed, error=error, picture=ramp(error)) for seed, error in enumerate([0.1, 0.001, 0.01])]
    for one in runs:
        Store(tmp_path).write(one)
    (cell,) = arrange(runs)[0].cells
    assert typical_runs([cell], [tmp_path])[cell].seed == 2
    _, band = seed_band([*runs[1:], run(errors=[1, 1e4], status="diverged")], "seconds")
    assert band[:, -1] == pytest.approx([0.001, 0.01, np.inf])


def test_an_oracle_does_not_stretch_the_axes_and_cases_share_theirs(seeds):
    alone, beside = (
        curves_of(seeds("pinn") + more).axes[0] for more in ([], seeds("peek", 1e-15, pace=1e-6, oracle=True))
    )
    assert (alone.get_xlim(), alone.get_ylim()) == (beside.get_xlim(), beside.get_ylim())
    first, second = curves_of(seeds("pinn") + seeds("pinn", 1e-8, case="easy")).axes
    assert first.get_ylim() == second.get_ylim()


def test_chinese_and_japanese_names_leave_no_box_in_a_figure(seeds):
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each glyph that it lacks
        first, second = (png(curves_of(seeds(name))) for name in ("课程 é", "カリキュラム"))
    assert first != second


def test_an_ablation_has_a_line_for_each_value_of_the_other_settings(seeds):
    runs = [
        run
        for width in (8, 64, 16)
        for act in ("sin", "tanh")
        for run in seeds(
            f"m:width={width},act={act}", 0.01 / width, method_settings={"width": width, "act": act}
        )
    ]
    by_width, by_act = ablations(arrange(runs + seeds("pinn")))
    assert (by_width.labels, len(by_act.labels)) == (["m:act=sin", "m:act=tanh"], 3)
    errors, times = against_setting(by_width, Styles(by_width.labels)).axes
    assert errors.lines[0].get_xydata() == pytest.approx(np.array([[w, 0.0102 / w] for w in (8, 16, 64)]))
    assert times.lines[0].get_ydata().tolist() == [8, 7, 6]
    ticks = against_setting(by_act, Styles(by_act.labels)).axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["sin", "tanh"]
