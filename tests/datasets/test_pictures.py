"""Pictures come out as a person sees them, locally and through a remote API alike."""

import io
import os
import random
import struct
import zlib
from unittest import mock

import numpy as np
import pytest
from PIL import Image, ImageCms

from tacit.core.errors import DataError
from tacit.datasets.pictures import MAX_PICTURE_BYTES, decode_picture, portable_picture, read_picture
from tests.datasets.data_files import encoded, write

RED, GREY, WHITE = (255, 0, 0), (128, 128, 128), (255, 255, 255)
SIZE = (200, 10)


def filled(mode, colour):
    return Image.new(mode, SIZE, colour)


def noise(side):
    return Image.frombytes("RGB", (side, side), random.Random(0).randbytes(3 * side * side))


def png_claiming(width, height):
    data = encoded(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def profile_that_swaps_red_and_green():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"gXYZ", b"rXYZ").replace(b"????", b"gXYZ")
    return swapped.replace("sRGB".encode("utf-16-be"), "swap".encode("utf-16-be"))


def both_ways(data):
    """As the local backend decodes it, and as a server with a naive decoder would."""
    media_type, portable = portable_picture(data)
    remote = Image.open(io.BytesIO(portable))
    assert remote.get_format_mimetype() == media_type
    assert not remote.getexif()
    return decode_picture(data), remote


COLOURS = {
    "cmyk": (encoded(filled("CMYK", (0, 255, 255, 0)), "JPEG"), RED),
    "grey": (encoded(filled("L", 128), "JPEG"), GREY),
    "one bit": (encoded(filled("1", 1)), WHITE),
    "16 bits": (encoded(filled("I;16", 128 * 257)), GREY),
    "16 bits, transparent": (encoded(filled("I;16", 300), transparency=300), WHITE),
    "floats": (encoded(filled("F", 0.5), "TIFF"), GREY),
    "palette": (encoded(filled("RGB", RED).quantize()), RED),
    "gif": (encoded(filled("RGB", RED), "GIF", save_all=True, append_images=[filled("RGB", GREY)]), RED),
    "webp": (encoded(filled("RGB", RED), "WEBP"), RED),
    "bmp": (encoded(filled("RGB", RED), "BMP"), RED),
    "transparent": (encoded(filled("RGBA", (0, 0, 0, 0))), WHITE),
    "half transparent": (encoded(filled("LA", (0, 127))), GREY),
    "transparent palette": (encoded(filled("P", 0), "GIF", transparency=0), WHITE),
    "transparent colour": (encoded(filled("RGB", RED), transparency=RED), WHITE),
    "profile": (encoded(filled("RGB", (0, 255, 0)), icc_profile=profile_that_swaps_red_and_green()), RED),
    "damaged profile": (encoded(filled("L", 128), icc_profile=b"junk"), GREY),
}


@pytest.mark.parametrize("name", COLOURS)
def test_colours(name):
    data, colour = COLOURS[name]
    for picture in both_ways(data):
        assert (picture.mode, picture.size) == ("RGB", SIZE)
        assert picture.getpixel((5, 5)) == pytest.approx(colour, abs=3)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "size", "corner"),
    [(3, (48, 32), (44, 28)), (6, (32, 48), (28, 4)), (8, (32, 48), (4, 44))],
)
def test_exif_rotation(file_format, orientation, size, corner):
    stored = Image.new("RGB", (48, 32), WHITE)
    stored.paste(RED, (0, 0, 16, 16))
    exif = Image.Exif()
    exif[0x0112] = orientation
    for picture in both_ways(encoded(stored, file_format, exif=exif)):
        assert picture.size == size
        assert picture.getpixel(corner) == pytest.approx(RED, abs=20)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_a_plain_picture_is_sent_as_it_is(file_format):
    data = encoded(noise(16), file_format)
    assert portable_picture(data) == (f"image/{file_format.lower()}", data)


def test_a_six_megabyte_picture(tmp_path):
    picture = noise(1420)
    data = read_picture(write(tmp_path / "large.jpg", encoded(picture, "BMP")))
    assert len(data) > 6_000_000
    assert np.array_equal(decode_picture(data), picture)
    assert portable_picture(data)[0] == "image/jpeg"


BAD = {
    "half a JPEG": (encoded(noise(64), "JPEG")[:1500], "damaged"),
    "half a PNG": (encoded(noise(64))[:6000], "damaged"),
    "empty": (b"", "not a picture"),
    "a page": (b"<html>Not found</html>", "not a picture"),
    "postscript": (encoded(noise(4), "EPS"), "not a picture"),
    "past our limit": (png_claiming(9000, 9000), "over 70,000,000 pixels"),
    "past Pillow's limit": (png_claiming(90_000, 90_000), "over 70,000,000 pixels"),
}


@pytest.mark.parametrize("name", BAD)
@pytest.mark.parametrize("use", [decode_picture, portable_picture])
def test_bad_pictures_are_refused(name, use):
    data, cause = BAD[name]
    with pytest.raises(DataError, match=cause):
        use(data)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("none.png", "no such file"), ("pipe", "is not a regular"), ("huge.png", "is over the")],
)
def test_bad_files_are_named(tmp_path, name, cause):
    os.mkfifo(tmp_path / "pipe")
    os.truncate(write(tmp_path / "huge.png", b""), MAX_PICTURE_BYTES + 1)
    with pytest.raises(DataError, match=f"^{name}: {cause}"):
        read_picture(tmp_path / name)


@pytest.mark.parametrize("use", [decode_picture, portable_picture])
def test_running_out_of_memory_is_that_pictures_error(use, monkeypatch):
    data = encoded(Image.new("L", (8, 8)))
    monkeypatch.setattr(Image.Image, "convert", mock.Mock(side_effect=MemoryError))
    with pytest.raises(DataError, match="needs more memory"):
        use(data)
