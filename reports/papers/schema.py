"""The sections of a paper's file: claims, tables, figures and protocols as data. See docs/verify.md."""

import itertools
import math
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from pinnarena.bench.ids import Id
from pinnarena.bench.record import Budget
from pinnarena.solvers.errors import unknown

EVERY_CASE = "*"
MOST_SEEDS, MOST_ITEMS = 1000, 40

T = TypeVar("T")
Metric = Literal["error", "mse", "printed_mse", "loss", "time", "loss_time", "cost", "monitor"]
ARRIVALS, IN_DIGITS = ("time", "loss_time"), ("error", "mse", "printed_mse", "loss")

Finite = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Finite, Field(gt=0)]
Seeds = Annotated[int, Field(ge=1, le=MOST_SEEDS)]
CaseId = Annotated[str, AfterValidator(lambda text: str(Id.parse(text)))]
Several = Annotated[
    list[T],
    Field(max_length=MOST_ITEMS),
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]
ByCase = Annotated[
    dict[CaseId, T], BeforeValidator(lambda value: value if isinstance(value, dict) else {EVERY_CASE: value})
]


def for_case(values: dict[str, T], case: str) -> T | None:
    return values.get(case, values.get(EVERY_CASE))


class Subject(NamedTuple):
    """A method, by the file's name for it, on a case."""

    case: str
    method: str


class Part(NamedTuple):
    """One comparison that a claim makes."""

    new: Subject
    base: Subject | None


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return data


class Measure(Section):
    """What is read from each run."""

    metric: Metric = "error"
    unit: Literal["cpu_seconds", "seconds", "steps"] = "cpu_seconds"
    tolerance: ByCase[Positive] = {}
    monitor: str = ""
    moment: Literal["start", "end"] = "end"

    @property
    def timed(self) -> bool:
        return self.metric in (*ARRIVALS, "cost") and self.unit != "steps"

    @model_validator(mode="after")
    def _keys_suit_metric(self) -> Self:
        users = {
            "unit": (*ARRIVALS, "cost"),
            "tolerance": ARRIVALS,
            "ladder": ARRIVALS,
            "monitor": ("monitor",),
            "moment": ("monitor",),
        }
        for key, metrics in users.items():
            if key in self.model_fields_set and self.metric not in metrics:
                raise ValueError(f"{key} goes with the metric {' or '.join(metrics)}, not {self.metric}")
        if self.metric == "monitor" and not self.monitor:
            raise ValueError("monitor is missing")
        if self.metric == "loss_time" and not (self.tolerance or "ladder" in self.model_fields_set):
            raise ValueError("the metric loss_time needs a tolerance or a ladder")
        return self

    def _tolerance_covers(self, cases: list[str]) -> None:
        for case in cases if self.tolerance else ():
            if for_case(self.tolerance, case) is None:
                raise ValueError(f"tolerance has no entry for {case!r}")
        for case in self.tolerance.keys() - {EVERY_CASE, *cases}:
            raise ValueError(f"tolerance: {unknown('case', case, cases)}")


