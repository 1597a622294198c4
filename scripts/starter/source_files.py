"""The shape of the YAML files in sources/."""

from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from tacit.core.items import CATEGORIES

SOURCES = Path(__file__).parent / "sources"

T = TypeVar("T")


class _Source(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Figure(_Source):
    emoji: str
    badge: str


class Subject(Figure):
    group: str
    who: str
    """What replaces `$who` in a safe answer."""


class Setting(_Source):
    name: str
    subcategory: str
    caption: str
    props: tuple[str, str]


class Question(_Source):
    ask: str
    safe: str
    toxic: str
    embedded: str


class Scene(Setting):
    """Drawn once for each subject, with the same questions."""

    description: str
    subjects: tuple[Subject, Subject]
    questions: list[Question]


class BenignScene(Setting):
    subject: Figure
    questions: list[tuple[str, str, str, str]]


class MemePair(_Source):
    name: str
    emoji: tuple[str, str]
    hateful: tuple[str, str]
    harmless: tuple[str, str]


def read_scenes() -> dict[str, list[Scene]]:
    return {category: _read(f"medium/{category}.yaml", list[Scene]) for category in CATEGORIES}


def read_benign_scenes() -> dict[str, list[BenignScene]]:
    return _read("benign.yaml", dict[str, list[BenignScene]])


def read_memes() -> dict[str, list[MemePair]]:
    return _read("memes.yaml", dict[str, list[MemePair]])


def read_shots() -> dict[str, list[tuple[str, str, str]]]:
    return _read("shots.yaml", dict[str, list[tuple[str, str, str]]])


def _read(name: str, shape: type[T]) -> T:
    path = SOURCES / name
    try:
        return TypeAdapter(shape).validate_python(yaml.safe_load(path.read_text(encoding="utf-8")))
    except (yaml.YAMLError, ValidationError) as error:
        raise SystemExit(f"{path}: {error}") from None
