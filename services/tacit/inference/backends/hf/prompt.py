"""A query as tokens, ready for the fast path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tacit.inference.backend import Query

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(eq=False)
class Picture:
    """One picture, shared by all its prompts."""

    inputs: Mapping[str, "Tensor"]
    """What the vision tower reads."""
    tokens: tuple[int, ...]
    """Its place in a prompt. A negative token -n stands for the nth row of its features."""
    grid: "Tensor | None" = None
    """For multimodal rotary positions: time, row and column of each token, counted from the first."""
    features: "Tensor | None" = None


@dataclass(eq=False)
class Prompt:
    query: Query
    tokens: tuple[int, ...]
    context_length: int
    """How many tokens precede the picture and the question. Only these may outlive the call."""
    picture: Picture | None = None
    computed: int = 0
    """Tokens that ran through the model on this prompt's account; the rest were shared."""


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of the longest common prefix."""
    length = min(len(first), len(second))
    if first[:length] == second[:length]:
        return length
    return next((index for index in range(length) if first[index] != second[index]), length)
