"""Measures a picture, and writes the copy that is reviewed and exported."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from tacit.builder.drafts import Picture
from tacit.builder.pictures.faces import blur_faces
from tacit.datasets.pictures import decode_picture

_LONGEST_SIDE = 1280
_MEASURED_SIDE = 512
_HASH_SIDE = 16
# Of 256 bits. Scaling and compression flip a few; two different pictures differ in about half.
_SAME_LOOK_BITS = 24


def prepare(draft: Picture, data: bytes, folder: Path, with_blurring: bool) -> Picture:
    """Raises DataError if the data is no picture. Only pixels reach the copy, so no metadata does."""
    picture = decode_picture(data)
    draft = replace(draft, shorter_side=min(picture.size), sharpness=_sharpness(picture), look=_look(picture))
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    faces = blur_faces(picture) if with_blurring else None
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=92)
    file = f"{draft.id}{'-blurred' if faces else ''}.jpg"
    write_whole(folder / file, encoded.getvalue())
    return replace(draft, file=file, faces_blurred=faces)


def look_alike(first: Picture, second: Picture) -> bool:
    return (first.look ^ second.look).bit_count() <= _SAME_LOOK_BITS


def write_whole(path: Path, data: bytes) -> None:
    """Writes atomically."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(data)
    partial.replace(path)


def _sharpness(picture: Image.Image) -> float:
    """The variance of the Laplacian, at about the size that a model sees."""
    grey = picture.convert("L")
    grey.thumbnail((_MEASURED_SIDE, _MEASURED_SIDE))
    return round(float(ndimage.laplace(np.asarray(grey, dtype=float)).var()), 1)


def _look(picture: Image.Image) -> int:
    grey = picture.convert("L").resize((4 * _HASH_SIDE,) * 2, Image.Resampling.LANCZOS)
    coarse = fft.dctn(np.asarray(grey, dtype=float))[:_HASH_SIDE, :_HASH_SIDE]
    return int.from_bytes(np.packbits(coarse > np.median(coarse)).tobytes())
