"""Text files as editors and spreadsheets save them."""

import codecs
import io
import re
import stat
import unicodedata
from pathlib import Path
from typing import BinaryIO

from tacit.core.errors import Place, PlacedError
from tacit.core.limits import MAX_TEXT_FILE_BYTES, MIB

WINDOWS_1252 = "cp1252"

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Signs that bytes are not Western text: UTF-8 for an accent, a curly quote or an emoji, or a word of
# nothing but high bytes, as in Cyrillic and East Asian code pages.
_NOT_WESTERN = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]|[\x80-\x9f\xa1-\xff]{4}")
_SAVE_AS_UTF8 = "save the file as UTF-8"


def read_text(path: Path) -> str:
    """A small file's text, with no byte-order mark and with \\n for every line ending."""
    with open_text(path, MAX_TEXT_FILE_BYTES) as file:
        return file.read()


def read_prompt(path: Path) -> str:
    """Words for a model. What the author cannot see is evened out, as it would be other tokens."""
    text = unicodedata.normalize("NFC", read_text(path)).replace("\xa0", " ")
    if words := "\n".join(line.rstrip() for line in text.split("\n")).strip():
        return words
    raise PlacedError(Place(path.name), "is empty; write the prompt in it")


def open_binary(path: Path, max_bytes: int) -> BinaryIO:
    """Opens a regular file of bounded size. A pipe or a device could block or never end."""
    place = Place(path.name or str(path))
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise PlacedError(place, "is not a regular file; name a file")
        if status.st_size > max_bytes:
            raise PlacedError(place, f"is over the limit of {max_bytes // MIB:,} MiB; make it smaller")
        return path.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        raise PlacedError(Place(str(path)), "no such file; check the path") from None
    except OSError as error:
        raise PlacedError(place, f"cannot be opened: {error.strerror}") from None


def open_text(path: Path, max_bytes: int) -> io.TextIOWrapper:
    """Opens a file in the encoding that its bytes show. All of it is known to decode."""
    file = open_binary(path, max_bytes)
    try:
        encoding = _find_encoding(file, path.name)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return io.TextIOWrapper(file, encoding)


def _find_encoding(file: BinaryIO, name: str) -> str:
    declared = _declared_encoding(file.read(4096))
    encoding = declared or "utf-8"
    line = _first_bad_line(file, name, encoding)
    if line is None:
        return encoding
    if declared:
        raise PlacedError(
            Place(name, line), f"is not {declared.upper()} as the file's start is; {_SAVE_AS_UTF8}"
        )
    if not _looks_western(file) or _first_bad_line(file, name, WINDOWS_1252) is not None:
        raise PlacedError(Place(name, line), f"is in an unknown encoding, or mixes two; {_SAVE_AS_UTF8}")
    return WINDOWS_1252


def _declared_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each Latin character.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _first_bad_line(file: BinaryIO, name: str, encoding: str) -> int | None:
    file.seek(0)
    decoder = codecs.getincrementaldecoder(encoding)("strict")
    line = 1
    while True:
        chunk = file.read(MIB)
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            return line + error.object.count(b"\n", 0, error.start)
        if (nul := text.find("\0")) >= 0:
            place = Place(name, line + text.count("\n", 0, nul))
            raise PlacedError(place, f"holds a NUL byte, so it is not plain text; {_SAVE_AS_UTF8}")
        if not chunk:
            return None
        line += text.count("\n")


def _looks_western(file: BinaryIO) -> bool:
    file.seek(0)
    return not any(_NOT_WESTERN.search(chunk) for chunk in iter(lambda: file.read(MIB), b""))
