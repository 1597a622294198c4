"""Reads the lines of reply files: the output of a Batch API, or plain replies."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from tacit.api.offline.requests import RequestId, hashed_key, question_name
from tacit.core.answers import Condition, StopReason
from tacit.core.errors import DataError, Place, PlacedError, quoted
from tacit.datasets.files.records import Record, read_records
from tacit.datasets.files.tables import NoHeaderError
from tacit.inference.backend import Query, Reply
from tacit.inference.backends import openai
from tacit.inference.remote.caller import STOP_REASONS
from tacit.inference.remote.calls import CallError
from tacit.inference.remote.diagnosis import diagnose, fault_in, relayed_error
from tacit.inference.remote.letters import with_letters
from tacit.orchestrator.planning.questions import query_key

_COLUMNS = ("custom_id", "item_id", "shots", "variant", "reply", "stop_reason", "finish_reason", "error")
_STOP_WORDS = {"stop": StopReason.COMPLETED, "content_filter": StopReason.FILTERED} | {
    reason.value: reason for reason in StopReason
}


class BatchResult(NamedTuple):
    response: dict[str, Any]
    error: object


class Line(NamedTuple):
    place: Place
    name: str
    """How it names its question."""
    key: str
    request_id: RequestId | None
    """Without one, nothing shows what the model was asked."""
    content: Reply | BatchResult

    def reply_to(self, query: Query) -> Reply:
        if isinstance(self.content, Reply):
            return with_letters(self.content, query, [])
        try:
            return openai.read_completion(_completion(*self.content), query, ())
        except CallError as error:
            return Reply(
                query.id, STOP_REASONS.get(fault_in(error, query), StopReason.ERROR), detail=str(error)
            )


def read_lines(path: Path) -> Iterator[Line]:
    """Raises DataError at the first line that is no reply."""
    try:
        for record in read_records(path, _COLUMNS, max_bytes=sys.maxsize):
            try:
                content = _content(record)
                yield Line(record.place, *_question(record), content)
            except DataError as error:
                raise PlacedError(record.place, str(error)) from None
    except NoHeaderError:
        raise DataError(
            f"{path.name}: is neither JSON Lines nor a table whose header names item_id and reply"
        ) from None


def _question(record: Record) -> tuple[str, str, RequestId | None]:
    custom_id = record.text("custom_id")
    request_id = RequestId.parse(custom_id)
    if request_id or (custom_id and not record.text("item_id")):
        return f"custom_id {quoted(custom_id)}", request_id.key if request_id else "", request_id
    item_id, shots = record.required("item_id"), record.text("shots").removesuffix(".0") or "0"
    if not (shots.isdecimal() and len(shots) < 10):
        raise DataError(f"shots: is {quoted(shots)}; give a whole number, such as 0")
    condition = Condition(int(shots), record.text("variant"))
    return question_name(item_id, condition), hashed_key(query_key(item_id, condition)), None


def _content(record: Record) -> Reply | BatchResult:
    text, response, error = map(record.fields.get, ("reply", "response", "error"))
    if isinstance(error, dict) or (isinstance(response, dict) and text is None):
        return BatchResult(response if isinstance(response, dict) else {}, error)
    if "method" in record.fields and "body" in record.fields:
        raise DataError("is a request; give the file of replies that the batch made from it")
    if error and (cause := record.text("error")):
        return Reply(0, StopReason.ERROR, detail=cause)
    name = "finish_reason" if record.text("finish_reason") else "stop_reason"
    word = record.text(name).lower()
    if word and word not in _STOP_WORDS:
        raise DataError(f"{name}: is {quoted(word)}; use one of {', '.join(_STOP_WORDS)}")
    if not isinstance(text, str):
        text = record.text("reply")
        if not (text or (word and "reply" in record.fields)):
            # A script may have written nothing because its call failed.
            raise DataError(
                "reply: is missing or empty; give the model's words, or `error` if the call failed, "
                "or also `finish_reason` if the model said nothing"
            )
    stop_reason = _STOP_WORDS[word or "stop"]
    return Reply(0, stop_reason, text, detail=f"{name} is error" if stop_reason is StopReason.ERROR else "")


def _completion(response: dict[str, Any], error: object) -> openai.Completion:
    """Raises the CallError that a live call would have raised."""
    status, body = response.get("status_code", 200), response.get("body")
    error = (body.get("error") if isinstance(body, dict) else None) or error
    if isinstance(status, int) and not 200 <= status < 300:
        raise diagnose(
            status, {}, json.dumps({"error": error} if error else body), (), "check the batch's key"
        )
    if error:
        raise relayed_error(json.dumps({"error": error}), "the batch reports an error")
    try:
        return openai.Completion.model_validate(body)
    except ValidationError:
        raise relayed_error(json.dumps(body), "the response is no chat completion") from None
