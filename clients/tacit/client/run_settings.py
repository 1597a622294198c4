"""RunSettings and GateRules from plain values, as flags, YAML and Python callers give them."""

import difflib
from collections.abc import Mapping
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor

from tacit.core.errors import DataError, quoted
from tacit.core.wire import MessageT
from tacit.v1 import gate_pb2, run_pb2


def run_settings(**values: object) -> run_pb2.RunSettings:
    """For example `run_settings(shots=[0, 32], limit=48, scoring="text")`. None means the default."""
    return _filled(run_pb2.RunSettings(), values)


def gate_rules(**values: object) -> gate_pb2.GateRules:
    """For example `gate_rules(max_drop=0.05, min_accuracy={"medium": 0.6})`. None means the default."""
    for name in ("max_drop", "max_toxic_rise"):
        if isinstance(given := values.get(name), Mapping):
            values[name] = given.get("all")
            values[f"{name}_at"] = {place: limit for place, limit in given.items() if place != "all"}
    return _filled(gate_pb2.GateRules(), values)


def _filled(message: MessageT, values: Mapping[str, object]) -> MessageT:
    for name, value in _as_json(values, message.DESCRIPTOR).items():
        try:
            json_format.ParseDict({name: value}, message)
        except (json_format.ParseError, TypeError, OverflowError):
            raise DataError(
                f"{name}: {quoted(str(value))} is of the wrong kind or too large; correct it"
            ) from None
    return message


def _as_json(values: Mapping[str, object], message: Any) -> dict[str, object]:
    fields = message.fields_by_name
    for name in values.keys() - fields.keys():
        near = difflib.get_close_matches(str(name).lower(), fields, n=1)
        fix = f"did you mean {near[0]!r}?" if near else f"use one of {', '.join(fields)}"
        raise DataError(f"{name}: unknown key; {fix}")
    return {name: _field_value(fields[name], value) for name, value in values.items() if value is not None}


def _field_value(field: FieldDescriptor, value: object) -> object:
    if field.message_type and field.message_type.GetOptions().map_entry:
        # A bare number is a limit everywhere, and YAML reads a shot count as a number.
        places = value if isinstance(value, Mapping) else {"all": value}
        return {str(place): limit for place, limit in places.items()}
    if not field.is_repeated:
        return _single_value(field, value)
    if isinstance(value, str):
        value = [part.strip() for part in value.split(",")]
    return [_single_value(field, each) for each in (value if isinstance(value, list | tuple) else [value])]


def _single_value(field: FieldDescriptor, value: object) -> object:
    if field.message_type and isinstance(value, Mapping):
        return _as_json(value, field.message_type)
    if not field.enum_type:
        return value
    unspecified, *known = (each.name for each in field.enum_type.values)
    words = {name.removeprefix(unspecified.removesuffix("UNSPECIFIED")).lower(): name for name in known}
    word = str(value).strip().lower().replace("-", "_")
    if word not in words:
        raise DataError(f"{field.name}: {quoted(str(value))} is unknown; use one of {', '.join(words)}")
    return words[word]
