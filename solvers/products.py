"""A dense layer's three matrix products: forwards, back to its inputs, and onto its weights' gradient."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pinnarena.solvers import microkernel
from pinnarena.solvers.arrays import Array
from pinnarena.solvers.compiled import load

LARGEST_WEIGHTS = 64 * 1024  # bytes. Beyond this BLAS's packing pays for itself.
L1_BYTES = 24 * 1024

TEMPLATE = """\
# Numba does not notice a change to the microkernel, so its hash is part of this source: {version}
from numba import njit, void
from numba import {precision} as real

from pinnarena.solvers.microkernel import product

compiled = njit(void(real[:, ::1], real[:, ::1], real[:, ::1]), cache=True, nogil=True)
by_weights = product({fan_out}, {fan_in}, 1, False)
by_transpose = product({fan_in}, {fan_out}, 1, False)
outer = product({fan_out}, 1, {fan_in}, True)


@compiled
def forward(signals, weights, sums):
    by_weights(len(signals), {fan_in}, signals, weights, sums)


@compiled
def backward(adjoints, transposed, below):
    by_transpose(len(adjoints), {fan_out}, adjoints, transposed, below)


@compiled
def gradient(signals, adjoints, total):
    for first in range(0, len(signals), {chunk}):
        outer({fan_in}, min({chunk}, len(signals) - first), signals[first:], adjoints[first:], total)
"""


class Products(NamedTuple):
    """Each takes its two factors, contiguous, and then its result."""

    forward: Callable[[Array, Array, Array], Any]
    backward: Callable[[Array, Array, Array], Any]
    gradient: Callable[[Array, Array, Array], Any]


def _add_outer(signals: Array, adjoints: Array, total: Array) -> None:
    total += np.dot(signals.T, adjoints)


BLAS = Products(np.dot, np.dot, _add_outer)


@cache
def products(fan_in: int, fan_out: int, precision: str) -> Products:
    itemsize = np.dtype(precision).itemsize
    if fan_in * fan_out * itemsize > LARGEST_WEIGHTS or max(fan_in, fan_out) > 256:
        return BLAS
    version = hashlib.sha256(inspect.getsource(microkernel).encode()).hexdigest()[:12]
    chunk = max(32, L1_BYTES // ((fan_in + fan_out) * itemsize))
    own = load(
        TEMPLATE.format(version=version, precision=precision, fan_in=fan_in, fan_out=fan_out, chunk=chunk)
    )
    if fan_out == 1:  # a single column fills no vector, and BLAS does not pack for one
        return BLAS._replace(backward=own.backward)
    return Products(own.forward, own.backward, own.gradient)
