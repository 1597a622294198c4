"""What OpenAI's Chat Completions and Responses APIs share: the messages, and the prompt cache."""

import re
from collections.abc import Collection, Set
from dataclasses import replace

from pydantic import BaseModel

from tacit.inference.backend import Reply
from tacit.inference.remote.calls import Call
from tacit.inference.remote.conversation import Content, in_blocks, joined
from tacit.inference.remote.diagnosis import Body
from tacit.inference.remote.http import Vendor
from tacit.inference.remote.options import HttpOptions

VENDOR = Vendor("https://api.openai.com/v1", ("OPENAI_API_KEY",), "authorization")
_CACHE_FIELD = "prompt_cache_options"
_BREAKPOINT = "prompt_cache_breakpoint"
CACHE_NOTE = {_CACHE_FIELD: "the server rejected the cache breakpoint, so the shots may be paid for in full"}
# One digit, since Azure calls GPT-3.5 "gpt-35".
_VERSION = re.compile(r"\bgpt-(\d)(?:\.(\d+))?(?!\d)")
_FIRST_WITH_BREAKPOINTS = (5, 6)


class Options(HttpOptions):
    cache_breakpoint: bool | None = None
    one_part: bool = False

    def lay_out(self, model: str, call: Call, rejected: Set[str]) -> tuple[list[Body], Body]:
        """The messages, and the request's fields for the cache."""
        wanted = _has_breakpoints(model) if self.cache_breakpoint is None else self.cache_breakpoint
        if not wanted or _CACHE_FIELD in rejected:
            return chat_messages(call, one_part=self.one_part), {}
        # Without "explicit", each whole prompt is written to the cache at a surcharge, and never read.
        return chat_messages(call, not call.probe, self.one_part), {_CACHE_FIELD: {"mode": "explicit"}}


def _has_breakpoints(model: str) -> bool:
    found = _VERSION.search(model)
    return found is not None and (int(found[1]), int(found[2] or 0)) >= _FIRST_WITH_BREAKPOINTS


def rejected_cache(message: str, body: Body) -> Collection[str]:
    return [_CACHE_FIELD] if _CACHE_FIELD in body and "prompt_cache_" in message else []


def chat_messages(call: Call, cache_breakpoint: bool = False, one_part: bool = False) -> list[Body]:
    system = _blocks(call.query.context.system_prompt)
    shared, own = in_blocks(call, _blocks)
    # The Responses API takes no breakpoint in what the assistant said. One part joins shots and question.
    asked = (parts for role, parts in (shared[:-1] if one_part else shared) if role == "user")
    if cache_breakpoint and (blocks := [block for parts in (system, *asked) for block in parts]):
        blocks[-1][_BREAKPOINT] = {"mode": "explicit"}
    messages = [*([("system", system)] if system else []), *joined(shared, own)]
    return [{"role": role, "content": _content(parts, one_part)} for role, parts in messages]


def _blocks(part: Content) -> list[Body]:
    if isinstance(part, str):
        return [{"type": "text", "text": part}] if part else []
    return [{"type": "image_url", "image_url": {"url": f"data:{part.media_type};base64,{part.base64}"}}]


def _content(blocks: list[Body], one_part: bool) -> str | list[Body]:
    text = "".join(str(block.get("text", "")) for block in blocks)
    pictures = [block for block in blocks if "text" not in block]
    if any(_BREAKPOINT in block for block in blocks) or (pictures and not one_part):
        return blocks
    return [*pictures, *_blocks(text)] if pictures else text


class CacheUsage(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None

    def added_to(self, reply: Reply) -> Reply:
        total, read, written = reply.prompt_tokens, self.cached_tokens or 0, self.cache_write_tokens or 0
        if max(read, written) > total:
            total += read + written  # Gateways in front of other vendors may count them apart.
        written = min(written, total - read)
        return replace(reply, prompt_tokens=total, cached_tokens=read, cache_write_tokens=written)