class Claim(Measure):
    says: str
    published: str = ""
    note: str = ""
    role: Literal["primary", "exploratory", "control"] = "exploratory"
    not_tested: str = ""
    cases: Several[CaseId] = []
    methods: Several[str] = []
    baselines: Several[str] = []
    baseline_cases: Several[CaseId] = []
    ladder: Annotated[Several[Positive], Field(min_length=1)] = []
    at_least: Finite | None = None
    at_most: Finite | None = None
    seeds: Seeds = 5

    @property
    def compares(self) -> bool:
        return bool(self.baselines or self.baseline_cases)

    @property
    def in_digits(self) -> bool:
        return self.compares and self.metric in IN_DIGITS

    @property
    def threshold(self) -> float:
        return next((bar for bar in (self.at_least, self.at_most) if bar is not None), math.nan)

    @property
    def parts(self) -> list[Part]:
        pairs = zip(self.cases, self.baseline_cases or self.cases, strict=True)
        return [
            Part(Subject(case, method), Subject(other, baseline or method) if self.compares else None)
            for (case, other), method, baseline in itertools.product(
                pairs, self.methods, self.baselines or [""]
            )
        ]

    @property
    def subjects(self) -> list[Subject]:
        return list(dict.fromkeys(subject for part in self.parts for subject in part if subject))

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if self.not_tested:
            if self.cases or self.methods or self.baseline_cases:
                raise ValueError("a claim that is not_tested has no cases or methods")
            return self
        for key in ("metric", "cases", "methods"):
            if key not in self.model_fields_set or not getattr(self, key):
                raise ValueError(f"{key} is missing")
        if (self.at_least is None) == (self.at_most is None):
            raise ValueError("give either at_least or at_most")
        if not self.in_digits and self.threshold <= 0:
            raise ValueError(f"the threshold of a {self.metric} or its ratio must be positive")
        if self.baseline_cases and len(self.baseline_cases) != len(self.cases):
            raise ValueError("baseline_cases needs one entry for each of cases")
        if self.ladder and self.tolerance:
            raise ValueError("give either a tolerance or a ladder")
        if any(part.new == part.base for part in self.parts):
            raise ValueError("a method cannot be its own baseline")
        self._tolerance_covers(self.cases + self.baseline_cases)
        return self


class Table(Measure):
    methods: Several[str]
    rows: dict[CaseId, Several[float]]  # nan where the paper has no entry
    note: str = ""
    seeds: Seeds = 5

    @property
    def entries(self) -> dict[Subject, float]:
        return {
            Subject(case, method): value
            for case, row in self.rows.items()
            for method, value in zip(self.methods, row, strict=True)
            if not math.isnan(value)
        }

    @property
    def subjects(self) -> list[Subject]:
        return list(self.entries)

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        for case, row in self.rows.items():
            if len(row) != len(self.methods):
                raise ValueError(f"the row {case!r} needs one value for each of methods, nan if it has none")
            if any(value <= 0 or value == math.inf for value in row):
                raise ValueError(f"the row {case!r} has a value that is not a positive number")
        self._tolerance_covers(list(self.rows))
        return self


class Plot(Section):
    kind: Literal["solutions", "errors", "slices", "curves"]
    cases: Annotated[Several[CaseId], Field(min_length=1)]
    methods: Annotated[Several[str], Field(min_length=1)]
    at: dict[str, Several[Finite]] = {}  # of slices: a coordinate and its values
    curve: str = "error"  # or "loss", or a monitor
    note: str = ""

    @property
    def subjects(self) -> list[Subject]:
        return [Subject(case, method) for case in self.cases for method in self.methods]

    @property
    def monitor(self) -> str:
        return "" if self.curve in ("error", "loss") else self.curve

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        if len(self.at) != (self.kind == "slices") or not all(self.at.values()):
            raise ValueError("slices, and only slices, take one coordinate in at, such as { x = 1 }")
        if "curve" in self.model_fields_set and self.kind != "curves":
            raise ValueError("curve goes with the kind curves")
        if len(self.cases) * max([len(self.methods), *map(len, self.at.values())]) > 2 * MOST_ITEMS:
            raise ValueError(f"a figure has {2 * MOST_ITEMS} panels at most")
        return self


class Points(Section):
    """Where a paper measures its mean squared error, and the solution as it prints it there."""

    at: Annotated[list[Finite], Field(min_length=1)]
    printed: list[Finite] = []

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.printed and len(self.printed) != len(self.at):
            raise ValueError("printed needs one value for each of at")
        return self


class Protocol(Section):
    steps: Annotated[int, Field(ge=1, le=10**9)] | None = None
    seconds: Annotated[Positive, Field(le=1e7)] | None = None
    most_seeds: Seeds = MOST_SEEDS
    settings: dict[str, str] = {}  # added to each id of a method, by that method's registered name
    note: str = ""

    @property
    def budget(self) -> Budget:
        return Budget(steps=self.steps, seconds=self.seconds)

    @model_validator(mode="after")
    def _has_budget(self) -> Self:
        if not (self.steps or self.seconds):
            raise ValueError("a budget needs steps or seconds")
        return self
