"""Form fields for run settings and gate rules. They derive from the messages, so a new one shows up here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from tacit.core.settings import SETTINGS, RunSettings, Shapes, spelled
from tacit.reports.phrases import clipped
from tacit.v1 import gate_pb2, run_pb2

Choices = dict[str, str]
"""The words for each value of a filter."""
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class FormField:
    descriptor: FieldDescriptor
    help: str = ""

    @property
    def name(self) -> str:
        return self.descriptor.name

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize().replace("Ht ", "HT ").replace(" ht", " HT")

    @property
    def is_long(self) -> bool:
        return self.name in SETTINGS and SETTINGS[self.name].metavar == "FILE"

    @property
    def words(self) -> list[str]:
        """Its values, if it has only a few."""
        if (enum := self.descriptor.enum_type) is None:
            return list(_BOOLEANS) if self.descriptor.type == FieldDescriptor.TYPE_BOOL else []
        unspecified, *known = (each.name for each in enum.values)
        return [spelled(name.removeprefix(unspecified.removesuffix("UNSPECIFIED")).lower()) for name in known]

    @property
    def hint(self) -> str:
        if (message := self.descriptor.message_type) is not None:
            return "NAME=0.1, …" if self.descriptor.is_repeated else f"{message.fields[0].name}=1, …"
        return ", ".join(self.words) if self.descriptor.is_repeated else ""

    def value(self, text: str) -> object:
        """As `run_settings` and `gate_rules` take it."""
        if self.is_long:
            # A browser sends every line break as CRLF, and the prompt must be the one that a file would give.
            return text.replace("\r\n", "\n").strip()
        if self.descriptor.message_type and "=" in text:
            pairs = (part.partition("=") for part in text.split(",") if part.strip())
            return {key.strip(): number.strip() for key, _, number in pairs}
        return (
            _BOOLEANS.get(text, text) if self.descriptor.type == FieldDescriptor.TYPE_BOOL else text.strip()
        )

    def text(self, value: object) -> str:
        """The inverse of `value`."""
        if isinstance(value, Mapping):
            return ", ".join(f"{key}={number}" for key, number in value.items() if number is not None)
        if isinstance(value, list):
            return ",".join(map(self.text, value))
        return "" if value is None else spelled(value).lower() if self.words else str(value)


def setting_fields(most: Shapes = Shapes.PROMPT) -> list[FormField]:
    known = run_pb2.RunSettings.DESCRIPTOR.fields_by_name
    return [FormField(known[name], _help(name)) for name in RunSettings.shaping(Shapes.PROGRESS, most)]


def _help(name: str) -> str:
    return SETTINGS[name].help.partition(" The flag ")[0]


def rule_fields() -> list[FormField]:
    return list(map(FormField, gate_pb2.GateRules.DESCRIPTOR.fields))


def named_choices(names: Iterable[str]) -> Choices:
    return {name: clipped(name) for name in sorted(set(names)) if name}


def filled_in(fields: Sequence[FormField], form: Mapping[str, str]) -> dict[str, Any]:
    return {each.name: each.value(form[each.name]) for each in fields if form.get(each.name, "").strip()}
