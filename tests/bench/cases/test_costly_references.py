"""References that take up to minutes. Set PINNARENA_COSTLY=1 to test them at their full resolution too."""

import os

import numpy as np
import pytest

import pinnarena as pa
from pinnarena.bench.references.classical.spectral import etdrk4
from pinnarena.bench.references.classical.volumes import centres, decay, outflow
from pinnarena.solvers.formulas import numeric
from pinnarena.solvers.geometry.sampling import product
from pinnarena.solvers.problem.analysis.values import given_values

BOUNDS = {  # and three cheap resolutions
    "kuramoto-sivashinsky": (1e-06, (40, 48, 64)),
    "schrodinger": (0.0001, (48, 64, 96)),
    "poisson-blocks": (0.001, (4, 8, 16)),
    "step-flow": (0.0001, (2, 3, 5)),
    "gray-scott": (0.0001, (64, 96, 128)),
    "heat-varying": (0.001, (16, 32, 64)),
    "heat-long": (0.0001, (8, 12, 16)),
    "heat-exchanger": (0.0001, (40, 60, 90)),
    "poisson-3d": (0.001, (16, 24, 32)),
    "lid-driven": (0.001, (3, 5, 8)),
    "wave-medium": (0.02, (32, 64, 128)),
    "channel-flow": (0.01, (2, 3, 4)),
    "burgers-2d": (0.01, (16, 32, 64)),
}
costly = pytest.mark.skipif(not os.environ.get("PINNARENA_COSTLY"), reason="it takes minutes")


def distance(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(second)


def coarse(case, resolution, points):
    return case.solution.coarse(resolution, points)(points)[:, : len(case.outputs)]


@pytest.mark.parametrize("name", BOUNDS)
def test_it_converges_from_the_stated_initial_values(name):
    case = pa.get_case(name + ":re=100" * (name == "lid-driven"))
    problem, points = case.problem, case.points[::3]
    first, second, third = (coarse(case, resolution, points) for resolution in BOUNDS[name][1])
    assert distance(second, third) < 0.6 * distance(first, third)
    for given in (one for one in given_values(problem) if one.term.name in problem.initial_conditions):
        start = points[:, -1] == 0
        assert np.abs(third[start, given.field] - given.at(problem, points[start])).max(initial=0) < 0.01


def patch(middle, step, count=9):
    return middle + step * (np.arange(count) - count // 2)


PATCHES = {  # a resolution, and a small grid on which to take differences
    "gray-scott": (96, [patch(0.05, 0.004)] * 2 + [np.arange(5) / 20]),
    "heat-long": (32, [patch(0.1, 0.002), patch(0.2, 0.002), np.arange(41) / 100]),
    "burgers-2d": (512, [patch(1.3, 0.001)] * 2 + [np.arange(3) / 2000]),
    "heat-varying": (100, [patch(0.305, 0.01), patch(0.505, 0.01), np.arange(21) / 100]),
    "heat-exchanger": (80, [patch(1.85, 0.1), patch(1.05, 0.1), np.arange(41) / 40]),
    "wave-medium": (200, [patch(-0.405, 0.01), patch(0.105, 0.01), np.arange(9) / 400]),
    "poisson-3d": (50, [patch(0.85, 0.02), patch(0.27, 0.02), patch(0.71, 0.02)]),
    "channel-flow": (10, [patch(0.65, 0.02), patch(0.4, 0.02), np.arange(1, 4) / 100]),
    "poisson-blocks": (30, [patch(-4, 0.3), patch(8, 0.3)]),
}


@pytest.mark.parametrize("name", PATCHES)
def test_it_solves_the_stated_equations(name, monkeypatch):
    """Those that are not here agree with other groups' files."""
    case, (resolution, axes) = pa.get_case(name), PATCHES[name]
    problem, points, shape = case.problem, product(axes), tuple(map(len, axes))
    monkeypatch.setattr(type(case.solution), "axes", axes, raising=False)
    fields = case.solution.coarse(resolution, points)(points).T.reshape(-1, *shape)
    inner = np.pad(np.ones([n - 2 for n in shape], bool), 1).ravel()

    def read(probe):
        values, axis = fields[probe.field], (probe.derivative or [0])[0]
        ahead, behind, step = (
            np.roll(values, -1, axis),
            np.roll(values, 1, axis),
            axes[axis][1] - axes[axis][0],
        )
        return [values, (ahead - behind) / (2 * step), (ahead - 2 * values + behind) / step**2][
            len(probe.derivative)
        ]

    for term in (term for term in problem.terms if term.is_equation):
        values = dict(zip(problem.coordinates, points[inner].T, strict=True)) | problem.coefficients
        reads = {symbol: read(probe).ravel()[inner] for symbol, probe in term.residual.probes.items()}
        expression = term.residual.expression
        residual, *parts = numeric([*values, *reads], [expression, *(s * expression.diff(s) for s in reads)])(
            *(values | reads).values()
        )
        allowed = (
            0.1 if name == "channel-flow" else 0.01
        )  # the flow across the channel is small beside its errors
        assert np.median(np.abs(residual) / sum(map(np.abs, parts))) < allowed


@costly
@pytest.mark.parametrize("name", BOUNDS)
def test_it_meets_its_bound(name):
    assert 0 < pa.get_case(name).solution.error <= BOUNDS[name][0]


def test_exponential_steps_are_of_fourth_order():
    def error(steps):
        *_, end = etdrk4(np.array([-3.0]), lambda _, y: y * y, np.array([1.0]), 1, 1, steps)
        return abs(end[0] - 3 / (1 + 2 * np.exp(3)))

    assert np.log2(error(20) / error(40)) == pytest.approx(4, abs=0.2)


def test_finite_volumes_decay_a_mode_at_its_rate():
    x = centres(0, 1, 200)
    path = decay(np.ones(200), outflow([x], lambda _, faces: 0.3 + 0 * faces[0]), np.cos(np.pi * x), 0.5)
    _, _, later = next(path), next(path), next(path)
    assert distance(later, np.exp(-0.3 * np.pi**2) * np.cos(np.pi * x)) < 1e-4


@costly
def test_the_cavity_has_the_extreme_velocities_of_botella_and_peyret():
    (u, _, _), (_, rising, _), (_, falling, _) = pa.get_case("lid-driven").solution(
        np.array([[0.5, 0.1717], [0.1578, 0.5], [0.9092, 0.5]])
    )
    assert [u, rising, falling] == pytest.approx([-0.38857, 0.37694, -0.52708], abs=5e-5)
