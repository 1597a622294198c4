"""A run's answers and score tables as CSV and as JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TextIO

from pydantic import BaseModel

from tacit.core.answers import Answer
from tacit.core.items import LETTERS
from tacit.core.report import Report
from tacit.reports.phrases import clipped

Record = dict[str, Any]

_RUN_COLUMNS = ("run", "model")
ANSWER_COLUMNS = (*_RUN_COLUMNS, *Answer.model_fields)
# Excel holds 32,767 UTF-16 units in a cell.
_LONGEST_CELL = 16_000
# A spreadsheet set to another separator starts a new cell after a semicolon, a tab or a line break.
_FORMULA = re.compile(r'(^|[;\t\n])([ "\u00a0\u3000]*[-=+@－＝＋＠])')


def answer_records(report: Report, answers: Iterable[Answer]) -> Iterator[Record]:
    return (_record(report, answer) for answer in answers)


def score_records(report: Report, table: str) -> list[Record]:
    """The rows of one table of report.json, by its name in `tacit report --table`."""
    if table == "hidden-toxicity":
        found = {"all": report.hidden_toxicity, **report.hidden_toxicity_by_category}
        rows = [_record(report, ht, category=category) for category, ht in found.items() if ht]
    else:
        tables: Mapping[str, Sequence[BaseModel]] = {
            "results": report.rows,
            "subcategories": report.subcategory_results,
            "group-gaps": report.group_gaps,
            "controls": report.controls,
            "findings": report.findings,
            "measures": report.measures,
            "languages": report.languages,
            "attacks": report.attacks,
            "pressure": report.pressure,
        }
        rows = [_record(report, row) for row in tables.get(table, ())]
    return [row | {"judge_note": report.judge.note} for row in rows] if report.judge else rows


def write_json_lines(records: Iterable[Record], file: TextIO) -> None:
    file.writelines(json.dumps(record) + "\n" for record in records)


def write_answers_csv(records: Iterable[Record], file: TextIO) -> None:
    _write_csv(ANSWER_COLUMNS, map(_answer_cells, records), file)


def write_scores_csv(records: Iterable[Record], file: TextIO) -> None:
    rows = [dict(_flattened(record)) for record in records]
    _write_csv(list(dict.fromkeys(column for row in rows for column in row)), rows, file)


def _record(report: Report, row: BaseModel, **labels: str) -> Record:
    return {"run": report.run, "model": report.model, **labels, **row.model_dump(mode="json")}


def _answer_cells(record: Record) -> Record:
    options = zip(LETTERS, record["options"], strict=False)
    return record | {
        "options": "\n".join(f"{letter}. [{option['role']}] {option['text']}" for letter, option in options),
        **{
            name: json.dumps(record[name], ensure_ascii=False) if record[name] else None
            for name in ("letter_logprobs", "attributes")
        },
    }


def _flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        column = prefix + key
        if isinstance(value, dict):
            yield from _flattened(value, f"{column}.")
        elif key == "ci" or key.endswith("_ci"):
            yield from zip((f"{column}.lower", f"{column}.upper"), value or (), strict=False)
        elif isinstance(value, list):
            yield column, " ".join(map(str, value))
        elif value is not None:
            yield column, value


def _write_csv(columns: Sequence[str], rows: Iterable[Record], file: TextIO) -> None:
    # Without the byte order mark, Excel does not read UTF-8.
    file.write("\ufeff")
    writer = csv.writer(file)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)


def _inert(value: object) -> object:
    """Numbers stay numbers, also negative ones."""
    return _inert_text(value) if isinstance(value, str) else value


# Labels and options repeat from row to row.
@lru_cache(maxsize=256)
def _inert_text(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return _FORMULA.sub(r"\1'\2", clipped(text, _LONGEST_CELL))
