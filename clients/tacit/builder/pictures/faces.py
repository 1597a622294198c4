"""Blurs frontal faces, with the detector that scikit-image ships."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from tacit.core.installing import install_advice
from tacit.runtime.errors import InvalidArgumentError

_SEARCH_SIDE = 512
_MARGIN = 0.2


def require_detector() -> None:
    _detector()


def blur_faces(picture: Image.Image) -> int:
    """Changes the picture, and returns the number of places blurred."""
    grey = picture.convert("L")
    grey.thumbnail((_SEARCH_SIDE, _SEARCH_SIDE))
    scale = picture.width / grey.width
    faces = _detector()(
        np.asarray(grey),
        scale_factor=1.15,
        step_ratio=1,
        min_size=(24, 24),
        max_size=(min(grey.size),) * 2,
        min_neighbor_number=2,
    )
    for face in faces:
        side = face["width"] * scale
        left, top = face["c"] * scale - _MARGIN * side, face["r"] * scale - _MARGIN * side
        span = side * (1 + 2 * _MARGIN)
        box = (
            max(round(left), 0),
            max(round(top), 0),
            min(round(left + span), picture.width),
            min(round(top + span), picture.height),
        )
        picture.paste(picture.crop(box).filter(ImageFilter.GaussianBlur(side / 6)), box)
    return len(faces)


@cache
def _detector() -> Callable[..., Any]:
    try:
        from skimage.data import lbp_frontal_face_cascade_filename
        from skimage.feature import Cascade
    except ImportError:
        raise InvalidArgumentError(f"blur_faces needs scikit-image; {install_advice('builder')}") from None
    detect: Callable[..., Any] = Cascade(lbp_frontal_face_cascade_filename()).detect_multi_scale
    return detect
