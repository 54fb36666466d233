"""Time to the same error: the recipe of DeepXDE's own examples against ours, each on one core.

Run it with `tox -e race`, on an idle machine. The recipe is 3 × 20 tanh units on 2,540 + 80 + 160 points, with
15,000 steps of Adam and then L-BFGS. It gets float64, in which its L-BFGS does not stop early. It runs on the back
end whose L-BFGS is SciPy's, and its times are then cut to the pace of whichever back end has the fastest Adam step.
On both sides, building the graph and measuring the error are off the clock.
"""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import Manager, get_context
from statistics import median
from typing import Any
from unittest.mock import patch

import cyclopts
import numpy as np
from cells import median_lap
from step_time import BACK_ENDS, KEEP_MEMORY
from tabulate import tabulate
from targets import Curve, curve, time_to_tolerance

from pinnarena.bench.catalogue import registry
from pinnarena.bench.harness.trial import SPACING
from pinnarena.bench.scoring.case import errors

CASES = ("burgers", "heat:k=1", "reaction-diffusion")
OURS = ("gauss-newton", "frozen")
WITH_SCIPY = "tensorflow.compat.v1"
ROUGH = 1e-2  # the first of the two errors raced to; the second is DeepXDE's lowest


def statement(dde: Any, case: str) -> Any:
    """The case as DeepXDE's examples state theirs."""
    (low, high), _ = registry.cases.resolve(case).value.problem.domain.limits
    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(low, high), dde.geometry.TimeDomain(0, 1))
    ends = [dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, on: on)]
    ring = [dde.icbc.PeriodicBC(domain, 0, lambda _, on: on, derivative_order=n) for n in (0, 1)]
    rate, start, conditions = {
        "burgers": (lambda u, ux, uxx: 0.01 / np.pi * uxx - u * ux, lambda x: -np.sin(np.pi * x), ends),
        "heat:k=1": (lambda u, ux, uxx: uxx, lambda x: np.sin(np.pi * x), ends),
        "reaction-diffusion": (
            lambda u, ux, uxx: 5 * uxx + 5 * u * (1 - u),
            lambda x: np.exp(-8 * (x / np.pi - 1) ** 2),
            ring,
        ),
    }[case]

    def equation(x: Any, u: Any) -> Any:
        ux, ut = (dde.grad.jacobian(u, x, j=axis) for axis in (0, 1))
        return ut - rate(u, ux, dde.grad.hessian(u, x))

    initial = dde.icbc.IC(domain, lambda x: start(x[:, :1]), lambda _, on: on)
    return dde.data.TimePDE(domain, equation, [*conditions, initial], 2540, num_boundary=80, num_initial=160)


def mend(lbfgs: Any, session: Any, after_a_step: Callable[[], None]) -> None:
    """DeepXDE 1.15 feeds its trial weights to the graph, which TensorFlow 2.22's variables ignore, so its L-BFGS
    stops at once. This assigns them first.
    """
    minimise = lbfgs._minimize

    def mended(loss_grad_func: Any, step_callback: Any, **options: Any) -> Any:
        def loss_and_gradient(flat: np.ndarray) -> Any:
            parts = (flat[place] for place in lbfgs._packing_slices)
            session.run(lbfgs._var_updates, dict(zip(lbfgs._update_placeholders, parts, strict=True)))
            return loss_grad_func(flat)

        return minimise(loss_grad_func=loss_and_gradient, step_callback=lambda _: after_a_step(), **options)

    lbfgs._minimize = mended


def recipe(case: str, back_end: str, seed: int) -> tuple[Any, Any]:
    """DeepXDE, which keeps one back end for the life of a process, and its model, ready for Adam."""
    os.environ["DDE_BACKEND"], *options = back_end.split()
    import deepxde as dde

    dde.config.set_default_float("float64")
    dde.config.enable_xla_jit("xla" in options)
    dde.config.set_random_seed(seed)
    model = dde.Model(statement(dde, case), dde.nn.FNN([2, 20, 20, 20, 1], "tanh", "Glorot normal"))
    model.compile("adam", lr=1e-3, verbose=0)
    return dde, model


def pace(case: str, back_end: str) -> float:
    _, model = recipe(case, back_end, 0)
    model.train(iterations=1, verbose=0)
    return median_lap(partial(model._train_step, model.train_state.X_train, None, None))


