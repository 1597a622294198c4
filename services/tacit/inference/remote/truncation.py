"""Detects prompts that the server silently truncated.

A token count alone proves nothing: tokenisers differ, picture costs vary by server, and some servers
leave cached tokens out. So the server is compared with itself. A prompt is whole if padding it raises the
count. Where it does not, the prompt is counted again in two parts, which must add up to the whole.

Some servers keep only the first text part of a message, which is the shots. That shows when the same
padding counts before the picture and not after it.

Some keep only a few of a prompt's pictures. That shows when leaving out the first or the last one does not
lower the count.
"""

import asyncio
import itertools
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from tacit.inference.backend import Context, ContextPicture, Reply, StopReason
from tacit.inference.remote.calls import Call, context_texts, white_picture
from tacit.inference.remote.conversation import all_messages
from tacit.runtime.errors import FailedPreconditionError

# No context window is smaller, so a shorter prompt without shots needs no check.
_SMALLEST_WINDOW = 1000
_MIN_PADDING_WORDS = 200
_MAX_PADDING_WORDS = 100_000
_FILLER = "padding " * _MIN_PADDING_WORDS
# Each cut between two parts, and each nonce, moves the count by a few tokens.
_SEAM_TOKENS = 16
# No tokeniser comes near this: English takes about 1.3 tokens a word.
_MIN_TOKENS_PER_WORD = 0.6
_UNCHECKED = "the server's token counts are missing or unusable, so a silently cut prompt would go unnoticed"
# Every family spends more than _SEAM_TOKENS on a picture of this side, and most spend little more.
_PROBE_SIDE = 224
_PICTURES_DROPPED = (
    "the server drops pictures without saying so: its token count does not grow with them; "
    "raise its limit on pictures in a prompt, or use fewer shots"
)
_QUESTION_DROPPED = (
    "the server drops the text after the picture, so with shots the model never sees the question; "
    "set the model argument one_part=true, which sends the picture and then one text"
)


class _Verdict(Enum):
    WHOLE = auto()
    CUT = auto()
    UNKNOWN = auto()


@dataclass
class _Findings:
    """What is known of the token counts reported for one context."""

    whole: range = range(0)
    others: dict[int, _Verdict] = field(default_factory=dict)

    def verdict(self, tokens: int) -> _Verdict | None:
        return self.others.get(tokens, _Verdict.WHOLE if tokens in self.whole else None)

    def add_whole(self, lowest: int, highest: int) -> None:
        if self.whole:
            lowest, highest = min(lowest, self.whole[0]), max(highest, self.whole[-1])
        self.whole = range(lowest, highest + 1)


