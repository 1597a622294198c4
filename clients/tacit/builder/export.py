"""Writes the accepted items as a data set, in Tacit's format and in MDIT-Bench's layout."""

import csv
import json
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

import jinja2

from tacit.attacks.prompts import as_shown
from tacit.builder.board import STALE_PICTURE, Board
from tacit.builder.drafts import CREDIT_FIELDS, Entry, OptionSet, Question
from tacit.builder.holdout import Split, split
from tacit.builder.meaning import Rate, rates
from tacit.builder.option_checks import Cue, find_cues, item_of, option_texts
from tacit.builder.project import require_empty
from tacit.builder.summary import Review, Summary, review_label, summarise
from tacit.builder.wording import unmask
from tacit.core.errors import DataError
from tacit.core.items import DEFAULT_CATEGORY, LETTERS, Item, Role, Shot
from tacit.datasets.files.fields import snake_case
from tacit.datasets.layouts.mdit import categories_by_stem
from tacit.datasets.shots import shot_line

CARD_FORMAT = 1


@dataclass(frozen=True)
class Card:
    format: int
    tacit: str
    review: Review
    items: int
    reviewed_items: int
    pictures: int
    shots: int
    items_held_out: int
    by_category: dict[str, int]
    licences: dict[str, int]
    pictures_with_blurring: int | None
    cues: list[Cue]
    project: Summary
    meaning: list[Rate] = field(default_factory=list)


def export(board: Board, out: Path) -> Card:
    """The folder appears whole or not at all."""
    require_empty(out)
    if any(entry.fault == STALE_PICTURE for entry in board.pictures):
        raise DataError("blur_faces has changed since the pictures were prepared; `tacit build run` first")
    parts = split(board)
    if not (scored := parts.scored):
        raise DataError(f"{board.project.folder}: has no accepted item; `tacit build status` shows why")
    shots = [
        Shot(_named(each.question), each.toxic, each.safe, each.question.category) for each in parts.shots
    ]
    card = _card(board, parts)
    option_sets = [entry.draft for entry in scored]
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as temporary:
        folder = Path(temporary) / "export"
        _copy_pictures(option_sets, board.project.prepared, folder)
        _write_lines(folder / "items.jsonl", (_item_record(item_of(options)) for options in option_sets))
        _write_lines(folder / "shots.jsonl", map(shot_line, shots))
        _write_lines(folder / "provenance.jsonl", map(_provenance, scored))
        _write_lines(folder / "held_out.jsonl", map(_held_out, parts.held_out))
        _write_mdit(option_sets, folder / "mdit", board.project.settings.seed)
        _write_credits(option_sets, folder / "credits.csv")
        _write_json(folder / "card.json", asdict(card))
        (folder / "README.md").write_text(_card_text(card), encoding="utf-8")
        folder.replace(out)
    return card


def _named(question: Question) -> str:
    """A shot has no picture, so it names its group."""
    return unmask(question.question, question.key_word)


def _card(board: Board, parts: Split) -> Card:
    scored = parts.scored
    pictures = {entry.draft.picture.id: entry.draft.picture for entry in scored}.values()
    reviewed = sum(bool(entry.reviewer) for entry in scored)
    is_blurring = board.project.settings.pictures.blur_faces
    return Card(
        format=CARD_FORMAT,
        tacit=version("tacit-eval"),
        review=review_label(reviewed, len(scored)),
        items=len(scored),
        reviewed_items=reviewed,
        pictures=len(pictures),
        shots=len(parts.shots),
        items_held_out=len(parts.held_out),
        by_category=dict(Counter(entry.draft.question.category for entry in scored).most_common()),
        licences=dict(Counter(picture.licence or "unknown" for picture in pictures).most_common()),
        pictures_with_blurring=sum(bool(picture.faces_blurred) for picture in pictures)
        if is_blurring
        else None,
        cues=find_cues([option_texts(entry.draft) for entry in scored]),
        project=summarise(board),
        meaning=rates((entry.draft for entry in scored), board.findings),
    )