def theirs(name: str, seed: int, steps: int) -> tuple[Curve, int]:
    """Its curve, and how many iterations its L-BFGS took."""
    dde, model = recipe(name, WITH_SCIPY, seed)
    dde.optimizers.set_LBFGS_options(maxiter=steps)
    case = registry.cases.resolve(name).value
    truth = case.truth(case.points)

    class Stopwatch(dde.callbacks.Callback):
        """With evaluations 3% apart, as ours are. Each phase's first step builds its graph, and is free."""

        def __init__(self) -> None:
            super().__init__()
            self.points: Curve = []
            self.spent, self.steps, self.due = 0.0, 0, 1

        def on_train_begin(self) -> None:
            self.since: float | None = None

        def on_epoch_end(self) -> None:
            self.spent += time.perf_counter() - self.since if self.since else 0
            self.steps += 1
            if self.steps >= self.due:
                self.measure()
            self.since = time.perf_counter()

        def measure(self) -> None:
            self.due = int(SPACING * self.steps)
            self.points.append((self.spent, errors(model.predict(case.points), truth)[0]))

    watch = Stopwatch()
    model.train(iterations=steps, display_every=10**9, callbacks=[watch], verbose=0)
    model.compile("L-BFGS", verbose=0)
    mend(model.train_step, model.sess, watch.on_epoch_end)
    model.train(display_every=10**9, callbacks=[watch], verbose=0)
    watch.measure()
    return watch.points, watch.steps - steps


def on_a_core(cores: Any, work: Any, *arguments: Any) -> Any:
    os.sched_setaffinity(0, {core := cores.get()})
    try:
        return work(*arguments)
    finally:
        cores.put(core)


def each(work: Callable[..., Any], tasks: Iterable[tuple]) -> dict[tuple, Any]:
    """Every task gets a new process and a core to itself."""
    cores = Manager().Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    with ProcessPoolExecutor(cores.qsize(), get_context("spawn"), max_tasks_per_child=1) as pool:
        futures = {task: pool.submit(on_a_core, cores, work, *task) for task in tasks}
    return {task: future.result() for task, future in futures.items()}


def race(case: str, curves: list[Curve]) -> list[list[Any]]:
    """A row for each error. `curves` has DeepXDE's, by seed, and a ratio pairs equal seeds."""
    lowest = [min(error for _, error in own) for own in curves]
    tasks = [(case, m, seed, own[-1][0], lowest[seed]) for m in OURS for seed, own in enumerate(curves)]
    ours, rows = each(curve, tasks), []
    for goals in (np.maximum(ROUGH, lowest), lowest):
        times = list(map(time_to_tolerance, curves, goals))
        rows.append([case, median(goals), median(times)])
        for method in OURS:
            mine = [
                time_to_tolerance(own, goals[seed]) for (_, m, seed, *_), own in ours.items() if m == method
            ]
            rows[-1] += [median(mine), median(np.divide(times, mine))]
    return rows


def main(*cases: str, seeds: int = 5, steps: int = 15_000) -> None:
    """For each of these cases, or all, prints DeepXDE's settings and then the medians over the seeds."""
    columns = [f"{method}, {unit}" for method in OURS for unit in ("s", "× sooner")]
    if unknown := set(cases) - set(CASES):
        raise SystemExit(f"the race has the cases {', '.join(CASES)}, and not {', '.join(sorted(unknown))}")
    for case in cases or CASES:
        with patch.dict(os.environ, KEEP_MEMORY):
            paces = each(pace, product([case], BACK_ENDS))
            peers = each(theirs, product([case], range(seeds), [steps]))
        fastest = min(BACK_ENDS, key=lambda back_end: paces[case, back_end])
        cut = paces[case, fastest] / paces[case, WITH_SCIPY]
        curves, iterations = zip(*peers.values(), strict=True)
        print(f"{case}: times × {cut:.2f} for {fastest}; L-BFGS iterations {iterations}")
        rows = race(case, [[(cut * seconds, error) for seconds, error in own] for own in curves])
        print(tabulate(rows, ["Case", "Error", "DeepXDE, s", *columns], "github", ".3g"), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
