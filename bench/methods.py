"""The built-in methods: each is a composition of parts, and its id's settings are the arguments here."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from pinnarena.bench.settings import Count, Few, NonNegative, Positive, Several, Share, Width
from pinnarena.solvers.curriculum import Curriculum
from pinnarena.solvers.networks import MLP
from pinnarena.solvers.optimisers import Adam
from pinnarena.solvers.pinn import Pinn
from pinnarena.solvers.schedules import StepDecay
from pinnarena.solvers.tnn import Swarm, Tnn
from pinnarena.solvers.weighting import Penalty


def pinn(
    *,
    width: Width = 64,
    depth: Few = 3,
    activation: str = "tanh",
    rate: Positive = 1e-3,
    decay: Share = 1,
    decay_every: Count | None = None,
    beta: Positive = 1,
    stages: Annotated[int, Field(ge=0, le=1000)] = 0,
    ramp_share: Share = Curriculum.share,
    stage_steps: Count | None = None,
    pretrain_loss: NonNegative = Curriculum.pretrain_loss,
    stage_loss: NonNegative = Curriculum.stage_loss,
    batch: Count | Literal["all"] = 512,
    scale: bool = True,
    precision: Literal["float32", "float64"] = "float32",
) -> Pinn:
    return Pinn(
        network=MLP(width, depth, activation),
        optimiser=Adam(rate),
        schedule=StepDecay(decay, decay_every),
        weighting=Penalty(beta),
        curriculum=Curriculum(stages, pretrain_loss, stage_loss, ramp_share, stage_steps) if stages else None,
        batch=batch,
        scale=scale,
        precision=precision,
    )


def tnn(
    *,
    pairs: Width | None = None,
    q: Positive = 2,
    particles: Annotated[int, Field(ge=3, le=1000)] | None = None,
    generations: Several = Swarm.generations,
    points: Literal["chebyshev", "case"] = "chebyshev",
    panels: Annotated[int, Field(ge=1, le=2000)] | None = None,
    scale: bool = True,
) -> Tnn:
    return Tnn(pairs, q, Swarm(particles, generations) if particles else None, points, panels, scale)


penalized = partial(pinn, beta=100)
decayed_lr = partial(penalized, rate=0.01, decay=0.98)
curriculum = partial(decayed_lr, stages=10)
pso_tnn = partial(tnn, particles=Swarm.particles)

METHODS: dict[str, tuple[Any, str]] = {
    "pinn": (pinn, "mean squared residuals and conditions; Adam at 0.001"),
    "penalized": (penalized, "pinn with the conditions weighted 100 times"),
    "decayed-lr": (decayed_lr, "penalized with a rate of 0.01 that decays fiftyfold"),
    "curriculum": (curriculum, "decayed-lr; conditions first, then the coefficient raised in ten stages"),
    "tnn": (tnn, "sines and cosines, with weights by least squares"),
    "pso-tnn": (pso_tnn, "tnn with its period chosen by a particle swarm, from residuals alone"),
}
