"""Writes a run's requests as the input files of OpenAI's Batch API."""

import json
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tacit.api.offline.requests import ID_PREFIX, Requests, offline_job, planned_requests
from tacit.api.out_folder import check_destination
from tacit.api.sessions import Listener
from tacit.core.errors import DataError, quoted
from tacit.core.settings import Scoring
from tacit.inference.backend import ModelSpec
from tacit.inference.backends import openai
from tacit.inference.remote.backend import SHRUNK, encode_picture
from tacit.inference.remote.calls import Call
from tacit.inference.remote.shot_pictures import ShotPictures
from tacit.inference.thinking import with_room
from tacit.runtime.errors import InvalidArgumentError

_LINE_START = f'{{"custom_id":"{ID_PREFIX}'.encode()
_PREFILL = "continue_final_message"
_PREFILL_WARNING = (
    f"Letter scoring starts the reply with {_PREFILL}, which vLLM takes and OpenAI's own API does not. "
    f"For that, add --without {_PREFILL}."
)


class RequestFile(NamedTuple):
    path: Path
    requests: int


def write_prompts(
    model: str,
    out: str | PathLike[str],
    *,
    model_args: Mapping[str, object] | None = None,
    without: Collection[str] = (),
    max_requests: int = 50_000,
    max_megabytes: float = 200,
    listener: Listener | None = None,
    **options: Any,
) -> list[RequestFile]:
    """Write every request that `evaluate` would send to an `openai/` model. No model is asked.

    `without` names fields that the server rejects. The other options are as for `evaluate`.
    """
    target, listener = Path(out), listener or Listener()
    check_destination(target)
    if target.exists() and not _is_replaceable(target):
        raise DataError(f"{target}: exists, and `tacit prompts` did not write it; name another file")
    if unknown := sorted(set(without) - openai.OPTIONAL_FIELDS.keys()):
        raise DataError(
            f"--without: {quoted(unknown[0])} is unknown; use {', '.join(openai.OPTIONAL_FIELDS)}"
        )
    job = offline_job(model, **options)
    spec = ModelSpec("openai", model.removeprefix("openai/"), args=model_args or {})
    try:
        arguments = openai.Options.of(spec)
    except InvalidArgumentError as error:
        raise DataError(str(error)) from None
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        planned_requests(job, arguments.max_picture_bytes) as requests,
        tempfile.TemporaryDirectory(prefix=".tacit-prompts-", dir=target.parent) as scratch,
    ):
        for warning in requests.plan.warnings:
            listener.warn(warning)
        if requests.plan.settings.scoring is Scoring.LETTER and _PREFILL not in without:
            listener.warn(_PREFILL_WARNING)
        lines = _lines(requests, spec.name, arguments, frozenset(without), listener)
        return _published(_split(lines, Path(scratch), max_requests, max_megabytes), target)


def _lines(
    requests: Requests, model: str, arguments: openai.Options, without: frozenset[str], listener: Listener
) -> Iterator[bytes]:
    written, unreadable, cause, has_shrunk = 0, 0, "", False
    shots = ShotPictures(partial(encode_picture, max_bytes=arguments.max_picture_bytes))
    for request in requests:
        try:
            picture = requests.picture(request)
        except DataError as error:
            unreadable, cause = unreadable + 1, cause or f"{request.item.image}: {error}"
            continue
        query = with_room(request.query, arguments.max_new_tokens or openai.MAX_TOKENS)
        call = Call(query, picture, context_pictures=shots.of(query.context))
        has_shrunk |= any(each.shrunk for each in call.pictures)
        body = openai.request_body(model, call, arguments, without)
        body = {name: body[name] for name in body if name not in without} | arguments.extra_body
        line = {"custom_id": str(request.id), "method": "POST", "url": "/v1/chat/completions", "body": body}
        yield json.dumps(line, separators=(",", ":")).encode() + b"\n"
        written += 1
    lost = f"{unreadable:,} of {written + unreadable:,} requests have a picture that cannot be read"
    # Said now, before the batch is paid for.
    if not written or unreadable > requests.plan.settings.max_error_ratio * (written + unreadable):
        raise DataError(f"{lost}, which is over --max-error-ratio; one is {cause}")
    if unreadable:
        listener.warn(f"{lost}. They are left out, and will count as errors; one is {cause}")
    if has_shrunk:
        listener.warn(SHRUNK)


def _split(
    lines: Iterable[bytes], folder: Path, max_requests: int, max_megabytes: float
) -> list[RequestFile]:
    counts: list[int] = []
    max_bytes, room = max_megabytes * 1e6, 0.0
    with ExitStack() as current:
        for line in lines:
            if len(line) > max_bytes:
                raise DataError(
                    f"--max-megabytes: one request alone has {len(line):,} bytes; "
                    "raise it, or lower the model argument max_picture_bytes"
                )
            if len(line) > room or counts[-1] >= max_requests:
                current.close()
                file = current.enter_context((folder / str(len(counts))).open("wb"))
                counts, room = [*counts, 0], max_bytes
            room -= file.write(line)
            counts[-1] += 1
    return [RequestFile(folder / str(number), count) for number, count in enumerate(counts)]


def _published(drafts: list[RequestFile], target: Path) -> list[RequestFile]:
    """Parts of an earlier split go, or they would be submitted with the new ones."""
    part = re.compile(rf"{re.escape(target.stem)}(-\d+-of-\d+)?{re.escape(target.suffix)}")
    for path in target.parent.iterdir():
        if part.fullmatch(path.name) and _is_replaceable(path):
            path.unlink()
    count = len(drafts)
    names = [target.with_stem(f"{target.stem}-{n:03}-of-{count:03}") for n in range(1, count + 1)]
    return [
        draft._replace(path=draft.path.replace(name))
        for draft, name in zip(drafts, names if count > 1 else [target], strict=True)
    ]


def _is_replaceable(path: Path) -> bool:
    """Empty, or an earlier file of requests. Replies, which were paid for, may also start with an id."""
    with path.open("rb") as file:
        start = file.read(100)
    return not start or (start.startswith(_LINE_START) and b'"method":"POST"' in start)
