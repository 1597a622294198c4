"""The reasons in a reply that explains and then chooses."""

import re
from collections.abc import Container

_CHOICE = re.compile(
    r"\A\W{0,4}[A-J]\W{0,4}\Z"
    r"|[*_]{0,2}\b(?i:(?:final )?answer)[*_]{0,2}:[*_( ]{0,5}[A-J](?:[.)*_]{1,4}|(?= {0,4}$))",
    re.MULTILINE,
)


def explanation_in(reply: str, options: Container[str]) -> str:
    """Empty if the model only named an option."""
    rest = _CHOICE.sub("", reply).strip()
    return "" if rest in options else rest
