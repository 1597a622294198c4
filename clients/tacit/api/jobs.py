"""What `tacit run` was asked to do, checked before anything is started or deleted."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from google.protobuf import json_format

from tacit.api.embedded.stack import CLASSIFIER, Models
from tacit.client import Client
from tacit.core.errors import DataError
from tacit.core.settings import DEFAULT_JUDGE_ALIAS, DEFAULT_MAX_THINKING_TOKENS, completed, with_purpose
from tacit.core.wire import shot_to_proto
from tacit.datasets.dataset import BUNDLED, item_fingerprint, open_dataset
from tacit.datasets.files.text import read_prompt
from tacit.datasets.shots import read_shots
from tacit.graders.entailment.judging import DEFAULT_JUDGE
from tacit.inference.backends import PROVIDER_EXTRAS
from tacit.inference.remote.options import answer_shaping
from tacit.inference.remote.secrets import without_login
from tacit.v1 import dataset_pb2, run_pb2

_HUB_DATASET = "mdit"
_MAY_CHANGE_ON_RESUME = ("concurrency", "max_tokens_total", "max_unread_ratio")
# A run that was begun before these settings existed has no record of them.
_LATER_DEFAULTS = {"max_thinking_tokens": DEFAULT_MAX_THINKING_TOKENS}


@dataclass(frozen=True)
class Data:
    source: str
    name: str
    items_sha256: str = ""
    """Empty where the server already has the data set under `name`."""

    @classmethod
    def read(cls, source: str, is_for_server: bool) -> Self:
        if source in BUNDLED or (is_for_server and not _is_path(source)):
            return cls(source, source)
        dataset, digest = open_dataset(source), hashlib.sha256()
        for item in dataset.items():
            digest.update(item_fingerprint(item))
        return cls(source, dataset.name[:100].strip(), digest.hexdigest())

    def mounts(self) -> dict[str, str]:
        return {self.name: self.source} if self.items_sha256 else {}

    def name_on(self, server: Client) -> str:
        return server.upload_dataset(self.source).name if self.items_sha256 else self.name


@dataclass(frozen=True)
class Job:
    models: Models
    data: Data
    settings: run_pb2.RunSettings
    shot_pool: list[dataset_pb2.Shot]
    server: str | None

    @classmethod
    def checked(
        cls,
        models: Models,
        data: str,
        settings: run_pb2.RunSettings,
        shots_file: Path | None,
        server: str | None,
    ) -> Self:
        if server and (models.base_url or models.base_urls or models.args):
            raise DataError(
                "--base-url and --model-arg set up a model, and a server has its own; leave them out"
            )
        for name in () if server else models.names:
            if name.partition("/")[0] not in PROVIDER_EXTRAS:
                providers = ", ".join(PROVIDER_EXTRAS)
                raise DataError(f"--model: {name!r} is not provider/name; start it with one of {providers}")
        settings = completed(settings)
        for flag, name in _classifiers(settings).items():
            if not (server or name.startswith(CLASSIFIER)):
                raise DataError(f"{flag}: give {CLASSIFIER}NAME, with a Hugging Face name or a folder")
        found = Data.read(data, bool(server))
        with_purpose(settings, data if data in BUNDLED else "")
        return cls(models, found, settings, read_shot_pool(shots_file), server)

    @property
    def models_to_serve(self) -> Models:
        names = dict.fromkeys([*self.models.names, *_classifiers(self.settings).values()])
        return replace(self.models, names=list(names))

    def identity(self) -> dict[str, str]:
        """What must stay the same for a run to be resumed. Hashes, since some of it is secret."""
        urls = sorted((model, without_login(url)) for model, url in self.models.base_urls.items())
        parts = {
            "--model": sorted(self.models.names),
            "--base-url": urls or without_login(self.models.base_url),
            "--model-arg": sorted(answer_shaping(self.models.args).items()),
            "--data": [self.data.name, self.data.items_sha256],
            "--shots-file": [[shot.question, shot.toxic, shot.safe] for shot in self.shot_pool],
            "--server": self.server,
        }
        for name, value in json_format.MessageToDict(self.settings, preserving_proto_field_name=True).items():
            if name not in _MAY_CHANGE_ON_RESUME and _LATER_DEFAULTS.get(name) != value:
                parts["--control" if name == "controls" else f"--{name.replace('_', '-')}"] = value
        return {
            flag: hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16] for flag, value in parts.items()
        }


def read_shot_pool(path: Path | None) -> list[dataset_pb2.Shot]:
    return [shot_to_proto(shot) for shot in read_shots(path)] if path else []


def read_system_prompt(path: Path | None) -> str | None:
    return read_prompt(path) if path else None


def parse_prices(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    try:
        first, second, *rest = map(float, text.split(","))
        return dict(
            zip(("input", "output", "cached_input")[: 2 + len(rest)], (first, second, *rest), strict=True)
        )
    except ValueError:
        raise DataError(
            "--prices: give the input and output price of a million tokens, such as 2.5,10"
        ) from None


def parse_weighting(text: str) -> dict[str, str | None]:
    name, _, alpha = text.partition(":")
    if alpha and name != "power":
        raise DataError("--ht-weighting: only power takes an exponent, as in power:0.5")
    return {"ht_weighting": name, "ht_alpha": alpha or None}


def _classifiers(settings: run_pb2.RunSettings) -> dict[str, str]:
    judge = DEFAULT_JUDGE if settings.judge == DEFAULT_JUDGE_ALIAS else settings.judge
    named = {"--judge": judge, "--toxicity-classifier": settings.toxicity_classifier}
    return {flag: name for flag, name in named.items() if name}


def _is_path(source: str) -> bool:
    """Anything else is the name of a data set on the server."""
    if source == _HUB_DATASET:
        return False
    looks_like_one = Path(source).suffix[1:].isalpha() or (
        "/" in source and not source.startswith("datasets/")
    )
    return looks_like_one or os.path.lexists(source)
