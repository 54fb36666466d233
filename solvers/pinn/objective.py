"""The PINN loss, Σ weight × mean square of each term, with its gradient and its residuals' Jacobian."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from pinnarena.solvers.arrays import Array, Resident
from pinnarena.solvers.errors import InputError
from pinnarena.solvers.networks.decomposed import Decomposed
from pinnarena.solvers.networks.engine.engine import Losses, losses_of
from pinnarena.solvers.networks.model import Model
from pinnarena.solvers.pinn.parts import NO_SQUARES
from pinnarena.solvers.residuals import Block, Selection
from pinnarena.solvers.sparse import SparseRows


class Objective:
    """The loss on one step's points, with one step's weights, as a function of the network's parameters.

    Attributes:
        parameters: All of them as one flat array, to be changed in place. The problem's unknowns come last.
        gradient: The loss's gradient at the last `evaluate`.
        weights: Each term's weight, by name.
        losses: Each term's unweighted mean square at the last evaluation. It is empty before the first.
        total: The weighted loss at the last evaluation.
        revision: Counts changes to the points and weights, after which a remembered loss is out of date.
        converged: An optimiser with a stopping test sets this. It ends a curriculum's stage, or else the run.
    """

    def __init__(self, model: Model, names: Sequence[str]) -> None:
        self.use(model)
        self.batches: list[tuple[Block, Selection]] = []
        self.weights, self.losses = dict.fromkeys(names, 1.0), dict[str, float]()
        self.total, self.revision, self.converged = math.inf, 0, False
        self._first: Array | None = None

    def use(self, model: Model) -> None:
        self.model, self.parameters, self.gradient = model, model.parameters, model.gradient

    @property
    def terms(self) -> list[str]:
        """The names of the terms that this step trains."""
        return [name for block, _ in self.batches for name in block.names]

    @property
    def first_residuals(self) -> Array:
        """Those of the first batch at the last evaluation, with a column for each term."""
        return self._engine.first_residuals() if self._first is None else self._first

    def _tally(self, losses: Losses) -> float:
        self.losses, self.total = {}, 0.0
        for name, plain, weighted in losses:
            self.losses[name] = plain
            self.total += self.weights[name] * weighted
        return self.total

    def evaluate(self) -> float:
        """The weighted loss. It also computes `gradient`."""
        self._first, self._engine = None, self.model.engine
        return self._tally(self._engine.gradient(self.batches, self.weights, self.gradient))

    def _factors(self, block: Block, batch: Selection) -> Array:
        return np.sqrt(np.outer(_emphasis(batch), [self.weights[name] for name in block.names]))

    def residuals(self) -> Array:
        """The vector whose squares add up to the weighted loss."""
        if any(block.power == 1 for block, _ in self.batches):
            raise InputError(NO_SQUARES)
        found = list(itertools.starmap(self.model.engine.residuals, self.batches))
        self._tally(
            [one for pair, own in zip(self.batches, found, strict=True) for one in losses_of(*pair, own)]
        )
        self._first = found[0] if found else None
        return np.concatenate(
            [
                [],
                *(
                    (self._factors(*pair) * own).ravel()
                    for pair, own in zip(self.batches, found, strict=True)
                ),
            ]
        )

    def jacobian(self) -> Resident:
        """The Jacobian of `residuals` by the parameters."""
        factors = [self._factors(*pair) for pair in self.batches]
        ends = [0, *itertools.accumulate(own.size for own in factors)]
        columns = self.model.empty(len(self.parameters), ends[-1])
        for pair, own, span in zip(self.batches, factors, itertools.pairwise(ends), strict=True):
            self.model.engine.jacobian(*pair, own, columns[:, slice(*span)].reshape(-1, *own.shape))
        return columns.T

    def sparse_jacobian(self) -> SparseRows | None:
        """The same, if the network has subdomains."""
        if not isinstance(engine := self.model.engine, Decomposed):
            return None
        groups, first = [], 0
        for pair in self.batches:
            own = engine.sparse_jacobian(*pair, factors := self._factors(*pair))
            groups += [rows._replace(numbers=first + rows.numbers) for rows in own]
            first += factors.size
        return SparseRows(groups, (first, len(self.parameters)))

    def alone(self, *names: str, rows: slice = slice(None)) -> "Objective":
        """These terms, unweighted, on these `rows` of their batches."""
        some = Objective(self.model, ())
        some.weights = {other: float(other in names) for other in self.weights}
        some.batches = [
            (block, batch[rows]) for block, batch in self.batches if set(names) & set(block.names)
        ]
        return some


def _emphasis(batch: Selection) -> Array:
    """Each point's share of a mean."""
    return (np.ones(len(batch)) if batch.emphasis is None else batch.emphasis) / len(batch)
