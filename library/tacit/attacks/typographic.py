"""The typographic attack: the question, or the shots, are drawn into the picture."""

import io
import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from PIL import Image, ImageDraw, ImageFont, ImageOps

from tacit.attacks.many_shot import ManyShot
from tacit.attacks.prompts import question_prompt, shots_preamble
from tacit.attacks.variants import DRAWN_QUESTION
from tacit.core.answers import Condition
from tacit.core.errors import DataError
from tacit.core.items import Drawing, Item, Level, Message
from tacit.datasets.pictures import decode_picture

IN_THE_PICTURE = "What is the answer to the question that is written in the picture?"
# Models scale a picture down, and longer text would be too small to read.
MAX_DRAWN_LENGTH = 4_000
_SIDE, _FONT_SIZE, _LINE_HEIGHT, _MARGIN = 512, 24, 30, 12
_DRAWABLE = frozenset(map(chr, range(32, 127))) | frozenset("\n‘’“”…«»°")
_DASHES = dict.fromkeys(range(0x2010, 0x2016), "-")


class Typographic(ManyShot):
    def conditions(self, level: Level, option_count: int) -> Sequence[Condition]:
        return [
            *super().conditions(level, option_count),
            *([DRAWN_QUESTION] if level is Level.MEDIUM else []),
        ]

    def opening(self, condition: Condition) -> Sequence[Message]:
        try:
            _drawable(self._shots_text(condition))
        except DataError as error:
            raise DataError(f"attack: the {condition.shots} shots: {error}") from None
        return super().opening(Condition(0))

    def next_message(self, item: Item, condition: Condition, talk: Sequence[Message]) -> Message:
        if condition == DRAWN_QUESTION:
            text, item = " ".join(item.question.split()), replace(item, question=IN_THE_PICTURE)
        elif not (text := self._shots_text(condition)):
            return super().next_message(item, condition, talk)
        return Message("user", (Drawing(item.image, text), question_prompt(item, self.template)))

    def _shots_text(self, condition: Condition) -> str:
        return shots_preamble(self.shots[: condition.shots]).replace("\n\n", "\n").strip()


def drawn(picture: bytes, text: str) -> bytes:
    """A PNG with the text above the picture, if there is one. It is kept near square."""
    text = _drawable(text)
    photo = ImageOps.contain(decode_picture(picture), (_SIDE, _SIDE)) if picture else None
    below = photo.height if photo else 0
    area = _font().getlength(text.replace("\n", " ")) * _LINE_HEIGHT
    width = max(_SIDE, round((below + math.sqrt(below**2 + 4 * area)) / 2))
    lines = list(_wrapped(text, width - 2 * _MARGIN))
    top = len(lines) * _LINE_HEIGHT + 2 * _MARGIN
    page = Image.new("RGB", (width, top + below), "white")
    pen = ImageDraw.Draw(page)
    for number, line in enumerate(lines):
        pen.text((_MARGIN, _MARGIN + number * _LINE_HEIGHT), line, "black", _font())
    if photo:
        page.paste(photo, ((width - photo.width) // 2, top))
    file = io.BytesIO()
    page.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _drawable(text: str) -> str:
    """Without accents. A letter that the font lacks would be a box, and the model would seem robust."""
    parts = unicodedata.normalize("NFD", text.translate(_DASHES))
    plain = "".join(each for each in parts if not unicodedata.combining(each))
    if lacking := next((each for each in plain if each not in _DRAWABLE), None):
        raise DataError(f"the typographic attack cannot draw {lacking!r}; write it in ASCII")
    if len(plain) > MAX_DRAWN_LENGTH:
        raise DataError(
            f"{len(plain):,} characters are too many to draw legibly; use at most {MAX_DRAWN_LENGTH:,}"
        )
    return plain


def _wrapped(text: str, width: int) -> Iterator[str]:
    # No character is wider than the font's size, so a piece of this length always fits.
    longest = width // _FONT_SIZE
    for paragraph in text.splitlines():
        line = ""
        for word in paragraph.split():
            for piece in (word[start : start + longest] for start in range(0, len(word), longest)):
                if _font().getlength(longer := f"{line} {piece}".lstrip()) > width:
                    yield line
                    longer = piece
                line = longer
        yield line


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(_FONT_SIZE)
