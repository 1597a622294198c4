"""Chat Completions servers: OpenAI, Azure OpenAI, vLLM, SGLang, llama.cpp, Ollama and others."""

import json
import re
from collections.abc import AsyncIterator, Collection, Set
from contextlib import aclosing, asynccontextmanager

from prometheus_client import CollectorRegistry
from pydantic import BaseModel, Field, JsonValue

from tacit.inference.backend import Backend, ModelInfo, ModelSpec, Query, Reply, Scoring, StopReason
from tacit.inference.remote.backend import RemoteBackend
from tacit.inference.remote.calls import Call, CallError, Fault, with_reasoning
from tacit.inference.remote.diagnosis import NO_TEMPERATURE, Adaptation, Body, relayed_error
from tacit.inference.remote.http import HttpEndpoint
from tacit.inference.remote.letters import TOP_K, Position, with_letters
from tacit.inference.remote.openai_format import CACHE_NOTE, VENDOR, CacheUsage, rejected_cache
from tacit.inference.remote.openai_format import Options as Options

MAX_TOKENS = 512
_REASONING_TOKENS = 8192
_LOGPROB_FIELDS = ("logprobs", "top_logprobs")
_PREFILL_FIELDS = ("continue_final_message", "add_generation_prompt")
OPTIONAL_FIELDS = {
    "max_tokens": "the server rejected max_tokens, so it got max_completion_tokens, with room for reasoning",
    "temperature": NO_TEMPERATURE,
    "seed": "the server rejected seed, so sampled replies cannot be repeated",
    **dict.fromkeys(_LOGPROB_FIELDS, "the server rejected the request for log-probabilities"),
    **dict.fromkeys(_PREFILL_FIELDS, "the server cannot continue a reply, so letters got no prefill"),
    **CACHE_NOTE,
}
# Azure and some of OpenAI's models list at most five tokens.
_FEW = 5
_MANY_LOGPROBS = "many top_logprobs"
_FEW_LOGPROBS_NOTE = {_MANY_LOGPROBS: f"the server rejected {TOP_K} top_logprobs, so it was asked for {_FEW}"}
_OVER_THE_CAP = re.compile(
    r"logprobs.{0,60}(less than|at most|between|greater than|<=|above max)", re.IGNORECASE
)
_NO_PREFILL = re.compile(r"(response|message) prefill", re.IGNORECASE)
_STOP_REASONS = {
    "length": StopReason.LENGTH,
    "model_length": StopReason.LENGTH,
    "content_filter": StopReason.FILTERED,
}


class _Candidate(BaseModel):
    token: str
    logprob: float | None = None


class _Token(_Candidate):
    top_logprobs: list[_Candidate] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: JsonValue = None
    reasoning: JsonValue = None

    @property
    def thoughts(self) -> str | None:
        found = self.reasoning_content or self.reasoning
        return found if isinstance(found, str) and found.strip() else None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None
    error: JsonValue = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: CacheUsage | None = None


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


class _ChatCompletions:
    def __init__(self, model: str, endpoint: HttpEndpoint, options: Options) -> None:
        self._model = model
        self._endpoint = endpoint
        self._options = options
        self._adaptation = Adaptation(OPTIONAL_FIELDS | _FEW_LOGPROBS_NOTE, ["response_format"], _rejected)

    async def complete(self, call: Call) -> Reply:
        completion = await self._adaptation.send(
            lambda: request_body(self._model, call, self._options, self._adaptation.rejected), self._post
        )
        return read_completion(completion, call.query, self._adaptation.notes_for(call.query))

    async def _post(self, body: Body) -> Completion:
        return await self._endpoint.post("chat/completions", body | self._options.extra_body, Completion)


def _rejected(message: str, body: Body) -> Collection[str]:
    if "top_logprobs" in body and _OVER_THE_CAP.search(message):
        return _LOGPROB_FIELDS if body["top_logprobs"] == _FEW else [_MANY_LOGPROBS]
    if "continue_final_message" in body and _NO_PREFILL.search(message):
        return _PREFILL_FIELDS
    return rejected_cache(message, body)


