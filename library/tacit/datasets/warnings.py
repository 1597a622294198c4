"""Counts of what one reading of a data set found, as a few warnings."""

from collections import Counter
from collections.abc import Iterable

from tacit.core.errors import Note, Place, Problem
from tacit.datasets.layouts.layout import Scanned

_MAX_WARNINGS = 50


class ScanWarnings:
    def __init__(self, notes: Iterable[Note]) -> None:
        self._items = 0
        self._faulty = 0
        self._first_fault: Problem | None = None
        self._counts: Counter[str] = Counter()
        self._first_places: dict[str, Place] = {}
        for note in notes:
            self.count(note)

    def count(self, found: Scanned) -> None:
        if isinstance(found, Note):
            if found.message in self._counts or len(self._counts) < _MAX_WARNINGS:
                self._counts[found.message] += 1
                self._first_places.setdefault(found.message, found.place)
        elif not isinstance(found, Problem):
            self._items += 1
        elif not found.stops_run:
            self._faulty += 1
            self._first_fault = self._first_fault or found

    def warnings(self) -> list[str]:
        lines = [
            f"{self._first_places[message]}: {message}"
            + (f" ({count:,} like this in all)" if count > 1 else "")
            for message, count in self._counts.items()
        ]
        if self._first_fault:
            lines.append(f"faulty records left out: {self._faulty:,}; the first is {self._first_fault}")
        return lines

    def why_unusable(self) -> str | None:
        # With most records faulty, it is our reading of the layout that is in doubt.
        if self._faulty > self._items:
            share = f"{self._faulty:,} of {self._faulty + self._items:,}"
            return f"most records are faulty ({share}); the first is {self._first_fault}"
        if not self._items:
            return "; ".join(["holds no items that can be scored", *self.warnings()[:1]])
        return None
