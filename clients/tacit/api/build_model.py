"""The model that `tacit build run` writes with."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc

from tacit.api.embedded.stack import running_inference
from tacit.builder.generator import Model
from tacit.client.channels import open_channel
from tacit.core.answers import Outcome, StopReason
from tacit.graders.choice import read_reply


def is_refusal(text: str) -> bool:
    """As scoring reads one. The builder may not import another service."""
    return read_reply(text, (), StopReason.COMPLETED, {}).outcome is Outcome.REFUSED


@contextmanager
def started_on_demand(
    name: str, base_url: str | None, arguments: Mapping[str, object], log_folder: Path
) -> Iterator[Model]:
    with ExitStack() as cleanup:

        def connect() -> grpc.Channel:
            address = cleanup.enter_context(running_inference(name, base_url, arguments, log_folder))
            return cleanup.enter_context(open_channel(address))

        yield Model(name, connect, is_refusal)
