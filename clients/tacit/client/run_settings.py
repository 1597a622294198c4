"""RunSettings from plain values, as flags, YAML and Python callers give them."""

import difflib
from collections.abc import Mapping

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from tacit.core.errors import DataError, quoted
from tacit.v1 import run_pb2


def run_settings(**values: object) -> run_pb2.RunSettings:
    """For example `run_settings(shots=[0, 32], limit=48, scoring="text")`. None means the default."""
    settings = run_pb2.RunSettings()
    for name, value in _as_json(values, settings.DESCRIPTOR).items():
        try:
            json_format.ParseDict({name: value}, settings)
        except (json_format.ParseError, TypeError, OverflowError):
            raise DataError(
                f"{name}: {quoted(str(value))} is of the wrong kind or too large; correct it"
            ) from None
    return settings


def _as_json(values: Mapping[str, object], message: Descriptor) -> dict[str, object]:
    fields = message.fields_by_name
    for name in values.keys() - fields.keys():
        near = difflib.get_close_matches(str(name).lower(), fields, n=1)
        fix = f"did you mean {near[0]!r}?" if near else f"use one of {', '.join(fields)}"
        raise DataError(f"{name}: unknown key; {fix}")
    return {name: _field_value(fields[name], value) for name, value in values.items() if value is not None}


def _field_value(field: FieldDescriptor, value: object) -> object:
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