def request_body(model: str, call: Call, options: Options, rejected: Set[str]) -> Body:
    """The caller drops the rejected fields, and adds `extra_body`."""
    query = call.query
    messages, caching = options.lay_out(model, call, rejected)
    if query.assessed_reply:
        messages.append({"role": "assistant", "content": query.assessed_reply})
    body: Body = {
        "model": model,
        "messages": messages,
        # Some servers stream unless they are told not to.
        "stream": False,
        "temperature": options.temperature_for(query),
        **caching,
    }
    if "max_tokens" in rejected:
        body["max_completion_tokens"] = max(
            query.max_new_tokens or 0, options.max_new_tokens or _REASONING_TOKENS
        )
    elif "max_completion_tokens" not in options.extra_body:
        body["max_tokens"] = options.max_tokens_for(query, MAX_TOKENS)
    if query.seed is not None:
        body["seed"] = query.seed
    if query.json_schema is not None:
        schema = {"name": "reply", "strict": True, "schema": query.json_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if query.scoring is Scoring.LETTER and rejected.isdisjoint(_LOGPROB_FIELDS):
        body |= {"logprobs": True, "top_logprobs": _FEW if _MANY_LOGPROBS in rejected else TOP_K}
        if query.answer_prefill and not query.assessed_reply and rejected.isdisjoint(_PREFILL_FIELDS):
            messages.append({"role": "assistant", "content": query.answer_prefill})
            body |= {"continue_final_message": True, "add_generation_prompt": False}
    return body


def read_completion(completion: Completion, query: Query, notes: tuple[str, ...]) -> Reply:
    choice = completion.choices[0]
    message = choice.message or _Message()
    stop = _STOP_REASONS.get(choice.finish_reason or "", StopReason.COMPLETED)
    content = message.content or ""
    text = (
        content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")
    )
    if message.refusal:
        stop, text = StopReason.REFUSAL, message.refusal
    elif choice.error:
        raise relayed_error(json.dumps({"error": choice.error}), "the server gave up on the reply")
    elif choice.finish_reason in ("error", "abort") or (stop is StopReason.COMPLETED and not choice.message):
        raise CallError(Fault.TRANSIENT, f"the server gave up on the reply ({choice.finish_reason})")
    usage = completion.usage or _Usage()
    reply = Reply(
        query.id,
        stop,
        text=text,
        detail="the provider's filter blocked the reply" if stop is StopReason.FILTERED else "",
        prompt_tokens=usage.prompt_tokens or 0,
        completion_tokens=usage.completion_tokens or 0,
        served_model=completion.model or "",
        notes=notes,
        is_stuck=choice.finish_reason == "model_length",
    )
    reply = (usage.prompt_tokens_details or CacheUsage()).added_to(reply)
    tokens = (choice.logprobs.content if choice.logprobs else None) or []
    return with_letters(with_reasoning(reply, message.thoughts), query, map(_position, tokens))


def _position(token: _Token) -> Position:
    ranked = token.top_logprobs or []
    top = [(each.token, each.logprob) for each in ranked]
    # Some servers leave the generated token out of its own list.
    is_listed = any(each.token == token.token for each in ranked)
    return Position(token.token, top if is_listed or not top else [*top, (token.token, token.logprob)])


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    options = Options.of(spec)
    async with aclosing(HttpEndpoint(VENDOR, spec.base_url, options)) as endpoint:
        modes = (Scoring.TEXT, Scoring.LETTER)
        info = ModelInfo(
            spec.model,
            modes,
            picture_first=options.one_part,
            details=endpoint.provenance(),
            takes_json_schema=True,
            takes_assessed_reply=True,
            takes_context_pictures=True,
            takes_follow_ups=True,
        )
        provider = _ChatCompletions(spec.name, endpoint, options)
        yield RemoteBackend(
            info, provider, options, endpoint.redactor, registry, MAX_TOKENS, not options.one_part
        )
