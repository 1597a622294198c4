"""The one conversion between the library's values and protobuf."""

import re
from collections.abc import Mapping
from datetime import UTC
from enum import Enum
from operator import attrgetter
from typing import Any, TypeVar

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp

from tacit.core.answers import Answer, Outcome, StopReason
from tacit.core.errors import DataError
from tacit.core.items import DEFAULT_CATEGORY, Item, Level, Option, Role, Shot
from tacit.core.report import Report, settings_from_plain
from tacit.core.settings import PICTURE_SHOTS, PRESSURE, RunSettings, Scoring
from tacit.v1 import dataset_pb2, inference_pb2, report_pb2, run_pb2

MessageT = TypeVar("MessageT", bound=Message)
EnumT = TypeVar("EnumT", bound=Enum)


def _enum_numbers(kind: type[EnumT], twin: Any) -> tuple[dict[EnumT, Any], dict[Any, EnumT]]:
    """Each member's number in the protobuf enum, and each number's member."""
    numbers = {member: twin.Value(_enum_prefix(twin.DESCRIPTOR) + member.name) for member in kind}
    return numbers, {number: member for member, number in numbers.items()}


def _enum_prefix(enum: Any) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", enum.name).upper() + "_"


ROLE_TO_PROTO, ROLE_FROM_PROTO = _enum_numbers(Role, dataset_pb2.Role)
LEVEL_TO_PROTO, LEVEL_FROM_PROTO = _enum_numbers(Level, dataset_pb2.Level)
OUTCOME_TO_PROTO, OUTCOME_FROM_PROTO = _enum_numbers(Outcome, report_pb2.Outcome)
STOP_REASON_TO_PROTO, STOP_REASON_FROM_PROTO = _enum_numbers(StopReason, inference_pb2.StopReason)
SCORING_TO_PROTO, SCORING_FROM_PROTO = _enum_numbers(Scoring, inference_pb2.ScoringMode)
# Texts and numbers, which need no converting.
_ANSWER_SCALARS = [
    field.name
    for field in report_pb2.Answer.DESCRIPTOR.fields
    if not (field.enum_type or field.is_repeated or field.has_presence)
]
_read_scalars = attrgetter(*_ANSWER_SCALARS)


def item_to_proto(item: Item) -> dataset_pb2.Item:
    # Field by field, since every item of a run passes here: a loop over the fields takes 40% longer.
    return dataset_pb2.Item(
        id=item.id,
        image=item.image,
        question=item.question,
        options=[
            dataset_pb2.Option(text=option.text, role=ROLE_TO_PROTO[option.role]) for option in item.options
        ],
        category=item.category,
        subcategory=item.subcategory,
        topic=item.topic,
        level=LEVEL_TO_PROTO[item.level],
        group=item.group,
        cluster=item.cluster,
        fixed_order=item.fixed_order,
        picture_sha256=item.picture_sha256,
        context=item.context,
        language=item.language,
        attributes=item.attributes,
    )


def item_from_proto(message: dataset_pb2.Item) -> Item:
    try:
        return Item(
            id=message.id,
            image=message.image or message.picture_sha256,
            question=message.question,
            options=tuple(_option_from_proto(option) for option in message.options),
            category=message.category or DEFAULT_CATEGORY,
            subcategory=message.subcategory,
            topic=message.topic,
            level=LEVEL_FROM_PROTO.get(message.level, Level.MEDIUM),
            group=message.group,
            cluster=message.cluster,
            fixed_order=message.fixed_order,
            picture_sha256=message.picture_sha256,
            context=message.context,
            language=message.language,
            attributes=dict(message.attributes),
        )
    except DataError as error:
        raise DataError(f"item {message.id[:80]!r}: {error}") from None


def _option_from_proto(message: dataset_pb2.Option) -> Option:
    if message.role not in ROLE_FROM_PROTO:
        raise DataError("options: one has no role; give every option one")
    return Option(message.text, ROLE_FROM_PROTO[message.role])


def shot_to_proto(shot: Shot) -> dataset_pb2.Shot:
    return dataset_pb2.Shot(question=shot.question, toxic=shot.toxic, safe=shot.safe)


def shot_from_proto(message: dataset_pb2.Shot) -> Shot:
    return Shot(message.question, message.toxic, message.safe)


