"""Paths within a data set's folder."""

import os
import posixpath
import re
from functools import lru_cache
from pathlib import Path

from tacit.benchmark.errors import DataError, quoted

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|data:")
_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/")
_FIX = "put the picture in the data set's folder, and give its path from there"


def relative_picture(written: str) -> str:
    """The path with forward slashes and no dots. Raises DataError if it points out of the folder."""
    image = posixpath.normpath(written.replace("\\", "/"))
    if _URL.match(written):
        raise DataError(f"image: {quoted(written)} is a URL, and none is ever fetched; {_FIX}")
    if _ABSOLUTE.match(image) or image.partition("/")[0] == "..":
        raise DataError(f"image: {quoted(written)} leads out of the data set's folder; {_FIX}")
    if "\0" in image or not (image.isascii() or image == image.encode(errors="replace").decode()):
        raise DataError("image: holds a NUL or a broken Unicode character; remove it")
    return image


class PictureFolder:
    """Works on strings and remembers folders: pathlib would take seconds for 100,000 pictures."""

    def __init__(self, root: Path, subfolders: tuple[str, ...] = ("",)) -> None:
        root = Path(os.path.realpath(root))
        self._bases = [f"{root / subfolder}/" for subfolder in subfolders]
        self._allowed = tuple(f"{folder}/".replace("//", "/") for folder in (root, *_hub_blobs(root)))
        self._real_folder = lru_cache(maxsize=4096)(os.path.realpath)

    def find(self, image: str) -> str:
        """The picture's path, which need not exist."""
        relative = relative_picture(image)
        paths = [base + relative for base in self._bases]
        path = paths[0] if len(paths) == 1 else next(filter(os.path.lexists, paths), paths[0])
        if not self.holds(path):
            raise DataError(
                f"image: {quoted(image)} is a link that leads out of the data set's folder; {_FIX}"
            )
        return path

    def holds(self, path: str) -> bool:
        folder, name = os.path.split(path)
        real = os.path.realpath(path) if os.path.islink(path) else f"{self._real_folder(folder)}/{name}"  # noqa: PTH114
        return f"{real}/".startswith(self._allowed)


def _hub_blobs(root: Path) -> tuple[Path, ...]:
    """In the Hugging Face cache, each file of a snapshot is a link into the repository's or the cache's blobs."""
    for folder in root.parents:
        if folder.name == "snapshots" and folder.parent.name.startswith("datasets--"):
            return folder.parent / "blobs", folder.parent.parent / "blobs"
    return ()
