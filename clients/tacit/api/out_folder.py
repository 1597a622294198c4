"""The --out folder: which runs it holds, so that an old verdict never passes for a new one."""

import re
import shutil
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from tacit.api.embedded.stack import LOCK_FILE
from tacit.core.errors import DataError
from tacit.core.installing import UPGRADE
from tacit.reports.run_folder import PAGE_FILE, REPORT_FILE, RESULT_FILES, replacing

STATE_FOLDER = ".tacit"
DEFENCES_FILE = "defences.json"
PROMPT_FILE = "defence-prompt.txt"
ATTACK_FILE = "attack.json"
_OWN_FILES = (*RESULT_FILES, DEFENCES_FILE, PROMPT_FILE, ATTACK_FILE)
_FORMAT_VERSION = 1
_FRESH = "add --fresh to discard it, or name another --out"


class Manifest(BaseModel):
    format_version: int = _FORMAT_VERSION
    request_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    identity: dict[str, str]
    subfolders: list[str] = Field(default_factory=list)
    runs: dict[str, str] = Field(default_factory=dict)
    finished: bool = False


class OutFolder:
    def __init__(self, path: Path, models: Sequence[str]) -> None:
        self.path = path
        self.state = path / STATE_FOLDER
        self._manifest_path = self.state / "manifest.json"
        self._subfolders = _subfolder_names(models) if len(models) > 1 else {}

    def folder_of(self, model: str) -> Path:
        return self.path / self._subfolders.get(model, "")

    def claim(self, identity: Mapping[str, str], fresh: bool, defaults: Mapping[str, str] = {}) -> Manifest:
        """The manifest of the run to resume, or a new one that is not yet saved.

        A run that began before a setting existed has no record of it, and so has its default.
        """
        if fresh:
            self._clear()
        if (old := self._read()) is None:
            if any((folder / name).exists() for folder in self._folders() for name in RESULT_FILES):
                raise DataError(f"{self.path}: holds the results of another run; {_FRESH}")
            return Manifest(identity=dict(identity), subfolders=list(self._subfolders.values()))
        if old.finished:
            raise DataError(f"{self.path}: holds a finished run; {_FRESH}")
        changes = {**defaults, **identity}.items() ^ {**defaults, **old.identity}.items()
        if changed := sorted({flag for flag, _ in changes}):
            raise DataError(
                f"{self.path}: holds an unfinished run with another {', '.join(changed)}; {_FRESH}"
            )
        return old

    def holds(self, identity: Mapping[str, str]) -> bool:
        old = self._read()
        return old is not None and old.identity == identity

    def owns(self, path: Path) -> bool:
        """Whether a new run here would delete or replace this file."""
        target, own = path.resolve(), self.path.resolve()
        is_result = target.parent == own and target.name.casefold() in _OWN_FILES
        return is_result or target.is_relative_to(own / STATE_FOLDER)

    def save(self, manifest: Manifest) -> None:
        with replacing(self._manifest_path) as file:
            file.write(manifest.model_dump_json(indent=2))

    def discard_state(self) -> None:
        for path in self.state.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != LOCK_FILE:
                path.unlink()

    def _read(self) -> Manifest | None:
        if not self._manifest_path.exists():
            return None
        try:
            manifest = Manifest.model_validate_json(self._manifest_path.read_bytes())
        except ValidationError:
            raise DataError(f"{self._manifest_path}: is damaged; {_FRESH}") from None
        if manifest.format_version > _FORMAT_VERSION:
            raise DataError(f"{self.path}: was written by a newer Tacit; {UPGRADE}, or {_FRESH}")
        return manifest

    def _folders(self, more: Sequence[str] = ()) -> list[Path]:
        return [self.path, *(self.path / Path(name).name for name in (*self._subfolders.values(), *more))]

    def _clear(self) -> None:
        """Only what Tacit wrote: the folder may hold the user's own files."""
        old = None
        with suppress(DataError):
            old = self._read()
        for folder in self._folders(old.subfolders if old else ()):
            for name in _OWN_FILES:
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
        self.discard_state()


def protect_runs(out: Path, inputs: Sequence[Path] = ()) -> None:
    """Raises DataError if writing `out` would change any run's own files, or those of `inputs` by a link."""
    target = out.resolve()
    folder = target.parent
    # Some file systems ignore case.
    is_result = target.name.casefold() in _OWN_FILES and (
        folder in [each.resolve() for each in inputs]
        or any((folder / name).exists() for name in (STATE_FOLDER, REPORT_FILE))
    )
    is_state = any(each.name == STATE_FOLDER and (each / LOCK_FILE).exists() for each in target.parents)
    own = (each / name for each in inputs for name in _OWN_FILES)
    is_linked = target.exists() and any(path.exists() and path.samefile(target) for path in own)
    if is_result or is_state or is_linked:
        raise DataError(f"{out}: is one of a run's own files; name another file")


def _subfolder_names(models: Sequence[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for number, model in enumerate(sorted(models), start=1):
        name = re.sub(r"[^\w.-]+", "-", model).strip(".-")[:100]
        is_free = name and name.casefold() not in map(str.casefold, names.values())
        names[model] = name if is_free else f"{name}+{number}"
    return names


def check_destination(out: Path, run: Path | None = None, is_its_page: bool = False) -> None:
    """An export replaces no file of any run, but for the page of the run that it shows."""

    target = out.resolve()
    if target.exists() and not target.is_file():
        raise DataError(f"{out}: is not a plain file; name a file")
    if not (run and is_its_page and target == run.resolve() / PAGE_FILE):
        protect_runs(out, [run] if run else [])
