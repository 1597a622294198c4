"""Masks secrets in logs, error messages and replies."""

import json
import os
import re
from collections.abc import Iterable
from urllib.parse import quote

_HIDDEN = "[redacted]"
_MAX_MESSAGE = 500
# A shorter value, such as a placeholder key, may be an ordinary word or part of one.
_MIN_SECRET_IN_MESSAGE = 6
_MIN_SECRET_IN_LOG = 8
_MIN_SECRET_IN_ANSWER = 12
_URL = re.compile(r"://(?:[^\s/]*@)?(?P<host>[^\s/?#'\"]*)(?P<path>[^\s?#'\"]*)(?:[?#][^\s'\"]*)?")
_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
_BEARER = re.compile(r"(?i)(bearer\s+)[\w.~+/=-]{16,}")


class Redactor:
    """Masks each secret that it was ever given, also where it is URL-encoded or JSON-escaped."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: list[str] = []
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        token = secret.rpartition(" ")[2]  # "Bearer X" may come back as X.
        forms = {form for text in (secret, token) for form in _spellings(text) if form}
        self._secrets = sorted(forms.union(self._secrets), key=len, reverse=True)

    def message(self, text: str) -> str:
        """One short line with no secret in it. A short secret is masked where it is a whole word."""
        text = self._mask(text, _MIN_SECRET_IN_MESSAGE, _HIDDEN)
        for secret in self._secrets:
            if len(secret) < _MIN_SECRET_IN_MESSAGE:
                text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\.?\w)", _HIDDEN, text)
        line = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * _MAX_MESSAGE]).split())
        return line if len(line) <= _MAX_MESSAGE else f"{line[:_MAX_MESSAGE]}…"

    def answer(self, text: str) -> str:
        return self._mask(text, _MIN_SECRET_IN_ANSWER, _HIDDEN)

    def log(self, text: str, *, url_paths: bool = True) -> str:
        """Also masks any bearer token, and drops the login and query of URLs."""
        text = _URL.sub(
            r"://\g<host>\g<path>" if url_paths else r"://\g<host>",
            self._mask(text, _MIN_SECRET_IN_LOG, "***"),
        )
        return _BEARER.sub(r"\1***", text)

    def _mask(self, text: str, min_length: int, mark: str) -> str:
        for secret in self._secrets:
            if len(secret) >= min_length:
                text = text.replace(secret, mark)
        return text


def secret_variables() -> set[str]:
    """The values of the environment's keys, tokens and passwords, but not of paths to such files."""
    secrets = {value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name.upper())}
    return {secret for secret in secrets if not os.path.isfile(secret)}  # noqa: PTH113 - never raises


def _spellings(secret: str) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    return {secret, quote(secret, safe="", errors="replace"), in_json, in_json.replace("/", "\\/")}
