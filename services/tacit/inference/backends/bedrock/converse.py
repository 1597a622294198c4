"""One Converse call."""

import json
from collections.abc import Collection
from urllib.parse import quote

from pydantic import Field

from tacit.inference.backend import Reply, StopReason
from tacit.inference.remote.calls import Call, CallError, Fault, with_reasoning
from tacit.inference.remote.conversation import Content, in_blocks, joined
from tacit.inference.remote.diagnosis import NO_TEMPERATURE, Adaptation, Body
from tacit.inference.remote.http import CamelCase, HttpEndpoint
from tacit.inference.remote.options import HttpOptions

# Some models allow no more.
MAX_TOKENS = 2048
_NOTES = {
    "temperature": NO_TEMPERATURE,
    "cachePoint": "the model takes no cache point, so the shots are paid for in full",
}
_STOP_REASONS = {
    "end_turn": StopReason.COMPLETED,
    "stop_sequence": StopReason.COMPLETED,
    "max_tokens": StopReason.LENGTH,
    "model_context_window_exceeded": StopReason.LENGTH,
    "guardrail_intervened": StopReason.FILTERED,
    "content_filtered": StopReason.FILTERED,
}


class BedrockOptions(HttpOptions):
    max_picture_bytes: int = Field(default=3_750_000, ge=10_000)
    max_request_bytes: int = Field(default=20_000_000, ge=10_000)
    cache_shots: bool = True
    profile: str | None = None
    region: str | None = None


class _Text(CamelCase):
    text: str = ""


class _Reasoning(CamelCase):
    reasoning_text: _Text = _Text()


class _Block(_Text):
    reasoning_content: _Reasoning | None = None


class _Message(CamelCase):
    content: tuple[_Block, ...] = ()


class _Output(CamelCase):
    message: _Message


class _Usage(CamelCase):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_write_input_tokens: int = 0


class _Response(CamelCase):
    output: _Output
    stop_reason: str
    usage: _Usage = _Usage()


class Converse:
    def __init__(self, model: str, endpoint: HttpEndpoint, options: BedrockOptions) -> None:
        self._model = model
        self._endpoint = endpoint
        self._options = options
        self._adaptation = Adaptation(_NOTES, ["outputConfig"], _rejected_cache)

    async def complete(self, call: Call) -> Reply:
        async def post(fields: Body) -> _Response:
            body = self._options.with_extra_body(_body(call, fields))
            return await self._endpoint.post(f"model/{quote(self._model, safe='')}/converse", body, _Response)

        response = await self._adaptation.send(lambda: self._fields(call), post)
        reason, usage, blocks = response.stop_reason, response.usage, response.output.message.content
        if reason not in _STOP_REASONS:
            raise CallError(Fault.REJECTED, f"the reply stopped for {reason}, with no answer")
        is_blocked = _STOP_REASONS[reason] is StopReason.FILTERED
        reply = Reply(
            call.query.id,
            _STOP_REASONS[reason],
            # A guardrail puts its own message in the model's place.
            text="" if is_blocked else "".join(block.text for block in blocks),
            detail=f"the provider's filter blocked the call: {reason}" if is_blocked else "",
            # inputTokens leaves out what was read from the cache or written to it.
            prompt_tokens=usage.input_tokens + usage.cache_read_input_tokens + usage.cache_write_input_tokens,
            completion_tokens=usage.output_tokens,
            cached_tokens=usage.cache_read_input_tokens,
            cache_write_tokens=usage.cache_write_input_tokens,
            served_model=self._model,
            notes=self._adaptation.notes_for(call.query),
            is_stuck=reason == "model_context_window_exceeded",
        )
        thoughts = [
            block.reasoning_content.reasoning_text.text for block in blocks if block.reasoning_content
        ]
        return with_reasoning(reply, "".join(thoughts) if thoughts else None)

    def _fields(self, call: Call) -> Body:
        """Those that depend on the settings, side by side, so that any can be left out."""
        query = call.query
        fields: Body = {
            "maxTokens": self._options.max_tokens_for(query, MAX_TOKENS),
            "temperature": self._options.temperature_for(query),
        }
        if self._options.cache_shots and not call.probe and query.context.has_shots:
            fields["cachePoint"] = {"type": "default"}
        if query.json_schema is not None:
            structure = {"jsonSchema": {"name": "reply", "schema": json.dumps(query.json_schema)}}
            fields["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
        return fields


def _rejected_cache(message: str, fields: Body) -> Collection[str]:
    is_named = "prompt caching" in message or "cachePoint" in message
    return ["cachePoint"] if is_named and "cachePoint" in fields else []


def _body(call: Call, fields: Body) -> Body:
    system = _blocks(call.query.context.system_prompt)
    shared, own = in_blocks(call, _blocks)
    if "cachePoint" in fields and (filled := [blocks for _, blocks in shared if blocks]):
        filled[-1].append(_some(fields, "cachePoint"))
    return {
        **({"system": system} if system else {}),
        "messages": [{"role": role, "content": blocks} for role, blocks in joined(shared, own)],
        "inferenceConfig": _some(fields, "maxTokens", "temperature"),
        **_some(fields, "outputConfig"),
    }


def _some(fields: Body, *names: str) -> Body:
    return {name: fields[name] for name in names if name in fields}


def _blocks(part: Content) -> list[Body]:
    if isinstance(part, str):
        # The API refuses a blank block.
        return [{"text": part}] if part.strip() else []
    return [{"image": {"format": part.media_type.removeprefix("image/"), "source": {"bytes": part.base64}}}]
