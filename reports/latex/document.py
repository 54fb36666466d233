"""The LaTeX files of a report, and a document that puts them together."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pinnarena.bench.store import Record
from pinnarena.reports.benchmark.cautions import imports
from pinnarena.reports.benchmark.gallery import Captioned
from pinnarena.reports.latex.citations import bibliography, cited_by
from pinnarena.reports.latex.text import breakable, escape
from pinnarena.reports.output.figures import ONE_COLUMN, pdf
from pinnarena.reports.output.files import FIGURES, stem_of, write_files
from pinnarena.reports.output.text import hardware, plural, some
from pinnarena.reports.statistics.comparison import Group

PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[margin=0.75in]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
\section*{Setup}
\input{setup}
\clearpage
"""
LIBRARIES = {"python": "Python", "torch": "PyTorch", "numpy": "NumPy", "scipy": "SciPy"}


def write_latex(
    out: Path, tables: Mapping[str, str], figures: Iterable[Captioned], groups: list[Group]
) -> None:
    body, drawn, names = [rf"\input{{tables/{name}}}\clearpage" for name in tables], {}, Counter[str]()
    for title, caption, figure in figures:
        names[stem := stem_of(title) or "figure"] += 1
        name = stem + f"--{names[stem]}" * (names[stem] > 1) + ".pdf"
        drawn[name], kind = pdf(figure), "figure" if figure.get_figwidth() <= ONE_COLUMN else "figure*"
        body.append(
            rf"\begin{{{kind}}}\centering\includegraphics{{{FIGURES}/{name}}}\caption{{{escape(caption)}}}\end{{{kind}}}"
            + r"\clearpage" * (len(drawn) % 6 == 0)
        )
    runs = [run for group in groups for run in group.runs]
    keys = list(
        dict.fromkeys(
            key for kind in ("method", "case") for own in cited_by(runs, kind).values() for key in own
        )
    )
    ending = [r"\clearpage\bibliographystyle{plain}\bibliography{pinnarena}"] * bool(keys)
    document = PREAMBLE + "\n".join([*body, *ending, "\\end{document}\n"])
    setup = "\n".join(_setup(groups, runs)) + "\n"
    write_files(out / FIGURES, drawn)
    write_files(out / "tables", {f"{name}.tex": text for name, text in tables.items()})
    write_files(out, {"setup.tex": setup, "pinnarena.bib": bibliography(keys), "report.tex": document})


def _cite(keys: Iterable[str]) -> str:
    listed = ",".join(dict.fromkeys(keys))
    return rf"~\cite{{{listed}}}" * bool(listed)


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _setup(groups: list[Group], runs: list[Record]) -> Iterator[str]:
    """A sentence a line."""
    if not runs:
        return
    ours, known = (
        [run for run in runs if not run.imported],
        [one for one in groups if one.facts.has_reference],
    )
    counts = [len(cell.runs) for group in groups for cell in group.cells]
    seeds = plural(max(counts), "seed") if len(set(counts)) == 1 else f"{min(counts)} to {max(counts)} seeds"
    budgets = some(filter(None, (str(group.budget) for group in groups)), len(groups))
    methods, cases = cited_by(runs, "method"), cited_by(runs, "case")
    sources = _cite(key for keys in methods.values() for key in keys)
    solved = _listed([breakable(name) + _cite(keys) for name, keys in cases.items()])
    yield f"We compared {_listed(list(map(breakable, methods)))} on {solved}."
    yield from [f"The methods and their parts follow{sources}."] * bool(sources)
    yield escape(f"Each pair has {seeds}" + f", and each run a budget of {budgets}" * bool(budgets) + ".")
    if known:
        yield (
            r"The error is $\|\hat u - u\|_2 / \|u\|_2$ for the final model, and we report its median over the seeds. "
            "The time to a tolerance is the first moment from which a running median of the error stays below it; "
            "compilation and the measuring of errors are not timed."
        )
        yield escape(
            "We call a difference significant if the exact 90% sign interval over paired seeds excludes a tie."
        )
    if ours:
        made = [run.provenance for run in ours]
        versions = {
            title: some((one.versions[name] for one in made if name in one.versions), 9)
            for name, title in {"pinnarena": "pinnarena", **LIBRARIES}.items()
        }
        software = ", ".join(f"{title} {version}" for title, version in versions.items() if version)
        yield escape(f"Each run had {hardware(ours)}" + f", with {software}" * bool(software) + ".")
    yield from (escape(caution.removeprefix("‡ ")) for caution in imports(groups))
