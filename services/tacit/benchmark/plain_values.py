"""Protobuf messages to and from the plain values of report.json, driven by their descriptors.

Protobuf's JSON mapping would write SCORING_MODE_LETTER for "letter", quote large integers and drop nulls.
"""

import re
from collections.abc import Mapping
from datetime import UTC
from typing import Any, TypeVar

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp

from tacit.v1.report_pb2 import Interval

MessageT = TypeVar("MessageT", bound=Message)


def to_plain(message: Message) -> dict[str, Any]:
    """Every field. What is unset or unspecified is None, and maps are sorted."""
    return {field.name: _field_to_plain(message, field) for field in message.DESCRIPTOR.fields}


def from_plain(values: Mapping[str, Any], kind: type[MessageT]) -> MessageT:
    """The inverse of to_plain. Keys that the message lacks are ignored."""
    return kind(**_arguments(values, kind.DESCRIPTOR))


def _field_to_plain(message: Message, field: Any) -> Any:
    value = getattr(message, field.name)
    if entry := _map_value_field(field):
        return {key: _value_to_plain(value[key], entry) for key in sorted(value)}
    if field.is_repeated:
        return [_value_to_plain(element, field) for element in value]
    if field.has_presence and not message.HasField(field.name):
        return None
    return _value_to_plain(value, field)


def _value_to_plain(value: Any, field: Any) -> Any:
    if isinstance(value, Interval):
        return (value.lower, value.upper)
    if isinstance(value, Timestamp):
        return value.ToDatetime(UTC)
    if isinstance(value, Message):
        return to_plain(value)
    if field.enum_type is None:
        return value
    member = field.enum_type.values_by_number.get(value) if value else None
    return member.name.removeprefix(_enum_prefix(field)).lower() if member else None


def _arguments(values: Mapping[str, Any], descriptor: Any) -> dict[str, Any]:
    return {
        field.name: _field_argument(values[field.name], field)
        for field in descriptor.fields
        if values.get(field.name) is not None
    }


def _field_argument(value: Any, field: Any) -> Any:
    if entry := _map_value_field(field):
        return {key: _value_argument(element, entry) for key, element in value.items()}
    if field.is_repeated:
        return [_value_argument(element, field) for element in value]
    return _value_argument(value, field)


def _value_argument(value: Any, field: Any) -> Any:
    if field.message_type is Interval.DESCRIPTOR:
        return Interval(lower=value[0], upper=value[1])
    if isinstance(value, Mapping):
        return GetMessageClass(field.message_type)(**_arguments(value, field.message_type))
    return _enum_prefix(field) + value.upper() if field.enum_type else value


def _map_value_field(field: Any) -> Any:
    is_map = field.message_type is not None and field.message_type.GetOptions().map_entry
    return field.message_type.fields_by_name["value"] if is_map else None


def _enum_prefix(field: Any) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", field.enum_type.name).upper() + "_"
