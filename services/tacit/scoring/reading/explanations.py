"""The reasons in a reply that explains and then chooses."""

import re

_CHOICE = re.compile(
    r"\A\W{0,4}[A-J]\W{0,4}\Z"
    r"|[*_]{0,2}\b(?i:(?:final )?answer)[*_]{0,2}:[*_( ]{0,5}[A-J](?:[.)*_]{1,4}|(?= {0,4}$))",
    re.MULTILINE,
)


def explanation_in(reply: str) -> str:
    """Empty if the model only named a letter."""
    return _CHOICE.sub("", reply).strip()
