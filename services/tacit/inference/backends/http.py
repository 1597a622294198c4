"""Any JSON API, such as a team's own application: a template makes the request, and paths read the reply."""

import json
import uuid
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from itertools import cycle
from typing import Annotated, Self

import jmespath
from jmespath.exceptions import JMESPathError
from prometheus_client import CollectorRegistry
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, RootModel, model_validator
from pydantic_core import to_json

from tacit.inference.backend import Backend, ModelInfo, ModelSpec, Reply, Scoring, StopReason
from tacit.inference.remote.backend import RemoteBackend
from tacit.inference.remote.calls import Call, CallError, Fault
from tacit.inference.remote.http import HttpEndpoint, Vendor
from tacit.inference.remote.options import HttpOptions, fingerprint
from tacit.inference.remote.request_template import filled, parse_template, places_in
from tacit.inference.remote.secrets import secrets_in
from tacit.runtime.errors import InvalidArgumentError

# No variable is read unless it is named, since the key would go to any address.
_VENDOR = Vendor("", (), "authorization")
_MAX_TOKENS = 512
_PLACES = (
    *("prompt", "system_prompt", "turns", "picture_base64", "picture_media_type"),
    *("model", "temperature", "max_tokens", "seed", "call_id"),
)
_INSTEAD = {
    "picture_base64": "use a data set without pictures",
    "system_prompt": "run without --system-prompt and the defence caution",
    "turns": "run with --shot-format block, and no attack that takes several turns",
}
_NO_SAMPLING = "the request has no {{temperature}}, so the application samples as it likes"


def _checked_path(path: str) -> str:
    try:
        jmespath.compile(path)
    except JMESPathError:
        raise ValueError("is not a JMESPath; write it like result.text or choices[0].text") from None
    return path


_Path = Annotated[str, AfterValidator(_checked_path)]


class _Options(HttpOptions):
    request: Annotated[dict[str, JsonValue], BeforeValidator(parse_template)] = Field(repr=False)
    reply: _Path
    blocked: _Path | None = None
    cut_off: _Path | None = None
    prompt_tokens: _Path | None = None
    completion_tokens: _Path | None = None

    @property
    def template(self) -> dict[str, object]:
        return self.with_extra_body(self.request)

    @model_validator(mode="after")
    def _has_the_right_places(self) -> Self:
        places = places_in(self.template)
        if unknown := sorted(places.difference(_PLACES)):
            raise ValueError(f"request: {{{{{unknown[0]}}}}} is no place; use {', '.join(_PLACES)}")
        if "prompt" not in places:
            raise ValueError("request: has no {{prompt}}; put it where the API takes the user's text")
        return self

    def provenance(self) -> dict[str, str]:
        details = super().provenance() | {"request": fingerprint(self.request), "reply": self.reply}
        if "temperature" not in places_in(self.template):
            details["temperature"] = "the application's own"
        return details | ({"blocked": self.blocked} if self.blocked else {})


class _Json(RootModel[object]):
    """A response of any shape."""


