"""Runs stored in format 1: what they lack, and which of today's runs they stand for.

A key of format 1 hashed our source files and class names. `format1.json` holds those as they were, so that the key
which a job would have had can be worked out however our code has moved since.
"""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

from pinnarena.bench.catalogue import registry
from pinnarena.bench.fingerprints.description import Description
from pinnarena.bench.fingerprints.sources import is_ours
from pinnarena.bench.harness.jobs import Job
from pinnarena.bench.scoring.trivial import least_error, trivial_error
from pinnarena.bench.store import Picture, Record
from pinnarena.solvers.errors import InputError
from pinnarena.solvers.networks.architectures import MLP
from pinnarena.solvers.pinn.optimisers.then import Then
from pinnarena.solvers.pinn.parts import Optimiser
from pinnarena.solvers.pinn.pinn import Pinn
from pinnarena.solvers.pinn.schedules import StepDecay
from pinnarena.solvers.problem import Measurements, Problem
from pinnarena.solvers.problem.analysis.kinds import kinds_of
from pinnarena.solvers.revisions import FROZEN_SPECIAL, LABELS, REVISIONS, SPECIAL

THEN = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))

# The families that have changed since, each with how a method's stored settings show that it used them.
SIGNS = {
    "balanced weights": r"weights=(gradient-norm|ntk)\b|GradientNorm\(|TangentKernel\(",
    "causal weights": r"attention=causal\b|Causal\(",
    "residual attention": r"attention=residual\b|ResidualAttention\(",
    "gauss-newton": r"optimiser=gauss-newton\b|GaussNewton\(",
    # A record does not show these. Such a run is not adopted, so the next sweep replaces it.
    **dict.fromkeys((SPECIAL, FROZEN_SPECIAL), "(?!)"),
}


def completed(run: Record) -> Record:
    """With its revisions, its case's trivial error, and for a built-in case today's hash of the problem."""
    settings = " ".join(f"{name}={value}" for name, value in run.method_settings.items())
    revisions = {family: 1 for family in REVISIONS if re.search(SIGNS.get(family, ""), settings)}
    if run.method_settings.get("resample_every") and not run.method.startswith(("gauss-newton", "ssbroyden")):
        revisions["resampling"] = 0  # its id now draws from 50 times the points, where it drew from 8 times
    facts = dict(_built_in(run.case, run.facts.problem_hash))
    if "trivial_error" not in facts and run.picture:
        facts["trivial_error"] = _trivial_error(run.picture, run.facts.reference_error)
    made = run.provenance.model_copy(update={"source": run.provenance.commit})
    # Its CPU seconds left out other processes. Ours start none, and a busy machine seldom explains as much as this.
    own = run.method.partition(":")[0] not in registry.METHODS
    waited = (run.seconds - run.cpu_seconds) * (own and run.seconds > 3 * run.cpu_seconds)
    added = {"revisions": revisions, "provenance": made, "waited_seconds": waited}
    return run.model_copy(update=added | {"facts": run.facts.model_copy(update=facts)})


@cache
def _built_in(case_id: str, stored_hash: str) -> dict[str, Any]:
    try:
        case = registry.cases.resolve(case_id).value if case_id.partition(":")[0] in registry.CASES else None
    except InputError:  # the user's own case under such a name
        return {}
    if case is None or problem_hash(case.problem) != stored_hash:
        return {}
    facts: dict[str, Any] = {"problem_hash": case.problem.hash, "kinds": kinds_of(case.problem)}
    if not case.solution.deferred:
        facts["trivial_error"] = trivial_error(case, case.truth(case.points))
    return facts


def _trivial_error(picture: Picture, bound: float) -> float | None:
    """On the picture's points, which are all that a record keeps of its reference."""
    truth = np.column_stack(list(picture.reference.values()))
    places = np.arange(len(truth)).reshape(*map(len, picture.axes.values()))
    inside = np.isfinite(truth).all(axis=1)
    if not truth[inside].any():
        return None
    if "t" not in picture.axes:
        return least_error(truth[inside], None, None, bound, {})
    starts = np.broadcast_to(places.take([0], list(picture.axes).index("t")), places.shape).ravel()
    return least_error(truth[inside], truth[starts][inside], (starts == places.ravel())[inside], bound, {})


def problem_hash(problem: Problem) -> str:
    terms = [(term.name, sp.srepr(term.statement), term.region, term.is_equation) for term in problem.terms]
    declared = (
        problem.fields,
        problem.domain,
        problem.time,
        problem.coefficients,
        problem.unknowns,
        problem.ramp,
    )
    grid = problem.grid and [axis.tolist() for axis in problem.grid]
    return _hash(_printed((declared, terms, grid, problem.points)))[:16]


