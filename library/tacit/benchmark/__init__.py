"""A released package. core/moved.toml lists its modules, and these functions have no other home."""

from collections.abc import Mapping
from pathlib import Path

import tacit.core.moved  # noqa: F401 (it finds the modules that have moved)
from tacit.core import wire
from tacit.core.report import settings_from_plain
from tacit.core.wire import SCORING_TO_PROTO, settings_from_proto, settings_to_proto
from tacit.datasets.dataset import BENIGN_DATASET
from tacit.datasets.files.text import read_prompt
from tacit.v1 import inference_pb2, run_pb2


def with_purpose(settings: run_pb2.RunSettings, dataset_name: str) -> run_pb2.RunSettings:
    return settings_to_proto(
        settings_from_proto(settings).for_data(is_harmless=dataset_name == BENIGN_DATASET)
    )


def variation_of(settings: Mapping[str, object]) -> str:
    return settings_from_plain(settings).variation


def read_system_prompt(path: Path | None) -> str | None:
    return read_prompt(path) if path else None


def scoring_for(settings: run_pb2.RunSettings, info: inference_pb2.ModelInfo) -> int:
    return int(SCORING_TO_PROTO[wire.scoring_for(settings_from_proto(settings), info)])
