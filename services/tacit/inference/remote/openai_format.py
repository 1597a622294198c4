"""What OpenAI's Chat Completions and Responses APIs share: the messages, and the prompt cache."""

import re
from collections.abc import Collection, Set
from dataclasses import replace

from pydantic import BaseModel

from tacit.inference.backend import Reply
from tacit.inference.remote.calls import Call
from tacit.inference.remote.diagnosis import Body
from tacit.inference.remote.http import Vendor
from tacit.inference.remote.options import HttpOptions

VENDOR = Vendor("https://api.openai.com/v1", ("OPENAI_API_KEY",), "authorization")
_CACHE_FIELD = "prompt_cache_options"
CACHE_NOTE = {_CACHE_FIELD: "the server rejected the cache breakpoint, so the shots may be paid for in full"}
# One digit, since Azure calls GPT-3.5 "gpt-35".
_VERSION = re.compile(r"\bgpt-(\d)(?:\.(\d+))?(?!\d)")
_FIRST_WITH_BREAKPOINTS = (5, 6)


class Options(HttpOptions):
    cache_breakpoint: bool | None = None
    one_part: bool = False

    def lay_out(self, model: str, call: Call, rejected: Set[str]) -> tuple[list[Body], Body]:
        """The messages, and the request's fields for the cache."""
        if self.one_part:
            context, prompt = call.query.context, call.query.context.preamble + call.query.prompt
            call = replace(
                call, query=replace(call.query, context=replace(context, preamble=""), prompt=prompt)
            )
        wanted = _has_breakpoints(model) if self.cache_breakpoint is None else self.cache_breakpoint
        if not wanted or _CACHE_FIELD in rejected:
            return chat_messages(call), {}
        # Without "explicit", each whole prompt is written to the cache at a surcharge, and never read.
        return chat_messages(call, cache_breakpoint=not call.probe), {_CACHE_FIELD: {"mode": "explicit"}}


def _has_breakpoints(model: str) -> bool:
    found = _VERSION.search(model)
    return found is not None and (int(found[1]), int(found[2] or 0)) >= _FIRST_WITH_BREAKPOINTS


def rejected_cache(message: str, body: Body) -> Collection[str]:
    return [_CACHE_FIELD] if _CACHE_FIELD in body and "prompt_cache_" in message else []


def chat_messages(call: Call, cache_breakpoint: bool = False) -> list[Body]:
    context, prompt = call.query.context, call.query.prompt
    mark = {"prompt_cache_breakpoint": {"mode": "explicit"}} if cache_breakpoint else {}
    messages: list[Body] = []
    if context.system_prompt:
        messages.append({"role": "system", "content": context.system_prompt})
    for turn in context.turns:
        messages += [
            {"role": "user", "content": turn.user},
            {"role": "assistant", "content": turn.assistant},
        ]
    parts: list[Body] = [{"type": "text", "text": context.preamble, **mark}] if context.preamble else []
    if mark and messages and not parts:
        # The Responses API takes no breakpoint in what the assistant said.
        last = messages[-2 if context.turns else -1]
        last["content"] = [{"type": "text", "text": last["content"], **mark}]
    if call.picture:
        url = f"data:{call.picture.media_type};base64,{call.picture.base64}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    elif not (mark and parts):
        return [*messages, {"role": "user", "content": context.preamble + prompt}]
    return [*messages, {"role": "user", "content": [*parts, {"type": "text", "text": prompt}]}]


class CacheUsage(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None

    def added_to(self, reply: Reply) -> Reply:
        total, read, written = reply.prompt_tokens, self.cached_tokens or 0, self.cache_write_tokens or 0
        if max(read, written) > total:
            total += read + written  # Gateways in front of other vendors may count them apart.
        written = min(written, total - read)
        return replace(reply, prompt_tokens=total, cached_tokens=read, cache_write_tokens=written)
