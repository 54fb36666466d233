"""A new part is one file and one registration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pytest
import torch

import pinnarena as pa
from pinnarena.bench.catalogue import registry
from pinnarena.bench.catalogue.parts import PARTS, names_in
from pinnarena.bench.catalogue.plugins import load_plugins
from pinnarena.commands.listing import listing
from pinnarena.contracts import check_method

EXAMPLE = Path(__file__).parents[3] / "examples/own_schedule.py"
pytestmark = pytest.mark.usefixtures("own_names")


def test_a_part_is_chosen_set_listed_and_resumed_without_more_code():
    load_plugins([EXAMPLE])
    named = registry.methods.resolve("rba:schedule=plateau,patience=3")
    assert (named.value.schedule.patience, named.settings["patience"]) == (3, 3)
    assert "decay" not in named.settings
    assert "schedule=plateau" in listing()
    assert pa.list_parts().set_index("part").loc["plateau", "settings"] == {"patience": 200}
    check_method("pinn:schedule=plateau,patience=3,rate=0.02")


@pytest.mark.parametrize(
    ("method", "complaint"),
    [
        ("pinn:schedule=plateau,patience=0", "patience should be greater than 0"),
        ("pinn:patience=9", "it needs schedule=plateau"),
        ("pinn:schedule=plateau,decay=0.9", "it needs schedule=step-decay"),
        ("gauss-newton:schedule=plateau", "GaussNewton has no learning rate"),
        ("tnn:schedule=plateau", "unknown setting 'schedule'"),
        ("frozen:patience=9", "unknown setting 'patience'"),
    ],
)
def test_its_settings_are_checked(method, complaint):
    load_plugins([EXAMPLE])
    with pytest.raises(pa.InputError, match=complaint):
        registry.methods.resolve(method)


def test_it_travels_to_workers_and_an_edit_redoes_only_its_own_runs(tmp_path):
    plugin = tmp_path / "mine.py"

    def runs(text):
        plugin.write_text(text)
        methods = ["pinn:schedule=plateau,patience=1,rate=0.05", "pinn:rate=0.05"]
        found = pa.run("ruin-exponential", methods, seeds=1, steps=30, plugins=[plugin], out=tmp_path / "out")
        return found.set_index("method").loc[methods]

    before, after = runs(EXAMPLE.read_text()), runs(EXAMPLE.read_text().replace("/ 2", "/ 4"))
    assert (before.status == "finished").all()
    assert (before.created == after.created).tolist() == [False, True]
    assert len({*before.rel_l2, *after.rel_l2}) == 3


def test_a_name_cannot_be_taken_from_another_part():
    @dataclass
    class Fading:
        rate: float = 0.5

        def __call__(self, run):
            return {}

    @dataclass
    class Renamed(Fading):
        rate: Annotated[float, pa.Setting("fading_rate")] = 0.5

    with pytest.raises(pa.InputError, match="weights=ntk is taken"):
        pa.part("weights", "ntk")(Renamed)
    with pytest.raises(pa.InputError, match="'rate', which belongs to another kind of part"):
        pa.part("weights", "fading")(Fading)
    pa.part("weights", "fading")(Renamed)
    method = registry.methods.resolve("pinn:weights=fading,fading_rate=0.25,rate=0.01").value
    assert (method.weighting.rate, method.optimiser.rate) == (0.25, 0.01)


def test_an_optimiser_of_torch_is_a_part():
    pa.part("optimiser", "rmsprop")(torch.optim.RMSprop)
    assert registry.methods.resolve("penalized:optimiser=rmsprop").value.optimiser is torch.optim.RMSprop


@pytest.mark.parametrize(
    "build", [lambda: pa.Adam(-1), lambda: pa.MLP(width=0), lambda: pa.Pinn(batch="some")]
)
def test_values_given_in_python_are_checked_as_an_ids_are(build):
    with pytest.raises(pa.InputError, match="should be"):
        build()


def test_no_setting_has_the_name_of_a_kind_of_part():
    inner = {name for named in PARTS.values() for one in named.values() for name in names_in(one)}
    assert inner.isdisjoint(PARTS)
