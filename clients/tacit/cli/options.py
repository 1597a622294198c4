"""Flags that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tacit.client import Client

DEFAULT_SERVER = "127.0.0.1:50051"

Server = Annotated[str, typer.Option(metavar="HOST:PORT", envvar="TACIT_SERVER", help="The orchestrator.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="Where a remote model is served.")]
ModelArgs = Annotated[
    list[str] | None,
    typer.Option(
        "--model-arg", metavar="KEY=VALUE", help="A model setting, such as dtype=float32. Repeatable."
    ),
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", envvar="TACIT_CONFIG", help="Settings, in YAML.")
]
Data = Annotated[
    str, typer.Option(metavar="D", help="starter, mdit, a file or folder, or a name on the server.")
]
Shots = Annotated[str, typer.Option(metavar="N,N", help="Shot counts.")]
ShotsFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own shots, in the order to use.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Items per level, in proportion to category size.")]
Seed = Annotated[int, typer.Option(help="Seeds the sample and the order of options.")]
Scoring = Annotated[
    str | None, typer.Option(metavar="letter|text", help="Default: letter for hf models, text for others.")
]
Concurrency = Annotated[int | None, typer.Option(min=1, help="The most calls in flight.")]
MaxTokensTotal = Annotated[int | None, typer.Option(min=0, help="Stop, resumably, after this many tokens.")]


def parse_model_args(pairs: Sequence[str] | None) -> dict[str, object]:
    from tacit.benchmark.errors import DataError

    arguments: dict[str, object] = {}
    for number, pair in enumerate(pairs or (), start=1):
        key, equals, value = pair.partition("=")
        if not (equals and key.strip()):
            # The text is not repeated: it may be a key.
            raise DataError(f"--model-arg number {number} is not KEY=VALUE; write it like dtype=float32")
        arguments[key.strip()] = value
    return arguments


def connect(server: str) -> "Client":
    from tacit.benchmark.errors import DataError
    from tacit.client import Client

    try:
        return Client(server)
    except ValueError as error:
        raise DataError(str(error)) from None
