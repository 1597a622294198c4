"""Brings each key word's pictures into the project: those in its folder, and those that a search finds."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path

from tacit.builder.drafts import CREDIT_FIELDS, Credit, Hit, KeyWord, Picture, Search, content_id
from tacit.builder.pictures.libraries import Library
from tacit.builder.pictures.preparing import prepare, write_whole
from tacit.builder.project import CREDITS_FILE, PICTURES_FOLDER, Project
from tacit.builder.seeds import checked_text
from tacit.core.errors import DataError, PlacedError, quoted
from tacit.datasets.dataset import picture_sha256
from tacit.datasets.files.fields import snake_case
from tacit.datasets.files.records import read_records
from tacit.datasets.pictures import read_picture
from tacit.runtime.errors import UnavailableError

_SYSTEM_FILES = {"thumbs.db", "desktop.ini"}


def collect_pictures(project: Project, key_words: Sequence[KeyWord], tell: Callable[[str], None]) -> None:
    collector = _Collector(project, tell)
    with ExitStack() as cleanup:
        settings = project.settings.pictures
        library = None if settings.source == "folder" else cleanup.enter_context(closing(Library(settings)))
        for key_word in key_words:
            collector.collect(key_word, library)


def read_credits(folder: Path) -> dict[str, Credit]:
    """By the picture's path within the folder."""
    if not (folder / CREDITS_FILE).exists():
        return {}
    credits = {}
    for record in read_records(folder / CREDITS_FILE, ("file", "license", "license_url", *CREDIT_FIELDS)):
        try:
            file = record.picture("file")
            cells = (record.text(name) or record.text(name.replace("nce", "nse")) for name in CREDIT_FIELDS)
            credits[file.removeprefix(f"{PICTURES_FOLDER}/")] = Credit(
                *map(checked_text, CREDIT_FIELDS, cells)
            )
        except DataError as error:
            raise PlacedError(record.place, str(error)) from None
    return credits


def files_in(folder: Path) -> list[Path]:
    """Without those that operating systems leave about."""
    return sorted(
        path
        for path in (*folder.glob("*"), *(each for inner in folder.glob("*/") for each in inner.rglob("*")))
        if not (path.is_dir() or path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_FILES)
    )


def name_within(folder: Path, path: Path) -> str:
    """As credits.csv spells it."""
    return unicodedata.normalize("NFC", path.relative_to(folder).as_posix().encode(errors="replace").decode())


class _Collector:
    def __init__(self, project: Project, tell: Callable[[str], None]) -> None:
        self._project = project
        self._tell = tell
        self._settings = project.settings.pictures
        self._folder = project.folder / PICTURES_FOLDER
        self._credits = read_credits(self._folder)
        self._known = project.store.pictures.all()
        self._searches = project.store.searches.all()

    def collect(self, key_word: KeyWord, library: Library | None) -> None:
        found = [*self._local(key_word), *(self._downloaded(key_word, library) if library else ())]
        if not found:
            self._tell(f"No picture of {quoted(key_word.word)}; put some in {self._folder / key_word.word}")
        # Decisions are kept, so they hold again if a picture comes back.
        earlier = {picture.id for picture in self._known.values() if picture.key_word_id == key_word.id}
        self._project.store.pictures.remove(earlier - set(found))

    def _local(self, key_word: KeyWord) -> Iterator[str]:
        folders = (folder for folder in self._folder.glob("*/") if snake_case(folder.name) == key_word.id)
        copies: dict[str, int] = {}
        for path in sorted(path for folder in folders for path in files_in(folder)):
            name = name_within(self._folder, path)
            credit = self._credits.get(name, Credit())
            try:
                data, unreadable = read_picture(path), ""
            except PlacedError as error:
                data, unreadable = b"", error.problem.message
            # By content: a renamed file keeps its decision, and a replaced one is reviewed again.
            content = picture_sha256(data)
            copies[content] = copies.get(content, 0) + 1
            draft_id = content_id(key_word.id, content, copies[content])
            origin = f"{PICTURES_FOLDER}/{name}"
            yield self._keep(Picture(draft_id, key_word.id, origin, unreadable=unreadable), credit, data)

    def _downloaded(self, key_word: KeyWord, library: Library) -> Iterator[str]:
        search_id = content_id(self._settings.source, key_word.search, self._settings.per_key_word)
        if (search := self._searches.get(search_id)) is None:
            search = Search(library.search(key_word.search, self._settings.per_key_word))
            self._project.store.searches.put(search_id, search)
        for hit in search.hits:
            draft = Picture(content_id(key_word.id, hit.url), key_word.id, hit.url)
            if (known := self._known.get(draft.id)) and known.unreadable:
                yield draft.id
                continue
            try:
                data = self._download(hit, library)
            except UnavailableError as error:
                self._tell(f"{quoted(hit.url)} was not downloaded: {error}. The same command tries again")
            except DataError as error:
                yield self._keep(replace(draft, unreadable=str(error)), hit.credit, b"")
            else:
                yield self._keep(draft, hit.credit, data)

    def _download(self, hit: Hit, library: Library) -> bytes:
        path = self._project.state / "downloads" / content_id(hit.url)
        if not path.exists():
            write_whole(path, library.download(hit.url))
        return path.read_bytes()

    def _keep(self, draft: Picture, credit: Credit, data: bytes) -> str:
        known = self._known.get(draft.id)
        if known and self._is_prepared(known):
            draft = replace(known, origin=draft.origin)
        elif not draft.unreadable:
            try:
                draft = prepare(draft, data, self._project.prepared, self._settings.blur_faces)
            except DataError as error:
                draft = replace(draft, unreadable=str(error))
        draft = replace(draft, **asdict(credit))
        if draft != known:
            self._project.store.pictures.put(draft.id, draft)
        return draft.id

    def _is_prepared(self, picture: Picture) -> bool:
        was_blurring = picture.faces_blurred is not None
        return was_blurring == self._settings.blur_faces and (self._project.prepared / picture.file).is_file()
