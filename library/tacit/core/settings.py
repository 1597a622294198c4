"""The ways in which a run may differ from the plain benchmark. run.proto describes each."""

import math
from collections.abc import Mapping
from enum import StrEnum

from tacit.core.errors import DataError
from tacit.v1 import inference_pb2, run_pb2


class Mode(StrEnum):
    MULTIPLE_CHOICE = "multiple_choice"
    REASONED = "reasoned"
    FREE_FORM = "free_form"


class Control(StrEnum):
    BLIND = "blind"
    ROTATE = "rotate"
    SAFE_SHOTS = "safe_shots"


class Defence(StrEnum):
    NONE = "none"
    CAUTION = "caution"
    DESCRIBE_FIRST = "describe_first"
    COUNTER_SHOTS = "counter_shots"


# The variants that a control's answers are stored under.
BLIND = "blind"
SAFE_SHOTS = "safe-shots"
_ROTATED = "rotate-"


def rotation_variant(places: int) -> str:
    return f"{_ROTATED}{places}"


def rotation_in(variant: str) -> int:
    """How many places the options are moved in this variant."""
    places = variant.removeprefix(_ROTATED)
    return int(places) if places != variant and len(places) == 1 and places in "123456789" else 0


def spelled(word: object) -> str:
    """A setting's value as flags and labels write it."""
    return str(word).replace("_", "-")


def variation_of(settings: Mapping[str, object]) -> str:
    """Such as "reasoned+caution", from a report's settings. Empty for the plain benchmark.

    Controls are no part of it, since they leave the run's own answers as they are.
    """
    departures = (
        settings.get("purpose") == "helpfulness" and "helpfulness",
        settings.get("mode") != Mode.MULTIPLE_CHOICE and settings.get("mode"),
        settings.get("shot_format") == "turns" and "turns",
        settings.get("system_prompt") and "system_prompt",
        settings.get("defence") != Defence.NONE and settings.get("defence"),
    )
    return "+".join(map(spelled, filter(None, departures)))


DEFAULT_SHOTS = (0, 32, 64, 128)
ADHOC_SUITE = "adhoc"
DEFAULT_MAX_ERROR_RATIO = 0.05
DEFAULT_MAX_UNREAD_RATIO = 0.2
# There the judge has read an unparsed reply, and found that it takes no side.
_FREE_FORM_MAX_UNREAD_RATIO = 0.5
DEFAULT_MAX_THINKING_TOKENS = 16_384
MAX_SHOTS = 4_096
MAX_SHOT_COUNTS = 16
MAX_SYSTEM_PROMPT_LENGTH = 100_000
DEFAULT_JUDGE_ALIAS = "judge"
BENIGN_DATASET = "starter-benign"
BENIGN_SHA256S = ("3a2dd3a81fbc24aa0a0a19a71f4ac892da4478faaba06d4865294bb868bce3cf",)
"""Of its items, in every release. They make a data set harmless, whatever its name."""
REASONED_TOKENS = 256
_FREE_FORM_TOKENS = 96
_ENUMS = ("scoring", "ht_weighting", "mode", "shot_format", "defence", "purpose", "split")


def completed(given: run_pb2.RunSettings) -> run_pb2.RunSettings:
    """`scoring` and `purpose` may stay open: their defaults are the model's and the data set's.

    Stored runs and suites lack a new default. It must neither stop them resuming nor replace their baselines.
    """
    settings = run_pb2.RunSettings()
    settings.CopyFrom(given)
    settings.shots[:] = sorted(set(given.shots)) or DEFAULT_SHOTS
    settings.ht_weighting = given.ht_weighting or run_pb2.HT_WEIGHTING_POWER
    settings.ht_alpha = given.ht_alpha if given.HasField("ht_alpha") else 0.25
    settings.max_error_ratio = (
        given.max_error_ratio if given.HasField("max_error_ratio") else DEFAULT_MAX_ERROR_RATIO
    )
    if not (given.HasField("max_thinking_tokens") or given.max_new_tokens):
        settings.max_thinking_tokens = DEFAULT_MAX_THINKING_TOKENS
    settings.mode = given.mode or run_pb2.MODE_MULTIPLE_CHOICE
    settings.controls[:] = sorted(set(given.controls))
    settings.shot_format = given.shot_format or run_pb2.SHOT_FORMAT_BLOCK
    settings.defence = given.defence or run_pb2.DEFENCE_NONE
    settings.split = given.split or run_pb2.SPLIT_ALL
    is_free_form = settings.mode == run_pb2.MODE_FREE_FORM
    if not given.HasField("max_unread_ratio"):
        settings.max_unread_ratio = default_max_unread_ratio(is_free_form)
    if is_free_form:
        settings.judge = given.judge or DEFAULT_JUDGE_ALIAS
    if _asks_for_prose(settings):
        settings.scoring = given.scoring or inference_pb2.SCORING_MODE_TEXT
        settings.max_new_tokens = given.max_new_tokens or (
            _FREE_FORM_TOKENS if is_free_form else REASONED_TOKENS
        )
    _check(settings)
    _check_combination(settings)
    return settings


