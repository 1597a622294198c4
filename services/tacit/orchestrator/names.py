"""Resource names, and the labels that users choose."""

import difflib
from collections.abc import Iterable

from tacit.runtime.errors import InvalidArgumentError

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
