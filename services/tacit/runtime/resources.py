"""Resource names, labels that users choose, page sizes and page tokens."""

import base64
import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from google.protobuf.message import DecodeError

from tacit.runtime.errors import InvalidArgumentError

T = TypeVar("T")
BAD_TOKEN = "page_token: is not one that this method returned; start again without it"
MAX_LABEL_LENGTH = 200


def id_in(name: str, collection: str) -> str:
    """The id in "{collection}/{id}"."""
    prefix, _, resource_id = name.partition("/")
    if prefix != collection or not is_label(resource_id):
        raise InvalidArgumentError(f"{name[:80]!r} is not a name; write it as {collection}/ID")
    return resource_id


def is_label(text: str) -> bool:
    return 0 < len(text) <= MAX_LABEL_LENGTH and text.isprintable() and text == text.strip()


def check_label(field: str, text: str) -> None:
    if not is_label(text):
        raise InvalidArgumentError(
            f"{field}: give 1 to {MAX_LABEL_LENGTH} printable characters, with no space at either end"
        )


def choices(wanted: str, known: Iterable[str]) -> str:
    """The known names for a message, nearest first."""
    names = difflib.get_close_matches(wanted[:MAX_LABEL_LENGTH], list(known), n=10, cutoff=0)
    return ", ".join(names) or "none"


def page_size(asked: int, default: int = 50, most: int = 1_000) -> int:
    if asked < 0:
        raise InvalidArgumentError("page_size: is negative; give 0 for the default")
    return min(asked or default, most)


def key_after(token: str) -> str:
    return read_token(token, bytes.decode)


def page_of(rows: Sequence[T], size: int, key: Callable[[T], str]) -> tuple[Sequence[T], str]:
    """The first `size` rows, and the token of the next page if there are more."""
    if len(rows) <= size:
        return rows, ""
    return rows[:size], token_of(key(rows[size - 1]).encode())


def page_by_name(
    rows: Sequence[T], asked: int, token: str, key: Callable[[T], str]
) -> tuple[Sequence[T], str]:
    after = key_after(token)
    return page_of(sorted((row for row in rows if key(row) > after), key=key), page_size(asked), key)


def token_of(key: bytes) -> str:
    return base64.urlsafe_b64encode(key).decode()


def read_token(token: str, parse: Callable[[bytes], T]) -> T:
    try:
        return parse(base64.b64decode(token, altchars=b"-_", validate=True))
    except (ValueError, DecodeError):
        raise InvalidArgumentError(BAD_TOKEN) from None
