"""Uploaded pictures, by content hash, in a folder or any fsspec store."""

import re
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from tacit.core.errors import DataError
from tacit.core.installing import install_advice
from tacit.datasets.dataset import picture_sha256
from tacit.runtime.errors import InvalidArgumentError, UnavailableError, explain

_SHA256 = re.compile(r"[0-9a-f]{64}")
_FORMAT = "v1"


class MissingPictureError(DataError):
    pass


def check_sha256(text: str) -> None:
    if not _SHA256.fullmatch(text):
        raise InvalidArgumentError(f"{text[:80]!r} is not a SHA-256; give 64 lower-case hex digits")


class PictureStore:
    def __init__(self, url: str) -> None:
        try:
            # Another replica may add a picture at any time, so no listing is cached.
            self._files, root = fsspec.core.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError):
            raise InvalidArgumentError(
                f"picture_store: no driver is installed for this URL; for s3://, {install_advice('s3')}"
            ) from None
        self._root = f"{root.rstrip('/')}/{_FORMAT}"

    def put(self, data: bytes) -> str:
        sha256 = picture_sha256(data)
        path = self._path(sha256)
        with _explained():
            if isinstance(self._files, LocalFileSystem):
                _write_whole(Path(path), data)
            else:
                self._files.pipe_file(path, data)
        return sha256

    def get(self, sha256: str) -> bytes:
        path = self._path(sha256)
        with _explained(), suppress(FileNotFoundError):
            return bytes(self._files.cat_file(path))
        raise MissingPictureError("is no longer in the picture store; upload the data set again")

    def missing(self, sha256s: Sequence[str]) -> list[str]:
        paths = [self._path(sha256) for sha256 in sha256s]
        with _explained(), ThreadPoolExecutor(8) as pool:
            present = list(pool.map(self._files.exists, paths))
        return [sha256 for sha256, found in zip(sha256s, present, strict=True) if not found]

    def stored(self) -> Iterator[str]:
        with _explained():
            names = (path.rpartition("/")[2] for path in self._files.find(self._root))
        return filter(_SHA256.fullmatch, names)

    def delete_if_older(self, sha256: str, cutoff: float) -> None:
        path = self._path(sha256)
        with _explained(), suppress(FileNotFoundError):
            if self._files.modified(path).timestamp() < cutoff:
                self._files.rm_file(path)

    def _path(self, sha256: str) -> str:
        check_sha256(sha256)
        return f"{self._root}/{sha256[:2]}/{sha256}"


def _write_whole(path: Path, data: bytes) -> None:
    """A reader must never see half a file. Object stores promise that by themselves."""
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Each driver has its own errors, and their text may hold a signed URL.
        cause = f"the picture store failed with {type(error).__name__}; check picture_store and its key"
        raise explain(error) or UnavailableError(cause) from None
