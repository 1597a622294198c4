"""Text files as editors and spreadsheets save them."""

import codecs
import io
import re
import stat
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from tacit.core.errors import Place, PlacedError
from tacit.core.limits import MAX_LINES, MAX_RECORD_LENGTH, MAX_TEXT_FILE_BYTES, MIB

WINDOWS_1252 = "cp1252"

# With more candidates, chardet takes a short Western file for Cyrillic or Greek.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", WINDOWS_1252)
# Nearly any bytes are valid Windows-1252, so chardet cannot refuse the mixed and non-Western files that
# docs/data.md says are refused. They show as a UTF-8 accent or quote, or as four non-ASCII bytes in a row
# that are not quotes, dashes, ellipses or no-break spaces.
_MOJIBAKE = re.compile(
    rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]|[^\x00-\x7f\x85\x91-\x94\x96\x97\xa0\xab\xbb]{4}"
)
_SAVE_AS_UTF8 = "save the file as UTF-8"
TOO_LONG = f"is over the limit of {MAX_RECORD_LENGTH:,} characters a record; shorten it"


def read_text(path: Path) -> str:
    """A small file's text, with no byte-order mark and with \\n for every line ending."""
    with open_text(path, MAX_TEXT_FILE_BYTES) as file:
        return file.read()


def read_prompt(path: Path) -> str:
    """A prompt file's text. Invisible differences are normalised, because they would change the tokens."""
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
    """Opens a file in its detected encoding, after checking that all of it decodes."""
    with open_binary(path, max_bytes) as file:
        encoding = _detect_encoding(file)
        file.seek(0)
        _check_text(file, path.name, encoding)
    return io.TextIOWrapper(open_binary(path, max_bytes), encoding)


def _detect_encoding(file: BinaryIO) -> str:
    """chardet gets the first chunk that is not plain ASCII, so a large file is never held in memory."""
    while chunk := file.read(MIB):
        if not chunk.isascii() or b"\0" in chunk:
            import chardet  # Loading it takes 0.1 s.

            # Without the spaces, chardet takes text that starts with "BM" or "MZ" for a binary format.
            sample = (b"  " if chunk[:2].isalpha() else b"") + chunk + file.read(MIB)
            found = chardet.detect(
                sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False
            )
            return found["encoding"] or "utf-8"
    return "utf-8"


def _check_text(file: BinaryIO, name: str, encoding: str) -> None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        while chunk := file.read(MIB):
            if encoding == WINDOWS_1252 and (found := _MOJIBAKE.search(chunk)):
                raise UnicodeDecodeError(encoding, chunk, *found.span(), "mojibake")
            # U+0A00 is no character, but a line break of UTF-16 that was read in the wrong byte order.
            text, nul, _ = decoder.decode(chunk).replace("\u0a00", "\0").partition("\0")
            line += text.count("\n")
            if nul:
                raise PlacedError(
                    Place(name, line), f"holds a NUL byte, so it is not plain text; {_SAVE_AS_UTF8}"
                )
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        place = Place(name, line + error.object.count(b"\n", 0, error.start))
        fault = "is in an unknown encoding, or mixes two"
        if encoding not in ("utf-8", WINDOWS_1252):
            fault = f"is not {encoding.upper()} as the file's start is"
        raise PlacedError(place, f"{fault}; {_SAVE_AS_UTF8}") from None


def bounded_lines(file: TextIO, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_LENGTH + 1), ""), 1):
        if len(line) > MAX_RECORD_LENGTH:
            raise PlacedError(Place(name, number), TOO_LONG)
        if number > MAX_LINES:
            raise PlacedError(Place(name), f"is over the limit of {MAX_LINES:,} lines; split it")
        yield line
