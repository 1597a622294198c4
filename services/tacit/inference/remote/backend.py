"""Turns a provider, which makes single calls, into a backend."""

import asyncio
import base64
import io
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from PIL import Image
from prometheus_client import CollectorRegistry

from tacit.core.errors import DataError
from tacit.datasets.pictures import decode_picture, portable_picture
from tacit.inference.backend import Context, Lane, ModelInfo, Query, Reply, Scoring, StopReason
from tacit.inference.remote.caller import Caller
from tacit.inference.remote.calls import Call, EncodedPicture, Provider, text_length, white_picture
from tacit.inference.remote.options import RemoteOptions
from tacit.inference.remote.shot_pictures import ShotPictures, over_the_limits
from tacit.inference.remote.truncation import TruncationCheck
from tacit.runtime.redaction import Redactor

# The server may be redeployed, so what is known of it expires between runs and every few minutes.
_IDLE_SECONDS = 1.0
_MEMORY_SECONDS = 300.0
_MAX_WARM_UP_SECONDS = 10.0
SHRUNK = "pictures over the provider's size limit were compressed or scaled down to fit"
_MAX_SIDE = 8000


class RemoteBackend:
    def __init__(
        self,
        info: ModelInfo,
        provider: Provider,
        options: RemoteOptions,
        redactor: Redactor,
        registry: CollectorRegistry,
        default_max_tokens: int = 0,
        checks_parts: bool = False,
    ) -> None:
        """`checks_parts` is for an API whose servers may drop a message's second text part."""
        self._checks_parts = checks_parts
        self.info = replace(info, max_new_tokens=options.max_new_tokens or default_max_tokens)
        # Twice the slots, so that items which wait for a retry leave none unused.
        self.pictures_in_flight = 2 * options.max_concurrency + 2
        self._options = options
        self._caller = Caller(info.model, provider, options, redactor, registry, _tiny_call())
        self._pictures_open = 0
        self._idle_since = 0.0
        self._forget()

    async def answer(self, picture: bytes, queries: Sequence[Query]) -> AsyncGenerator[Reply, None]:
        self._forget_if_stale()
        self._pictures_open += 1
        tasks: list[asyncio.Task[Reply]] = []
        finished: asyncio.Queue[asyncio.Task[Reply]] = asyncio.Queue()
        try:
            limit = self._options.max_picture_bytes
            encoded = await asyncio.to_thread(encode_picture, picture, limit) if picture else None
            # Calls that share their shots and picture go out together, and fewer shots before more.
            for query in sorted(queries, key=lambda query: text_length(query) - len(query.prompt)):
                tasks.append(asyncio.create_task(self._answer(Call(query, encoded))))
                tasks[-1].add_done_callback(finished.put_nowait)
            for _ in tasks:
                yield (await finished.get()).result()
        finally:
            self._pictures_open -= 1
            self._idle_since = time.monotonic()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _answer(self, call: Call) -> Reply:
        query = call.query
        if query.context.pictures:
            try:
                call = replace(call, context_pictures=await asyncio.to_thread(self._shots.of, query.context))
            except DataError as error:
                return Reply(query.id, StopReason.ERROR, detail=str(error), path="remote", budget_spent=True)
        if excess := over_the_limits(call, self._options):
            return Reply(query.id, StopReason.OVERFLOW, detail=excess, path="remote")
        reply = await self._call_once_cached(call)
        if self._options.check_truncation:
            reply = await self._truncation[query.lane].checked(call, reply)
        notes = (*reply.notes, SHRUNK) if any(each.shrunk for each in call.pictures) else reply.notes
        return replace(reply, path="remote", notes=notes)

    async def _call_once_cached(self, call: Call) -> Reply:
        """The first call with new shots goes alone, so that the others find them in the server's cache."""
        context = call.query.context
        if not context.has_shots:
            return await self._caller.call(call)
        warm = self._warm.get(context)
        if warm is None:
            warm = self._warm[context] = asyncio.Event()
            try:
                return await self._caller.call(call)
            finally:
                warm.set()
        if not warm.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(warm.wait(), _MAX_WARM_UP_SECONDS)
            warm.set()
        return await self._caller.call(call)

    def _forget_if_stale(self) -> None:
        now = time.monotonic()
        between_runs = self._pictures_open == 0 and now - self._idle_since > _IDLE_SECONDS
        if between_runs:
            self._caller.start_afresh()
        if between_runs or now > self._forget_at:
            self._forget()

    def _forget(self) -> None:
        self._warm: dict[Context, asyncio.Event] = {}
        self._shots = ShotPictures(partial(encode_picture, max_bytes=self._options.max_picture_bytes))
        # Probes take turns, and a suite must not wait for another run's.
        self._truncation = {lane: TruncationCheck(self._caller.call, self._checks_parts) for lane in Lane}
        self._forget_at = time.monotonic() + _MEMORY_SECONDS


def _tiny_call() -> Call:
    """A call that any working vision-language model answers."""
    query = Query(0, Context(), "What colour is the picture? Answer in one word.", Scoring.TEXT)
    return Call(query, white_picture(64), probe=True)


def encode_picture(picture: bytes, max_bytes: int) -> EncodedPicture:
    media_type, data = portable_picture(picture)
    shrunk = len(data) > max_bytes or max(Image.open(io.BytesIO(data)).size) > _MAX_SIDE
    if shrunk:
        media_type, data = "image/jpeg", _jpeg_within(data, max_bytes)
    return EncodedPicture(media_type, base64.b64encode(data).decode(), shrunk)


def _jpeg_within(data: bytes, max_bytes: int) -> bytes:
    picture = decode_picture(data)
    side = min(max(picture.size), _MAX_SIDE)
    while True:
        picture.thumbnail((side, side))
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=92)
        if file.tell() <= max_bytes:
            return file.getvalue()
        side = side * 3 // 4