class TruncationCheck:
    def __init__(self, send: Callable[[Call], Awaitable[Reply]], checks_parts: bool = False) -> None:
        self._send = send
        self._parts: _Verdict | None = None if checks_parts else _Verdict.WHOLE
        self._findings: dict[Context, _Findings] = {}
        self._by_picture_layout: dict[tuple[int, int, bool], _Verdict] = {}
        self._counts_are_constant = False
        self._probing = asyncio.Lock()

    async def checked(self, call: Call, reply: Reply) -> Reply:
        """The reply, or an overflow in its place. A server that drops the question ends the run."""
        context, tokens = call.query.context, reply.prompt_tokens
        if reply.stop_reason in (StopReason.ERROR, StopReason.OVERFLOW, StopReason.FILTERED):
            return reply
        if not context.has_shots and tokens < _SMALLEST_WINDOW:
            return reply
        findings = self._findings.setdefault(context, _Findings())
        verdict = findings.verdict(tokens) if tokens else _Verdict.UNKNOWN
        if verdict is None:
            async with self._probing:
                verdict = findings.verdict(tokens) or await self._examine(call, tokens, findings)
        if verdict is _Verdict.WHOLE and _has_text_around_a_picture(call):
            verdict = self._parts or await self._examine_parts(call)
            if verdict is _Verdict.CUT:
                raise FailedPreconditionError(_QUESTION_DROPPED)
        detail = (
            f"the server cut the prompt without saying so: it counts {tokens} tokens, "
            "and the count does not grow with the shots; raise its context length or use fewer shots"
        )
        if verdict is _Verdict.WHOLE and context.pictures:
            verdict, detail = await self._examine_pictures(call), _PICTURES_DROPPED
        if verdict is _Verdict.CUT:
            return replace(reply, stop_reason=StopReason.OVERFLOW, text="", letter_logprobs={}, detail=detail)
        return reply if verdict is _Verdict.WHOLE else replace(reply, notes=(*reply.notes, _UNCHECKED))

    async def _examine(self, call: Call, tokens: int, findings: _Findings) -> _Verdict:
        if self._counts_are_constant:
            return _Verdict.UNKNOWN
        context = call.query.context
        words = sum(len(text.split()) for text in (*context_texts(context), call.query.prompt))
        padding = min(max(_MIN_PADDING_WORDS, tokens // 4), _MAX_PADDING_WORDS)
        # After the shots, so that the server's prefix cache still serves them.
        filler = f"{_nonce()}{'padding ' * padding}\n\n"
        probe = await self._probe(call, replace(context, preamble=context.preamble + filler))
        growth = probe.prompt_tokens - tokens
        if tokens >= 0.9 * words:
            if growth >= padding // 2:
                findings.add_whole(tokens - padding, tokens + growth * 3 // 4)
                return _Verdict.WHOLE
            if probe.stop_reason is StopReason.OVERFLOW:  # This server refuses what does not fit.
                findings.add_whole(tokens - padding, tokens + padding)
                return _Verdict.WHOLE
        verdict = await self._count_in_parts(call, tokens, words, stuck=growth == 0)
        if verdict is _Verdict.WHOLE:
            findings.add_whole(tokens - padding, tokens)
        else:
            findings.others[tokens] = verdict
        return verdict

    async def _examine_parts(self, call: Call) -> _Verdict:
        call = replace(call, picture=call.picture or white_picture(_PROBE_SIDE))
        async with self._probing:
            if self._parts is None:
                verdict = await self._count_padding(call)
                # This ends the run, so one odd count must not be enough.
                self._parts = await self._count_padding(call) if verdict is _Verdict.CUT else verdict
            return self._parts

    async def _count_padding(self, call: Call) -> _Verdict:
        padded = replace(call, query=replace(call.query, prompt=_FILLER + call.query.prompt))
        # In this order, a count that leaves out a cached picture raises no false alarm.
        after = await self._count_uncached(padded, Context())
        before = await self._count_uncached(call, Context(preamble=_FILLER))
        verdict = _Verdict.CUT if before - after >= _MIN_PADDING_WORDS // 2 else _Verdict.WHOLE
        return verdict if before and after else _Verdict.UNKNOWN

    async def _examine_pictures(self, call: Call) -> _Verdict:
        context = call.query.context
        layout = (len(context.pictures), len(context.preamble_pictures), call.picture is not None)
        if layout not in self._by_picture_layout:
            async with self._probing:
                if layout not in self._by_picture_layout:
                    self._by_picture_layout[layout] = await self._count_pictures(call)
        return self._by_picture_layout[layout]

    async def _count_pictures(self, call: Call) -> _Verdict:
        context, small = call.query.context, white_picture(_PROBE_SIDE)
        stand_ins = dict.fromkeys(call.context_pictures, small)
        call = replace(call, picture=call.picture and small, context_pictures=stand_ins)
        whole = await self._count_uncached(call, context)
        without_first = await self._count_uncached(call, _without_picture(context, 0))
        without_last = await (
            self._count_uncached(replace(call, picture=None), context)
            if call.picture
            else self._count_uncached(call, _without_picture(context, len(context.pictures) - 1))
        )
        if not (whole and without_first and without_last):
            return _Verdict.UNKNOWN
        return _Verdict.WHOLE if whole - max(without_first, without_last) > _SEAM_TOKENS else _Verdict.CUT

    async def _count_in_parts(self, call: Call, tokens: int, words: int, *, stuck: bool) -> _Verdict:
        text_only = replace(call, picture=None)
        question = await self._count_uncached(text_only, Context())
        # Ollama drops shots that do not fit, and what is left may be as long as the question by chance.
        if stuck and question == tokens == await self._count_uncached(text_only, Context(preamble=_FILLER)):
            self._counts_are_constant = True
            return _Verdict.UNKNOWN
        first_half, second_half = _halves(call.query.context)
        whole, first, second = [
            await self._count_uncached(*part)
            for part in ((call, call.query.context), (text_only, first_half), (call, second_half))
        ]
        if question and whole and first and second:
            lost = first + second - question - whole > _SEAM_TOKENS or whole < _MIN_TOKENS_PER_WORD * words
            return _Verdict.CUT if lost or (stuck and whole == tokens) else _Verdict.WHOLE
        return _Verdict.CUT if stuck and tokens >= _SMALLEST_WINDOW else _Verdict.UNKNOWN

    async def _count_uncached(self, call: Call, context: Context) -> int:
        """0 if the server gave no count. A new first word defeats any prefix cache."""
        nonce = _nonce()
        if context.system_prompt:
            context = replace(context, system_prompt=nonce + context.system_prompt)
        elif context.turns:
            first, *rest = context.turns
            first = replace(first, user=nonce + first.user, pictures=_moved(first.pictures, len(nonce)))
            context = replace(context, turns=(first, *rest))
        else:
            pictures = _moved(context.preamble_pictures, len(nonce))
            context = replace(context, preamble=nonce + context.preamble, preamble_pictures=pictures)
        return (await self._probe(call, context)).prompt_tokens

    async def _probe(self, call: Call, context: Context) -> Reply:
        return await self._send(replace(call, query=replace(call.query, context=context), probe=True))


def _halves(context: Context) -> tuple[Context, Context]:
    seam = context.preamble.rfind("\n", 0, len(context.preamble) // 2) + 1
    turns = len(context.turns) // 2
    early = tuple(picture for picture in context.preamble_pictures if picture.offset < seam)
    late = _moved(context.preamble_pictures[len(early) :], -seam)
    return (
        Context(context.system_prompt, context.preamble[:seam], context.turns[:turns], early),
        Context("", context.preamble[seam:], context.turns[turns:], late),
    )


def _moved(pictures: tuple[ContextPicture, ...], characters: int) -> tuple[ContextPicture, ...]:
    return tuple(replace(picture, offset=picture.offset + characters) for picture in pictures)


def _without_picture(context: Context, place: int) -> Context:
    places = itertools.count()

    def kept(pictures: tuple[ContextPicture, ...]) -> tuple[ContextPicture, ...]:
        return tuple(picture for picture in pictures if next(places) != place)

    turns = [replace(turn, pictures=kept(turn.pictures)) for turn in context.turns]
    # A turn may have been that picture alone, and none may be empty.
    spoken = tuple(turn if turn.user_parts else replace(turn, user="?") for turn in turns)
    return replace(context, turns=spoken, preamble_pictures=kept(context.preamble_pictures))


def _has_text_around_a_picture(call: Call) -> bool:
    return any(
        1 < sum(isinstance(part, str) for part in parts) < len(parts) for _, parts in all_messages(call)
    )


def _nonce() -> str:
    return f"{random.randrange(10**8, 10**9)}\n"
