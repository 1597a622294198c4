"""A report as Markdown, for a job summary or a pull request. It holds no question, option or reply."""

import html
import re
from collections.abc import Iterable, Iterator

from tacit.reports.documents.document import Document, Table

_BACKTICKS = re.compile("`+")
# A word that no renderer turns into markup, a link, a mention or an emoji.
_INERT = re.compile(
    r"(?!.*www\.)(?:[^\W_]|(?<=[^\W_])_(?=[^\W_])|[-+–.,;%()'=?…]|/(?!/))*(?::|:\d\d)?", re.IGNORECASE
)


def to_markdown(document: Document) -> str:
    return "\n\n".join(filter(None, _paragraphs(document))) + "\n"


def code_span(text: str) -> str:
    """The one place in Markdown where links, mentions and HTML all stay text."""
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"


def _paragraphs(document: Document) -> Iterator[str]:
    yield f"# {inert_text(document.title)}"
    yield " · ".join(map(inert_text, document.facts))
    yield f"**{inert_text(document.summary.headline)}**"
    yield _bullets(document.summary.sentences)
    if document.warnings:
        yield "## Warnings"
        yield _bullets(document.warnings)
    for section in document.sections:
        yield f"## {inert_text(section.title)}"
        yield inert_text(section.lead)
        for block in section.blocks:
            if isinstance(block, Table):
                yield from _table(block)


def _table(table: Table) -> Iterator[str]:
    rule = ["---" if n < table.labels else "---:" for n in range(len(table.columns))]
    rows = [
        map(cell_text, table.columns),
        rule,
        *([cell_text(cell.text) for cell in row] for row in table.cells),
    ]
    is_folded = table.style == "folded"
    yield (
        f"<details><summary>{html.escape(table.title)}</summary>"
        if is_folded
        else f"### {inert_text(table.title)}"
    )
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield inert_text(table.footnote)
    yield "</details>" if is_folded else ""


def _bullets(texts: Iterable[str]) -> str:
    return "\n".join(f"- {inert_text(text)}" for text in texts)


def cell_text(text: str) -> str:
    return inert_text(text).replace("|", "\\|")


def inert_text(text: str) -> str:
    return " ".join(word if _INERT.fullmatch(word) else code_span(word) for word in text.split())
