"""From logits to a reply. Both paths use this, so they differ only in how the logits are computed."""

from collections.abc import Sequence
from functools import cache
from string import ascii_uppercase
from typing import Any

import torch
from torch import Tensor

from tacit.graders.reading.reply_text import without_thinking
from tacit.inference.backend import Query, Reply, Scoring, StopReason
from tacit.inference.backends.hf.arguments import Arguments
from tacit.inference.backends.hf.checkpoint import Checkpoint

_CUE = "Answer:"
_LOOP_ROUNDS = 3


class Answerer:
    """Knows how this model spells letters, ends a reply and samples."""

    def __init__(self, checkpoint: Checkpoint, arguments: Arguments) -> None:
        self.checkpoint = checkpoint
        self.arguments = arguments
        self._token = cache(self._token_after_cue)
        if checkpoint.model.dtype != torch.float32:
            self._keep_letters_exact(checkpoint.model.get_output_embeddings())

    def letter_tokens(self, letters: Sequence[str]) -> list[list[int]]:
        """Token ids by spelling (" A", "A") and letter. A spelling is used only if every letter has it."""
        spellings = {tuple(self._token(space + letter) for letter in letters) for space in (" ", "")}
        return sorted(
            [token for token in tokens if token is not None] for tokens in spellings if None not in tokens
        )

    def rejection(self, query: Query, prompt_tokens: int) -> Reply | None:
        """The error or overflow reply for a query that cannot be run."""
        limit = self.checkpoint.max_context
        if limit is not None and prompt_tokens >= limit:
            detail = (
                f"the prompt has {prompt_tokens:,} tokens and the model's context holds {limit:,}; "
                "use fewer shots or smaller pictures"
            )
            return Reply(query.id, StopReason.OVERFLOW, detail=detail)
        if query.scoring is Scoring.LETTER and not self.letter_tokens(query.letters):
            detail = "the tokenizer has no single token for each letter; use text scoring"
            return Reply(query.id, StopReason.ERROR, detail=detail)
        return None

    def _token_after_cue(self, spelling: str) -> int | None:
        tokenizer = self.checkpoint.tokenizer
        *cue, token = tokenizer.encode(_CUE + spelling, add_special_tokens=False)
        alone = cue == tokenizer.encode(_CUE, add_special_tokens=False)
        return token if alone and token != tokenizer.unk_token_id else None

    def _keep_letters_exact(self, head: Any) -> None:
        """Computes the letters' logits in float32, because in half precision they often tie."""
        if (
            not isinstance(head, torch.nn.Linear)
            or head.weight.is_meta
            or not head.weight.is_floating_point()
        ):
            return
        tokens = sorted({row[0] for letter in ascii_uppercase for row in self.letter_tokens([letter])})
        weight = head.weight[tokens].float()
        bias = None if head.bias is None else head.bias[tokens].float()

        def refine(_: object, inputs: tuple[Tensor], rounded: Tensor) -> Tensor:
            logits = rounded.float()
            exact = torch.nn.functional.linear(inputs[0].to(weight), weight, bias)
            logits[..., tokens] = exact.to(logits.device)
            return logits

        head.register_forward_hook(refine)


class Answer:
    """A reply that is being generated. Feed it logits until it is done."""

    def __init__(self, answerer: Answerer, query: Query, prompt_tokens: int) -> None:
        self._answerer = answerer
        self._query = query
        self._prompt_tokens = prompt_tokens
        arguments, limit = answerer.arguments, answerer.checkpoint.max_context
        self._temperature = arguments.temperature if query.temperature is None else query.temperature
        wanted = query.max_new_tokens or arguments.max_new_tokens
        self.max_tokens = wanted if limit is None else min(wanted, limit - prompt_tokens)
        self._random = torch.Generator()
        if query.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(query.seed)
        self._letter_logprobs: dict[str, float] = {}
        self._stop: StopReason | None = None
        self.tokens: list[int] = []

    @property
    def done(self) -> bool:
        return self._stop is not None

    def feed(self, logits: Tensor) -> None:
        """Take the next token's logits, in float32 on the CPU."""
        if not logits.max().isfinite():
            self._stop = StopReason.ERROR
        elif self._query.scoring is Scoring.LETTER:
            tokens = torch.tensor(self._answerer.letter_tokens(self._query.letters))
            logprobs = logits.log_softmax(0)[tokens].logsumexp(0).tolist()
            self._letter_logprobs = dict(zip(self._query.letters, logprobs, strict=True))
            self._stop = StopReason.COMPLETED
        else:
            self.tokens.append(self._choose(logits))
            if self.tokens[-1] in self._answerer.checkpoint.stop_tokens:
                self._stop = StopReason.COMPLETED
            elif len(self.tokens) >= self.max_tokens:
                self._stop = StopReason.LENGTH

    def reply(self, cached_tokens: int = 0) -> Reply:
        if self._stop in (None, StopReason.ERROR):
            detail = "the model's output is not a number; use dtype=bfloat16 or dtype=float32"
            return Reply(self._query.id, StopReason.ERROR, detail=detail)
        assert self._stop is not None
        said = self.tokens[:-1] if self._stop is StopReason.COMPLETED else self.tokens
        return Reply(
            self._query.id,
            self._stop,
            text=self._text(said),
            letter_logprobs=self._letter_logprobs,
            prompt_tokens=self._prompt_tokens,
            completion_tokens=len(self.tokens),
            cached_tokens=cached_tokens,
            is_stuck=self._stop is StopReason.LENGTH and self._is_stuck(),
        )

    def _text(self, tokens: list[int]) -> str:
        """Keeps special tokens that mark reasoning, or the reasoning would be read as the answer."""
        tokenizer = self._answerer.checkpoint.tokenizer
        whole: str = tokenizer.decode(tokens)
        is_marked = without_thinking(whole) != whole
        return (whole if is_marked else tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def _is_stuck(self) -> bool:
        """The context is full, or greedy decoding repeats itself, which on a CPU would cost minutes."""
        if self._prompt_tokens + len(self.tokens) == self._answerer.checkpoint.max_context:
            return True
        tail = self.tokens[len(self.tokens) // 2 :]
        periods = range(1, len(tail) // _LOOP_ROUNDS + 1)
        return not self._temperature and any(tail[period:] == tail[:-period] for period in periods)

    def _choose(self, logits: Tensor) -> int:
        if not self._temperature > 0:
            return int(logits.argmax())
        probabilities = ((logits.double() - logits.max()) / self._temperature).softmax(0)
        return int(torch.multinomial(probabilities, 1, generator=self._random))
