"""JSON Schemas of the protos' JSON form."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from tacit import v1
from tacit.gateway.api.messages import is_map

Schema = dict[str, Any]
_BYTES: Schema = {"type": "string", "contentEncoding": "base64"}
# Written as a string, and read as either.
_LONG: Schema = {"type": ["string", "integer"], "pattern": r"^-?\d+$"}
_SCALARS: dict[int, Schema] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "format": "uint32"},
    FieldDescriptor.CPPTYPE_INT64: _LONG | {"format": "int64"},
    FieldDescriptor.CPPTYPE_UINT64: _LONG | {"format": "uint64"},
}
_WELL_KNOWN: dict[str, Schema] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Empty": {"type": "object"},
}
_COMMENTED = re.compile(
    r"(?P<comment>(?:^ *//.*\n)+)"
    r"(?:(?:message|enum|service) (?P<type>\w+)| +rpc (?P<rpc>\w+)| +(?:.* )?(?P<member>\w+) = \d)",
    re.MULTILINE,
)


class Schemas:
    """Collects every message and enum that it is asked about, with those inside them."""

    def __init__(self) -> None:
        self.by_name: dict[str, Schema] = {}

    def of_message(self, message: Descriptor) -> Schema:
        if message.full_name in _WELL_KNOWN:
            return _WELL_KNOWN[message.full_name]
        if message.name not in self.by_name:
            self.by_name[message.name] = {}
            self.by_name[message.name] = self.of_fields(message, list(message.fields))
        return reference(message.name)

    def of_fields(self, message: Descriptor, fields: list[FieldDescriptor]) -> Schema:
        return {
            "type": "object",
            "description": comment(message.name),
            "properties": {
                field.json_name: self.of_field(field) | {"description": comment(message.name, field.name)}
                for field in fields
            },
        }

    def of_field(self, field: FieldDescriptor) -> Schema:
        if field.message_type and is_map(field):
            value = self._of_one(field.message_type.fields_by_name["value"])
            return {"type": "object", "additionalProperties": value}
        return {"type": "array", "items": self._of_one(field)} if field.is_repeated else self._of_one(field)

    def _of_one(self, field: FieldDescriptor) -> Schema:
        if field.message_type:
            return self.of_message(field.message_type)
        if field.enum_type:
            return self._of_enum(field.enum_type)
        return _BYTES if field.type == field.TYPE_BYTES else _SCALARS[field.cpp_type]

    def _of_enum(self, enum: EnumDescriptor) -> Schema:
        names = [value.name for value in enum.values]
        lines = [comment(enum.name), "", *(f"- {name}: {comment(enum.name, name)}" for name in names)]
        self.by_name[enum.name] = {"type": "string", "enum": names, "description": "\n".join(lines)}
        return reference(enum.name)


def reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def comment(type_name: str, member: str = "") -> str:
    return _comments().get((type_name, member), "")


@cache
def _comments() -> dict[tuple[str, str], str]:
    """Generated stubs drop the comments, so they are read from the .proto files beside them."""
    found, type_name = {}, ""
    for path in Path(v1.__file__).parent.glob("*.proto"):
        for match in _COMMENTED.finditer(path.read_text(encoding="utf-8")):
            type_name = match["type"] or type_name
            lines = (line.strip().removeprefix("//").strip() for line in match["comment"].splitlines())
            found[type_name, match["rpc"] or match["member"] or ""] = " ".join(lines)
    return found
