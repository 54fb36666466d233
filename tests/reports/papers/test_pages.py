"""A paper's page, from stored runs and from a real verification."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from pinnarena import InputError, report, verify
from pinnarena.bench.store import Picture
from pinnarena.bench.store.folder import pack
from pinnarena.reports.papers import verification
from pinnarena.reports.papers.evidence import Evidence
from pinnarena.reports.papers.page import scope
from pinnarena.reports.papers.paper import parse
from pinnarena.reports.papers.verdicts import judge_all
from pinnarena.reports.papers.verification import Verification, find
from pinnarena.reports.statistics.selection import choose

OWN = f"""
title = "My *own* paper"
citation = "Somebody, 2026"
assumptions = ["Six pairs"]
methods.Theirs = "tnn:pairs=6,q=1,points=case,panels=200,scale=false"
points.ruin-exponential.at = {np.linspace(0, 10, 21).tolist()}
protocols.smoke.steps = 10

[claims.better]
says = "=A longer period | is better"
cases = "ruin-exponential"
holds_if = "error(tnn) <= error(Theirs) / 10"
seeds = 2

[tables."Table 3"]
metric = "mse"
methods = "Theirs"
rows.ruin-exponential = 4.2635e-6
seeds = 1

[figures.Errors]
kind = "errors"
cases = "ruin-exponential"
methods = ["tnn", "Theirs"]
"""


def test_a_users_paper_from_its_file_to_its_page(tmp_path, capsys, monkeypatch):
    (file := tmp_path / "mine.toml").write_text(OWN)
    claims = verify(file, out=tmp_path / "all" / "mine", jobs=1, format="html")
    assert '"supported"' in claims.attrs["page"].with_suffix(".html").read_text(encoding="utf-8")
    assert capsys.readouterr().err.startswith("mine, protocol smoke: 4 of 4 runs to do. Estimated cost: 1 s")
    assert claims[["paper", "claim", "protocol", "verdict"]].to_numpy().tolist() == [
        ["mine", "better", "smoke", "supported"]
    ]
    assert claims["says"][0].startswith("'=")
    assert claims.attrs["crashes"] == []
    page = claims.attrs["page"].read_text()
    assert r"# My \*own\* paper" in page
    assert re.search(r"Theirs +\| 4\.2635e-06 +\| 4\.26e-06 +\| 1 ", page)  # Xu and Fan's printed value

    # With no paper named: every shipped one, in a folder of its own. Nothing is left to run.
    monkeypatch.setattr(verification, "SHIPPED", tmp_path)
    assert verify(out=tmp_path / "all", dry_run=True).empty
    assert not (tmp_path / "all" / "report.md").exists()
    assert capsys.readouterr().err == "mine, protocol smoke: all 4 runs are stored\n"
    every = verify(out=tmp_path / "all", quiet=True)
    assert every.equals(claims)
    assert "(mine/report.md)" in every.attrs["page"].read_text()
    assert pd.read_csv(tmp_path / "all" / "claims.csv")["verdict"].tolist() == ["supported"]

    # Stored runs give the cost of further seeds, and the names of the monitors.
    file.write_text(OWN.replace("seeds = 2", "seeds = 3"))
    verify(file, out=tmp_path / "all" / "mine", dry_run=True)
    assert "2 of 6 runs to do" in capsys.readouterr().err
    file.write_text(file.read_text().replace('"errors"', '"curves"\ncurve = "qx"'))
    with pytest.raises(InputError, match=r"figures\.Errors: tnn: unknown monitor 'qx': did you mean 'q_x'"):
        verify(file, out=tmp_path / "all" / "mine")


def test_an_unfinished_folder_is_rebuilt_from_its_runs_alone(run, folder):
    x, t = np.linspace(0, 2, 9), np.linspace(0, 1, 5)
    wave = np.outer(x, t).ravel()
    picture = Picture(axes={"x": x, "t": t}, reference={"u": wave}, error={"u": wave / 100})
    steps = np.arange(1000.0, 100_001, 1000)
    runs = [
        run(method, seed, arrives=arrives, case=case, steps=steps, picture=picture)
        for case, seeds in (("wave:c2=40", 8), ("wave:c2=80", 3))
        for method, arrives in (("pinn", 20_500), ("curriculum", 2_500))
        for seed in range(seeds)
    ]
    out = folder(find("fan2024"), runs, "standard")
    pack(out)
    script = (
        "import sys, pathlib; from pinnarena.reports.report import write_report;"
        "out = pathlib.Path(sys.argv[1]);"
        "write_report([out], out); assert not {'torch', 'pinnarena.bench.catalogue.registry'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, out], check=True)

    claims = pd.read_csv(out / "claims.csv").fillna({"part": ""}).set_index(["claim", "part"])
    assert claims.loc["faster"]["verdict"].to_dict() == {
        "": "inconclusive",
        "wave:c2=40": "supported",
        "wave:c2=80": "inconclusive",
    }
    assert claims.loc["faster", "wave:c2=40"]["measured"] == pytest.approx(3 / 21)
    assert set(claims.xs("", level="part")["verdict"]) == {"inconclusive", "not tested"}
    page = (out / "report.md").read_text()
    assert "Unfinished: 22 of the" in page.partition("\n## ")[0]
    assert re.search(
        r"wave:c2=80 +\| curriculum; pinn +\| 3, 4, 5, 6, 7 ", page.partition("## Missing runs")[2]
    )
    links = re.findall(r"!\[.*]\((.*)\)", page)
    assert len(links) == 6
    assert {out / link for link in links} == set((out / "figures").iterdir())
    assert len(pd.read_csv(out / "runs.csv")) == 22


def test_a_reports_tolerance_does_not_move_a_claims(run, folder, text, tmp_path):
    (file := tmp_path / "toy.toml").write_text(text(unit="steps", holds_if="time(new) <= 150"))
    out = folder(file, [run("new", seed, arrives=99.5) for seed in range(5)])
    assert set(report(out, tolerance=0.02)["steps_to_tol"]) == {498}
    assert pd.read_csv(out / "claims.csv").loc[0, ["measured", "verdict"]].tolist() == [100, "supported"]


@pytest.mark.parametrize(("first_elsewhere", "cautioned"), [(4, True), (5, False)])
def test_only_timed_runs_get_cautions_about_their_clocks(
    run, folder, text, tmp_path, first_elsewhere, cautioned
):
    accuracy = (
        '[claims.accurate]\nsays = "Lower"\ncases = "toy"\nholds_if = "error(new) < error(old)"\nseeds = 8'
    )
    (file := tmp_path / "toy.toml").write_text(text(accuracy))
    elsewhere = {"made": {"machine": "two"}, "busy": 2}
    runs = [
        run(method, seed, **elsewhere if seed >= first_elsewhere else {})
        for method in ("old", "new")
        for seed in range(8)
    ]
    report(out := folder(file, runs))
    opening = (out / "report.md").read_text().partition("\n## ")[0]
    assert ["--retime" in opening, "busy in 2 timed runs" in opening] == [cautioned] * 2


def test_a_smoke_protocol_says_that_it_is_too_small_even_with_no_runs(folder):
    out = folder(find("xu2022"), [])
    report(out)
    assert "too small for verdicts" in (out / "report.md").read_text().partition("\n## ")[0]
    assert set(pd.read_csv(out / "claims.csv")["verdict"]) == {"not tested"}


def test_a_page_says_which_runs_count_with_their_error_between_the_training_points(run, text):
    def with_off_grid(record, factor):
        curve = record.curve.model_copy(update={"off_grid": factor * record.curve.rel_l2})
        return record.model_copy(update={"curve": curve})

    runs = [with_off_grid(run("new", 0), 4), with_off_grid(run("old", 0), 2)]
    evidence = Evidence(Verification("toy", text(), parse(text(), "toy"), "smoke", "cpu"), choose(runs))
    assert "In 1 run of new on toy, the error between" in " ".join(scope(evidence, judge_all(evidence)))
