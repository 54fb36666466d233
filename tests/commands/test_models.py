"""A stored model predicts what its run did."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import pinnarena as pa
from pinnarena.bench.harness.jobs import budget_of, plan
from pinnarena.bench.harness.trial import Trial
from pinnarena.bench.store import Store
from pinnarena.bench.store.folder import name_of
from pinnarena.cli import main
from pinnarena.solvers import portable
from pinnarena.solvers.networks.graph.exported import OPERATIONS
from pinnarena.solvers.networks.graph.scalars import SLOPES


@pytest.fixture
def stored(tmp_path):
    def train(case, method, steps=3):
        (job,) = plan(case, method, 1, budget_of(steps, None))
        record = (trial := Trial(job)).run()
        (store := Store(tmp_path)).write(record)
        if content := trial.model_file(record):
            store.models.mkdir(exist_ok=True)
            (store.models / f"{name_of(job.case.id, job.method.id, job.key, 0)}.npz").write_bytes(content)
        return trial

    return train


class Odd(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.norm = nn.utils.parametrizations.weight_norm(nn.Linear(inputs, 6)), nn.LayerNorm(6)
        self.last = nn.Linear(6, outputs)

    def forward(self, x):
        hidden = self.norm(self.first(x))
        return self.last(nn.functional.gelu(hidden) + nn.functional.softplus(hidden).atan() * x[:, :1])


class Branching(Odd):
    def forward(self, x):
        return super().forward(x) if x.sum() < 1e9 else x


@pytest.mark.parametrize(
    ("case", "method"),
    [
        ("heat-inverse", "pinn:width=8,precision=float64"),
        ("burgers-inverse", "piratenet:width=8,fourier=4,precision=float64"),
        ("convection", "kan:periodic=2,precision=float64"),
        ("heat", "pinn:width=8,exact=true,precision=float64"),
        ("heat", {"odd": pa.Pinn(Odd, precision="float64")}),
        ("ruin-pareto", "tnn"),
        ("helmholtz", "frozen:units=50"),
        ("wave", "frozen:units=40"),
        ("reaction", "frozen:units=40"),
    ],
)
def test_it_needs_none_of_the_methods_code(stored, tmp_path, case, method):
    trial = stored(case, method)
    solution, points = pa.load(tmp_path, case, trial.job.method.id, 0), trial.case.points[::7]
    expected, fields = trial.solver.predict(points), len(trial.problem.fields)
    assert solution.predict(points) == pytest.approx(expected[:, :fields], abs=1e-7)
    assert list(solution.unknowns.values()) == expected[0, fields:].tolist()


def test_numpy_has_every_operation_that_can_be_traced():
    assert OPERATIONS.keys() == {*SLOPES, "where"}


def test_a_network_that_cannot_be_traced_is_restored_into_its_own_code(stored, tmp_path, own_names):
    pa.method("branching")(lambda: pa.Pinn(Branching))
    trial, points = stored("heat", "branching"), {"t": [0.5, 3], "X": [1, 1]}
    assert trial.solver.untraced
    expected = trial.solver.predict(np.array([[1, 0.5], [1, 3]]))
    assert pa.load(tmp_path, "heat", "branching").predict(points) == pytest.approx(expected)
    pa.method("branching")(lambda: pa.Pinn(lambda *sizes: nn.Sequential(Branching(*sizes), nn.Sigmoid())))
    with pytest.raises(pa.InputError, match="its code has changed"):
        pa.load(tmp_path, "heat", "branching")


def test_two_budgets_are_told_apart_and_packing_loses_no_model(stored, tmp_path):
    short, long = (stored("heat", "pinn:width=8", steps) for steps in (1, 30))
    with pytest.raises(pa.InputError, match=f"give key='{short.job.key}' for 1 steps"):
        pa.load(tmp_path, "heat", "pinn:width=8")
    assert main(["pack", str(tmp_path)]) == 0
    assert not (tmp_path / "models.zip").exists()
    for _ in range(2):
        assert main(["pack", str(tmp_path), "--models"]) == 0
    assert not (tmp_path / "models").exists()
    prediction = pa.load(tmp_path, "heat", "pinn:width=8.0", key=long.job.key).predict([1, 0.5])
    assert prediction == pytest.approx(long.solver.predict(np.array([[1, 0.5]])), abs=1e-6)
    with pytest.raises(pa.InputError, match="no model of pinn:width=8 on heat, seed 1"):
        pa.load(tmp_path, "heat", "pinn:width=8", 1)


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("place", ["state", "array", "kind"])
def test_a_file_runs_no_code(stored, tmp_path, place):
    stored("heat", "pinn:width=8")
    (path,), trap = (tmp_path / "models").iterdir(), Trap(tmp_path / "sprung")
    arrays = dict(np.load(path))
    manifest = json.loads(arrays["manifest"].tobytes())
    torch.save(trap, saved := io.BytesIO())
    arrays |= {"state": np.frombuffer(saved.getvalue(), np.uint8), "arr_0": np.array([trap])}
    manifest["model"] = {
        "state": None,
        "array": manifest["model"],
        "kind": {"kind": "open", "file": trap.path},
    }[place]
    np.savez(path, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    with pytest.raises(pa.InputError, match="is damaged"):
        pa.load(tmp_path, "heat", "pinn:width=8")
    assert not (tmp_path / "sprung").exists()


def test_a_fresh_process_knows_every_kind_of_model():
    sources = Path(portable.__file__).parent.rglob("*.py")
    named = {name for file in sources for name in re.findall(r'@portable\("(.+)"\)', file.read_text())}
    code = (
        "import pinnarena.bench.harness.models, pinnarena.solvers.portable as p; print(*p.KINDS, sep='\\n')"
    )
    assert set(subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()) == named
