"""Paths within a data set's folder."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from tacit.core.errors import DataError, quoted

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|data:")
_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/")
_FIX = "put the picture in the data set's folder, and give its path from there"


@lru_cache(maxsize=1024)
def relative_picture(written: str) -> str:
    """The path with forward slashes and no dots. Raises DataError if it points out of the folder."""
    image = posixpath.normpath(unicodedata.normalize("NFC", written).replace("\\", "/"))
    if _URL.match(written):
        raise DataError(f"image: {quoted(written)} is a URL, and none is ever fetched; {_FIX}")
    if _ABSOLUTE.match(image) or image.partition("/")[0] == "..":
        raise DataError(f"image: {quoted(written)} leads out of the data set's folder; {_FIX}")
    if "\0" in image or not (image.isascii() or image == image.encode(errors="replace").decode()):
        raise DataError("image: holds a NUL or a broken Unicode character; remove it")
    return image


class PictureFolder:
    """Works on strings and remembers folders: pathlib would take seconds for 100,000 pictures."""

    def __init__(
        self, root: Path, subfolders: tuple[str, ...] = ("",), exists: Callable[[str], bool] = os.path.lexists
    ) -> None:
        self.root = root = Path(os.path.realpath(root))
        self._exists = exists
        self._bases = [f"{root / subfolder}/" for subfolder in subfolders]
        self._allowed = tuple(f"{folder}/".replace("//", "/") for folder in (root, *_hub_blobs(root)))
        self._real_folder = lru_cache(maxsize=4096)(os.path.realpath)

    def candidates(self, image: str) -> list[str]:
        relative = relative_picture(image)
        # macOS stores the accents of a file's name as characters of their own.
        spellings = dict.fromkeys((relative, unicodedata.normalize("NFD", relative)))
        return [base + spelling for base in self._bases for spelling in spellings]

    def find(self, image: str) -> str:
        """The picture's path, which need not exist."""
        paths = self.candidates(image)
        path = paths[0] if len(paths) == 1 else next(filter(self._exists, paths), paths[0])
        if not self.holds(path):
            raise DataError(
                f"image: {quoted(image)} is a link that leads out of the data set's folder; {_FIX}"
            )
        return path

    def holds(self, path: str) -> bool:
        folder, name = os.path.split(path)
        try:
            linked = os.path.islink(path)  # noqa: PTH114
            real = os.path.realpath(path) if linked else f"{self._real_folder(folder)}/{name}"
        except UnicodeEncodeError:
            raise DataError(f"{quoted(path)} cannot be a path in this locale; set PYTHONUTF8=1") from None
        return f"{real}/".startswith(self._allowed)


def _hub_blobs(root: Path) -> tuple[Path, ...]:
    """In the hub's cache, a snapshot's files are links into the repository's blobs or the shared ones."""
    for folder in root.parents:
        if folder.name == "snapshots" and folder.parent.name.startswith("datasets--"):
            return folder.parent / "blobs", folder.parent.parent / "blobs"
    return ()
