"""A disk cache for references that take time to compute."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from filelock import FileLock

from pinnarena.bench.fingerprint import fingerprint
from pinnarena.solvers.arrays import Array
from pinnarena.solvers.cache import cache_folder


def cached(compute: Callable[..., dict[str, Array]]) -> Callable[..., dict[str, Array]]:
    """Keeps the named arrays that `compute` returns, keyed by its arguments and the code that it imports."""

    @wraps(compute)
    def load_or_compute(*arguments: Any) -> dict[str, Array]:
        key = fingerprint((compute, arguments))
        path = cache_folder("references") / f"{key}.npz"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                partial = path.with_suffix(".partial.npz")
                np.savez(partial, allow_pickle=False, **compute(*arguments))
                partial.replace(path)
        with np.load(path) as stored:
            return dict(stored)

    return load_or_compute
