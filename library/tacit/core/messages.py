"""What a model is shown."""

from typing import Literal, NamedTuple


class Picture(NamedTuple):
    image: str
    """Its path within the data set."""


class Message(NamedTuple):
    speaker: Literal["system", "user", "assistant"]
    parts: tuple[str | Picture, ...]
