"""Page tokens that hold a number: a row's, or a count of rows."""

from tacit.runtime.resources import read_token


def number_in(token: str) -> int | None:
    return read_token(token, _number) if token else None


def _number(key: bytes) -> int:
    if not (key.isdigit() and len(key) < 10):
        raise ValueError
    return int(key)