def _printed(value: Any) -> str:
    """`repr`, with our classes under the names that they had."""
    if isinstance(value, Measurements):
        return f"Measurements({value.rows.tolist()})"
    if dataclasses.is_dataclass(value):
        _, name, fields = _former(type(value))
        return f"{name}({', '.join(f'{field}={_printed(getattr(value, field))}' for field in fields)})"
    if type(value) in (list, tuple):
        items = ", ".join(map(_printed, value))
        return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    return repr(value)


def former_keys(jobs: Iterable[Job]) -> dict[tuple[str, str, str], list[str]]:
    """By case, method and key: those under which format 1 stored the same arithmetic."""
    found, parts = {}, dict[int, str]()
    for ids, job in {(job.case.id, job.method.id, job.key): job for job in jobs}.items():
        with suppress(KeyError):  # it uses something of ours that format 1 did not have
            if _same_arithmetic(job):
                for named in (named for named in (job.case, job.method) if id(named) not in parts):
                    parts[id(named)] = _key((named.id, _as_built(named), named.factory))
                limits = job.budget.steps, job.budget.seconds, job.device, job.threads
                own = _key(
                    (parts[id(job.case)], parts[id(job.method)], _key(limits, "pinnarena.bench.trial"))
                )
                found[ids] = [own, *THEN["published"].get(job.key, ())]  # those came from earlier commits
    return found


def _as_built(named: registry.Named[Any]) -> Any:
    """An id gave its schedule the integer 1, even where the optimiser reads none."""
    method = named.value
    is_preset = isinstance(method, Pinn) and named.settings and named.factory is None
    unread = is_preset and "schedule" in dict(Pinn.unread(vars(method)))
    return dataclasses.replace(method, schedule=StepDecay(1)) if unread else method


def _same_arithmetic(job: Job) -> bool:
    """A user's module had its output rescaled, and an optimiser that called `zero_grad` lost its gradient."""
    method, identity = job.method.value, job.identity
    if job.budget.cpu_seconds or set(identity.revisions.values()) != {1}:
        return False
    if not isinstance(method, Pinn):  # what it builds when it starts cannot be seen from here
        return "pinn" not in identity.revisions or not (
            "torch" in identity.libraries or "resampling" in identity.revisions
        )
    if method.scale and not isinstance(method.network, MLP):
        from pinnarena.solvers.residuals.scaling import Scaling

        if (Scaling.of(job.case.value.problem).amplitudes != 1).any():
            return False
    return _kept_its_gradient(method.optimiser)


def _kept_its_gradient(optimiser: Any) -> bool:
    if isinstance(optimiser, Then):
        return _kept_its_gradient(optimiser.first) and _kept_its_gradient(optimiser.second)
    return isinstance(optimiser, Optimiser) or getattr(optimiser, "func", optimiser).__module__.startswith(
        "torch.optim"
    )


def _key(value: Any, *modules: str) -> str:
    description = _Description(value, *modules)
    return _hash(repr((description.text, description.digests())))[:20]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _former(definition: Any) -> tuple[str, str, list[str]]:
    """Its module, its name and its fields."""
    module, name, fields = THEN["definitions"][
        LABELS[definition].name if definition in LABELS else definition.__name__
    ]
    return module, name, fields


class _Description(Description):
    def _public_names(self) -> Iterable[str]:
        return THEN["homes"]

    def _parts(self, value: Any) -> str | list[Any]:
        if isinstance(value, Problem):
            terms = [(term.region, _calls(term.statement)) for term in value.terms]
            return [type(value), problem_hash(value), value.domain, terms]
        return [sp.srepr(value), _calls(value)] if isinstance(value, sp.Basic) else super()._parts(value)

    def _is_users(self, module: str | None) -> bool:
        return not is_ours(module or "") and super()._is_users(module)

    def _ours(self, definition: Any) -> list[Any]:
        module, name, _ = _former(definition)
        self._files.add(module)
        return [module, name]

    def _settings(self, part: Any) -> list[Any]:
        fields = _former(type(part))[2]
        for field in dataclasses.fields(part):
            if field.name not in fields and getattr(part, field.name) != field.default:
                raise KeyError(field.name)
        return [getattr(part, field) for field in fields]

    def digests(self) -> list[str]:
        own = [source for name, source in self.sources.items() if not is_ours(name)]
        homes = [THEN["homes"][word] for word in self._words.intersection(THEN["homes"])]
        waiting, found = [*self._files, *homes, *(name for source in own for name in source.imports)], {}
        while waiting:
            if is_ours(name := waiting.pop()) and name not in found:
                found[name], imports = THEN["modules"].get(name, (None, []))
                waiting += [name.rpartition(".")[0], *imports]
        return sorted([*filter(None, found.values()), *(source.digest for source in own)])


def _calls(expression: sp.Basic) -> list[type]:
    return list(dict.fromkeys(call.func for call in sorted(expression.atoms(sp.Function), key=sp.srepr)))
