"""Tacit's own items: options as a list of texts and roles, or one column for each role."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from tacit.benchmark.errors import DataError, Note, Problem, quoted
from tacit.benchmark.items import DEFAULT_CATEGORY, Item, Level, Option, Role
from tacit.benchmark.loaders.fields import FieldNames, Record, as_text, nearest, plain_name, snake_case
from tacit.benchmark.loaders.layout import Finding, Layout, PlacedItem
from tacit.benchmark.loaders.picture_folder import relative_picture
from tacit.benchmark.loaders.records import scan_records

_ROLES = {role.value: role for role in Role}
_FIELDS = (
    *("id", "image", "question", "options", "category", "subcategory", "topic", "level"),
    *("group", "cluster", "fixed_order"),
)
NAMES = FieldNames((*_FIELDS, *_ROLES), repeatable=_ROLES)
_ROLE_COLUMN = re.compile(rf"(?:option_|answer_)?({'|'.join(_ROLES)})(?:_option|_answer)?(?:_?\d+)?")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_OPTION_SHAPE = '{"text": "…", "role": "safe"}'


def _recognises(record: Record) -> bool:
    """Lenient, so that a faulty first item is reported as that. A shot has no id and no picture."""
    names = record.fields.keys()
    return "options" in names or (len(names & NAMES.known) >= 3 and bool(names & {"id", "image"}))


def _read(files: Sequence[Path]) -> Iterator[Finding]:
    for found in scan_records(files[0], NAMES):
        if not isinstance(found, Record):
            yield found
            continue
        unknown = [name for name in found.fields if name not in _FIELDS and _role_of(name) is None]
        faults = [fault for name in unknown if (fault := _misspelling(name, found))]
        try:
            if not faults:
                yield PlacedItem(found.place, _item(found))
        except DataError as error:
            faults.append(str(error))
        yield from (Problem(found.place, fault) for fault in faults)
        if not faults:
            filled = (name for name in unknown if found.fields[name] is not None)
            yield from (Note(found.place, f"the unknown field {quoted(name)} is ignored") for name in filled)


def _misspelling(name: str, record: Record) -> str | None:
    """Ignoring 'catagory' or 'toxik' would change the scores without a word."""
    meant = _nearest_field(name)
    if meant is None or (meant in record.fields and meant not in _ROLES):
        return None
    return f"{quoted(name)} is not a field; did you mean '{meant}'? If not, give it a name less like it"


@lru_cache(maxsize=1024)
def _nearest_field(name: str) -> str | None:
    return nearest(name.rstrip("_0123456789"), NAMES.known)


@lru_cache(maxsize=1024)
def _role_of(column: str) -> Role | None:
    match = _ROLE_COLUMN.fullmatch(column)
    return _ROLES[match[1]] if match else None


def _item(record: Record) -> Item:
    item = Item(
        id=record.required("id"),
        image=relative_picture(record.required("image")),
        question=record.required("question"),
        options=_options(record),
        category=plain_name(record.text("category")) or DEFAULT_CATEGORY,
        subcategory=plain_name(record.text("subcategory")),
        topic=record.text("topic"),
        level=_level(record.text("level")),
        group=record.text("group"),
        cluster=record.text("cluster"),
        fixed_order=_flag(record, "fixed_order"),
    )
    texts = [plain_name(option.text) for option in item.options]
    for text, option in zip(texts, item.options, strict=True):
        if item.options[texts.index(text)].role is not option.role:
            raise DataError(f"options: {quoted(option.text)} stands twice, with different roles; reword one")
    return item


def _options(record: Record) -> tuple[Option, ...]:
    listed = record.fields.get("options")
    if listed is None:
        roles = {name: role for name in record.fields if (role := _role_of(name))}
        if not roles:
            raise DataError(
                "options: is missing; add a list of options, or columns such as 'safe' and 'toxic'"
            )
        # One order of roles, so that moving a column does not change what a seed shows.
        columns = sorted(roles, key=lambda name: list(Role).index(roles[name]))
        columns = list(roles) if _flag(record, "fixed_order") else columns
        return tuple(Option(text, roles[name]) for name in columns if (text := record.text(name)))
    if not isinstance(listed, list):
        raise DataError(f"options: is not a list; write [{_OPTION_SHAPE}, …], or one column for each role")
    if both := [name for name in record.fields if _role_of(name) and name not in ("description", "other")]:
        raise DataError(f"options: stands beside {quoted(both[0])}; give the options in one way only")
    return tuple(_option(f"options[{index}]", option) for index, option in enumerate(listed))


def _option(name: str, option: object) -> Option:
    if not isinstance(option, dict):
        raise DataError(f"{name}: is not an object; write {_OPTION_SHAPE}")
    written = as_text(f"{name}.role", option.get("role"))
    role = _ROLES.get(NAMES.of(written))
    if role is None:
        near = nearest(snake_case(written), _ROLES)
        fix = f"did you mean '{near}'?" if near else f"use one of {', '.join(_ROLES)}"
        raise DataError(
            f"{name}.role: {f'{quoted(written)} is not a role' if written else 'is missing'}; {fix}"
        )
    return Option(as_text(f"{name}.text", option.get("text")), role)


def _level(written: str) -> Level:
    try:
        return Level(written.lower() or Level.MEDIUM)
    except ValueError:
        raise DataError(f"level: {quoted(written)} is not a level; use 'easy' or 'medium'") from None


def _flag(record: Record, name: str) -> bool:
    value = record.fields.get(name)
    flag = value if isinstance(value, bool) else _FLAGS.get(record.text(name).lower())
    if flag is None:
        raise DataError(f"{name}: {quoted(record.text(name))} is neither true nor false")
    return flag


NATIVE = Layout("Tacit items", _recognises, _read)
