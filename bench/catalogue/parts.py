"""The parts that an id can choose, as in `pinn:optimiser=soap,weights=ntk`."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from pinnarena.bench.store.ids import check_name
from pinnarena.solvers.errors import InputError, unknown
from pinnarena.solvers.geometry.sampling import grid, latin_hypercube, sobol, uniform
from pinnarena.solvers.leastsquares.tnn import Swarm
from pinnarena.solvers.networks.architectures import MLP, ChebyshevKAN, GatedMLP, PirateNet, Siren
from pinnarena.solvers.pinn.curricula import Curriculum, SelfPaced
from pinnarena.solvers.pinn.growth import Growth
from pinnarena.solvers.pinn.optimisers.adam import Adam
from pinnarena.solvers.pinn.optimisers.descent import GradientDescent, NaturalGradient
from pinnarena.solvers.pinn.optimisers.gauss_newton import GaussNewton
from pinnarena.solvers.pinn.optimisers.library_lbfgs import ScipyLbfgs, TorchLbfgs
from pinnarena.solvers.pinn.optimisers.quasi_newton import Bfgs, Lbfgs, SelfScaledBroyden
from pinnarena.solvers.pinn.optimisers.then import Then
from pinnarena.solvers.pinn.optimisers.torch_optim import Soap
from pinnarena.solvers.pinn.parts import Part
from pinnarena.solvers.pinn.pinn import Pinn
from pinnarena.solvers.pinn.point_weights import Causal, ResidualAttention
from pinnarena.solvers.pinn.resampling import ResidualAdaptive
from pinnarena.solvers.pinn.schedules import StepDecay
from pinnarena.solvers.pinn.weights import Annealing, GradientNorm, Penalty, TangentKernel
from pinnarena.solvers.settings import Configurable, Declared, Plain, checked, declared

Definition = TypeVar("Definition")

# By the setting that chooses among them, with the default first. An entry's values are the defaults in an id.
# Keys of format 1 tell 1 from 1.0, so whole numbers must stay as they are written here.
PARTS: dict[str, dict[str, Any]] = {
    "network": {
        "mlp": MLP(),
        "gated": GatedMLP(),
        "piratenet": PirateNet(),
        "siren": Siren(),
        "kan": ChebyshevKAN(),
    },
    "optimiser": {
        "adam": Adam(),
        "soap": Soap(Adam.rate),
        "lbfgs": Lbfgs(),
        "adam-lbfgs": Then(),
        "ssbroyden": SelfScaledBroyden(),
        "gauss-newton": GaussNewton(),
        "descent": GradientDescent(),
        "natural-gradient": NaturalGradient(),
        "bfgs": Bfgs(),
        "torch-lbfgs": TorchLbfgs(),
        "adam-torch-lbfgs": Then(second=TorchLbfgs()),
        "scipy-lbfgs": ScipyLbfgs(),
    },
    "schedule": {"step-decay": StepDecay(1)},
    "weights": {
        "fixed": Penalty(1),
        "gradient-norm": GradientNorm(),
        "ntk": TangentKernel(),
        "annealing": Annealing(),
    },
    "attention": {"none": None, "causal": Causal(), "residual": ResidualAttention()},
    "curriculum": {"none": None, "staged": Curriculum(), "self-paced": SelfPaced(share=Curriculum.share)},
    "sampler": {"case": None, "grid": grid, "latin": latin_hypercube, "sobol": sobol, "uniform": uniform},
    "resampling": {"none": None, "rad": ResidualAdaptive()},
    "grow": {"none": None, "held-out": Growth()},
    "swarm": {"none": None, "pso": Swarm()},
}
OWNERS = {(kind, name): "pinnarena" for kind, named in PARTS.items() for name in named}


def has_settings(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def settings_of(value: Any) -> Iterator[tuple[Any, Declared]]:
    """Each setting of a method or part, with the object that declares it. A choice counts as one setting."""
    for setting in declared(value) if has_settings(value) else ():
        held = getattr(value, setting.field)
        yield from [(value, setting)] if setting.is_choice or isinstance(held, Plain) else settings_of(held)


def held_by(value: Any) -> dict[str, tuple[Any, Any]]:
    """The value and the annotation of each plain setting that a method and its chosen parts read."""
    found: dict[str, tuple[Any, Any]] = {}
    for setting in _read(value):
        held = getattr(value, setting.field)
        is_plain = isinstance(held, Plain) and not setting.is_choice
        found |= {setting.name: (held, setting.annotation)} if is_plain else held_by(held)
    return found


def _read(value: Any) -> list[Declared]:
    if not (
        has_settings(value) and (isinstance(value, Configurable) or type(value) in map(type, _all_parts()))
    ):
        return []
    unread = dict(value.unread(vars(value))) if isinstance(value, Configurable) else {}
    return [setting for setting in declared(value) if setting.field not in unread]


def _all_parts() -> Iterator[Any]:
    return (one for named in PARTS.values() for one in named.values())


def with_settings(value: Any, texts: Mapping[str, str]) -> Any:
    """A method that is already built, with some of its parts' plain settings changed."""
    changes = {}
    for field, name, annotation, is_choice in _read(value):
        held = getattr(value, field)
        if not isinstance(held, Plain) and held_by(held).keys() & texts.keys():
            changes[field] = with_settings(held, texts)
        elif isinstance(held, Plain) and name in texts and not is_choice:
            changes[field] = checked(name, texts[name], annotation)
    return dataclasses.replace(value, **changes) if changes else value


def names_in(value: Any) -> set[str]:
    return {setting.name for _, setting in settings_of(value)}


def part(kind: str, name: str) -> Callable[[Definition], Definition]:
    """A decorator that lets ids choose a part of your own, as in `pinn:weights=fading`.

    It takes a function, a class or an instance. A dataclass's fields become settings of the id.

    Args:
        kind: network, optimiser, schedule, weights, attention, curriculum, sampler or resampling.
        name: The value of that setting which chooses the part.

    Examples:
        >>> @part("schedule", "linear")
        ... def linear(step, progress):
        ...     return 1 - progress
    """
    slots = {setting.name: setting.field for setting in declared(Pinn()) if setting.is_choice}
    if kind not in slots:
        raise unknown("kind of part", str(kind), slots)
    check_name("part", name)

    def add(definition: Any) -> Any:
        # Any other class, such as one of torch.optim, is itself the part.
        is_recipe = isinstance(definition, type) and (
            issubclass(definition, Part) or dataclasses.is_dataclass(definition)
        )
        Pinn(**{slots[kind]: (entry := definition() if is_recipe else definition)})
        module = getattr(definition, "__module__", "")
        if OWNERS.get((kind, name), module) != module:
            raise InputError(f"the name {kind}={name} is taken")
        others = [Pinn(), *(one for other in slots.keys() - {kind} for one in PARTS[other].values())]
        for setting in sorted(names_in(entry) & set().union(*map(names_in, others))):
            raise InputError(
                f"{kind}={name} has the setting {setting!r}, which belongs to another kind of part: "
                f'rename it, or annotate it with Setting("{name}_{setting}")'
            )
        PARTS[kind][name], OWNERS[kind, name] = entry, module
        return definition

    return add
