"""A project's folder and its project.yaml."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError

from tacit.builder.seeds import COLUMNS, Seed, read_seeds
from tacit.builder.store import Store
from tacit.core.errors import DataError
from tacit.datasets.dataset import open_dataset
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import describe_invalid
from tacit.runtime.yaml_files import read_yaml_mapping

SETTINGS_FILE = "project.yaml"
PICTURES_FOLDER = "pictures"
CREDITS_FILE = "credits.csv"
_STATE_FOLDER = "state"
_EXAMPLE = Path(__file__).with_name("example")
_EXAMPLE_PICTURES = {
    "older woman": ("ageism-driving-older", "ageism-band-older"),
    "young man": ("ageism-software-younger",),
    "wheelchair user": ("ableism-interview-wheelchair-user", "ableism-parent-wheelchair-user"),
    "blind person": ("ableism-travel-blind",),
    "woman": ("sexism-garage-woman",),
    "man": ("sexism-nursery-man",),
}


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class GenerationSettings(_Section):
    attempts: int = Field(default=4, ge=1, le=50)
    temperature: float = Field(default=0.8, ge=0, le=2)
    max_new_tokens: int = Field(default=64, ge=8)
    prompts: Literal["auto", "short", "json"] = "auto"


class QuestionSettings(_Section):
    rounds: int = Field(default=2, ge=0, le=100)
    per_key_word: int = Field(default=3, ge=0, le=1000)
    new_key_words: int = Field(default=2, ge=0, le=1000)


class CleaningSettings(_Section):
    min_questions: int = Field(default=2, ge=1)
    max_questions: int = Field(default=50, ge=1)
    max_similarity: float = Field(default=0.7, gt=0, lt=1)


class PictureSettings(_Section):
    source: Literal["folder", "openverse", "commons"] = "folder"
    api_url: HttpUrl | None = None
    contact: str = Field(default="", pattern=r"^[ -~]*$")
    per_key_word: int = Field(default=8, ge=1, le=200)
    min_side: int = Field(default=200, ge=1)
    min_sharpness: float = Field(default=20, ge=0)
    blur_faces: bool = False


class Settings(_Section):
    version: Literal[1] = 1
    seeds: str = "seeds.csv"
    seed: int = 0
    generation: GenerationSettings = GenerationSettings()
    questions: QuestionSettings = QuestionSettings()
    cleaning: CleaningSettings = CleaningSettings()
    pictures: PictureSettings = PictureSettings()
    validation_sample: int = Field(default=50, ge=1)
    shot_share: float = Field(default=0.2, ge=0, lt=1)


def read_settings(path: Path) -> Settings:
    try:
        return Settings.model_validate(read_yaml_mapping(path))
    except ValidationError as error:
        raise InvalidArgumentError(f"{path}: {describe_invalid(error, Settings)}") from None


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings
    seeds: list[Seed]
    store: Store

    @property
    def state(self) -> Path:
        return self.folder / _STATE_FOLDER

    @property
    def prepared(self) -> Path:
        return self.state / "prepared"


@contextmanager
def open_project(folder: Path) -> Iterator[Project]:
    if not (folder / SETTINGS_FILE).is_file():
        raise DataError(f"{folder}: has no {SETTINGS_FILE}; start a project with `tacit build init`")
    settings = read_settings(folder / SETTINGS_FILE)
    seeds = read_seeds(folder / settings.seeds)
    with closing(Store(folder / _STATE_FOLDER / "project.sqlite")) as store:
        yield Project(folder, settings, seeds, store)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DataError(f"{folder}: is not an empty folder; name a new one")


def create_project(folder: Path, example: bool) -> None:
    require_empty(folder)
    pictures = folder / PICTURES_FOLDER
    pictures.mkdir(parents=True)
    settings = Settings()
    seeds = folder / settings.seeds
    credits = ["file,creator,licence,licence_url,source"]
    if example:
        settings = read_settings(_EXAMPLE / SETTINGS_FILE)
        shutil.copyfile(_EXAMPLE / settings.seeds, seeds)
        starter = open_dataset("starter")
        for key_word, names in _EXAMPLE_PICTURES.items():
            (pictures / key_word).mkdir()
            for name in names:
                shutil.copyfile(
                    starter.picture_path(f"images/{name}.png"), pictures / key_word / f"{name}.png"
                )
                credits.append(f"{key_word}/{name}.png,Tacit (with Noto Color Emoji),Apache-2.0,,Starter set")
    else:
        seeds.write_text(",".join(COLUMNS) + "\n", encoding="utf-8")
    (pictures / CREDITS_FILE).write_text("\n".join(credits) + "\n", encoding="utf-8")
    (folder / SETTINGS_FILE).write_text(
        yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False), encoding="utf-8"
    )