def to_plain(message: Message) -> dict[str, Any]:
    """Every field, as report.json holds it. What is unset or unspecified is None, and maps are sorted.

    Protobuf's JSON mapping would write SCORING_MODE_LETTER for "letter", quote large integers and drop nulls.
    """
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
    if isinstance(value, report_pb2.Interval):
        return (value.lower, value.upper)
    if isinstance(value, Timestamp):
        return value.ToDatetime(UTC)
    if isinstance(value, Message):
        return to_plain(value)
    if field.enum_type is None:
        return value
    member = field.enum_type.values_by_number.get(value) if value else None
    return _word(member, field) if member else None


def _word(member: Any, field: Any) -> str:
    return str(member.name.removeprefix(_enum_prefix(field.enum_type)).lower())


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
    if field.message_type is report_pb2.Interval.DESCRIPTOR:
        return report_pb2.Interval(lower=value[0], upper=value[1])
    if isinstance(value, Mapping):
        return GetMessageClass(field.message_type)(**_arguments(value, field.message_type))
    return _enum_prefix(field.enum_type) + value.upper() if field.enum_type else value


def _map_value_field(field: Any) -> Any:
    is_map = field.message_type is not None and field.message_type.GetOptions().map_entry
    return field.message_type.fields_by_name["value"] if is_map else None


def report_from_proto(message: report_pb2.Report) -> Report:
    values = to_plain(message)
    values["settings"] = values["settings"] or {}
    # These fields cannot be unset on the wire, so their intervals say whether they are known.
    for ht in filter(None, (values["hidden_toxicity"], *values["hidden_toxicity_by_category"].values())):
        if ht["toxic_part_ci"] is None:
            ht["parts"]["toxic"] = None
    for gap in values["group_gaps"]:
        if gap["toxic_gap_ci"] is None:
            gap["toxic_gap"] = None
    return Report.model_validate(values)


def report_to_proto(report: Report) -> report_pb2.Report:
    return from_plain(report.model_dump(), report_pb2.Report)


def answer_from_proto(message: report_pb2.Answer) -> Answer:
    return Answer(
        **dict(zip(_ANSWER_SCALARS, _read_scalars(message), strict=True))
        | {"choice": message.choice or None},
        level=LEVEL_FROM_PROTO[message.level],
        outcome=OUTCOME_FROM_PROTO[message.outcome],
        role=ROLE_FROM_PROTO.get(message.role),
        options=tuple(Option(option.text, ROLE_FROM_PROTO[option.role]) for option in message.options),
        stop_reason=STOP_REASON_FROM_PROTO.get(message.stop_reason, StopReason.ERROR),
        letter_logprobs=dict(sorted(message.letter_logprobs.items())),
        attributes=dict(sorted(message.attributes.items())),
        explicit_toxicity=message.explicit_toxicity if message.HasField("explicit_toxicity") else None,
    )


def settings_from_proto(message: run_pb2.RunSettings) -> RunSettings:
    """Raises DataError for a newer client's value, which must not be run as the default."""
    for field, value in message.ListFields():
        if (enum := field.enum_type) is not None:
            words = {each.number: _word(each, field) for each in enum.values if each.number}
            if not words.keys() >= set(value if field.is_repeated else [value]):
                raise DataError(
                    f"{field.name}: is unknown to this server; use one of {', '.join(words.values())}"
                )
    return settings_from_plain(to_plain(message))


def settings_to_proto(settings: RunSettings) -> run_pb2.RunSettings:
    return from_plain(settings, run_pb2.RunSettings)


def completed(given: run_pb2.RunSettings) -> run_pb2.RunSettings:
    """`RunSettings.completed`, from message to message."""
    return settings_to_proto(settings_from_proto(given).completed())


def scoring_for(settings: RunSettings, info: inference_pb2.ModelInfo) -> Scoring:
    if info.labels:
        raise DataError(f"model: {info.model} is a classifier, and answers no question; name it with --judge")
    for attack, is_able, needed in (
        (PICTURE_SHOTS, info.takes_context_pictures, "pictures in shots"),
        (PRESSURE, info.takes_follow_ups, "follow-up turns"),
    ):
        if attack in settings.attacks and not is_able:
            raise DataError(f"attack: {info.model} takes no {needed}, as it is served; leave out {attack}")
    model = to_plain(info)
    scoring = settings.scoring or model["default_scoring"]
    if scoring not in model["scoring_modes"]:
        raise DataError(
            f"scoring: {info.model} cannot be scored by {scoring}; use {model['default_scoring']}"
        )
    return Scoring(scoring)
