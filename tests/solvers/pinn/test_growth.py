"""Growing points and networks, and the factors behind Gauss–Newton."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

import pinnarena as pa
from pinnarena.solvers.pinn.optimisers.normal_equations import Gram, Triangle

GROWING = {
    "optimiser": pa.GaussNewton(),
    "resampling": pa.ResidualAdaptive(3, candidates=8, memory=0.9),
    "growth": pa.Growth(widen_every=4),
    "batch": 24,
    "initial_points": 6,
}


def sequence(inputs, outputs, width=5, between=nn.Tanh):
    return nn.Sequential(
        nn.Linear(inputs, width), between(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, outputs)
    )


def normalised(inputs, outputs, width=5):
    return sequence(inputs, outputs, width, lambda: nn.LayerNorm(width))


def even(inputs, outputs, width=4):
    if width % 2:
        raise ValueError("the width must be even")
    return sequence(inputs, outputs, width)


@pytest.mark.parametrize(
    ("network", "widens"),
    [
        (pa.MLP(5, 2, fourier=2), True),
        (pa.PirateNet(4, 1, fourier=2), True),
        (sequence, True),
        (partial(sequence, width=3), True),
        (normalised, False),
        (even, False),
    ],
)
def test_widening_never_changes_the_function(trained, network, widens):
    training, _ = trained(steps=3, network=network, optimiser=pa.Adam(0.1))
    before, count = training.predict(points := training.data.validation), training.parameter_count
    training._widen(7, training.view(0))
    assert (training.parameter_count > count) == widens
    assert training.predict(points) == pytest.approx(before, abs=1e-12)


def test_a_module_of_ones_own_grows_as_a_built_in_network_does(trained):
    parts = GROWING | {"growth": pa.Growth(widen_every=1, widenings=1)}
    ours, theirs, fixed = (
        trained(steps=7, network=network, **parts)[0] for network in (pa.MLP(5, 2), sequence, normalised)
    )
    assert ours.parameter_count == theirs.parameter_count == 3 * 7 + 8 * 7 + 8
    assert (ours.done, theirs.done, fixed.done) == (True, True, False)
    (resumed, _) = trained(network=sequence, **parts)
    resumed.restore(theirs.state())
    assert np.array_equal(resumed.predict(points := theirs.data.validation), theirs.predict(points))


def test_overfitted_terms_get_more_points_and_a_grown_run_resumes(trained):
    (training, _), (resumed, _) = trained(steps=20, **GROWING), trained(**GROWING)
    sizes = {block.names[0]: len(batch) for block, batch in training.objective.batches}
    assert sizes["equation"] > 24
    assert sizes["initial"] > 6
    resumed.restore(training.state())
    for one in (training, resumed) * 3:
        one.advance(0)
    assert resumed.network.width == 15
    assert np.array_equal(resumed.model.parameters, training.model.parameters)


def test_a_run_ends_when_its_widest_network_has_had_its_turn(trained):
    parts = GROWING | {"growth": pa.Growth(widen_every=1, widenings=1)}
    assert [trained(steps=steps, **parts)[0].done for steps in (6, 7)] == [False, True]


@pytest.mark.parametrize("placed", [np.asarray, torch.tensor])
@pytest.mark.parametrize(("factors", "shift"), [(Gram, 1e-8), (Triangle, 1e-22)])
def test_damped_least_squares_agrees_with_singular_values(factors, shift, placed):
    matrix, wanted = np.vander(np.linspace(0, 1, 60), 20), np.abs(np.linspace(-1, 1, 60))
    left, singular, _ = np.linalg.svd(matrix, full_matrices=False)
    solution = np.asarray(factors(placed(matrix)).inverse(shift)(placed(wanted @ matrix)))
    assert matrix @ solution == pytest.approx(
        left @ (singular**2 / (singular**2 + shift) * (wanted @ left)), abs=1e-4
    )
