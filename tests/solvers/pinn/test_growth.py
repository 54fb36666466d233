"""Growing points and networks, and the factors behind Gauss–Newton."""

import numpy as np
import pytest
import torch

import pinnarena as pa
from pinnarena.solvers.pinn.optimisers.normal_equations import Gram, Triangle

GROWING = {
    "optimiser": pa.GaussNewton(),
    "resampling": pa.ResidualAdaptive(3, candidates=8, memory=0.9),
    "growth": pa.Growth(widen_every=4),
    "batch": 24,
    "initial_points": 6,
}


@pytest.mark.parametrize("network", [pa.MLP(5, 2, fourier=2), pa.PirateNet(4, 1, fourier=2)])
def test_a_wider_network_starts_as_the_same_function(trained, network):
    training, _ = trained(steps=3, network=network, optimiser=pa.Adam(0.1))
    before, count = training.predict(points := training.data.validation), training.parameter_count
    training._widen(type(network)(**vars(network) | {"width": 7}), training.view(0))
    assert training.parameter_count > count
    assert training.predict(points) == pytest.approx(before, abs=1e-12)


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
