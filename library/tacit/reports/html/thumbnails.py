"""Small pictures for a page, and the places that they can come from."""

import base64
import hashlib
import io
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from tacit.core.errors import DataError
from tacit.datasets.dataset import Dataset
from tacit.datasets.pictures import decode_picture

_SIDE = 256
_PREFIX = "data:image/webp;base64,"
_STORED_BLOCK = re.compile(r'<script type="application/json" id="pictures" data-format="1">([^<]*)<')
_STORED_PICTURE = re.compile(rf'"([0-9a-f]{{64}})":"({_PREFIX}[A-Za-z0-9+/=]+)"')

Thumbnails = Callable[[str, str], str | None]
"""Takes a picture's SHA-256 and its name, and gives a data URL if it has the picture."""


def small_webp(data: bytes, side: int = _SIDE) -> bytes:
    """Always encoded anew, so that nothing but pixels reaches a page. Raises DataError if unreadable."""
    picture = decode_picture(data)
    picture.thumbnail((side, side))
    encoded = io.BytesIO()
    picture.save(encoded, "WEBP", quality=70, method=2)
    return encoded.getvalue()


def thumbnail(data: bytes) -> str | None:
    """A data URL, or None for an unreadable file."""
    try:
        return _PREFIX + base64.b64encode(small_webp(data)).decode()
    except DataError:
        return None


def local_thumbnails(pages: Iterable[Path], dataset: Dataset | None = None) -> Thumbnails:
    """From earlier pages, which is all that a run's folder keeps of its pictures, and then from the data."""
    stored: dict[str, str] = {}
    for page in pages:
        with suppress(OSError):
            if block := _STORED_BLOCK.search(page.read_text(encoding="utf-8", errors="replace")):
                stored.update(_STORED_PICTURE.findall(block[1]))

    def find(sha256: str, image: str) -> str | None:
        if sha256 in stored or dataset is None:
            return stored.get(sha256)
        try:
            data = dataset.picture(image)
        except DataError:
            return None
        return thumbnail(data) if hashlib.sha256(data).hexdigest() == sha256 else None

    return find
