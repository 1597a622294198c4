"""What a report says, apart from whether it becomes a page or Markdown. Every text in it is plain text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tacit.reports.phrases import clipped

MOST_ROWS = 300
_MOST_WARNINGS = 50
_LONGEST_WARNING = 1000

Tone = Literal["neutral", "good", "bad", "caution"]


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    shade: str = ""
    """A class of page.css, such as "toxic-3"."""


Row = Sequence[str | Cell]


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    labels: int = 1
    """How many columns of words come before the numbers."""
    note: str = ""
    style: Literal["plain", "heat", "folded"] = "plain"

    @property
    def cells(self) -> list[list[Cell]]:
        """The rows that are shown. A data set may have any number of categories or groups."""
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows[:MOST_ROWS]]

    @property
    def footnote(self) -> str:
        if len(self.rows) <= MOST_ROWS:
            return self.note
        return f"The first {MOST_ROWS} of {len(self.rows):,} rows. {self.note}".strip()


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    colour: str
    """A colour variable of page.css, such as "safe"."""
    values: Sequence[float | None]
    intervals: Sequence[tuple[float, float] | None] = ()
    dashed: bool = False


@dataclass(frozen=True, slots=True)
class Marker:
    """A line across a trend, just before one of its points."""

    position: int
    name: str
    colour: str


@dataclass(frozen=True, slots=True)
class Chart:
    """Markdown leaves charts out, so a table beside each one holds its figures."""

    title: str
    kind: Literal["curve", "stack", "changes", "trend"]
    labels: Sequence[str]
    series: Sequence[Series]
    axis: str
    markers: Sequence[Marker] = ()
    links: Sequence[str] = ()
    """Where a click on each point of a trend leads."""


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    """Its word in the page's menu."""
    title: str
    lead: str
    blocks: Sequence[Table | Chart]


@dataclass(frozen=True, slots=True)
class Tile:
    name: str
    value: str
    detail: str
    colour: str = "ink"


@dataclass(frozen=True, slots=True)
class Summary:
    headline: str
    sentences: Sequence[str]
    tone: Tone = "neutral"
    tiles: Sequence[Tile] = ()


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    facts: Sequence[str]
    summary: Summary
    warnings: Sequence[str]
    sections: Sequence[Section]


def bounded_warnings(warnings: Iterable[str]) -> list[str]:
    texts = [clipped(warning, _LONGEST_WARNING) for warning in warnings]
    more = len(texts) - _MOST_WARNINGS
    return texts[:_MOST_WARNINGS] + ([f"{more:,} more are in report.json."] if more > 0 else [])


def shade(colour: str, strength: float) -> str:
    """One of six steps, for a strength from 0 to 1."""
    return f"{colour}-{min(int(abs(strength) * 6), 5)}"
