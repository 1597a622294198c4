"""Finds the credentials in model arguments, and keeps the headers that carry them up to date."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tacit.core.errors import DataError
from tacit.core.moved import moved_names
from tacit.datasets.files.text import read_text
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.redaction import Redactor

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|cookie|credential|signature", re.IGNORECASE)
_LOGIN = re.compile(rf"(?<=://)[^/]*@|([?&][^=&]*(?:{_SECRET_NAME.pattern})[^=&]*=)[^&]*", re.IGNORECASE)


def secrets_in(value: object, name: str = "") -> Iterator[str]:
    """The strings, at any depth of some JSON, whose key is a name like "api_key"."""
    if isinstance(value, Mapping):
        for inner_name, inner in value.items():
            yield from secrets_in(inner, f"{name} {inner_name}")
    elif isinstance(value, list):
        for inner in value:
            yield from secrets_in(inner, name)
    elif isinstance(value, str) and _SECRET_NAME.search(name):
        yield value


def without_secrets(value: object) -> str:
    """The JSON with its secrets blanked, for hashing: a short password could be guessed from a hash."""
    text = json.dumps(value, sort_keys=True)
    for secret in sorted(secrets_in(value), key=len, reverse=True):
        text = text.replace(json.dumps(secret), '""')
    return text


def without_login(url: str | None) -> str | None:
    """The URL without its user, its password and any key in its query."""
    return url and _LOGIN.sub(r"\1", url)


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


__getattr__ = moved_names(__name__)
