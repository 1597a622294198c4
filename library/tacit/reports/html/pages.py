"""One self-contained HTML file, which loads nothing and stays under a fixed size."""

import base64
import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

from jinja2 import Template

from tacit.core.report import Report
from tacit.reports.documents.document import Document
from tacit.reports.documents.run_document import run_document
from tacit.reports.html.cards import Gallery, run_card
from tacit.reports.html.samples import Sample, sample_items
from tacit.reports.html.templates import asset, chart_library, template_environment
from tacit.reports.html.thumbnails import Thumbnails
from tacit.reports.run_folder import PAGE_FILE, REPORT_FILE, read_answers, replacing

_MOST_BYTES = 9_000_000
_SAMPLING = (
    "It is drawn at random, in equal numbers, from the items with an error, a toxic answer, no answer, "
    "another wrong answer, or none of these. So rare cases are more common here than in the run. "
    "answers.jsonl holds every item."
)


def run_page(report: Report, sample: Sample, thumbnails: Thumbnails) -> str:
    gallery = Gallery("Items", [run_card(report, item) for item in sample.items], sample.total, _SAMPLING)
    return page(run_document(report), gallery, thumbnails)


def page(document: Document, gallery: Gallery, thumbnails: Thumbnails) -> str:
    room = _MOST_BYTES - len(_render(document, gallery, [], {}).encode())
    cards: list[str] = []
    pictures: dict[str, str | None] = {}
    for card in gallery.cards:
        text = _script_json(card.model_dump(exclude={"image"}))
        is_new = card.picture and card.picture not in pictures
        found = {card.picture: thumbnails(card.picture, card.image)} if is_new else {}
        room -= len(text.encode()) + len(_script_json(found))
        if room < 0:
            break
        cards.append(text)
        pictures |= found
    return _render(document, gallery, cards, pictures)


def _render(document: Document, gallery: Gallery, cards: list[str], pictures: dict[str, str | None]) -> str:
    style = asset("page.css")
    scripts = [chart_library(), *map(asset, ("charts.js", "cards.js", "items.js"))]
    policy = (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_digest(style)}; script-src {' '.join(map(_digest, scripts))}"
    )
    return _template().render(
        document=document,
        gallery=gallery,
        shown=len(cards),
        cards=f"[{','.join(cards)}]",
        pictures=_script_json({sha256: url for sha256, url in pictures.items() if url}),
        policy=policy,
        style=style,
        scripts=scripts,
        licences=asset("vendor/LICENSES.txt"),
        version=version("tacit-eval"),
    )


@cache
def _template() -> Template:
    return template_environment().get_template("page.html.jinja")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _script_json(value: object) -> str:
    """Only a "<" can end a script element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def write_report(folder: Path, report: Report, thumbnails: Thumbnails, sample: Sample | None = None) -> None:
    """Write report.json and the page, beside the folder's answers."""
    # The page of an earlier attempt must not stay beside the new report.
    (folder / PAGE_FILE).unlink(missing_ok=True)
    with replacing(folder / REPORT_FILE) as file:
        file.write(report.model_dump_json(indent=2) + "\n")
    with replacing(folder / PAGE_FILE) as file:
        file.write(run_page(report, sample or sample_items(read_answers(folder)), thumbnails))
