"""Relative L2 errors that others give for the catalogue's cases at their default settings, beside a report's own."""

from collections.abc import Iterator
from typing import NamedTuple

from pinnarena.reports.benchmark.matrix import Matrix, median_error
from pinnarena.reports.output.text import hardware, scientific
from pinnarena.reports.statistics.comparison import Cell, Group

HEADINGS = ["Case", "Error", "Method", "Budget", "Hardware", "Source"]
CAPTION = (
    "Published errors stand beside the lowest median error here, and the classical solver's. Each is against its "
    "source's own reference solution, and may be that of a best run."
)
UNSTATED = "not stated"


class Source(NamedTuple):
    hardware: str
    citation: str


KRISHNAPRIYAN = Source(UNSTATED, "Krishnapriyan, Gholami, Zhe, Kirby and Mahoney (2021), NeurIPS 34")
RATHORE = Source("one NVIDIA Titan V", "Rathore, Lei, Frangella, Lu and Udell (2024), ICML")
RAISSI = Source("one NVIDIA Titan X", "Raissi, Perdikaris and Karniadakis (2017), arXiv:1711.10561")
WANG = Source("a laptop's Intel Core i5 at 2.3 GHz", "Wang, Teng and Perdikaris (2020), arXiv:2001.04536")
JAXPI = Source("a GPU", "Wang, Sankaran, Wang and Perdikaris (2023), arXiv:2308.08468")
JAXPI2 = Source("one GPU", "the documentation of jaxpi2")


class Published(NamedTuple):
    error: float
    method: str
    budget: str
    source: Source


PUBLISHED = {
    "convection": [
        Published(0.897, "the plain PINN with L-BFGS", UNSTATED, KRISHNAPRIYAN),
        Published(2.02e-2, "a curriculum", UNSTATED, KRISHNAPRIYAN),
    ],
    "reaction": [
        Published(0.979, "the plain PINN with L-BFGS", UNSTATED, KRISHNAPRIYAN),
        Published(9.92e-3, "NysNewton-CG after Adam and L-BFGS", "43,000 steps", RATHORE),
    ],
    "reaction-diffusion": [
        Published(0.935, "the plain PINN with L-BFGS", UNSTATED, KRISHNAPRIYAN),
        Published(2.36e-2, "time marching", UNSTATED, KRISHNAPRIYAN),
    ],
    "burgers": [Published(6.7e-4, "the plain PINN with L-BFGS", "about 60 s", RAISSI)],
    "allen-cahn": [
        Published(5.37e-5, "jaxpi", "300,000 steps", JAXPI),
        Published(4.0e-6, "jaxpi2", "100,000 steps", JAXPI2),
    ],
    "kdv": [Published(1.5e-4, "jaxpi2", "50,000 steps", JAXPI2)],
    "kuramoto-sivashinsky": [Published(0.161, "jaxpi in ten windows", "2,000,000 steps", JAXPI)],
    "helmholtz": [Published(1.49e-3, "annealed weights and a gated network", "40,000 steps", WANG)],
    "klein-gordon": [
        Published(0.179, "the plain PINN with Adam", "40,000 steps, 200 s", WANG),
        Published(2.81e-3, "annealed weights and a gated network", "40,000 steps, 1,040 s", WANG),
    ],
}


def rows(matrix: Matrix) -> Iterator[list[str]]:
    """Under the `HEADINGS`."""
    for group, best in matrix.accurate.items():
        if best and group.case in PUBLISHED:
            classical = [cell for cell in group.cells if cell.method == "reference-solver" and cell.counted]
            yield from (_ours(group, cell) for cell in (best.cell, *classical))
            for error, method, budget, source in PUBLISHED[group.case]:
                yield [group.name, scientific(error), method, budget, *source]


def _ours(group: Group, cell: Cell) -> list[str]:
    where = UNSTATED if cell.imported else hardware(cell.runs)
    return [group.name, median_error(cell), cell.label, str(group.budget), where, "this report"]
