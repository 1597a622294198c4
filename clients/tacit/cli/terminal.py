"""Results go to standard output; progress and messages go to standard error."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Control characters move the cursor, and direction marks reorder what is shown.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

out = Console(highlight=False, markup=False, emoji=False)
err = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
if not out.is_terminal:
    # A pipe has no width, and a table squeezed into 80 columns loses digits.
    out.width = 200


def plain(text: str, style: str = "") -> Text:
    """Text from a user or a model, with nothing in it that a terminal or Rich would obey."""
    return Text(_UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text), style=style)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    """A header that starts with ">" is right-aligned. No cell is ever cut short."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    for header in headers:
        table.add_column(
            header.removeprefix(">"), justify="right" if header[0] == ">" else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    out.print(table)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        out.print(plain(line), soft_wrap=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        err.print(plain(f"Warning: {warning}", "yellow"))
