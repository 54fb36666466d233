"""Where a Gauss–Newton step spends its time, and what float32 or the dual form would save.

Run it with `python benchmarks/gauss_newton_step.py`, on an idle machine.
"""

import timeit
from functools import partial

import numpy as np
import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which must be loaded to be limited)
from step_time import peak
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import pinnarena as pa
from pinnarena.bench.catalogue import registry
from pinnarena.bench.scoring.case import errors
from pinnarena.solvers.pinn.optimisers.gauss_newton import RESOLVED
from pinnarena.solvers.pinn.optimisers.normal_equations import Gram, Triangle
from pinnarena.solvers.pinn.training import Training

CASE = pa.get_case("burgers")
SIZES = {"first": "gauss-newton", "last": "gauss-newton:width=22,batch=6000"}


def started(method: str) -> Training:
    (value := registry.methods.resolve(method).value).prepare(CASE.problem, "cpu")
    return value.start(CASE.problem, pa.Setup(0))


def timings(method: str) -> dict[str, str]:
    (training := started(method)).advance(0)
    objective = training.objective
    jacobian = objective.jacobian().copy("K")
    (rows, columns), gram = jacobian.shape, Gram(jacobian)
    work = {
        "The Jacobian": objective.jacobian,
        "The residuals, for each correction": objective.residuals,
        "The Gram matrix JᵀJ": partial(Gram, jacobian),
        "Its Cholesky factor": partial(gram.inverse, 1e-6 * gram.trace),
        "QR factors in place of both": lambda: Triangle(jacobian).inverse(1e-6 * gram.trace),
        "JᵀJ in float32": lambda: Gram(jacobian.astype(np.float32)),
        "The dual form JJᵀ and its factor": lambda: Gram(jacobian.T).inverse(1e-6 * gram.trace),
    }
    seconds = {name: min(timeit.repeat(one, number=1, repeat=3)) for name, one in work.items()}
    share = rows * columns**2 / 2 / seconds["The Gram matrix JᵀJ"] / max(peak("float64") for _ in range(10))
    return {
        "Residuals × parameters": f"{rows:,} × {columns:,}",
        **{f"{name}, ms": f"{1e3 * own:.3g}" for name, own in seconds.items()},
        "JᵀJ, as a share of the matrix-product limit": f"{share:.0%}",
    }


def end_of_float32() -> str:
    training, least = started(SIZES["first"]), RESOLVED * np.finfo(np.float32).eps
    while training.states["optimiser"].value > least:
        training.advance(0)
    error = errors(training.predict(CASE.points), CASE.truth(CASE.points))[0]
    return f"The damping falls below what float32 resolves at step {training.steps}, with an error of {error:.1e}."


if __name__ == "__main__":
    with threadpool_limits(1):
        columns = [timings(method) for method in SIZES.values()]
        lines = [[name, *(column[name] for column in columns)] for name in columns[0]]
        print(
            tabulate(lines, ["", *(f"At its {name} size" for name in SIZES)], "github", disable_numparse=True)
        )
        print(end_of_float32())
