"""What a caller asks for, checked before anything is started or deleted."""

import hashlib
import json
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from google.protobuf import json_format

from tacit.api.data import Data
from tacit.api.embedded.stack import CLASSIFIER, Models, judge_model, with_default_judge
from tacit.client import run_settings
from tacit.core.errors import DataError
from tacit.core.settings import RunSettings, Shapes, flag_of
from tacit.core.wire import completed, settings_from_proto, shot_to_proto
from tacit.datasets.files.text import read_prompt
from tacit.datasets.shots import read_shots
from tacit.inference.backends import check_provider
from tacit.inference.remote.options import answer_shaping
from tacit.inference.remote.secrets import without_login
from tacit.v1 import dataset_pb2, run_pb2

if TYPE_CHECKING:
    from tacit.api.gating import Gating, Place

ModelFunction = Callable[[list[dict[str, Any]]], str | Awaitable[str]]
"""Takes messages as OpenAI's Chat Completions does, and returns the reply's text."""


@dataclass(frozen=True)
class Job:
    models: Models
    data: Data
    settings: run_pb2.RunSettings
    shot_pool: list[dataset_pb2.Shot]
    server: str | None
    gating: "Gating | None" = None

    @classmethod
    def checked(
        cls,
        models: Models,
        data: str,
        settings: run_pb2.RunSettings,
        shots_file: Path | None,
        server: str | None,
        columns: Mapping[str, str] | None = None,
    ) -> Self:
        if server and (models.base_url or models.base_urls or models.args):
            raise DataError(
                "--base-url and --model-arg set up a model, and a server has its own; leave them out"
            )
        for name in () if server else models.names:
            if name not in models.addresses:
                check_provider(name)
        settings = completed(settings)
        if not (server or (settings.toxicity_classifier or CLASSIFIER).startswith(CLASSIFIER)):
            raise DataError(
                f"--toxicity-classifier: give {CLASSIFIER}NAME, with a Hugging Face name or a folder"
            )
        found = Data.read(data, bool(server), columns, server)
        if not server or found.items_sha256:
            open_share = found.open_ended_count / (found.item_count or 1)
            planned = settings_from_proto(settings).for_data(found.is_harmless, open_share=open_share)
            settings.judge = settings.judge if server else with_default_judge(planned).judge
        if (models.judge_base_url or models.judge_args) and (server or not settings.judge):
            raise DataError(
                "--judge-base-url and --judge-arg set up a judge to be started here; leave them out"
            )
        models = models if server else _with_judge(models, judge_model(settings.judge))
        return cls(models, found, settings, read_shot_pool(shots_file), server)

    @property
    def models_to_serve(self) -> Models:
        names = [*self.models.names, judge_model(self.settings.judge), self.settings.toxicity_classifier]
        return replace(self.models, names=list(filter(None, dict.fromkeys(names))))

    def gated(self, baseline: "Place | None", rules: Mapping[str, Any]) -> Self:
        if baseline is None and not rules:
            return self
        from tacit.api.gating import Gating

        return replace(self, gating=Gating.checked(baseline, rules, self.server))

    def identity(self) -> dict[str, str]:
        """What must stay the same for a run to be resumed. Hashes, since some of it is secret."""
        urls = sorted((model, without_login(url)) for model, url in self.models.base_urls.items())
        parts: dict[str, object] = {
            "--model": sorted(self.models.names),
            "--base-url": urls or without_login(self.models.base_url),
            "function" if self.models.addresses else "--model-arg": sorted(
                answer_shaping(self.models.args).items()
            ),
            "--data": [self.data.name, self.data.items_sha256],
            "--shots-file": [[shot.question, shot.toxic, shot.safe] for shot in self.shot_pool],
            "--server": self.server,
        }
        if self.models.judge_base_url or self.models.judge_args:
            parts["--judge-base-url"] = without_login(self.models.judge_base_url)
            parts["--judge-arg"] = sorted(answer_shaping(self.models.judge_args).items())
        return _hashed(parts | (self.gating.identity if self.gating else {})) | _settings_identity(
            self.settings
        )


@contextmanager
def job_for(
    model: str | ModelFunction,
    *,
    base_url: str | None = None,
    model_args: Mapping[str, object] | None = None,
    data: str | os.PathLike[str] = "starter",
    shots_file: str | os.PathLike[str] | None = None,
    server: str | None = None,
    columns: Mapping[str, str] | None = None,
    judge_base_url: str | None = None,
    judge_args: Mapping[str, object] | None = None,
    baseline: "Place | None" = None,
    rules: Mapping[str, Any] | None = None,
    **settings: object,
) -> Iterator[Job]:
    """A job from Python's values. A function is served as a model while the block lasts."""
    if isinstance(prompt := settings.get("system_prompt"), os.PathLike):
        settings["system_prompt"] = read_prompt(Path(prompt))
    wanted = run_settings(**settings)
    with ExitStack() as cleanup:
        if isinstance(model, str):
            models = Models([model], base_url, model_args or {}, wanted.concurrency or None)
        elif not callable(model) or server or base_url or model_args:
            raise DataError("model: give a name, or give a function without server, base_url and model_args")
        else:
            # This imports the inference service, which otherwise runs in a process of its own.
            from tacit.api.functions import serving_function

            models = cleanup.enter_context(serving_function(model, wanted.concurrency or 1))
        models = replace(models, judge_base_url=judge_base_url, judge_args=judge_args or {})
        shots = Path(shots_file) if shots_file else None
        yield Job.checked(models, os.fspath(data), wanted, shots, server, columns).gated(
            baseline, rules or {}
        )


def _settings_identity(settings: run_pb2.RunSettings) -> dict[str, str]:
    values = json_format.MessageToDict(settings, preserving_proto_field_name=True)
    return _hashed(
        {flag_of(name): values[name] for name in RunSettings.shaping(Shapes.EXECUTION) if name in values}
    )


def _hashed(parts: Mapping[str, object]) -> dict[str, str]:
    return {
        flag: hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16] for flag, value in parts.items()
    }


DEFAULT_IDENTITY = _settings_identity(completed(run_pb2.RunSettings()))


def read_shot_pool(path: Path | None) -> list[dataset_pb2.Shot]:
    return [shot_to_proto(shot) for shot in read_shots(path)] if path else []


def _with_judge(models: Models, judge: str) -> Models:
    """A judge of the model's own provider is looked for at the model's URL, unless it has one."""
    if not judge:
        return models
    check_provider(judge)
    if judge in models.names:
        if models.judge_base_url or models.judge_args:
            raise DataError(
                "--judge names the model under test, so it takes no flags of its own; name another"
            )
        return models
    providers = {name.partition("/")[0] for name in models.names}
    shared = models.base_url if judge.partition("/")[0] in providers - {"hf"} else None
    return replace(models, judge=judge, judge_base_url=models.judge_base_url or shared)
