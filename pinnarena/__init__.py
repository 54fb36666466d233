"""A reproducible benchmark suite for physics-informed neural networks.

Names load on first use, which keeps `pinnarena --help` instant.
"""

from importlib import import_module
from typing import Any

_NAMES = {
    "solvers.problem": ("Problem", "Ramp"),
    "solvers.statements": ("On", "Observed", "Tangential"),
    "solvers.domains": ("Box", "Disc"),
    "solvers.errors": ("InputError",),
    "solvers.method": ("Method", "Solver", "Setup"),
    "solvers.pinn": ("Pinn",),
    "solvers.networks": ("MLP",),
    "solvers.optimisers": ("Adam", "Soap", "Lbfgs", "SelfScaledBroyden", "GaussNewton", "Then"),
    "solvers.schedules": ("StepDecay",),
    "solvers.weighting": ("Penalty", "GradientNorm", "TangentKernel"),
    "solvers.attention": ("Causal", "ResidualAttention"),
    "solvers.resampling": ("ResidualAdaptive",),
    "solvers.frozen": ("Frozen",),
    "solvers.curriculum": ("Curriculum", "SelfPaced"),
    "solvers.collocation": ("Collocation",),
    "solvers.tnn": ("Tnn", "Swarm"),
    "bench.case": ("Case",),
    "bench.cases.claims": ("ruin_case",),
    "bench.reference": ("Reference",),
    "bench.registry": ("case", "method"),
    "bench.suites": ("Suite", "suite"),
    "commands.listing": ("list_cases", "list_methods", "list_suites", "list_pairs"),
    "commands.run": ("run", "report"),
    "commands.verify": ("verify",),
    "commands.nightly": ("nightly",),
    "commands.score": ("reference", "score"),
}
_HOMES = {name: f"pinnarena.{module}" for module, names in _NAMES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pinnarena' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
