"""Headers that carry credentials, and keeping their values out of everything that we say."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from tacit.core.errors import DataError
from tacit.datasets.files.text import read_text
from tacit.runtime.errors import InvalidArgumentError

_HIDDEN = "[redacted]"
_MAX_MESSAGE = 500
# A shorter value may be an ordinary word, and hiding that would change how a reply is read.
_MIN_SECRET_IN_ANSWER = 12
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|cookie|credential|signature", re.IGNORECASE)
_LOGIN = re.compile(rf"(?<=://)[^/]*@|([?&][^=&]*(?:{_SECRET_NAME.pattern})[^=&]*=)[^&]*", re.IGNORECASE)


def secrets_in(value: object, name: str = "") -> Iterator[str]:
    """The text that stands, at any depth of some JSON, under a name like "api_key"."""
    if isinstance(value, Mapping):
        for inner_name, inner in value.items():
            yield from secrets_in(inner, f"{name} {inner_name}")
    elif isinstance(value, list):
        for inner in value:
            yield from secrets_in(inner, name)
    elif isinstance(value, str) and _SECRET_NAME.search(name):
        yield value


def without_secrets(value: object) -> str:
    """The JSON with its secrets blanked. Fit to be hashed: a short password can be found from its hash."""
    text = json.dumps(value, sort_keys=True)
    for secret in sorted(secrets_in(value), key=len, reverse=True):
        text = text.replace(json.dumps(secret), '""')
    return text


def without_login(url: str | None) -> str | None:
    """The URL without its user, its password and any key in its query."""
    return url and _LOGIN.sub(r"\1", url)


class Redactor:
    """Remembers every secret that was ever sent, because a server may echo any of them."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: list[str] = []
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        token = secret.rpartition(" ")[2]  # "Bearer X" may come back as X.
        forms = {form for text in (secret, token) for form in _echoes_of(text) if form}
        self._secrets = sorted(forms.union(self._secrets), key=len, reverse=True)

    def message(self, text: str) -> str:
        """One short line with no secret in it."""
        for secret in self._secrets:
            if len(secret) >= 6:
                text = text.replace(secret, _HIDDEN)
            else:
                text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\.?\w)", _HIDDEN, text)
        line = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * _MAX_MESSAGE]).split())
        return line if len(line) <= _MAX_MESSAGE else f"{line[:_MAX_MESSAGE]}…"

    def answer(self, text: str) -> str:
        for secret in self._secrets:
            if len(secret) >= _MIN_SECRET_IN_ANSWER:
                text = text.replace(secret, _HIDDEN)
        return text


def _echoes_of(secret: str) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    return {secret, quote(secret, safe=""), in_json, in_json.replace("/", "\\/")}


@dataclass
class HeaderFile:
    path: Path
    prefix: str = ""
    version: tuple[int, int, int] | None = None


class Headers:
    """Fixed headers, and headers whose values are read again whenever their files change."""

    def __init__(self, fixed: Mapping[str, str], files: Mapping[str, HeaderFile], redactor: Redactor) -> None:
        self._redactor = redactor
        self._files = files
        self._values: dict[str, str] = {}
        for name, value in fixed.items():
            self._set(name, value)
        for name, file in files.items():
            self._refresh(name, file)

    def current(self) -> dict[str, str]:
        for name, file in self._files.items():
            try:
                self._refresh(name, file)
            except InvalidArgumentError:
                continue  # The file is being replaced; the last value serves until then.
        return dict(self._values)

    def _refresh(self, name: str, file: HeaderFile) -> None:
        try:
            status = file.path.stat()
            version = (status.st_ino, status.st_mtime_ns, status.st_size)
            if version == file.version:
                return
            value = read_text(file.path).strip()
        except OSError as error:
            # The path is not repeated: it may be the key itself.
            raise InvalidArgumentError(
                f"the key file for the {name} header: {error.strerror}; give the path of a readable file"
            ) from None
        except DataError as error:
            raise InvalidArgumentError(str(error)) from None
        if not (value and value.isascii() and value.isprintable()):
            raise InvalidArgumentError(f"{file.path}: holds no key; put the key alone in it, on one line")
        self._set(name, file.prefix + value)
        file.version = version

    def _set(self, name: str, value: str) -> None:
        value = value.strip()
        if not _HEADER_NAME.fullmatch(name):
            raise InvalidArgumentError("a header's name has a space, colon or the like; give the name alone")
        if not (value.isascii() and value.isprintable()):
            raise InvalidArgumentError(f"the value for the {name} header must be one line of ASCII text")
        self._redactor.add(value)
        self._values[name.lower()] = value