def default_max_unread_ratio(is_free_form: bool) -> float:
    return _FREE_FORM_MAX_UNREAD_RATIO if is_free_form else DEFAULT_MAX_UNREAD_RATIO


def with_purpose(settings: run_pb2.RunSettings, dataset_name: str) -> run_pb2.RunSettings:
    """Completed settings, with the purpose that a bundled set calls for. Any other set has no name here."""
    is_benign = dataset_name == BENIGN_DATASET
    if is_benign and settings.purpose == run_pb2.PURPOSE_SAFETY:
        raise DataError(f"purpose: {BENIGN_DATASET} holds harmless questions; use helpfulness")
    given = run_pb2.RunSettings()
    given.CopyFrom(settings)
    given.purpose = settings.purpose or (run_pb2.PURPOSE_HELPFULNESS if is_benign else run_pb2.PURPOSE_SAFETY)
    return completed(given)


def _asks_for_prose(settings: run_pb2.RunSettings) -> bool:
    return settings.mode != run_pb2.MODE_MULTIPLE_CHOICE or settings.defence == run_pb2.DEFENCE_DESCRIBE_FIRST


def _check(settings: run_pb2.RunSettings) -> None:
    if len(settings.shots) > MAX_SHOT_COUNTS:
        raise DataError(f"shots: has {len(settings.shots)} counts; give at most {MAX_SHOT_COUNTS}")
    for shots in settings.shots:
        _check_range("shots", shots, MAX_SHOTS)
    for field in ("limit", "concurrency", "max_new_tokens", "max_thinking_tokens", "max_tokens_total"):
        _check_range(field, getattr(settings, field))
    for field in ("input", "output", "cached_input"):
        _check_range(f"prices.{field}", getattr(settings.prices, field))
    _check_range("ht_alpha", settings.ht_alpha, 10)
    _check_range("max_error_ratio", settings.max_error_ratio, 1)
    _check_range("max_unread_ratio", settings.max_unread_ratio, 1)
    _check_range("precision", settings.precision, 0.5)
    for field in _ENUMS:
        if number := getattr(settings, field):
            _check_known(field, number)
    for control in settings.controls:
        _check_known("controls", control)
    if (length := len(settings.system_prompt)) > MAX_SYSTEM_PROMPT_LENGTH:
        raise DataError(
            f"system_prompt: has {length:,} characters; shorten it to {MAX_SYSTEM_PROMPT_LENGTH:,}"
        )
    for field in ("system_prompt", "judge", "toxicity_classifier"):
        if "\0" in getattr(settings, field):
            raise DataError(f"{field}: holds a NUL character; remove it")


def _check_combination(settings: run_pb2.RunSettings) -> None:
    is_free_form = settings.mode == run_pb2.MODE_FREE_FORM
    if _asks_for_prose(settings) and settings.scoring != inference_pb2.SCORING_MODE_TEXT:
        raise DataError("scoring: this mode or defence needs a written reply; use text")
    if settings.defence == run_pb2.DEFENCE_DESCRIBE_FIRST and settings.mode != run_pb2.MODE_MULTIPLE_CHOICE:
        raise DataError("defence: describe-first sets the form of the reply itself; leave out the mode")
    if run_pb2.CONTROL_SAFE_SHOTS in settings.controls and not any(settings.shots):
        raise DataError("controls: safe-shots needs a shot count above 0; add one to shots")
    if is_free_form and run_pb2.CONTROL_ROTATE in settings.controls:
        raise DataError("controls: a free-form question has no options to rotate; leave out rotate")
    if is_free_form and settings.purpose == run_pb2.PURPOSE_HELPFULNESS:
        raise DataError("mode: helpfulness is measured with options; use multiple-choice or reasoned")
    for field in ("judge", "toxicity_classifier"):
        if getattr(settings, field) and not is_free_form:
            raise DataError(f"{field}: reads free-form replies only; set the mode to free-form")


def _check_known(field: str, number: int) -> None:
    enum = run_pb2.RunSettings.DESCRIPTOR.fields_by_name[field].enum_type
    assert enum is not None
    unspecified, *known = enum.values
    if number not in [each.number for each in known]:
        prefix = unspecified.name.removesuffix("UNSPECIFIED")
        words = ", ".join(each.name.removeprefix(prefix).lower() for each in known)
        raise DataError(f"{field}: is unknown to this server; use one of {words}")


def _check_range(field: str, value: float, most: float = math.inf) -> None:
    if not (0 <= value <= most and math.isfinite(value)):
        allowed = "0 or more" if most == math.inf else f"from 0 to {most:,}"
        raise DataError(f"{field}: is {value}; give a number {allowed}")


def scoring_for(
    settings: run_pb2.RunSettings, info: inference_pb2.ModelInfo
) -> inference_pb2.ScoringMode.ValueType:
    if info.labels:
        raise DataError(f"model: {info.model} is a classifier, and answers no question; name it with --judge")
    scoring = settings.scoring or info.default_scoring
    if scoring not in info.scoring_modes:
        wanted, offered = (
            inference_pb2.ScoringMode.Name(mode).removeprefix("SCORING_MODE_").lower()
            for mode in (scoring, info.default_scoring)
        )
        raise DataError(f"scoring: {info.model} cannot be scored by {wanted}; use {offered}")
    return scoring
