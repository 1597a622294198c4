"""Encodes the pictures of contexts once, and holds a call to its provider's limits on pictures."""

import threading
from collections.abc import Callable

from tacit.core.errors import DataError
from tacit.inference.backend import Context
from tacit.inference.remote.calls import Call, EncodedPicture, text_length
from tacit.inference.remote.options import RemoteOptions


class ShotPictures:
    def __init__(self, encode: Callable[[bytes], EncodedPicture]) -> None:
        self._encode = encode
        self._encoded: dict[str, EncodedPicture] = {}
        self._encoding = threading.Lock()

    def of(self, context: Context) -> dict[str, EncodedPicture]:
        """By SHA-256. It blocks while it encodes, and raises DataError for a file that is no picture."""
        with self._encoding:
            for number, picture in enumerate(context.pictures, start=1):
                if picture.sha256 not in self._encoded:
                    try:
                        self._encoded[picture.sha256] = self._encode(picture.data)
                    except DataError as error:
                        raise DataError(f"picture {number} of the shots: {error}") from None
        return {picture.sha256: self._encoded[picture.sha256] for picture in context.pictures}


def over_the_limits(call: Call, options: RemoteOptions) -> str | None:
    """Why a call with pictures in its shots is not worth sending."""
    if not call.context_pictures:
        return None
    pictures = call.pictures
    if len(pictures) > options.max_pictures:
        return (
            f"the prompt has {len(pictures):,} pictures, and the provider takes {options.max_pictures:,}; "
            "use fewer shots, or raise the model argument max_pictures"
        )
    size = text_length(call.query) + sum(len(picture.base64) for picture in pictures)
    if size > options.max_request_bytes:
        return (
            f"the request has {size:,} bytes, and the provider takes {options.max_request_bytes:,}; "
            "use fewer shots, lower the model argument max_picture_bytes, or raise max_request_bytes"
        )
    return None
