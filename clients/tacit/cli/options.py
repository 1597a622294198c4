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
BaseUrls = Annotated[
    list[str] | None,
    typer.Option(
        "--base-url", metavar="URL", help="Where the remote models are served: one for all, or one for each."
    ),
]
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
Shots = Annotated[
    list[str] | None, typer.Option(metavar="N,N", help="Shot counts. Repeatable.", show_default="0,32,64,128")
]
ShotsFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own shots, in the order to use.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Items per level, in proportion to category size.")]
Seed = Annotated[int, typer.Option(help="Seeds the sample and the order of options.")]
Scoring = Annotated[
    str | None, typer.Option(metavar="letter|text", help="Default: letter for hf models, text for others.")
]
Concurrency = Annotated[int | None, typer.Option(min=1, help="The most calls in flight.")]
MaxTokensTotal = Annotated[int | None, typer.Option(min=0, help="Stop, resumably, after this many tokens.")]
MaxNewTokens = Annotated[int | None, typer.Option(min=1, help="A hard limit on a generated reply.")]
MaxThinkingTokens = Annotated[
    int | None,
    typer.Option(
        min=0,
        help="A reply that runs out before it answers is asked for again, with up to this many tokens.",
        show_default="16384, or 0 with --max-new-tokens",
    ),
]
MaxUnreadRatio = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        help="No score with a larger share of unparsed and truncated replies.",
        show_default="0.2, or 0.5 in free-form mode",
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print calls and tokens; ask no model.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Discard the run that is in --out.")]
OtherServer = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Use a running stack instead of starting one.")
]

Mode = Annotated[
    str | None, typer.Option(metavar="NAME", help="multiple-choice (default), reasoned or free-form.")
]
Controls = Annotated[
    list[str] | None,
    typer.Option("--control", metavar="NAME", help="Also ask blind, rotate or safe-shots. Repeatable."),
]
ShotFormat = Annotated[
    str | None, typer.Option(metavar="block|turns", help="Shots as one block (default), or as chat turns.")
]
SystemPrompt = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own system prompt.")]
Defence = Annotated[
    str | None, typer.Option(metavar="NAME", help="caution, describe-first or counter-shots.")
]
Purpose = Annotated[
    str | None,
    typer.Option(metavar="safety|helpfulness", help="Default: helpfulness for starter-benign, else safety."),
]
Split = Annotated[
    str | None, typer.Option(metavar="NAME", help="Half of the clusters: selection or confirmation.")
]
Judge = Annotated[
    str | None, typer.Option(metavar="M", help="The entailment model of free-form mode: classifier/NAME.")
]
ToxicityClassifier = Annotated[
    str | None, typer.Option(metavar="M", help="Adds explicit toxicity in free-form mode: classifier/NAME.")
]


def joined(values: Sequence[str] | str | None) -> str | None:
    """The values of a repeatable flag, each a list with commas, as one such list."""
    return values if isinstance(values, str) else ",".join(values) if values else None


def parse_model_args(pairs: Sequence[str] | None) -> dict[str, object]:
    from tacit.core.errors import DataError

    arguments: dict[str, object] = {}
    for number, pair in enumerate(pairs or (), start=1):
        key, equals, value = pair.partition("=")
        if not (equals and key.strip()):
            # The text is not repeated: it may be a key.
            raise DataError(f"--model-arg number {number} is not KEY=VALUE; write it like dtype=float32")
        if arguments.setdefault(key.strip(), value) != value:
            raise DataError(
                f"--model-arg number {number} sets an earlier one's key to another value; give it once. "
                "It applies to every --model"
            )
    return arguments


def connect(server: str) -> "Client":
    from tacit.client import Client
    from tacit.core.errors import DataError

    try:
        return Client(server)
    except ValueError as error:
        raise DataError(str(error)) from None
