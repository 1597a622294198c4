"""Flags that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

if TYPE_CHECKING:
    from tacit.client import Client

DEFAULT_SERVER = "127.0.0.1:50051"

Server = Annotated[str, typer.Option(metavar="HOST:PORT", envvar="TACIT_SERVER", help="The orchestrator.")]
ServerOfRuns = Annotated[
    str | None,
    typer.Option("--server", metavar="HOST:PORT", envvar="TACIT_SERVER", help="Where each runs/ID is."),
]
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
JudgeBaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="Where a remote judge is served.")]
JudgeArgs = Annotated[
    list[str] | None,
    typer.Option("--judge-arg", metavar="KEY=VALUE", help="As --model-arg, for the judge. Repeatable."),
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", envvar="TACIT_CONFIG", help="Settings, in YAML.")
]
Data = Annotated[
    str,
    typer.Option(
        metavar="D", help="starter, mdit, hf://OWNER/NAME, a file or folder, or a name on the server."
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=NAME",
        help="Read a field from this column, such as question=prompt. Repeatable.",
    ),
]
ShotsFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own shots, in the order to use.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print calls and tokens; ask no model.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Discard the run that is in --out.")]
OtherServer = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Use a running stack instead of starting one.")
]


def joined(values: Sequence[str] | str | None) -> str | None:
    """The values of a repeatable flag, each a list with commas, as one such list."""
    return values if isinstance(values, str) else ",".join(values) if values else None


def parse_model_args(pairs: Sequence[str] | None, flag: str = "--model-arg") -> dict[str, object]:
    from tacit.core.errors import DataError

    arguments: dict[str, object] = {}
    for number, pair in enumerate(pairs or (), start=1):
        key, equals, value = pair.partition("=")
        if not (equals and key.strip()):
            # The text is not repeated: it may be a key.
            raise DataError(f"{flag} number {number} is not KEY=VALUE; write it like dtype=float32")
        if arguments.setdefault(key.strip(), value) != value:
            raise DataError(
                f"{flag} number {number} sets an earlier one's key to another value; give it once. "
                "It applies to every --model"
            )
    return arguments


def parse_columns(pairs: Sequence[str] | None) -> dict[str, str]:
    from tacit.core.errors import DataError, quoted

    columns: dict[str, str] = {}
    for pair in pairs or ():
        field, equals, name = (part.strip() for part in pair.partition("="))
        if not (equals and field):
            raise DataError(f"--column: {quoted(pair)} is not FIELD=NAME; write it like question=prompt")
        if columns.setdefault(field.lower(), name) != name:
            raise DataError(f"--column: {quoted(field)} is given twice; give it once")
    return columns


def connect(server: str) -> "Client":
    from tacit.client import Client

    return Client(server)


class _Command(TyperCommand):
    """Refuses a flag that is given twice with different values. Typer would keep the last, without a word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        single = [p for p in self.params if isinstance(p, TyperOption) and not (p.multiple or p.is_flag)]
        # A trial parse, in which every flag collects its values.
        for option in single:
            option.multiple = True
        try:
            given = self.make_parser(ctx).parse_args(list(args))[0]
        finally:
            for option in single:
                option.multiple = False
        for option in single:
            if len(set(given.get(option.name or "", ()))) > 1:
                # The values are not repeated: one may hold a key.
                ctx.fail(f"{option.opts[0]} is given more than once, with different values; give it once")
        return super().parse_args(ctx, args)


def refuse_repeated_flags(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeated_flags(group.typer_instance)
