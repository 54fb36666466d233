"""One method's search for its settings, by Optuna's tree-structured Parzen estimator."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from pinnarena.bench.catalogue import registry
from pinnarena.bench.store import Id
from pinnarena.solvers.errors import InputError
from pinnarena.solvers.problem import Problem
from pinnarena.solvers.settings import Search

AT_RANDOM = 8  # trials, before the estimator guides them
MOST_REFUSALS = 50  # of values that cannot run or that were tried already, for one trial


@dataclass
class Attempt:
    id: str
    trial: optuna.Trial | None  # None for the method's defaults


def _distribution(search: Search) -> BaseDistribution:
    low, high = search.low, search.high
    if low is None or high is None:
        return CategoricalDistribution(search.among)
    kind: Any = (
        IntDistribution if isinstance(low, Integral) and isinstance(high, Integral) else FloatDistribution
    )
    found: BaseDistribution = kind(low, high, log=0 < 4 * low <= high)
    return found


def _typed(value: Any, search: Search) -> str:
    """With two digits, or as many more as a narrow range needs."""
    if not isinstance(value, float) or search.low is None or search.high is None:
        return str(value)
    digits = max(2, len(str(int(10 * max(-search.low, search.high) / (search.high - search.low)))))
    return str(min(max(float(f"{value:.{digits}g}"), search.low), search.high))


class Tuner:
    """What it proposes follows from the scores that it has been told, so a search is resumed by replaying it."""

    def __init__(self, text: str, problems: Mapping[str, Problem]) -> None:
        """It keeps those `problems`, by their cases' ids, that the method supports."""
        self.text, self.first = str(Id.parse(text)), Id.parse(Id.grid(text)[0])
        if "|" in Id.parse(text).name:
            raise InputError(
                f"{text!r}: give each method its own --method, so that each gets the same trials"
            )
        listed = {name: value.split("|") for name, value in Id.parse(text).settings.items() if "|" in value}
        self.space = registry.methods.search_space(str(self.first))
        self.space |= {name: Search(among=list(map(str.strip, values))) for name, values in listed.items()}
        method = registry.methods.resolve(str(self.first)).value
        reasons = {case: method.unsupported(problem) for case, problem in problems.items()}
        self.problems = {case: problems[case] for case, reason in reasons.items() if not reason}
        if not self.problems:
            raise InputError(f"{self.first} cannot be tuned on these cases: {next(iter(reasons.values()))}")
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=AT_RANDOM - 1, constant_liar=True)
        self.study, self.scores = optuna.create_study(sampler=sampler), dict[str, float]()
        self.asked: set[str] = set()

    @property
    def best(self) -> str:
        """The id with the lowest score, and the earliest of equals."""
        return min(self.scores, key=self.scores.__getitem__)

    def _refusal(self, text: str) -> str | None:
        method = registry.methods.resolve(text).value
        return next(filter(None, map(method.unsupported, self.problems.values())), None)

    def ask(self, count: int) -> Iterator[Attempt]:
        """The first trial is the method as it was given. There are fewer if the space runs out."""
        for _ in range(count):
            if attempt := self._draw() if self.asked else Attempt(str(self.first), None):
                self.asked.add(attempt.id)
                yield attempt

    def _draw(self) -> Attempt | None:
        for _ in range(MOST_REFUSALS * bool(self.space)):
            trial = self.study.ask({name: _distribution(search) for name, search in self.space.items()})
            text = str(
                self.first.but({name: _typed(trial.params[name], own) for name, own in self.space.items()})
            )
            try:
                if text not in self.asked and not self._refusal(text):
                    return Attempt(text, trial)
            except InputError:  # these values do not go together
                pass
            self.study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return None

    def tell(self, attempt: Attempt, score: float) -> None:
        self.scores[attempt.id] = score
        if attempt.trial:
            self.study.tell(attempt.trial, score)
            return
        values = registry.methods.resolve(attempt.id).settings
        params = {
            name: values.get(name) for name, own in self.space.items() if _contains(own, values.get(name))
        }
        distributions = {name: _distribution(self.space[name]) for name in params}
        self.study.add_trial(
            optuna.trial.create_trial(params=params, distributions=distributions, value=score)
        )


def _contains(search: Search, value: Any) -> bool:
    if search.low is None or search.high is None:
        return value in search.among
    is_whole = isinstance(search.low, Integral) and isinstance(search.high, Integral)
    return isinstance(value, int if is_whole else int | float) and search.low <= value <= search.high
