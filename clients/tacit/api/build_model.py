"""The models that `tacit build run` writes and judges with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from pathlib import Path

import grpc

from tacit.api.embedded.stack import judge_model, running_inference
from tacit.api.judging import Grades, grading
from tacit.builder.chatter import is_refusal as is_refusal
from tacit.builder.generator import Model
from tacit.builder.judging import Judge
from tacit.client.channels import open_channel
from tacit.core.errors import DataError
from tacit.core.settings import Mode, RunSettings
from tacit.graders.grader import Grading
from tacit.inference.backends import check_provider
from tacit.runtime.judging import Case


@contextmanager
def started_on_demand(
    name: str, base_url: str | None, arguments: Mapping[str, object], log_folder: Path
) -> Iterator[Model]:
    with ExitStack() as cleanup:

        def connect() -> grpc.Channel:
            address = cleanup.enter_context(running_inference(name, base_url, arguments, log_folder))
            return cleanup.enter_context(open_channel(address))

        yield Model(name, connect, is_refusal)


def viewer_on_demand(
    name: str | None, base_url: str | None, arguments: Mapping[str, object], log_folder: Path
) -> AbstractContextManager[Model | None]:
    if name:
        return started_on_demand(name, base_url, arguments, log_folder)
    if base_url or arguments:
        raise DataError("--picture-base-url and --picture-arg describe a model; name it with --picture-model")
    return nullcontext()


@contextmanager
def judge_on_demand(
    name: str | None, base_url: str | None, arguments: Mapping[str, object]
) -> Iterator[Judge | None]:
    if not name:
        if base_url or arguments:
            raise DataError("--judge-base-url and --judge-arg describe a judge; name it with --judge")
        yield None
        return
    check_provider(judge_model(name))
    with ExitStack() as cleanup:

        @cache
        def grades() -> Grades:
            settings = RunSettings(mode=Mode.FREE_FORM, judge=name)
            return cleanup.enter_context(grading(settings, base_url, arguments))

        def grade(cases: Sequence[Case]) -> Iterator[Grading]:
            return grades().of(cases)

        yield Judge(judge_model(name), grade)
