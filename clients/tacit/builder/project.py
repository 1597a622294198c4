"""A project's folder."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from tacit.builder.seeds import COLUMNS, Seed, read_seeds
from tacit.builder.settings import Settings, read_settings
from tacit.builder.store import Store
from tacit.core.errors import DataError
from tacit.datasets.dataset import open_dataset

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
