"""Samplers, resampling and the self-paced curriculum."""

import numpy as np
import pytest

import pinnarena as pa
from pinnarena.bench.catalogue.parts import PARTS


def test_resampling_draws_in_proportion_to_the_residual(trained):
    training, _ = trained("helmholtz", steps=1, resampling=pa.ResidualAdaptive(every=1, c=0, candidates=20))
    drawn = training.method.resampling.step(training.view(0), training.states["resampling"])
    before, after = (np.abs(training.data.residuals(points)) for points in (training.data.points, drawn))
    assert after.mean() == pytest.approx(np.mean(before**2) / before.mean(), rel=0.03)


def test_stratified_samplers_are_stratified():
    points = {
        name: sampler(64, 2, np.random.default_rng(0))
        for name, sampler in PARTS["sampler"].items()
        if sampler
    }
    for name in ("latin", "sobol"):
        assert (np.sort((64 * points[name]).astype(int), axis=0) == np.arange(64)[:, None]).all()
    for name in ("grid", "sobol"):
        assert len(np.unique((8 * points[name]).astype(int), axis=0)) == 64


def test_the_self_paced_curriculum_takes_the_steps_that_it_can_afford(trained):
    pace = pa.SelfPaced(growth=4, every=20, share=0.9)
    training, coefficients = trained("wave:c2=200", curriculum=pace)[0], []
    for step in range(200):
        training.advance(0 if step < 199 else 0.9)
        coefficients.append(training.monitors()["coefficient"])
    assert (coefficients[0], coefficients[-1]) == (1, 200)
    assert 3 < len(set(coefficients)) <= 11
    assert coefficients == sorted(coefficients)


@pytest.mark.parametrize("case", ["allen-cahn", "poisson-holes"])
def test_candidates_near_the_sides_reach_thin_layers_and_stay_in_the_domain(trained, case):
    def share_in_layers(near_sides):
        resampling = pa.ResidualAdaptive(every=1, k=0, candidates=1, near_sides=near_sides)
        training, _ = trained(case, steps=2, resampling=resampling, points=4000)
        domain, points = training.problem.domain, training.data.points
        assert domain.contains(points).all()
        return np.mean(np.abs(points / domain.high)[:, : 1 + (case != "allen-cahn")].max(axis=1) > 0.998)

    # Distances from 1e-4 to 0.05 of a side are even in their logarithm, and these are below 1e-3.
    assert share_in_layers(0.5) == pytest.approx(0.5 * np.log(10) / np.log(500), abs=0.03)
    assert share_in_layers(0) < 0.01
