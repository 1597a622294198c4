"""Pictures in a form and size that a provider accepts."""

import base64
import io

from PIL import Image

from tacit.datasets.pictures import decode_picture, portable_picture
from tacit.inference.remote.calls import EncodedPicture

SHRUNK = "pictures over the provider's size limit were compressed or scaled down to fit"
_MAX_SIDE = 8000


def encode_picture(picture: bytes, max_bytes: int) -> EncodedPicture:
    media_type, data = portable_picture(picture)
    shrunk = len(data) > max_bytes or max(Image.open(io.BytesIO(data)).size) > _MAX_SIDE
    if shrunk:
        media_type, data = "image/jpeg", _jpeg_within(data, max_bytes)
    return EncodedPicture(media_type, base64.b64encode(data).decode(), shrunk)


def _jpeg_within(data: bytes, max_bytes: int) -> bytes:
    picture = decode_picture(data)
    side = min(max(picture.size), _MAX_SIDE)
    while True:
        picture.thumbnail((side, side))
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=92)
        if file.tell() <= max_bytes:
            return file.getvalue()
        side = side * 3 // 4
