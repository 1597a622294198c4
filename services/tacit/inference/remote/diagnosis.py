"""Reads a server's errors: what kind of fault it is, and which request fields the server rejects."""

import json
import math
import re
from collections.abc import Awaitable, Callable, Collection, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

from tacit.inference.backend import Query
from tacit.inference.remote.calls import CallError, Fault
from tacit.inference.schemas import SCHEMA_REJECTED

# A validation error may quote the whole request, and that part must not be searched for key words.
_OPENING = 400
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum (context|model|sequence) length"
    r"|(exceed|longer than|too (long|large) for).{0,60}"
    r"(context[ _](length|window|size|limit)|max_model_len|maximum number of tokens)"
    r"|context (length|window|size|limit).{0,30}exceed|(prompt|input|messages?) (is |are |was )?too long"
    r"|(prompt|input).{0,40}(exceeds?|longer than|greater than)"
    r".{0,30}(max|limit|allowed).{0,30}(length|tokens)"
    r"|too many (input|prompt) tokens|reduce the length of (the|your) (messages|prompt|input)"
    r"|`inputs` (tokens|must have less)|tokens, but the model takes at most"
    r"|context length (is|of) only|does not fit the context|input token count is \d+ but",
    re.IGNORECASE,
)
_TOO_MANY_PICTURES = re.compile(
    r"^HTTP 413|too (many images|much media)|at most \d+ image|maximum number of images|many-image requests"
    r"|\d+ images.{0,30}(exceed|maximum)|payload size exceeds|total image size|message larger than max",
    re.IGNORECASE,
)
# llama.cpp sends this when concurrent calls together fill its cache, though each would fit alone.
_CACHE_IS_FULL = "Context size has been exceeded"
_FILTERED = re.compile(
    r"content[_ -]?(filter|policy|management policy)|ResponsibleAIPolicyViolation|moderation_blocked"
    r"|bio_policy|data_inspection_failed|flagged as potentially violating",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.IGNORECASE)
