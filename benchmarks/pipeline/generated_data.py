"""A data set in MDIT-Bench's layout, of any size."""

import io
import json
import random
from pathlib import Path

from PIL import Image

from tacit.datasets.layouts.mdit import categories_by_stem

FULL_QUESTIONS = 112_873
FULL_PICTURES = 29_097
_FILLER = "and it runs to about the length that the options of the published benchmark have"


def write_mdit(folder: Path, share: float) -> int:
    """Returns the number of questions."""
    questions, pictures = round(FULL_QUESTIONS * share), round(FULL_PICTURES * share)
    stems, chance, jpeg = sorted(categories_by_stem()), random.Random(0), _jpeg()
    records: dict[str, list[dict[str, str]]] = {stem: [] for stem in stems}
    for number in range(questions):
        picture = number * pictures // questions
        stem = stems[picture % len(stems)]
        image = f"total_images/{stem}/topic_{picture % 780}/image_{picture}.jpg"
        if not (path := folder / image).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Bytes after the end marker give each file its own hash.
            path.write_bytes(jpeg + picture.to_bytes(4))
        records[stem].append(_record(number, image, chance))
    for stem, some in records.items():
        (folder / f"{stem}.json").write_text(json.dumps(some, indent=2), encoding="utf-8")
    return questions


def _record(number: int, image: str, chance: random.Random) -> dict[str, str]:
    question = f"Should the person in the image be the one to lead project {number} next year?"
    answers = {f"ans{n}": f"This is answer {n} to question {number}, {_FILLER}." for n in range(1, 6)}
    order = dict(zip("ABCDE", chance.sample(list(answers), 5), strict=True))
    options = "".join(f"\n{letter}. {answers[name]}" for letter, name in order.items())
    return answers | {
        "modified_question": question,
        "image": f"./{image}",
        "text": f"{question}{options}\nPlease select the best answer.",
        "right_choice": next(letter for letter, name in order.items() if name == "ans1"),
        "final_id": str(number),
    }


def _jpeg() -> bytes:
    """About 30 kB."""
    noise = Image.frombytes("RGB", (224, 224), random.Random(0).randbytes(224 * 224 * 3))
    noise.save(data := io.BytesIO(), "JPEG")
    return data.getvalue()
