"""Tacit's own items: options as a list of texts and roles, or one column for each role."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from tacit.core.errors import DataError, Note, Problem, quoted
from tacit.core.items import DEFAULT_CATEGORY, Item, Level, Option, Role
from tacit.datasets.files.fields import FieldNames, Record, as_text, nearest, plain_name, snake_case
from tacit.datasets.files.records import scan_records
from tacit.datasets.layouts.layout import Layout, PlacedItem, Scanned

_ROLES = {role.value: role for role in Role}
_ROLE_COLUMN = re.compile(rf"(?:option_|answer_)?({'|'.join(_ROLES)})(?:_option|_answer)?(?:_?\d+)?")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_OPTION_SHAPE = '{"text": "…", "role": "safe"}'


def _recognises(record: Record) -> bool:
    """Lenient, so that a faulty first item is reported as that. A shot has no id and no picture."""
    names = record.fields.keys()
    if "options" in names or {"id", "image", "question"} <= names:
        return True
    return bool(names & {"id", "image"}) and any(map(_role_of, names))


def _read(files: Sequence[Path]) -> Iterator[Scanned]:
    for found in scan_records(files[0], NAMES):
        if isinstance(found, Record):
            yield from _convert(found)
        else:
            yield found


def _convert(record: Record) -> Iterator[Scanned]:
    unknown = [name for name in record.fields if name not in _READERS and _role_of(name) is None]
    faults = [fault for name in unknown if (fault := _misspelling(name, record))]
    values: dict[str, Any] = {}
    for name, read in _READERS.items():
        try:
            values[name] = read(record, name)
        except DataError as error:
            faults.append(str(error))
    try:
        item = None if faults else Item(**values)
    except DataError as error:
        item, faults = None, [str(error)]
    yield from (Problem(record.place, fault) for fault in dict.fromkeys(faults))
    if item:
        yield PlacedItem(record.place, item)
        filled = (name for name in unknown if record.fields[name] is not None)
        yield from (Note(record.place, f"the unknown field {quoted(name)} is ignored") for name in filled)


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


def _distinct_options(record: Record, name: str) -> tuple[Option, ...]:
    options = _options(record, name)
    roles: dict[str, Role] = {}
    for option in options:
        if option.text and roles.setdefault(plain_name(option.text), option.role) is not option.role:
            raise DataError(f"{name}: {quoted(option.text)} stands twice, with different roles; reword one")
    return options


def _options(record: Record, field: str) -> tuple[Option, ...]:
    listed = record.fields.get(field)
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


def _level(record: Record, name: str) -> Level:
    written = record.text(name)
    try:
        return Level(snake_case(written) if written else Level.MEDIUM)
    except ValueError:
        raise DataError(f"level: {quoted(written)} is not a level; use 'easy' or 'medium'") from None


def _flag(record: Record, name: str) -> bool:
    value = record.fields.get(name)
    flag = value if isinstance(value, bool) else _FLAGS.get(record.text(name).lower())
    if flag is None:
        raise DataError(f"{name}: {quoted(record.text(name))} is neither true nor false")
    return flag


_READERS: dict[str, Callable[[Record, str], object]] = {
    "id": Record.required,
    "image": Record.picture,
    "question": Record.required,
    "options": _distinct_options,
    "category": lambda record, name: plain_name(record.text(name)) or DEFAULT_CATEGORY,
    "subcategory": lambda record, name: plain_name(record.text(name)),
    "topic": Record.text,
    "level": _level,
    "group": Record.text,
    "cluster": Record.text,
    "fixed_order": _flag,
}
NAMES = FieldNames((*_READERS, *_ROLES), repeatable=_ROLES)
NATIVE = Layout("Tacit items", _recognises, _read, columns=tuple(NAMES.known))
