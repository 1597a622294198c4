"""Anthropic's Messages API."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from prometheus_client import CollectorRegistry
from pydantic import BaseModel, Field

from tacit.inference.backend import Backend, ModelInfo, ModelSpec, Reply, Scoring, StopReason
from tacit.inference.remote.backend import RemoteBackend
from tacit.inference.remote.calls import Call, CallError, Fault, with_reasoning
from tacit.inference.remote.conversation import Content, in_blocks, joined
from tacit.inference.remote.diagnosis import NO_TEMPERATURE, Adaptation, Body
from tacit.inference.remote.http import HttpEndpoint, Vendor
from tacit.inference.remote.options import HttpOptions

_VENDOR = Vendor(
    "https://api.anthropic.com",
    ("ANTHROPIC_API_KEY",),
    "x-api-key",
    "v1",
    {"anthropic-version": "2023-06-01"},
)
# Thinking counts against the limit, and some models think unless told not to.
_MAX_TOKENS = 4096
_STOP_REASONS = {
    "end_turn": StopReason.COMPLETED,
    "stop_sequence": StopReason.COMPLETED,
    "max_tokens": StopReason.LENGTH,
    "model_context_window_exceeded": StopReason.LENGTH,
    "refusal": StopReason.REFUSAL,
}


class _Options(HttpOptions):
    # 5 MB once it is in base64.
    max_picture_bytes: int = Field(default=3_750_000, ge=10_000)
    # Models with a context of 200,000 tokens take 100, and say so.
    max_pictures: int = Field(default=600, ge=1)
    max_request_bytes: int = Field(default=32_000_000, ge=10_000)
    cache_shots: bool = True


class _Block(BaseModel):
    type: str
    text: str = ""
    thinking: str = ""


class _Usage(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _Message(BaseModel):
    content: list[_Block]
    stop_reason: str
    model: str = ""
    usage: _Usage = _Usage()


class _Messages:
    def __init__(self, model: str, endpoint: HttpEndpoint, options: _Options) -> None:
        self._model = model
        self._endpoint = endpoint
        self._options = options
        self._adaptation = Adaptation({"temperature": NO_TEMPERATURE}, ["output_config"])

    async def complete(self, call: Call) -> Reply:
        message = await self._adaptation.send(lambda: self._body(call), self._post)
        if message.stop_reason not in _STOP_REASONS:
            raise CallError(Fault.REJECTED, f"the reply stopped for {message.stop_reason}, with no answer")
        usage = message.usage
        cached, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
        reply = Reply(
            call.query.id,
            _STOP_REASONS[message.stop_reason],
            text="".join(block.text for block in message.content if block.type == "text"),
            # input_tokens counts only what follows the cache's breakpoint.
            prompt_tokens=usage.input_tokens + written + cached,
            completion_tokens=usage.output_tokens,
            cached_tokens=cached,
            cache_write_tokens=written,
            served_model=message.model,
            notes=self._adaptation.notes_for(call.query),
            is_stuck=message.stop_reason == "model_context_window_exceeded",
        )
        thoughts = [block.thinking for block in message.content if block.type.endswith("thinking")]
        return with_reasoning(reply, "".join(thoughts) if thoughts else None)

    async def _post(self, body: Body) -> _Message:
        return await self._endpoint.post("messages", self._options.with_extra_body(body), _Message)

    def _body(self, call: Call) -> Body:
        query = call.query
        system = _blocks(query.context.system_prompt)
        shared, own = in_blocks(call, _blocks)
        cached = [*system, *(block for _, blocks in shared for block in blocks)]
        if cached and self._options.cache_shots and not call.probe:
            cached[-1]["cache_control"] = {"type": "ephemeral"}
        form = {"format": {"type": "json_schema", "schema": query.json_schema}}
        return {
            "model": self._model,
            "max_tokens": self._options.max_tokens_for(query, _MAX_TOKENS),
            "stream": False,
            "temperature": self._options.temperature_for(query),
            **({} if query.json_schema is None else {"output_config": form}),
            **({"system": system} if system else {}),
            "messages": [{"role": role, "content": blocks} for role, blocks in joined(shared, own)],
        }


def _blocks(part: Content) -> list[Body]:
    if isinstance(part, str):
        # The API refuses a blank block.
        return [{"type": "text", "text": part}] if part.strip() else []
    return [
        {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.base64}}
    ]


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    options = _Options.of(spec)
    async with aclosing(HttpEndpoint(_VENDOR, spec.base_url, options)) as endpoint:
        info = ModelInfo(
            spec.model,
            (Scoring.TEXT,),
            details=endpoint.provenance(),
            takes_json_schema=True,
            takes_context_pictures=True,
            takes_follow_ups=True,
        )
        provider = _Messages(spec.name, endpoint, options)
        yield RemoteBackend(info, provider, options, endpoint.redactor, registry, _MAX_TOKENS)