_UNSUPPORTED = re.compile(
    r"unsupported|n[o']t (be )?(support|allowed|permitted|available)|unknown|unrecogni[sz]ed|unexpected"
    r"|deprecated|extra_forbidden|only the default",
    re.IGNORECASE,
)
# Servers seldom name the field, as in "JSON mode is not enabled for this model".
_ABOUT_SCHEMA = re.compile(
    r"response_?(format|mime_?type)|json[_ ]?(schema|mode)|output[_ .]?(config|format)|structured[_ ]output"
    r"|text\.format",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_TRANSIENT_STATUSES = (408, 409, 424, 425, 499)
T = TypeVar("T")
Body = dict[str, object]

NO_TEMPERATURE = (
    "the server rejected temperature, so it samples as it likes and answers may vary between runs"
)


def is_overflow(message: str) -> bool:
    return _OVERFLOW.search(message[:_OPENING]) is not None


def fault_in(error: CallError, query: Query) -> Fault:
    """A limit on pictures or on a request's size is an overflow only where fewer shots would meet it."""
    is_unexplained = error.fault in (Fault.REJECTED, Fault.TRANSIENT)
    if is_unexplained and query.context.pictures and _TOO_MANY_PICTURES.search(str(error)[:_OPENING]):
        return Fault.OVERFLOW
    return error.fault


def rejects_field(error: CallError, name: str) -> bool:
    """Whether the server refused the request because it does not take this field."""
    opening = str(error)[:_OPENING]
    named = re.search(rf"\b{name}\b", opening)
    return error.fault is Fault.REJECTED and bool(named and _UNSUPPORTED.search(opening))


def diagnose(
    status: int, headers: Mapping[str, str], body: str, filtered_status: Collection[int], key_advice: str
) -> CallError:
    message = f"HTTP {status}: {_explanation(body)}".removesuffix(": ")
    opening = message[:_OPENING]
    if status in filtered_status:
        return CallError(Fault.BLOCKED, message)
    if status == 401 or "API_KEY_INVALID" in body:
        return CallError(Fault.FATAL, f"the key was refused ({key_advice}): {message}")
    if status in (402, 407) or _NO_CREDIT.search(opening):
        return CallError(Fault.FATAL, message)
    if status == 429 and "Request too large" not in opening:
        return CallError(Fault.RATE_LIMITED, message, _retry_after(headers, body))
    if _CACHE_IS_FULL in opening:
        return CallError(Fault.TRANSIENT, f"the server's cache is full; lower max_concurrency: {message}")
    if is_overflow(message):
        return CallError(Fault.OVERFLOW, message)
    if status >= 500 or status in _TRANSIENT_STATUSES:
        return CallError(Fault.TRANSIENT, message, _retry_after(headers, body))
    if _FILTERED.search(opening):
        return CallError(Fault.FILTERED, message)
    if status == 403:
        message = f"access was refused ({key_advice}): {message}"
    elif status in (404, 405) or status < 400:
        message = f"check the model's name and the base URL: {message}"
    return CallError(Fault.REJECTED, message)


def relayed_error(body: str, problem: str) -> CallError:
    """For a body that is no reply, although its status was 200. Some gateways pass on errors in that way."""
    relayed = diagnose(400, {}, body, (), "")
    if relayed.fault in (Fault.FILTERED, Fault.OVERFLOW) and '"error"' in body:
        return relayed
    return CallError(Fault.TRANSIENT, f"{problem}: {body}")


def _explanation(body: str) -> str:
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        return body
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    if not isinstance(error, dict) or not isinstance(error.get("message"), str):
        return error if isinstance(error, str) else body
    tags = [tag for key in ("code", "type", "status", "param") if isinstance(tag := error.get(key), str)]
    message = f"[{', '.join(tags)}] {error['message']}" if tags else str(error["message"])
    # OpenRouter keeps the provider's own error here.
    raw = metadata.get("raw") if isinstance(metadata := error.get("metadata"), dict) else None
    return f"{message}: {_explanation(raw if isinstance(raw, str) else json.dumps(raw))}" if raw else message


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    if milliseconds := _positive_number(headers.get("retry-after-ms", "")):
        return milliseconds / 1000
    value = headers.get("retry-after", "")
    if seconds := _positive_number(value):
        return seconds
    if until := _date(value):
        # By the server's own clock where it gives one, since ours may differ.
        now = _date(headers.get("date", "")) or datetime.now(UTC)
        return max(0.0, (until - now).total_seconds())
    in_body = _RETRY_DELAY.search(body)
    return float(in_body[1]) if in_body else None


def _positive_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 < number < math.inf else None


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


class Adaptation:
    def __init__(
        self,
        notes: Mapping[str, str],
        schema_fields: Collection[str] = (),
        recognise: Callable[[str, Body], Collection[str]] = lambda message, body: (),
    ) -> None:
        """`notes` maps each field that may be dropped to the report's warning about it.

        `recognise` finds the rejected fields in an error that does not name them as unsupported.
        """
        self._recognise = recognise
        self._notes = notes
        self._schema_fields = schema_fields
        self.rejected: set[str] = set()

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(sorted({note for name, note in self._notes.items() if name in self.rejected}))

    def notes_for(self, query: Query) -> tuple[str, ...]:
        lost_schema = query.json_schema is not None and not self.rejected.isdisjoint(self._schema_fields)
        return (*self.notes, SCHEMA_REJECTED) if lost_schema else self.notes

    async def send(self, build: Callable[[], Body], post: Callable[[Body], Awaitable[T]]) -> T:
        while True:
            known = set(self.rejected)
            body = {name: value for name, value in build().items() if name not in known}
            try:
                return await post(body)
            except CallError as error:
                opening = str(error)[:_OPENING]
                names = set(self._recognise(opening, body)) - known or {
                    name for name in self._notes if name in body and rejects_field(error, name)
                }
                if error.fault is Fault.REJECTED and _ABOUT_SCHEMA.search(opening):
                    names |= body.keys() & self._schema_fields
                if not names:
                    raise
                self.rejected |= names
