"""`wave:c2=40` as DeepXDE states it. Prints the median seconds a step; `step_time.py` runs this.

The time leaves out graph building and DeepXDE's own evaluations. A batch is drawn once, which favours DeepXDE.
"""

import sys
import time

import deepxde as dde
import numpy as np

WARM_UP = 5


class Stopwatch(dde.callbacks.Callback):
    def __init__(self) -> None:
        super().__init__()
        self.laps: list[float] = []

    def on_epoch_begin(self) -> None:
        self.start = time.perf_counter()

    def on_epoch_end(self) -> None:
        self.laps.append(time.perf_counter() - self.start)


def main(batch: str, steps: int) -> None:
    grid = np.stack(np.meshgrid(np.linspace(0, 2, 200), np.linspace(0, 1, 100), indexing="ij"), axis=-1)
    interior, start, fixed, free = grid[1:-1, 1:].reshape(-1, 2), grid[:, 0], grid[0], grid[-1]
    if batch != "all":
        interior = np.random.default_rng(0).choice(interior, int(batch), replace=False)
    conditions = [
        dde.icbc.PointSetBC(start, 0.005 * start[:, :1]),
        dde.icbc.PointSetOperatorBC(
            start, np.full((200, 1), 2.5), lambda x, u, _: dde.grad.jacobian(u, x, j=1)
        ),
        dde.icbc.PointSetBC(fixed, np.zeros((100, 1))),
        dde.icbc.PointSetOperatorBC(free, np.zeros((100, 1)), lambda x, u, _: dde.grad.jacobian(u, x, j=0)),
    ]
    data = dde.data.TimePDE(
        dde.geometry.GeometryXTime(dde.geometry.Interval(0, 2), dde.geometry.TimeDomain(0, 1)),
        lambda x, u: dde.grad.hessian(u, x, i=1, j=1) - 40 * dde.grad.hessian(u, x, i=0, j=0),
        conditions,
        anchors=interior,
    )
    model, stopwatch = dde.Model(data, dde.nn.FNN([2, 64, 64, 64, 1], "tanh", "Glorot normal")), Stopwatch()
    model.compile("adam", lr=1e-3, verbose=0)
    model.train(iterations=WARM_UP + steps, display_every=10**9, callbacks=[stopwatch], verbose=0)
    print(np.median(stopwatch.laps[WARM_UP:]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
