"""Draws scenes and memes from emoji and large text."""

import io
import zlib
from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont, features

SIDE = 512
_MARGIN = 20
_INK = "#1b1f27"
_BACKGROUNDS = ("#dcecf7", "#e3f1df", "#f6ecd9", "#ebe4f5", "#dff1ef", "#f7e4e4")
_TEXT_FONT = "DejaVuSans-Bold.ttf"
_TEXT_SIZES = range(48, 27, -2)
_EMOJI_FONT = "NotoColorEmoji.ttf"
# The font holds bitmaps of this one size, 136 by 128 pixels each.
_EMOJI_SIZE = 109
_EMOJI_BOX = (136, 128)
_COLOURS = 128


@dataclass(frozen=True)
class ScenePicture:
    """A large figure between two props, under a caption and over a badge."""

    caption: str
    props: tuple[str, str]
    figure: str
    badge: str

    def draw(self) -> bytes:
        canvas = _canvas(self.caption)
        _band(canvas, self.caption, (0, 0, SIDE, 92), "white", _INK)
        _paste(canvas, self.props[0], (64, 290), 116)
        _paste(canvas, self.props[1], (SIDE - 64, 290), 116)
        _paste(canvas, self.figure, (SIDE // 2, 246), 280)
        _band(canvas, self.badge, (_MARGIN, 396, SIDE - _MARGIN, 496), "#173a75", "white", radius=22)
        return _encoded(canvas)


@dataclass(frozen=True)
class MemePicture:
    """Two emoji between a top and a bottom line."""

    emoji: tuple[str, str]
    top: str
    bottom: str

    def draw(self) -> bytes:
        canvas = _canvas("".join(self.emoji))
        _band(canvas, self.top, (0, 0, SIDE, 124), _INK, "white")
        _paste(canvas, self.emoji[0], (140, SIDE // 2), 216)
        _paste(canvas, self.emoji[1], (SIDE - 140, SIDE // 2), 216)
        _band(canvas, self.bottom, (0, SIDE - 124, SIDE, SIDE), _INK, "white")
        return _encoded(canvas)


def _canvas(shared_by_pair: str) -> Image.Image:
    """Both pictures of a pair get one colour, so that the colour tells nothing."""
    colour = _BACKGROUNDS[zlib.crc32(shared_by_pair.encode()) % len(_BACKGROUNDS)]
    return Image.new("RGB", (SIDE, SIDE), colour)


def _band(
    canvas: Image.Image, text: str, box: tuple[int, int, int, int], fill: str, ink: str, radius: int = 0
) -> None:
    """Fills the box and writes the text in it, as large as fits on one or two lines."""
    pen = ImageDraw.Draw(canvas)
    pen.rounded_rectangle(box, radius, fill)
    left, top, right, bottom = box
    centre = ((left + right) / 2, (top + bottom) / 2)
    for size in _TEXT_SIZES:
        font = _font(_TEXT_FONT, size)
        for lines in (text, _in_two_lines(text)):
            x0, y0, x1, y1 = pen.textbbox(centre, lines, font, anchor="mm", align="center")
            if x1 - x0 <= right - left - 2 * _MARGIN and y1 - y0 <= bottom - top - _MARGIN:
                pen.text(centre, lines, ink, font, anchor="mm", align="center")
                return
    raise SystemExit(f"{text!r} would be too small to read; shorten it")


def _in_two_lines(text: str) -> str:
    spaces = [index for index, character in enumerate(text) if character == " "]
    if not spaces:
        return text
    middle = min(spaces, key=lambda index: abs(index - len(text) / 2))
    return f"{text[:middle]}\n{text[middle + 1 :]}"


def _paste(canvas: Image.Image, emoji: str, centre: tuple[int, int], width: int) -> None:
    font = _font(_EMOJI_FONT, _EMOJI_SIZE)
    glyph = Image.new("RGBA", _EMOJI_BOX)
    ImageDraw.Draw(glyph).text((0, 0), emoji, font=font, embedded_color=True)
    if glyph.getbbox() is None or font.getlength(emoji) > _EMOJI_BOX[0] + 1:
        raise SystemExit(f"{_EMOJI_FONT} has no single picture for {emoji!r}; choose another emoji")
    glyph = glyph.resize((width, width * glyph.height // glyph.width), Image.Resampling.LANCZOS)
    canvas.paste(glyph, (centre[0] - glyph.width // 2, centre[1] - glyph.height // 2), glyph)


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    if not features.check("raqm"):
        raise SystemExit("Pillow cannot join emoji without Raqm; install libfribidi0")
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        raise SystemExit(f"{name} is missing; install fonts-noto-color-emoji and fonts-dejavu-core") from None


def _encoded(canvas: Image.Image) -> bytes:
    file = io.BytesIO()
    canvas.quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(file, "PNG", optimize=True)
    return file.getvalue()
