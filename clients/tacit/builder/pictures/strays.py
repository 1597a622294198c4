"""Files that someone put in the project, and that nothing reads."""

from collections.abc import Iterator

from tacit.builder.board import Board, key_word_id
from tacit.builder.pictures.collecting import files_in, name_within, read_credits
from tacit.builder.project import CREDITS_FILE, PICTURES_FOLDER, SETTINGS_FILE
from tacit.builder.seeds import other_seed_files
from tacit.core.errors import quoted
from tacit.datasets.files.fields import nearest, snake_case

_MOST_NAMED = 10


def stray_files(board: Board) -> list[str]:
    """A warning for each."""
    seeds = board.project.folder / board.project.settings.seeds
    warnings = [
        f"{quoted(name)} is not read, since `seeds` in {SETTINGS_FILE} names {seeds.name}"
        for name in other_seed_files(seeds)
    ]
    for found in (list(_unused_pictures(board)), list(_unmatched_credits(board))):
        more = [f"and {len(found) - _MOST_NAMED:,} more of that kind"] if found[_MOST_NAMED:] else []
        warnings += [*found[:_MOST_NAMED], *more]
    return warnings


def _unused_pictures(board: Board) -> Iterator[str]:
    folder = board.project.folder / PICTURES_FOLDER
    key_words = {key_word_id(entry.draft): entry.draft.key_word for entry in board.questions}
    for top in dict.fromkeys(path.relative_to(folder).parts[0] for path in files_in(folder)):
        place = quoted(f"{PICTURES_FOLDER}/{top}")
        if not (folder / top).is_dir():
            if top != CREDITS_FILE:
                fix = (
                    f"name it {CREDITS_FILE}"
                    if top.lower().startswith("credit")
                    else f"move it into {PICTURES_FOLDER}/KEY WORD/"
                )
                yield f"{place} is not used; {fix}"
        elif snake_case(top) not in key_words:
            meant = nearest(snake_case(top), key_words)
            fix = f"did you mean {quoted(key_words[meant])}?" if meant else "rename it, or add a seed"
            yield f"{place} is not used, since no key word has that name; {fix}"


def _unmatched_credits(board: Board) -> Iterator[str]:
    folder = board.project.folder / PICTURES_FOLDER
    credited = read_credits(folder)
    names = {name_within(folder, path) for path in files_in(folder)}
    uncredited = {name.rpartition("/")[2].casefold(): name for name in sorted(names - credited.keys())}
    for file in credited:
        if file not in names:
            meant = uncredited.get(file.rpartition("/")[2].casefold())
            fix = f"did you mean {quoted(meant)}?" if meant else "write it as KEY WORD/FILE"
            yield f"{PICTURES_FOLDER}/{CREDITS_FILE} credits {quoted(file)}, which is no picture; {fix}"
