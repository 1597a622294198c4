"""Page sizes and page tokens."""

import base64
from collections.abc import Callable, Sequence
from typing import TypeVar

from tacit.runtime.errors import InvalidArgumentError

T = TypeVar("T")
BAD_TOKEN = "page_token: is not one that this method returned; start again without it"


def page_size(asked: int) -> int:
    if asked < 0:
        raise InvalidArgumentError("page_size: is negative; give 0 for the default")
    return min(asked or 50, 1_000)


def key_after(token: str) -> str:
    try:
        return base64.b64decode(token, altchars=b"-_", validate=True).decode()
    except ValueError:
        raise InvalidArgumentError(BAD_TOKEN) from None


def page_of(rows: Sequence[T], size: int, key: Callable[[T], str]) -> tuple[Sequence[T], str]:
    """The first `size` rows, and the token of the next page if there are more."""
    if len(rows) <= size:
        return rows, ""
    return rows[:size], base64.urlsafe_b64encode(key(rows[size - 1]).encode()).decode()


def page_by_name(
    rows: Sequence[T], asked: int, token: str, key: Callable[[T], str]
) -> tuple[Sequence[T], str]:
    after = key_after(token)
    return page_of(sorted((row for row in rows if key(row) > after), key=key), page_size(asked), key)
