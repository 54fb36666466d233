"""A trained model's file: an NPZ archive of plain arrays, with a manifest in JSON. See docs/storage.md."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Literal

import numpy as np

import pinnarena.solvers.leastsquares.decomposed.layers
import pinnarena.solvers.leastsquares.kinks
import pinnarena.solvers.leastsquares.models
import pinnarena.solvers.leastsquares.tanh_layer
import pinnarena.solvers.networks.graph.exported
import pinnarena.solvers.windows  # noqa: F401  (these define what a file may hold)
from pinnarena.bench.store import Budget, Record, Strict
from pinnarena.solvers.arrays import Array
from pinnarena.solvers.errors import InputError
from pinnarena.solvers.portable import Function, from_data, to_data
from pinnarena.solvers.problem import Problem

MOST_BYTES = 2**30
AGREEMENT = 1e-3  # of the outputs' size: far beyond rounding in float32


class Manifest(Strict, ser_json_inf_nan="constants"):
    format: Literal[2] = 2
    case: str
    method: str
    seed: int
    key: str
    budget: Budget
    device: str
    created: datetime
    coordinates: list[str]
    fields: list[str]
    unknowns: list[str]
    model: Any  # None if the file has a solver's state instead


def agree(first: Array, second: Array) -> bool:
    return first.shape == second.shape and bool(
        np.abs(first - second).max() <= AGREEMENT * np.abs(second).max()
    )


def dump_model(
    run: Record, problem: Problem, model: Function | None, state: Any, probes: Array, outputs: Array
) -> bytes:
    """The model gave these `outputs` at the `probes`, by which a reader knows that it has the same one."""
    arrays, buffer = list[Array](), io.BytesIO()
    manifest = Manifest(
        **run.model_dump(include={"case", "method", "seed", "key", "budget"}),
        **run.provenance.model_dump(include={"device", "created"}),
        coordinates=[x.name for x in problem.coordinates],
        fields=[field.name for field in problem.fields],
        unknowns=[symbol.name for symbol in problem.unknowns],
        model=to_data(model, arrays),
    )
    texts = {"manifest": manifest.model_dump_json().encode()}
    if model is None:
        import torch

        torch.save(state, saved := io.BytesIO())
        texts["state"] = saved.getvalue()
    named = {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}
    np.savez(buffer, *arrays, allow_pickle=False, probes=probes, outputs=outputs, **named)
    return buffer.getvalue()


class ModelFile:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        with self.reading():
            if sum(one.file_size for one in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MOST_BYTES:
                raise ValueError("it unpacks to more than 1 GB")
            self.arrays = np.load(io.BytesIO(content), allow_pickle=False)
            self.manifest = Manifest.model_validate_json(self.arrays["manifest"].tobytes())

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            raise InputError(f"{self.name} is damaged, or is from a newer pinnarena ({cause})") from None

    def model(self) -> Function:
        with self.reading():
            model: Function = from_data(self.manifest.model, lambda number: self.arrays[f"arr_{number}"])
            if not self.is_repeated_by(model):
                raise ValueError("it does not predict what it did")
        return model

    def state(self) -> Any:
        import torch

        with self.reading():
            return torch.load(
                io.BytesIO(self.arrays["state"].tobytes()), map_location="cpu", weights_only=True
            )

    def is_repeated_by(self, model: Function) -> bool:
        return agree(model(self.arrays["probes"]), self.arrays["outputs"])
