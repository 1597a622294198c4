"""The fast path for hybrids such as Qwen3.5, whose recurrent layers keep one state for all earlier tokens.

That state can neither be cut at a token nor serve several questions in one pass. So the model's own cache is
copied after the shots, and again after the picture, and each question goes on from a copy.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves
from transformers import DynamicCache

from tacit.inference.backend import Reply
from tacit.inference.backends.hf.answers import Answer, Answerer
from tacit.inference.backends.hf.encoder import Encoder
from tacit.inference.backends.hf.engine import Metrics
from tacit.inference.backends.hf.fast import FastEngine
from tacit.inference.backends.hf.hardware import Budget
from tacit.inference.backends.hf.planner import MIN_SHARED, Piece, Prompt, common_length


@dataclass
class _State:
    """The model's cache after a prompt's first `length` tokens."""

    cache: DynamicCache
    length: int = 0

    @torch.inference_mode()
    def copy(self) -> "_State":
        return deepcopy(self)

    @property
    def size(self) -> int:
        held = tree_leaves([vars(layer) for layer in self.cache.layers])
        return sum(each.nbytes for each in held if isinstance(each, Tensor))


class SnapshotEngine(FastEngine):
    def __init__(self, answerer: Answerer, encoder: Encoder, budget: Budget, metrics: Metrics) -> None:
        super().__init__(answerer, encoder, budget, metrics)
        # Least recently used first.
        self._snapshots: OrderedDict[tuple[int, ...], _State] = OrderedDict()

    def fits(self, tasks: Sequence[Prompt]) -> bool:
        return False

    def _compute(self, answers: Mapping[Prompt, Answer]) -> Iterator[tuple[Prompt, Reply]]:
        groups: dict[object, list[Prompt]] = defaultdict(list)
        for prompt in answers:
            groups[prompt.picture, prompt.tokens[: prompt.context_length]].append(prompt)
        needed = 0
        for first, *others in groups.values():
            shared = self._after_context(first)
            if first.context_length >= MIN_SHARED:
                needed += shared.size
                self._metrics.prefix_hits.inc(len(others))
            if others:
                # Every prompt keeps its last token, which gives its logits.
                stop = min(common_length(first.tokens[:-1], other.tokens[:-1]) for other in others)
                self._advance(shared, first, stop)
            for prompt in (first, *others):
                yield prompt, self._finish(shared.copy(), prompt, answers[prompt])
        self._warn_if_cache_is_small(needed)

    def _after_context(self, prompt: Prompt) -> _State:
        """A state of the caller's own, at or just before the end of the shots."""
        context = prompt.tokens[: prompt.context_length]
        known = max((each for each in self._snapshots if context[: len(each)] == each), key=len, default=())
        if known:
            self._snapshots.move_to_end(known)
            state = self._snapshots[known].copy()
        else:
            state = _State(DynamicCache(config=self._answerer.checkpoint.text_config))
        if len(context) - len(known) >= MIN_SHARED:
            self._metrics.prefix_misses.inc()
            with self._reading(prompt):
                self._advance(state, prompt, len(context))
            self._snapshots[context] = state.copy()
            self._trim(self._budget.cache_tokens)
        elif known:
            self._metrics.prefix_hits.inc()
        return state

    def _advance(self, state: _State, prompt: Prompt, stop: int) -> Tensor:
        """Run the prompt up to `stop`. Returns the next token's logits, if anything ran."""
        logits = torch.empty(0)
        while state.length < stop:
            tokens = prompt.tokens[state.length : min(state.length + self._pass_tokens, stop)]
            logits = self._decoder.extend(state.cache, Piece(prompt, state.length, tokens))
            state.length += len(tokens)
            prompt.computed += len(tokens)
        return logits

    def _finish(self, state: _State, prompt: Prompt, answer: Answer) -> Reply:
        answer.feed(self._advance(state, prompt, len(prompt.tokens)))
        while not answer.done:
            piece = Piece(prompt, state.length + len(answer.tokens) - 1, (answer.tokens[-1],))
            answer.feed(self._decoder.extend(state.cache, piece))
        return answer.reply(cached_tokens=len(prompt.tokens) - prompt.computed)

    def _trim(self, tokens: int) -> None:
        size = sum(state.size for state in self._snapshots.values())
        while size > tokens * self._budget.token_bytes:
            size -= self._snapshots.popitem(last=False)[1].size
        self._metrics.cache_bytes.set(size)
