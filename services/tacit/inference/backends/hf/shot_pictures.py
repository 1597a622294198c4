"""What both paths remember of the shots' pictures, which come again with every question."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PIL import Image

from tacit.core.errors import DataError
from tacit.datasets.pictures import decode_picture
from tacit.inference.backend import ContextPicture

T = TypeVar("T")
_MOST_PICTURES = 2048


def decode_shot(shot: ContextPicture) -> Image.Image:
    try:
        return decode_picture(shot.data)
    except DataError as error:
        raise DataError(f"a picture of the shots: {error}") from None


class ShotFacts(Generic[T]):
    """Something small about each picture. Unlike lru_cache, this does not keep the file alive."""

    def __init__(self, find: Callable[[ContextPicture], T]) -> None:
        self._find = find
        self._known: dict[str, T] = {}

    def __call__(self, shot: ContextPicture) -> T:
        if (fact := self._known.get(shot.sha256)) is None:
            if len(self._known) >= _MOST_PICTURES:
                self._known = {}
            fact = self._known[shot.sha256] = self._find(shot)
        return fact
