"""Protobuf messages from bodies and queries, and back to JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from tacit.core.errors import quoted
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.resources import choices

_LONGEST_CAUSE = 400


def to_json(message: Message) -> str:
    """False, 0 and empty lists are written out, so that a condition can read them. Unset scores are not."""
    return json_format.MessageToJson(message, indent=None, always_print_fields_with_no_presence=True)


def read_json(data: bytes, into: Message, place: str = "the body") -> None:
    try:
        text = data.decode(json.detect_encoding(data)).strip() or "{}"
    except UnicodeDecodeError:
        raise InvalidArgumentError(f"{place} is not UTF-8; send JSON in UTF-8") from None
    # Protobuf would read [] and "" as a message with nothing set.
    if not text.startswith("{"):
        raise InvalidArgumentError(f"{place} is not a JSON object; send a {into.DESCRIPTOR.name}")
    try:
        json_format.Parse(text, into)
    except json_format.ParseError as error:
        raise InvalidArgumentError(f"{place}: {' '.join(str(error)[:_LONGEST_CAUSE].split())}") from None


def read_pairs(
    pairs: Iterable[tuple[str, str]], fields: Sequence[FieldDescriptor], into: Message, place: str
) -> None:
    """Named texts, as in a query. A list repeats its name, and a message or a map is JSON."""
    known = {name: field for field in fields for name in (field.name, field.json_name)}
    values: dict[str, Any] = {}
    for name, text in pairs:
        if not (field := known.get(name)):
            names = choices(name, (field.json_name for field in fields))
            raise InvalidArgumentError(f"{place}: {quoted(name)} is unknown; it takes: {names}")
        value = _value(field, text, place)
        if field.is_repeated and not is_map(field):
            values.setdefault(field.name, []).append(value)
        elif values.setdefault(field.name, value) != value:
            raise InvalidArgumentError(f"{place}: {name} is given twice, with different values; give it once")
    if values:
        read_json(json.dumps(values).encode(), into, place)


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _value(field: FieldDescriptor, text: str, place: str) -> object:
    if field.type == field.TYPE_BOOL:
        return {"true": True, "false": False}.get(text.lower(), text)
    if not field.message_type:
        return text
    try:
        if isinstance(value := json.loads(text), dict):
            return value
    except (ValueError, RecursionError):
        pass
    raise InvalidArgumentError(f'{place}: {field.json_name} is not a JSON object; write {{"KEY": VALUE}}')