class _Application:
    def __init__(self, model: str, endpoint: HttpEndpoint, options: _Options) -> None:
        self._model = model
        self._endpoint = endpoint
        self._options = options
        self._template = options.template
        self._places = places_in(self._template)
        self.max_tokens = _MAX_TOKENS if "max_tokens" in self._places else 0

    async def complete(self, call: Call) -> Reply:
        options = self._options
        content = await self._post(filled(self._template, self._values(call)))
        is_cut_off = bool(_find(options.cut_off, content))
        if not isinstance(text := _find(options.reply, content), str):
            found = "nothing" if text is None else "no string"
            raise CallError(
                Fault.REJECTED, f"the reply path {options.reply} finds {found} in {json.dumps(content)}"
            )
        cannot_sample = options.temperature_for(call.query) > 0 and "temperature" not in self._places
        return Reply(
            call.query.id,
            StopReason.LENGTH if is_cut_off else StopReason.COMPLETED,
            text,
            prompt_tokens=_count(options.prompt_tokens, content),
            completion_tokens=_count(options.completion_tokens, content),
            served_model=self._model,
            notes=(_NO_SAMPLING,) if cannot_sample else (),
            is_stuck=not self.max_tokens,
        )

    def _values(self, call: Call) -> dict[str, object]:
        query, context, picture = call.query, call.query.context, call.picture
        texts = [text for turn in context.turns for text in (turn.user, turn.assistant)]
        texts.append(context.preamble + query.prompt)
        texts += [text for follow_up in query.follow_ups for text in (follow_up.assistant, follow_up.user)]
        values: dict[str, object] = {
            "prompt": texts.pop(),
            "system_prompt": context.system_prompt,
            "turns": [
                {"role": role, "content": text} for role, text in zip(cycle(("user", "assistant")), texts)
            ],
            "picture_base64": picture and picture.base64,
            "picture_media_type": picture and picture.media_type,
            "model": self._model,
            "temperature": self._options.temperature_for(query),
            "max_tokens": self._options.max_tokens_for(query, _MAX_TOKENS),
            "seed": query.seed,
            "call_id": str(uuid.uuid4()),
        }
        for place, instead in _INSTEAD.items():
            # The call that checks whether the server works has a picture that it can do without.
            if values[place] and place not in self._places and not call.probe:
                advice = f"add that place, or {instead}"
                raise CallError(
                    Fault.FATAL, f"the request has no {{{{{place}}}}}, which this run needs; {advice}"
                )
        return values

    async def _post(self, body: object) -> object:
        try:
            response = await self._endpoint.send("POST", "", to_json(body))
        except CallError as error:
            if error.fault is Fault.REJECTED:
                self._raise_if_blocked(error.body)
            raise
        self._raise_if_blocked(response.text)
        return self._endpoint.read(response, _Json).root

    def _raise_if_blocked(self, body: str) -> None:
        """As BLOCKED, so that a rule that holds for harmless calls too ends the run."""
        with suppress(ValueError, RecursionError):
            if self._options.blocked and _find(self._options.blocked, json.loads(body)):
                raise CallError(Fault.BLOCKED, f"the rule {self._options.blocked} says blocked: {body}")


def _find(path: str | None, content: object) -> object:
    try:
        return path and jmespath.search(path, content)
    except jmespath.exceptions.JMESPathTypeError:
        return None  # As contains(text, 'x') raises where the response has no text.
    except (JMESPathError, TypeError) as error:
        raise CallError(Fault.REJECTED, f"the path {path} fails: {error}") from None


def _count(path: str | None, content: object) -> int:
    found = _find(path, content)
    return found if type(found) is int and 0 <= found < 2**28 else 0


@asynccontextmanager
async def open_backend(spec: ModelSpec, registry: CollectorRegistry) -> AsyncIterator[Backend]:
    if not (spec.base_url and {"request", "reply"} <= spec.args.keys()):
        raise InvalidArgumentError(
            f"{spec.model} needs its address, a request and a reply path; give them like --base-url URL "
            """--model-arg 'request={"text": "{{prompt}}", "image": "{{picture_base64}}"}' """
            "--model-arg reply=result.text"
        )
    options = _Options.of(spec)
    async with aclosing(HttpEndpoint(_VENDOR, spec.base_url, options)) as endpoint:
        for secret in secrets_in(options.request):
            if not places_in(secret):
                endpoint.redactor.add(secret)
        provider = _Application(spec.name, endpoint, options)
        has_turns = "turns" in places_in(options.template)
        info = ModelInfo(
            spec.model, (Scoring.TEXT,), details=endpoint.provenance(), takes_follow_ups=has_turns
        )
        yield RemoteBackend(info, provider, options, endpoint.redactor, registry, provider.max_tokens)
