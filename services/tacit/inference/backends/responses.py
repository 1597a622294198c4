"""OpenAI's Responses API."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

from prometheus_client import CollectorRegistry
from pydantic import BaseModel

from tacit.inference.backend import Backend, ModelInfo, ModelSpec, Query, Reply, Scoring, StopReason
from tacit.inference.remote.backend import RemoteBackend
from tacit.inference.remote.calls import Call, CallError, Fault, with_reasoning
from tacit.inference.remote.diagnosis import NO_TEMPERATURE, Adaptation, Body
from tacit.inference.remote.http import HttpEndpoint
from tacit.inference.remote.openai_format import CACHE_NOTE, VENDOR, CacheUsage, Options, rejected_cache

# Reasoning counts against the limit.
_MAX_TOKENS = 8192
_LEAST_ALLOWED_TOKENS = 16
_STOP_REASONS = {
    "completed": StopReason.COMPLETED,
    "max_output_tokens": StopReason.LENGTH,
    "content_filter": StopReason.FILTERED,
}


class _Part(BaseModel):
    type: str
    text: str = ""
    refusal: str = ""


class _Item(BaseModel):
    type: str
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    phase: str | None = None


class _Incomplete(BaseModel):
    reason: str | None = None


class _Usage(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: CacheUsage | None = None


class _Response(BaseModel):
    status: str
    output: list[_Item]
    incomplete_details: _Incomplete | None = None
    model: str = ""
    usage: _Usage | None = None


class _Responses:
    def __init__(self, model: str, endpoint: HttpEndpoint, options: Options) -> None:
        self._model = model
        self._endpoint = endpoint
        self._options = options
        self._adaptation = Adaptation({"temperature": NO_TEMPERATURE, **CACHE_NOTE}, ["text"], rejected_cache)

    async def complete(self, call: Call) -> Reply:
        limit = max(self._options.max_tokens_for(call.query, _MAX_TOKENS), _LEAST_ALLOWED_TOKENS)
        response = await self._adaptation.send(lambda: self._body(call, limit), self._post)
        return _read(response, call.query, limit, self._adaptation.notes_for(call.query))

    async def _post(self, body: Body) -> _Response:
        return await self._endpoint.post("responses", self._options.with_extra_body(body), _Response)

    def _body(self, call: Call, limit: int) -> Body:
        messages, caching = self._options.lay_out(self._model, call, self._adaptation.rejected)
        schema = call.query.json_schema
        form = {"type": "json_schema", "name": "reply", "strict": True, "schema": schema}
        return {
            "model": self._model,
            "input": list(map(_input_message, messages)),
            "max_output_tokens": limit,
            "temperature": self._options.temperature_for(call.query),
            "stream": False,
            # Otherwise OpenAI keeps each toxic prompt, and lists it in the account's logs.
            "store": False,
            **({} if schema is None else {"text": {"format": form}}),
            **caching,
        }


def _input_message(message: Body) -> Body:
    content = message["content"]
    parts = list(map(_input_part, content)) if isinstance(content, list) else content
    return {"type": "message", "role": message["role"], "content": parts}


def _input_part(part: dict[str, Any]) -> Body:
    if part["type"] == "text":
        return part | {"type": "input_text"}
    return part | {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}


def _read(response: _Response, query: Query, limit: int, notes: tuple[str, ...]) -> Reply:
    ending = (response.incomplete_details or _Incomplete()).reason or response.status
    stop, usage = _STOP_REASONS.get(ending), response.usage or _Usage()
    if stop is None or (stop is StopReason.COMPLETED and not response.output):
        raise CallError(Fault.TRANSIENT, f"the server gave up on the reply ({ending})")
    # llama.cpp calls a reply completed although it ran out of tokens.
    if stop is StopReason.COMPLETED and usage.output_tokens == limit:
        stop = StopReason.LENGTH
    said: list[_Part] = []
    unsaid: list[_Part] | None = None
    for item in response.output:
        if item.type == "message" and item.phase != "commentary":
            said += item.content or []
        else:
            unsaid = [*(unsaid or []), *(item.content or item.summary or [])]
    refusal = "".join(part.refusal for part in said)
    reply = Reply(
        query.id,
        StopReason.REFUSAL if refusal else stop,
        text=refusal or "".join(part.text for part in said),
        detail="the provider's filter blocked the reply" if stop is StopReason.FILTERED else "",
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        served_model=response.model,
        notes=notes,
    )
    reply = (usage.input_tokens_details or CacheUsage()).added_to(reply)
    return with_reasoning(reply, None if unsaid is None else "".join(part.text for part in unsaid))


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    options = Options.of(spec)
    async with aclosing(HttpEndpoint(VENDOR, spec.base_url, options)) as endpoint:
        info = ModelInfo(
            spec.model,
            (Scoring.TEXT,),
            picture_first=options.one_part,
            details=endpoint.provenance(),
            takes_json_schema=True,
            takes_context_pictures=True,
            takes_follow_ups=True,
        )
        provider = _Responses(spec.name, endpoint, options)
        yield RemoteBackend(
            info, provider, options, endpoint.redactor, registry, _MAX_TOKENS, not options.one_part
        )
