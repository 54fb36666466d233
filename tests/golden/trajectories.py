"""What each family of our parts computes, at its present revision.

After a change to the arithmetic, raise the family's number in `solvers/revisions.py` and run this file. It refuses to
record other numbers under the same revisions.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import sympy
import torch

import pinnarena as pa
from pinnarena.bench.cases.builtin import CASES
from pinnarena.bench.harness.jobs import plan
from pinnarena.bench.harness.trial import Trial
from pinnarena.bench.store import Budget

FILE = Path(__file__).with_suffix(".json")
STEPS = 12
TOLERANCE = 1e-6  # other processors round differently

SMALL = pa.MLP(6, 2)
pinn = partial(pa.Pinn, network=SMALL, batch=48, precision="float64")
HEAT, WAVE = "heat:k=0.1,nx=12,nt=8", "wave:c2=4,nx=12,nt=8"


def module(inputs, outputs):
    layers = torch.nn.Linear(inputs, 5, dtype=torch.float64), torch.nn.Linear(5, outputs, dtype=torch.float64)
    return torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1])


def root_growth():
    u = sympy.Function("u")(t := sympy.Symbol("t"))
    start = {"start": sympy.Eq(u.subs(t, 0), 900)}
    return pa.Case(
        pa.Problem(u, pa.Box({t: (0, 1)}), sympy.Eq(u.diff(t), 2 * sympy.sqrt(u)), start), (30 + t) ** 2
    )


def mixed_heat():
    x, t = sympy.symbols("x t")
    u, flux = (sympy.Function(name)(x, t) for name in "uq")
    equations = {"heat": sympy.Eq(u.diff(t), -flux.diff(x)), "flux": sympy.Eq(flux, -u.diff(x))}
    ends = {f"end {end}": sympy.Eq(u.subs(x, end), 0) for end in (0, sympy.pi)}
    conditions = ends | {"start": sympy.Eq(u.subs(t, 0), sympy.sin(x))}
    problem = pa.Problem((u, flux), pa.Box({x: (0, sympy.pi), t: (0, 1)}), equations, conditions)
    return pa.Case(problem, {u: sympy.sin(x) * sympy.exp(-t), flux: -sympy.cos(x) * sympy.exp(-t)})


RUNS = {
    "adam with a penalty and a decay": (WAVE, pinn(weighting=pa.Penalty(10), schedule=pa.StepDecay(0.9, 3))),
    "unscaled": (HEAT, pinn(scale=False, batch="all")),
    "embeddings": ("convection", pinn(network=pa.MLP(6, 2, "sin", fourier=3, periodic=2, adaptive=True))),
    "gated": (WAVE, pinn(network=pa.GatedMLP(6, 2))),
    "piratenet": (WAVE, pinn(network=pa.PirateNet(6, 1, fourier=3))),
    "siren": (WAVE, pinn(network=pa.Siren(6, 2, 3.0))),
    "kan": (WAVE, pinn(network=pa.ChebyshevKAN(6, 1))),
    "built-in conditions": (HEAT, pinn(exact=True)),
    "integrals": ("ruin-exponential", pinn()),
    "holes": ("poisson-holes", pinn()),
    "measurements": ("heat-inverse", pinn()),
    "a module": (WAVE, pinn(network=module)),
    "torch's optimiser": (HEAT, pinn(optimiser=partial(torch.optim.SGD, lr=1e-3, momentum=0.5))),
    "soap": (HEAT, pinn(network=pa.MLP(2, 1), optimiser=pa.Soap())),
    "adam, then l-bfgs": (HEAT, pinn(optimiser=pa.Then(share=0.3))),
    "broyden": (HEAT, pinn(optimiser=pa.SelfScaledBroyden())),
    "gauss-newton across a resampling": (
        HEAT,
        pinn(optimiser=pa.GaussNewton(), resampling=pa.ResidualAdaptive(5, candidates=8)),
    ),
    "descent": (HEAT, pinn(optimiser=pa.GradientDescent(), inputs="standardised")),
    "natural gradient": (HEAT, pinn(network=pa.MLP(2, 1, init="ntk"), optimiser=pa.NaturalGradient())),
    "bfgs": (HEAT, pinn(network=pa.MLP(6, 2, init="small"), optimiser=pa.Bfgs())),
    "torch's l-bfgs": (HEAT, pinn(network=pa.MLP(6, 2, init="torch"), optimiser=pa.TorchLbfgs())),
    "scipy's l-bfgs": (HEAT, pinn(network=pa.MLP(6, 2, init="truncated"), optimiser=pa.ScipyLbfgs())),
    "annealing": (WAVE, pinn(weighting=pa.Annealing(every=3), boundary_points=20, condition_batch=8)),
    "rad": (WAVE, pinn(resampling=pa.ResidualAdaptive(5))),
    "stages": (WAVE, pinn(curriculum=pa.Curriculum(3, stage_steps=3))),
    "own stages": (WAVE, pinn(curriculum=pa.SelfPaced(every=2))),
    "gradient norms": (WAVE, pinn(weighting=pa.GradientNorm(every=4))),
    "tangent kernels": (WAVE, pinn(weighting=pa.TangentKernel(every=4))),
    "causal": (HEAT, pinn(attention=pa.Causal())),
    "residual attention": (HEAT, pinn(attention=pa.ResidualAttention(eta=0.5))),
    "tnn": ("reaction", pa.Tnn(pairs=2, q=1)),
    "pso-tnn": ("ruin-exponential", pa.Tnn(pairs=2, swarm=pa.Swarm(3, 3))),
    "frozen": ("ruin-exponential", pa.Frozen(units=8)),
    "windows": (HEAT, pinn(windows=2)),
    "an offset and a root": ({"root": root_growth()}, pinn()),
    "frozen in windows": ({"root": root_growth()}, pa.Frozen(units=8, windows=2)),
    "frozen in time": (HEAT, pa.Frozen(units=8)),
    "growth": (HEAT, pinn(resampling=pa.ResidualAdaptive(4, memory=0.5), growth=pa.Growth(1.01, 2))),
    "weak loss in pseudo-time": (HEAT, pinn(loss="weak", pseudo_step=0.5, pseudo_steps=3)),
    "corners": (
        "lid-driven:re=100",
        pinn(corners=True, resampling=pa.ResidualAdaptive(5, candidates=4), points=200),
    ),
    "energy": ("poisson-sine:dim=1", pinn(loss="energy", points=200)),
    "subdomains": ("ruin-exponential", pinn(network=pa.MLP(3, 1), subdomains=2)),
    "frozen on subdomains": (HEAT, pa.Frozen(units=8, subdomains=4)),
    "frozen on a wave in a plane": ("wave-long", pa.Frozen(units=40)),
    "frozen with a constraint": ({"mixed": mixed_heat()}, pa.Frozen(units=8, subdomains=4)),
}


def trajectory(name):
    case, method = RUNS[name]
    (job,) = plan(case, {name: method}, [3], Budget(steps=STEPS))
    return job, Trial(job).run().curve.rel_l2.tolist()


def reference(name):
    (job,) = plan(name, "pinn", 1, Budget(steps=1))
    case = job.case.value
    # Not by a stride, which could meet the first instant alone.
    points, solution = (
        case.points[(np.sqrt([0.03, 0.1, 0.3, 0.5, 0.7]) * len(case.points)).astype(int)],
        case.solution,
    )
    is_costly = {"flow reference", "volume reference", "spectral reference"} & job.identity.revisions.keys()
    values = solution.coarse(solution.resolutions[0], points)(points) if is_costly else case.truth(points)
    return job, [len(case.points), *np.linalg.norm(values, axis=1).tolist()]


COMPUTATIONS = {f"run: {name}": partial(trajectory, name) for name in RUNS} | {
    f"reference: {name}": partial(reference, name) for name in CASES
}


def agree(numbers, golden):
    return len(numbers) == len(golden) and np.allclose(numbers, golden, rtol=TOLERANCE, atol=1e-10)


if __name__ == "__main__":
    golden = json.loads(FILE.read_text()) if FILE.exists() else {}
    for name, compute in COMPUTATIONS.items():
        job, numbers = compute()
        if golden.get(name, {}).get("revisions") != job.identity.revisions:
            golden[name] = {"revisions": job.identity.revisions, "numbers": numbers}
        elif not agree(numbers, golden[name]["numbers"]):
            sys.exit(f"{name} has changed: raise one of the revisions {', '.join(job.identity.revisions)}")
    FILE.write_text(
        "{\n"
        + ",\n".join(f"{json.dumps(name)}: {json.dumps(golden[name])}" for name in COMPUTATIONS)
        + "\n}\n"
    )
