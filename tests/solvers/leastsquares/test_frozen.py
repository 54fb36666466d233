"""A frozen layer against references and rates of convergence."""

import numpy as np
import pytest

import pinnarena as pa
from pinnarena.bench.catalogue import registry
from pinnarena.bench.scoring.case import errors


@pytest.mark.parametrize(
    ("case", "method", "bar"),
    [
        ("heat:k=3", "frozen:units=100", 1e-7),
        ("wave-modes", "frozen:units=100", 1e-5),
        ("wave-long", "frozen:units=500", 0.05),
        ("convection:beta=70", "frozen:units=100", 1e-5),
        ("reaction:rho=3", "frozen:units=100", 1e-5),
        ("heat:k=0.1", "frozen:units=400,in_time=false", 1e-5),
        ("ruin-pareto:shape=2.5,premium=900", "frozen", 1e-9),
    ],
)
def test_a_frozen_layer_reaches_the_reference(case, method, bar):
    assert frozen_error(registry.cases.resolve(case).value, registry.methods.resolve(method).value) < bar


def test_a_frozen_layer_converges_on_kinks_as_their_fourier_series_does():
    case = registry.cases.resolve("wave:c2=7").value
    coarse, fine = (frozen_error(case, pa.Frozen(32 + spacings)) for spacings in (50, 200))
    assert np.log(coarse / fine) / np.log(4) == pytest.approx(1.5, abs=0.3)


def test_a_frozen_layer_takes_every_kind_of_statement(stated):
    assert frozen_error(stated, pa.Frozen(120)) < (0.05 if len(stated.problem.coordinates) == 4 else 1e-3)


def frozen_error(case, method):
    solver = method.start(case.problem, pa.Setup(0))
    while not solver.done:
        solver.advance(0)
    return errors(case.select(solver.predict(case.points)), case.truth(case.points))[0]
