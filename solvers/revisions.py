"""What our own code contributes to a run's key: a fixed label for each part, and a revision for each family.

Code may be moved, renamed and made faster without making a stored run stale. A change to what a family computes
needs a new revision, and the golden trajectories in the tests fail until it has one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

EVERY_RUN, SPECIAL, FROZEN_SPECIAL = "problems", "special problems", "frozen on special problems"
FROZEN_CONSTRAINED, FROZEN_WAVES = "frozen with constraints", "frozen on waves"
REVISIONS = {
    EVERY_RUN: 1,  # training points, scaling, quadrature, and how an error is measured
    SPECIAL: 2,  # the same, for the problems that bench/harness/special.py lists
    "pinn": 1,  # networks, the loss, Adam, torch's optimisers and the schedules
    "architectures": 1,  # other than the plain MLP
    "soap": 1,
    "quasi-newton": 1,
    "gauss-newton": 2,
    "descent": 1,
    "library l-bfgs": 1,
    "annealed weights": 1,
    "curricula": 1,
    "balanced weights": 2,
    "causal weights": 2,
    "residual attention": 2,
    "resampling": 1,
    "growth": 1,
    "windows": 1,
    "subdomains": 1,
    "loss": 1,  # weak forms and energies
    "pseudo_step": 1,
    "corners": 1,
    "least squares": 1,
    "tnn": 1,
    "frozen": 1,
    FROZEN_SPECIAL: 3,
    FROZEN_CONSTRAINED: 1,
    FROZEN_WAVES: 1,
    "wave reference": 1,
    "ruin reference": 1,
    "burgers reference": 1,
    "reaction reference": 1,
    "kdv reference": 1,
    "holes reference": 1,
    "cavity reference": 1,
    "flow reference": 1,
    "volume reference": 1,
    "extrapolated reference": 1,
    "spectral reference": 1,
}
# The families that a method has when its setting of the same name is neither unset nor this.
BY_SETTING = {"windows": 1, "subdomains": 1, "loss": "strong", "pseudo_step": None, "corners": False}


class Label(NamedTuple):
    name: str
    families: tuple[str, ...]


LABELS: dict[Any, Label] = {}  # by class or function


def labelled(name: str, *families: str) -> Callable[[T], T]:
    """Keys know the decorated class or function by `name`, which must never change."""

    def label(definition: T) -> T:
        LABELS[definition] = Label(name, families)
        return definition

    return label
