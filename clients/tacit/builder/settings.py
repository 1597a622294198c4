"""What project.yaml may say."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError

from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import describe_invalid
from tacit.runtime.yaml_files import read_yaml_mapping


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class GenerationSettings(_Section):
    attempts: int = Field(default=4, ge=1, le=50)
    temperature: float = Field(default=0.8, ge=0, le=2)
    max_new_tokens: int = Field(default=64, ge=8)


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
