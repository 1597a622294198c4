"""The fast path: whatever prompts share runs through the model once."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

from PIL import Image

from tacit.inference.backend import Query, Reply
from tacit.inference.backends.hf.answers import Answer, Answerer
from tacit.inference.backends.hf.decoder import Decoder
from tacit.inference.backends.hf.encoder import Encoder
from tacit.inference.backends.hf.engine import Metrics
from tacit.inference.backends.hf.hardware import PASSES_PER_BATCH, Budget
from tacit.inference.backends.hf.planner import (
    MIN_SHARED,
    Anchor,
    Piece,
    PrefixTree,
    Prompt,
    Segment,
    chain,
    plan_passes,
)

_MIN_PASS_TOKENS = 64
# Answers that need fewer shots do not wait for this many tokens to be read.
_LONG_READ = 256
_log = logging.getLogger(__name__)


class FastEngine:
    path: Literal["fast"] = "fast"
    activity = ""

    def __init__(self, answerer: Answerer, encoder: Encoder, budget: Budget, metrics: Metrics) -> None:
        self._answerer = answerer
        self._encoder = encoder
        self._decoder = Decoder(answerer.checkpoint)
        self._budget = budget
        self._metrics = metrics
        self._prefixes = PrefixTree()
        self._pass_tokens = budget.pass_tokens
        self._emptied = False
        self._warned = False

    def prepare(self, image: Image.Image | None, queries: Sequence[Query]) -> list[Prompt]:
        picture = None if image is None else self._encoder.picture(image)
        return [self._encoder.prompt(query, picture) for query in queries]

    def fits(self, tasks: Sequence[Prompt]) -> bool:
        tokens = sum(len(prompt.tokens) - prompt.context_length for prompt in tasks)
        return tokens <= PASSES_PER_BATCH * self._pass_tokens

    def shrink(self) -> bool:
        if self._pass_tokens > _MIN_PASS_TOKENS:
            self._pass_tokens //= 2
            return True
        if not self._emptied:
            self._emptied = True
            self._trim(0)
            return True
        # Smaller passes did not help. Restore their size, or one huge picture would slow the rest.
        self._pass_tokens, self._emptied = self._budget.pass_tokens, False
        return False

    def run(self, tasks: Sequence[Prompt]) -> Iterator[tuple[Prompt, Reply]]:
        answers: dict[Prompt, Answer] = {}
        for prompt in tasks:
            if rejection := self._answerer.rejection(prompt.query, len(prompt.tokens)):
                yield prompt, rejection
            else:
                prompt.computed = 0
                answers[prompt] = Answer(self._answerer, prompt.query, len(prompt.tokens))
        pictures = [prompt.picture for prompt in answers if prompt.picture]
        unseen = {picture for picture in pictures if picture.features is None}
        self._metrics.picture_misses.inc(len(unseen))
        self._metrics.picture_hits.inc(len(pictures) - len(unseen))
        yield from self._compute(answers)

    def _compute(self, answers: Mapping[Prompt, Answer]) -> Iterator[tuple[Prompt, Reply]]:
        # Shortest first, so that each shot count extends the one before.
        ladder = sorted(answers, key=lambda prompt: prompt.context_length)
        ready: list[tuple[Prompt, Anchor | None]] = []
        try:
            for prompt in ladder:
                context = prompt.tokens[: prompt.context_length]
                if ready and len(context) - self._prefixes.match(context).length >= _LONG_READ:
                    yield from self._answer(ready, answers)
                    ready = []
                ready.append((prompt, self._cached_context(prompt)))
        finally:
            # `ready` keeps a block that is evicted here alive until its prompts are answered.
            self._trim(self._budget.cache_tokens)
        self._warn_if_cache_is_small(ladder[-1].context_length * self._budget.token_bytes if ladder else 0)
        yield from self._answer(ready, answers)

    def _cached_context(self, prompt: Prompt) -> Anchor | None:
        context = prompt.tokens[: prompt.context_length]
        if len(context) < MIN_SHARED:
            return None
        match = self._prefixes.match(context)
        if len(context) - match.length < MIN_SHARED:
            self._metrics.prefix_hits.inc()
            return match.end
        self._metrics.prefix_misses.inc()
        with self._reading(prompt):
            for segment in chain(prompt, match.end, match.length, len(context), self._pass_tokens):
                self._decoder.run([segment])
                self._prefixes.add(segment.block, segment.pieces[0].tokens)
                prompt.computed += len(segment)
        return self._prefixes.match(context).end

    @contextmanager
    def _reading(self, prompt: Prompt) -> Iterator[None]:
        self.activity = f"to read {prompt.context_length:,} tokens of shots, which it does once"
        try:
            yield
        finally:
            self.activity = ""

    def _answer(
        self, starts: Sequence[tuple[Prompt, Anchor | None]], answers: Mapping[Prompt, Answer]
    ) -> Iterator[tuple[Prompt, Reply]]:
        unfinished: list[Segment] = []
        for number, segments in enumerate(plan_passes(starts, self._pass_tokens), start=1):
            for segment in segments:
                for piece in segment.pieces:
                    piece.prompt.computed += len(piece.tokens)
            yield from self._step(segments, answers)
            unfinished += _next_tokens(segments, answers)
            if number % PASSES_PER_BATCH == 0:
                yield from self._generate(unfinished, answers)
        yield from self._generate(unfinished, answers)

    def _generate(
        self, segments: list[Segment], answers: Mapping[Prompt, Answer]
    ) -> Iterator[tuple[Prompt, Reply]]:
        """One token for every unfinished reply in each pass, until the list is empty."""
        while segments:
            yield from self._step(segments, answers)
            segments[:] = _next_tokens(segments, answers)

    def _step(
        self, segments: Sequence[Segment], answers: Mapping[Prompt, Answer]
    ) -> Iterator[tuple[Prompt, Reply]]:
        ending = [piece.prompt for segment in segments if segment.final for piece in segment.pieces]
        for prompt, logits in zip(ending, self._decoder.run(segments), strict=True):
            answer = answers[prompt]
            answer.feed(logits)
            if answer.done:
                yield prompt, answer.reply(cached_tokens=len(prompt.tokens) - prompt.computed)

    def _trim(self, tokens: int) -> None:
        self._prefixes.trim(tokens)
        self._metrics.cache_bytes.set(self._prefixes.size * self._budget.token_bytes)

    def _warn_if_cache_is_small(self, needed_bytes: int) -> None:
        if not self._warned and needed_bytes > self._budget.cache_tokens * self._budget.token_bytes:
            self._warned = True
            needed = needed_bytes / 1e9
            _log.warning("the shots need %.2f GB of cache and are being recomputed; raise cache_gb", needed)


def _next_tokens(segments: Sequence[Segment], answers: Mapping[Prompt, Answer]) -> list[Segment]:
    following = []
    for segment in segments:
        pieces = [
            Piece(piece.prompt, piece.start + len(piece.tokens), (answers[piece.prompt].tokens[-1],))
            for piece in segment.pieces
            if segment.final and not answers[piece.prompt].done
        ]
        if pieces:
            following.append(Segment(segment.block, pieces, final=True))
    return following
