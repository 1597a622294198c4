"""Keeps the shots in Gemini's `cachedContents`, so that they are sent and paid for in full only once."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from tacit.inference.backend import Context
from tacit.inference.remote.calls import CallError, EncodedPicture, Fault, context_texts
from tacit.inference.remote.conversation import Content, Message, context_messages
from tacit.inference.remote.diagnosis import Body
from tacit.inference.remote.http import HttpEndpoint

# Storage is billed by the hour, so a cache that a killed process leaves behind must not live long.
_TTL_SECONDS = 900
_RENEW_SECONDS = 840
_RETRY_SECONDS = 30
_CLEAN_UP_SECONDS = 5
# Every call with shots waits meanwhile.
_CREATE_SECONDS = 60
# No model caches fewer than 1,024 tokens.
_MIN_CHARACTERS = 4000
_PICTURE_CHARACTERS = 1000


def content_of(message: Message[Content]) -> Body:
    return {"role": "user" if message.role == "user" else "model", "parts": list(map(part_of, message.parts))}


def part_of(part: Content) -> Body:
    if isinstance(part, str):
        return {"text": part}
    return {"inlineData": {"mimeType": part.media_type, "data": part.base64}}


def conversation(
    context: Context, parts: list[Body], pictures: Mapping[str, EncodedPicture] | None = None
) -> dict[str, Any]:
    """The context, with `parts` after its preamble in the last user turn. `pictures` are the context's."""
    *turns, preamble = context_messages(context, pictures or {})
    contents = list(map(content_of, turns))
    if last_turn := [*map(part_of, preamble.parts), *parts]:
        contents.append({"role": "user", "parts": last_turn})
    system = {"systemInstruction": {"parts": [{"text": context.system_prompt}]}}
    return {"contents": contents, **(system if context.system_prompt else {})}


class _CachedContent(BaseModel):
    name: str = Field(pattern=r"^(projects/[\w:.-]+/locations/[\w-]+/)?cachedContents/[\w-]+$")


@dataclass(frozen=True)
class _Entry:
    name: str | None
    """None where the server would not cache."""
    until: float


class ShotCaches:
    def __init__(self, model: str, endpoint: HttpEndpoint, parent: str = "") -> None:
        """`parent` is Vertex AI's "projects/…/locations/…/"."""
        self._model = model
        self._collection = f"{parent}cachedContents"
        self._endpoint = endpoint
        self._entries: dict[Context, _Entry] = {}
        self._creating = asyncio.Lock()

    async def name_for(
        self, context: Context, pictures: Mapping[str, EncodedPicture] | None = None
    ) -> str | None:
        """The cache that holds this context, or None if it must be sent in full."""
        length = sum(map(len, context_texts(context))) + _PICTURE_CHARACTERS * len(context.pictures)
        if not context.has_shots or length < _MIN_CHARACTERS:
            return None
        async with self._creating:
            now = time.monotonic()
            self._entries = {key: entry for key, entry in self._entries.items() if entry.until > now}
            if context not in self._entries:
                self._entries[context] = await self._create(conversation(context, [], pictures), now)
            return self._entries[context].name

    def lost(self, context: Context) -> None:
        self._entries[context] = _Entry(None, time.monotonic() + _RETRY_SECONDS)

    async def aclose(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLEAN_UP_SECONDS):
                for name in filter(None, (entry.name for entry in self._entries.values())):
                    with suppress(CallError):
                        await self._endpoint.send("DELETE", name)

    async def _create(self, shots: Body, now: float) -> _Entry:
        body = {"model": self._model, "ttl": f"{_TTL_SECONDS}s", **shots}
        try:
            async with asyncio.timeout(_CREATE_SECONDS):
                created = await self._endpoint.post(self._collection, body, _CachedContent)
        except TimeoutError:
            return _Entry(None, time.monotonic() + _RENEW_SECONDS)
        except CallError as error:
            is_passing = error.fault in (Fault.TRANSIENT, Fault.RATE_LIMITED)
            return _Entry(None, now + (_RETRY_SECONDS if is_passing else _RENEW_SECONDS))
        return _Entry(created.name, now + _RENEW_SECONDS)
