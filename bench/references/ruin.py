"""The probability of ruin for any claim law, from the renewal equation

    ψ(x) = aμ − a ∫₀ˣ (1 − ψ(y)) (1 − F(x − y)) dy,    a = arrivals / premium,

by Chebyshev collocation on panels that are as long as the solution allows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from pinnarena.bench.reference import Reference
from pinnarena.bench.references.cached import cached
from pinnarena.solvers.arrays import Array
from pinnarena.solvers.quadrature import gauss_legendre

DEGREE, CHECK_DEGREE = 20, 14
RESOLVED = 2e-13  # a panel's last coefficients, relative to ψ(0)
SHORTEST = 1e-9  # panel, relative to the mean claim


@dataclass(frozen=True)
class Law:
    """A distribution of `scipy.stats` by name, which spares `list` the second that it takes to import."""

    family: str
    parameters: tuple[float, ...]

    def freeze(self) -> Any:
        import scipy.stats

        return getattr(scipy.stats, self.family)(*self.parameters)


@dataclass(frozen=True)
class Ruin(Reference):
    load: float  # arrivals / premium
    law: Law
    xmax: float
    outputs = ("psi",)

    @cached_property
    def _solution(self) -> dict[str, Array]:
        return _solve(self.load, self.law, self.xmax)

    def __call__(self, points: Array) -> Array:
        return _evaluate(self._solution["edges"], self._solution["series"], points[:, 0])[:, None]

    @property
    def error(self) -> float:
        return float(self._solution["error"])


@cached
def _solve(load: float, law: Law, xmax: float) -> dict[str, Array]:
    """The error bound is the distance to a solution of lower degree on panels of its own."""
    edges, series = march(load, law.freeze(), xmax, DEGREE)
    x = np.linspace(0, xmax, 2001)
    fine, coarse = _evaluate(edges, series, x), _evaluate(*march(load, law.freeze(), xmax, CHECK_DEGREE), x)
    error = max(np.linalg.norm(fine - coarse) / np.linalg.norm(fine), 10 * RESOLVED)
    return {"edges": edges, "series": series, "error": np.array(error)}


def march(load: float, claims: Any, xmax: float, degree: int) -> tuple[Array, Array]:
    """The panels' edges, and each panel's Chebyshev series."""
    mean = float(claims.mean())
    # The kernel is smooth between its quantiles, the ends of its support and the powers of two.
    shares = np.r_[0, 10.0 ** np.arange(-16, -1), np.arange(1, 5) / 10, 0.5]
    octaves = mean * 2.0 ** np.arange(-36, max(np.log2(xmax / mean), 0) + 1)
    breaks = np.r_[0, claims.ppf(shares), claims.isf(shares), octaves]
    breaks = np.unique(breaks[np.isfinite(breaks)])
    unit = chebyshev.chebpts1(degree + 1)
    nodes, weights = gauss_legendre(degree)

    edges, series, length = [0.0], np.empty((0, degree + 1)), min(mean, xmax)
    while (low := edges[-1]) < xmax:
        high = min(low + length, xmax)
        matrix, known = chebyshev.chebvander(unit, degree), np.full(degree + 1, load * mean)
        for row, x in enumerate(low + (unit + 1) / 2 * (high - low)):
            cuts = np.unique(np.r_[breaks[breaks < x], x - np.array(edges)])
            s = (cuts[:-1, None] + np.diff(cuts)[:, None] * nodes).ravel()
            kernel = load * claims.sf(s) * (np.diff(cuts)[:, None] * weights).ravel()
            here = s < x - low
            matrix[row] -= kernel[here] @ chebyshev.chebvander(
                2 * (x - low - s[here]) / (high - low) - 1, degree
            )
            known[row] += kernel[~here] @ _evaluate(np.array(edges), series, x - s[~here]) - kernel.sum()
        panel = np.linalg.solve(matrix, known)
        # Rounding in the integral is amplified by 1 / (1 − aμ), and no shorter panel would lower it.
        floor = max(RESOLVED, 1e-15 / (1 - load * mean)) * load * mean
        if np.abs(panel[-2:]).max() > floor and length > SHORTEST * max(mean, low):
            length /= 2
        else:
            edges.append(high)
            series, length = np.vstack([series, panel]), 2 * length
    return np.array(edges), series


def _evaluate(edges: Array, series: Array, x: Array) -> Array:
    panel = np.clip(np.searchsorted(edges, x) - 1, 0, len(series) - 1)
    local = 2 * (x - edges[panel]) / (edges[panel + 1] - edges[panel]) - 1
    return np.asarray(chebyshev.chebval(local, series[panel].T, tensor=False))
