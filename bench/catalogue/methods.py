"""The built-in methods by name, each with its summary."""

from collections.abc import Callable

from pinnarena.bench.catalogue.classical import ReferenceSolver
from pinnarena.bench.catalogue.presets import Preset
from pinnarena.solvers.leastsquares.frozen import Frozen
from pinnarena.solvers.leastsquares.tnn import Tnn
from pinnarena.solvers.method import Method
from pinnarena.solvers.pinn.pinn import Pinn

pinn, tnn = Preset(Pinn()), Preset(Tnn(q=2))
penalized = pinn.but(beta=100)
decayed_lr = penalized.but(rate=0.01, decay=0.98)
annealed = pinn.but(rate=3e-3, decay=0.99)
balanced = annealed.but(weights="gradient-norm")
architecture = annealed.but(beta=100)
second_order = penalized.but(width=20, periodic=1, batch=2048, precision="float64")
redrawn = second_order.but(resampling="rad", candidates=8)
gauss_newton = redrawn.but(optimiser="gauss-newton", depth=6, width=10, batch=1024, grow="held-out").but(
    resample_every=3, candidates=16, rad_k=2, rad_memory=0.9, corners=True
)
marching = gauss_newton.but(windows=10, window_steps=400, depth=3, width=16, periodic=2).but(
    beta=1, condition_rows=4, rad_sides=0.1
)

METHODS: dict[str, tuple[Preset | Callable[[], Method], str]] = {
    "pinn": (pinn, "mean squared residuals and conditions; Adam at 0.001"),
    "penalized": (penalized, "pinn with the conditions weighted 100 times"),
    "decayed-lr": (decayed_lr, "penalized with a rate of 0.01 that decays fiftyfold"),
    "curriculum": (
        decayed_lr.but(curriculum="staged"),
        "decayed-lr; conditions first, then the coefficient raised in ten stages",
    ),
    "tnn": (tnn, "sines and cosines, with weights by least squares"),
    "pso-tnn": (tnn.but(swarm="pso"), "tnn with its period chosen by a particle swarm, from residuals alone"),
    "frozen": (Preset(Frozen()), "a fixed hidden layer; least squares, or integration in time"),
    "lbfgs": (second_order.but(optimiser="lbfgs"), "L-BFGS on fixed points"),
    "adam-lbfgs": (second_order.but(optimiser="adam-lbfgs"), "Adam for a fifth of the budget, then L-BFGS"),
    "ssbroyden": (redrawn.but(optimiser="ssbroyden"), "self-scaled Broyden, with points redrawn by residual"),
    "gauss-newton": (gauss_newton, "Levenberg–Marquardt, with points and a network that grow"),
    "soap": (annealed.but(optimiser="soap", beta=100), "Adam in the eigenbasis of Shampoo's preconditioner"),
    "gradient-norm": (balanced, "weights that equalise the terms' gradients"),
    "ntk": (annealed.but(weights="ntk"), "weights that equalise the terms' tangent kernels"),
    "causal": (annealed.but(attention="causal", periodic=10, beta=100), "late times wait for early ones"),
    "rba": (annealed.but(attention="residual", beta=100), "points with lasting residuals count more"),
    "rad": (annealed.but(resampling="rad", resample_every=1000), "points redrawn by residual"),
    "fourier": (balanced.but(fourier=32, periodic=1), "Fourier features, with balanced weights"),
    "self-paced": (
        balanced.but(curriculum="self-paced"),
        "a curriculum that picks its own stages and weights",
    ),
    "gated": (architecture.but(network="gated"), "an MLP whose layers mix two encodings of the input"),
    "piratenet": (
        architecture.but(network="piratenet", periodic=1),
        "gated residual blocks on Fourier features",
    ),
    "siren": (architecture.but(network="siren"), "layers of sines"),
    "kan": (architecture.but(network="kan"), "a Kolmogorov–Arnold network of Chebyshev series"),
    "fbpinn": (
        architecture.but(subdomains=6, width=16, depth=2),
        "a small network on each of six overlapping subdomains a side",
    ),
    "time-marching": (
        marching,
        "gauss-newton in ten windows of time, or more if the budget is long",
    ),
    "pseudo-time": (
        annealed.but(optimiser="soap", beta=100, pseudo_step=1.0),
        "soap with steps in pseudo-time",
    ),
    "deep-ritz": (annealed.but(loss="energy", beta=500), "the energy in place of the residuals"),
    "weak": (architecture.but(loss="weak", batch=128), "the weak form, with a test function at each point"),
    "reference-solver": (
        lambda: ReferenceSolver(),
        "the case's classical solver, ever finer; it is not ranked",
    ),
}
