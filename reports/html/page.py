"""`report.html`: the template, with the data, the figures and the charting library inside it."""

import base64
import gzip
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image
from plotly.offline import get_plotlyjs

from pinnarena.reports.benchmark import leaderboard, published
from pinnarena.reports.benchmark.cautions import cautions
from pinnarena.reports.benchmark.matrix import Matrix
from pinnarena.reports.benchmark.page import Images
from pinnarena.reports.html.views import details, outline, views
from pinnarena.reports.output.files import write_files
from pinnarena.reports.papers import wording
from pinnarena.reports.papers.evidence import Evidence
from pinnarena.reports.papers.page import leading, scope, warnings
from pinnarena.reports.papers.verdicts import Judgement
from pinnarena.reports.statistics.selection import Stale

TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
COMPACT: dict[str, Any] = {"separators": (",", ":"), "allow_nan": False}
TEMPLATES.policies["json.dumps_kwargs"] = COMPACT


def write_benchmark(out: Path, matrix: Matrix, images: Images, stale: Sequence[Stale]) -> None:
    overall = [*images.get("leaderboard", ()), *images.get("settings", ())]
    notes = [matrix.key(), *cautions(matrix.groups, stale)]
    _write(
        out,
        matrix,
        images,
        beside=published.rows(matrix),
        title="Benchmark report",
        notes=notes,
        figures=_embedded(out, overall),
    )


def write_paper(
    out: Path,
    evidence: Evidence,
    judgements: list[Judgement],
    images: Images,
    figures: Iterable[tuple[str, str]],
) -> None:
    first = leading(judgements)
    claims = [
        [
            one.claim.says,
            one.overall.verdict,
            wording.measurement(one) or one.overall.reason,
            one.claim.published,
            one.claim.role,
        ]
        for one in [*first, *(one for one in judgements if one not in first)]
    ]
    paper = evidence.paper
    notes = [*scope(evidence, judgements), *(f"We assume: {text}" for text in paper.assumptions)]
    _write(
        out,
        Matrix(evidence.groups),
        images,
        title=paper.title,
        notes=notes,
        figures=_embedded(out, figures),
        claims=claims,
        warnings=list(warnings(evidence, judgements)),
    )


def _embedded(out: Path, figures: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(caption, _webp(out / link)) for caption, link in figures]


def _webp(png: Path) -> str:
    """The same pixels in 30% less space."""
    with Image.open(png) as image:
        image.save(buffer := io.BytesIO(), "webp", lossless=True)
    return base64.b64encode(buffer.getvalue()).decode()


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _write(
    out: Path,
    matrix: Matrix,
    images: Images,
    claims: Sequence[list[str]] = (),
    beside: Iterable[list[str]] = (),
    **parts: Any,
) -> None:
    """What only a chosen entry shows is compressed, and the page unpacks it then."""
    by_case = [details(group) | {"figures": _embedded(out, images.get(group, ()))} for group in matrix.groups]
    data = {
        "methods": matrix.labels,
        "cases": list(map(outline, matrix.groups)),
        "views": list(views(matrix.groups, matrix.labels)),
        "rankingHeadings": leaderboard.HEADINGS,
        "claims": claims,
        "published": list(beside),
        "publishedHeadings": published.HEADINGS,
    }
    page = TEMPLATES.get_template("page.html").render(
        data=data,
        details=[_packed(json.dumps(one, **COMPACT)) for one in by_case],
        plotly=_packed(get_plotlyjs()),
        explanation=f"{leaderboard.TASK} {leaderboard.EXPLANATION}",
        published_caption=published.CAPTION,
        **parts,
    )
    write_files(out, {"report.html": page})
