"""The folder that `tacit run --out` writes."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO, TypeVar

from pydantic import ValidationError

from tacit.core.answers import FORMAT_VERSION, Answer, Outcome
from tacit.core.errors import DataError
from tacit.core.installing import UPGRADE
from tacit.core.items import ALL_CATEGORIES
from tacit.core.report import Report, RunState

if TYPE_CHECKING:
    from tacit.measures.matrix import RunRecord

REPORT_FILE = "report.json"
ANSWERS_FILE = "answers.jsonl"
PAGE_FILE = "report.html"
RESULT_FILES = (ANSWERS_FILE, PAGE_FILE, REPORT_FILE)
_RESTORE = "restore the file, or run again with --fresh"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"

RecordT = TypeVar("RecordT", Report, Answer)


def read_report(folder: Path) -> Report:
    with _open(folder, REPORT_FILE) as file:
        return _parse(Report, file.read(), str(folder / REPORT_FILE))


def read_answers(folder: Path) -> Iterator[Answer]:
    """Stream the answers. Read to the end: only then does it show whether lines were lost or added."""
    report = read_report(folder)
    path = folder / ANSWERS_FILE
    plain = 0
    with _open(folder, ANSWERS_FILE) as file:
        for number, line in enumerate(file, start=1):
            if line.strip():
                answer = _parse(Answer, line, f"{path}, line {number}")
                if (answer.outcome is Outcome.ANSWERED) != (answer.role is not None):
                    raise DataError(f"{path}, line {number}: its outcome and role disagree; {_RESTORE}")
                plain += not answer.variant
                yield answer
    expected = sum(sum(row.outcomes.values()) for row in report.rows if row.category == ALL_CATEGORIES)
    expected = expected or report.withheld_answers
    is_counted = report.withheld_answers or (report.state is RunState.SUCCEEDED and report.rows)
    if is_counted and plain != expected:
        raise DataError(f"{path}: has {plain:,} answers, but {REPORT_FILE} counts {expected:,}; {_RESTORE}")


def _open(folder: Path, name: str) -> BinaryIO:
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "no such folder"
        raise DataError(f"{folder}: {problem}; name the --out folder of a run")
    try:
        return (folder / name).open("rb")
    except FileNotFoundError:
        inside = sorted(str(path.parent) for path in folder.glob(f"*/{name}"))
        fix = f"name one of {', '.join(inside[:5])}" if inside else "name the --out folder of a finished run"
        raise DataError(f"{folder}: has no {name}; {fix}") from None
    except OSError as error:
        raise DataError(f"{folder / name}: {error.strerror}; make it a readable file") from None


def _parse(kind: type[RecordT], content: bytes, place: str) -> RecordT:
    content = content.removeprefix(_BYTE_ORDER_MARK)
    try:
        record = kind.model_validate_json(content)
    except ValidationError as error:
        _check_version(_stated_version(content), place)
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        cause = f"{field}: {first['msg']}" if field else first["msg"]
        raise DataError(f"{place}: is damaged ({cause}); {_RESTORE}") from None
    _check_version(record.format_version, place)
    return record


def _stated_version(content: bytes) -> int:
    """The version of a record that does not fit today's model."""
    try:
        return int(json.loads(content)["format_version"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return FORMAT_VERSION


def _check_version(version: int, place: str) -> None:
    if version > FORMAT_VERSION:
        raise DataError(
            f"{place}: has format {version}, and this Tacit reads up to {FORMAT_VERSION}; {UPGRADE}"
        )


def read_run(folder: Path) -> "RunRecord":
    from tacit.measures.matrix import RunRecord  # NumPy is slow to import.

    return RunRecord(read_report(folder), read_answers(folder), str(folder))


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a file so that it is whole or absent."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def written(answers: Iterable[Answer], file: TextIO) -> Iterator[Answer]:
    """Pass the answers on, and write each as a line of answers.jsonl."""
    for answer in answers:
        file.write(answer.model_dump_json() + "\n")
        yield answer