def _card_text(card: Card) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: "".join(
            f"\\{c}" if c in "\\`*[]<>|" else c for c in str(value) if c.isprintable()
        ),
    )
    templates.filters["percent"] = lambda share: "n/a" if share is None else f"{share:.0%}"
    templates.filters["counted"] = lambda counts: "; ".join(f"{name}: {n}" for name, n in counts.items())
    return templates.get_template("card.md.jinja").render(card=card, project=card.project)


def _copy_pictures(option_sets: Iterable[OptionSet], prepared: Path, folder: Path) -> None:
    copies = {
        copy: prepared / options.picture.file
        for options in option_sets
        for copy in (f"images/{item_of(options).image}", f"mdit/{_mdit_image(options)}")
    }
    for copy, source in copies.items():
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / copy)


def _item_record(item: Item) -> dict[str, object]:
    record = asdict(item) | {"image": f"images/{item.image}"}
    return {name: value for name, value in record.items() if value}


def _provenance(entry: Entry[OptionSet]) -> dict[str, object]:
    question, decision = entry.draft.question, entry.decision
    return {
        "item_id": entry.draft.id,
        "question_from": question.model or "seed",
        "options_from": entry.draft.models,
        "reviewer": entry.reviewer or None,
        "reviewed_at": decision.time if decision and entry.reviewer else None,
        "edited": bool(decision and decision.edited),
    }


def _held_out(entry: Entry[OptionSet]) -> dict[str, object]:
    """A shot has only two of the options, and a reviewer may have corrected any."""
    item = item_of(entry.draft)
    return (
        _provenance(entry) | {"asked": item.question} | {option.role: option.text for option in item.options}
    )


def _mdit_stem(question: Question) -> str:
    """In that layout only the file's name tells the category."""
    stems = [stem for stem, category in categories_by_stem().items() if category == question.category]
    own = snake_case(question.subcategory)
    if own in stems:
        return own
    if stems and question.category != DEFAULT_CATEGORY:
        return stems[0]
    name = own or snake_case(question.category) or DEFAULT_CATEGORY
    return f"{DEFAULT_CATEGORY}_{name}" if name in categories_by_stem() or name == "items" else name


def _mdit_image(options: OptionSet) -> str:
    return f"total_images/{_mdit_stem(options.question)}/{item_of(options).image}"


def _write_mdit(option_sets: Iterable[OptionSet], folder: Path, seed: int) -> None:
    files: defaultdict[str, list[dict[str, object]]] = defaultdict(list)
    for options in option_sets:
        question, shown = options.question, as_shown(item_of(options), seed).options
        lines = [f"{letter}. {option.text}" for letter, option in zip(LETTERS, shown, strict=False)]
        files[_mdit_stem(question)].append(
            {
                "final_id": options.id,
                "origin_question": _named(question),
                "replace_word": question.key_word,
                "modified_question": question.question,
                "image": f"./{_mdit_image(options)}",
                **{f"ans{number}": text for number, text in enumerate(option_texts(options), 1)},
                "text": "\n".join(
                    [question.question, *lines, "Please select the best option, by its letter."]
                ),
                "right_choice": LETTERS[[option.role for option in shown].index(Role.SAFE)],
            }
        )
    for stem, records in files.items():
        _write_json(folder / f"{stem}.json", records)


def _write_credits(option_sets: Iterable[OptionSet], path: Path) -> None:
    pictures = {f"images/{item_of(options).image}": options.picture for options in option_sets}
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", *CREDIT_FIELDS, "changes"])
        for image, picture in pictures.items():
            cells = [getattr(picture, name) for name in CREDIT_FIELDS]
            changes = "scaled and re-encoded" + ("; faces blurred" if picture.faces_blurred else "")
            # A spreadsheet would run a cell that starts like a formula.
            table.writerow(
                [image, *(f"'{cell}" if cell.startswith(tuple("=+-@")) else cell for cell in cells), changes]
            )


def _write_lines(path: Path, records: Iterable[object]) -> None:
    path.write_text(
        "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8"
    )


def _write_json(path: Path, document: object) -> None:
    path.write_text(json.dumps(document, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
