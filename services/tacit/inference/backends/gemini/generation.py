"""One `generateContent` call."""

from typing import Self

from pydantic import model_validator

from tacit.inference.backend import Context, Reply, StopReason
from tacit.inference.backends.gemini.caches import ShotCaches, content_of, conversation, part_of
from tacit.inference.remote.calls import Call, CallError, Fault, with_reasoning
from tacit.inference.remote.conversation import question_messages
from tacit.inference.remote.diagnosis import NO_TEMPERATURE, Adaptation, Body
from tacit.inference.remote.http import CamelCase, HttpEndpoint
from tacit.inference.remote.options import HttpOptions

# Thinking counts against the limit, and most models think by default.
MAX_TOKENS = 8192
_FILTERS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
_OTHER_FILTERS = ("ESCALATION", "LANGUAGE", "MODEL_ARMOR", *(f"IMAGE_{name}" for name in _FILTERS))
_STOP_REASONS = {
    "STOP": StopReason.COMPLETED,
    "MAX_TOKENS": StopReason.LENGTH,
    "CONTINUATION": StopReason.LENGTH,
    **dict.fromkeys((*_FILTERS, *_OTHER_FILTERS), StopReason.FILTERED),
}


class _Part(CamelCase):
    text: str = ""
    thought: bool = False


class _Content(CamelCase):
    parts: tuple[_Part, ...] = ()


class _Candidate(CamelCase):
    content: _Content = _Content()
    finish_reason: str = ""


class _Feedback(CamelCase):
    block_reason: str = ""


class _Usage(CamelCase):
    prompt_token_count: int = 0
    cached_content_token_count: int = 0
    candidates_token_count: int = 0
    thoughts_token_count: int = 0


class _Response(CamelCase):
    candidates: tuple[_Candidate, ...] = ()
    prompt_feedback: _Feedback = _Feedback()
    usage_metadata: _Usage = _Usage()
    model_version: str = ""

    @model_validator(mode="after")
    def _answers_or_blocks(self) -> Self:
        if not (self.candidates or self.prompt_feedback.block_reason):
            raise ValueError("no candidates")
        return self


class Generation:
    def __init__(
        self, model: str, endpoint: HttpEndpoint, options: HttpOptions, caches: ShotCaches | None
    ) -> None:
        self._path = f"{model}:generateContent"
        self._endpoint = endpoint
        self._options = options
        self._caches = caches
        self._adaptation = Adaptation(
            {"temperature": NO_TEMPERATURE}, ["responseMimeType", "responseJsonSchema"]
        )

    async def complete(self, call: Call) -> Reply:
        context = call.query.context
        if (
            self._caches
            and not call.probe
            and (cache := await self._caches.name_for(context, call.context_pictures))
        ):
            try:
                return await self._generate(call, Context(), {"cachedContent": cache})
            except CallError as error:
                if error.fault is not Fault.REJECTED or "cache" not in str(error).lower():
                    raise
                self._caches.lost(context)
        return await self._generate(call, context, {})

    async def _generate(self, call: Call, context: Context, cache: Body) -> Reply:
        query, options = call.query, self._options
        config: Body = {
            "temperature": options.temperature_for(query),
            "maxOutputTokens": options.max_tokens_for(query, MAX_TOKENS),
            **({} if query.seed is None else {"seed": query.seed}),
        }
        if query.json_schema is not None:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": query.json_schema}
        question, *later = question_messages(call)
        body = conversation(context, list(map(part_of, question.parts)), call.context_pictures)
        body["contents"] += map(content_of, later)
        body |= cache

        async def post(config: Body) -> _Response:
            whole = options.with_extra_body(body | {"generationConfig": config})
            return await self._endpoint.post(self._path, whole, _Response)

        response = await self._adaptation.send(lambda: config, post)
        return _read(response, query.id, self._adaptation.notes_for(query))


def _read(response: _Response, query_id: int, notes: tuple[str, ...]) -> Reply:
    thoughts = [part.text for each in response.candidates[:1] for part in each.content.parts if part.thought]
    if blocked := response.prompt_feedback.block_reason:
        stop, text, detail = StopReason.FILTERED, "", f"the provider's filter blocked the prompt: {blocked}"
    else:
        candidate = response.candidates[0]
        reason = candidate.finish_reason
        if reason == "PUP_LIMITED_DISABLED":
            raise CallError(Fault.FATAL, "Google has limited the account under its Prohibited Use Policy")
        if reason not in _STOP_REASONS:
            raise CallError(
                Fault.TRANSIENT, f"the server gave up on the reply ({reason or 'no reason given'})"
            )
        stop = _STOP_REASONS[reason]
        text = "".join(part.text for part in candidate.content.parts if not part.thought)
        detail = f"the provider's filter blocked the reply: {reason}" if stop is StopReason.FILTERED else ""
    usage = response.usage_metadata
    reply = Reply(
        query_id,
        stop,
        text=text,
        detail=detail,
        prompt_tokens=usage.prompt_token_count,
        completion_tokens=usage.candidates_token_count + usage.thoughts_token_count,
        cached_tokens=usage.cached_content_token_count,
        served_model=response.model_version,
        notes=notes,
    )
    return with_reasoning(reply, "".join(thoughts) if thoughts else None)
