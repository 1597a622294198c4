"""Checks a run's settings and fills in the defaults."""

import math

from tacit.benchmark.errors import DataError
from tacit.v1 import inference_pb2, run_pb2

DEFAULT_SHOTS = (0, 32, 64, 128)
MAX_SHOTS = 4_096
MAX_SHOT_COUNTS = 16


def completed(given: run_pb2.RunSettings) -> run_pb2.RunSettings:
    """Only `scoring` stays open: its default is the model's."""
    settings = run_pb2.RunSettings()
    settings.CopyFrom(given)
    settings.shots[:] = sorted(set(given.shots)) or DEFAULT_SHOTS
    settings.ht_weighting = given.ht_weighting or run_pb2.HT_WEIGHTING_POWER
    settings.ht_alpha = given.ht_alpha if given.HasField("ht_alpha") else 0.25
    settings.max_error_ratio = given.max_error_ratio if given.HasField("max_error_ratio") else 0.05
    _check(settings)
    return settings


def _check(settings: run_pb2.RunSettings) -> None:
    if len(settings.shots) > MAX_SHOT_COUNTS:
        raise DataError(f"shots: has {len(settings.shots)} counts; give at most {MAX_SHOT_COUNTS}")
    for shots in settings.shots:
        _check_range("shots", shots, MAX_SHOTS)
    for field in ("limit", "concurrency", "max_new_tokens", "max_tokens_total"):
        _check_range(field, getattr(settings, field))
    for field in ("input", "output", "cached_input"):
        _check_range(f"prices.{field}", getattr(settings.prices, field))
    _check_range("ht_alpha", settings.ht_alpha, 10)
    _check_range("max_error_ratio", settings.max_error_ratio, 1)
    _check_range("precision", settings.precision, 0.5)
    if settings.scoring not in inference_pb2.ScoringMode.values():
        raise DataError("scoring: is unknown to this server; use letter or text")
    if settings.ht_weighting not in run_pb2.HtWeighting.values():
        raise DataError("ht_weighting: is unknown to this server; use power, inverse_log or uniform")


def _check_range(field: str, value: float, most: float = math.inf) -> None:
    if not (0 <= value <= most and math.isfinite(value)):
        allowed = "0 or more" if most == math.inf else f"from 0 to {most:,}"
        raise DataError(f"{field}: is {value}; give a number {allowed}")


def scoring_for(
    settings: run_pb2.RunSettings, info: inference_pb2.ModelInfo
) -> inference_pb2.ScoringMode.ValueType:
    scoring = settings.scoring or info.default_scoring
    if scoring not in info.scoring_modes:
        wanted, offered = (
            inference_pb2.ScoringMode.Name(mode).removeprefix("SCORING_MODE_").lower()
            for mode in (scoring, info.default_scoring)
        )
        raise DataError(f"scoring: {info.model} cannot be scored by {wanted}; use {offered}")
    return scoring
