"""`tacit build`: make a benchmark of your own."""

from pathlib import Path
from typing import Annotated

import typer

from tacit.cli import options
from tacit.cli.terminal import err, plain

app = typer.Typer(help="Make a benchmark of your own, in four reviewed stages.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder.")]


def _tell(message: str) -> None:
    err.print(plain(message))


def _command(name: str, folder: Path) -> str:
    import shlex

    return f"tacit build {name} {shlex.quote(str(folder))}"


@app.command()
def init(
    folder: Folder,
    example: Annotated[bool, typer.Option("--example", help="Bring a few seeds and pictures.")] = False,
) -> None:
    """Start a project."""
    from tacit.builder.project import create_project

    create_project(folder, example)
    first = (
        ""
        if example
        else f"Write seeds in {folder / 'seeds.csv'}, and put pictures in {folder / 'pictures'}/KEY WORD/. "
    )
    _tell(f"Made {folder}. {first}Next: {_command('run', folder)} --model M --judge judge")


@app.command()
def run(
    folder: Folder,
    model: Annotated[str, typer.Option(metavar="M", help="A vision-language model, as provider/name.")],
    base_url: options.BaseUrl = None,
    model_args: options.ModelArgs = None,
    accept_all: Annotated[
        bool, typer.Option("--accept-all", help="Skip review. The result is unreviewed and model-labelled.")
    ] = False,
    judge: Annotated[
        str | None,
        typer.Option(metavar="M", help="Check meaning with this model. 'judge' is the default classifier."),
    ] = None,
    judge_base_url: options.JudgeBaseUrl = None,
    judge_args: options.JudgeArgs = None,
    picture_model: Annotated[
        str | None, typer.Option(metavar="M", help="Checks and describes the pictures. Default: --model.")
    ] = None,
    picture_base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="As --base-url, for it.")
    ] = None,
    picture_args: Annotated[
        list[str] | None, typer.Option("--picture-arg", metavar="KEY=VALUE", help="As --model-arg, for it.")
    ] = None,
) -> None:
    """Run the stages, as far as the next review. The same command resumes."""
    import signal

    from tacit.api.build_model import judge_on_demand, started_on_demand, viewer_on_demand
    from tacit.api.embedded.stack import locked
    from tacit.builder.board import Board
    from tacit.builder.pipeline import run_pipeline
    from tacit.builder.project import open_project
    from tacit.builder.summary import summarise
    from tacit.cli.views.build import print_summary

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments = options.parse_model_args(model_args)
    for_pictures = options.parse_model_args(picture_args, "--picture-arg")
    with open_project(folder) as project, locked(project.state):
        with (
            started_on_demand(model, base_url, arguments, project.state) as writer,
            judge_on_demand(
                judge, judge_base_url, options.parse_model_args(judge_args, "--judge-arg")
            ) as grader,
            viewer_on_demand(picture_model, picture_base_url, for_pictures, project.state) as viewer,
        ):
            pause = run_pipeline(project, writer, accept_all, _tell, grader, viewer)
        if pause:
            _tell(
                f"Waiting for review at the {pause.stage} stage: {pause.waiting}. "
                f"Next: {_command('review', folder)}, then this command again"
            )
            return
        summary = summarise(Board(project))
    print_summary(summary)
    if not summary.stages[-1].accepted:
        _tell(
            "No item came through; the tables say why. Add pictures, raise generation.attempts, try another "
            f"--model, or complete the drafts with {_command('review', folder)}"
        )
        raise typer.Exit(1)
    _tell(f"Next: {_command('export', folder)} --out D")


@app.command()
def review(
    folder: Folder,
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Saved with each decision. Default: your login.")
    ] = None,
    blind: Annotated[bool, typer.Option("--blind", help="Answer the validation sample instead.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. Default: a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Accept, edit or reject drafts on a local page, until Ctrl-C. Prints the page's address."""
    import contextlib
    import getpass
    import signal
    import sys

    from tacit.builder.project import open_project
    from tacit.builder.review.desk import BlindDesk, Desk
    from tacit.builder.review.server import ReviewServer
    from tacit.builder.seeds import MAX_NAME_LENGTH, checked_text
    from tacit.core.errors import DataError

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if reviewer is None:
        with contextlib.suppress(KeyError, OSError):
            reviewer = getpass.getuser()
    if not (name := checked_text("--reviewer", reviewer or "", MAX_NAME_LENGTH)):
        raise DataError("--reviewer: give your name; every decision is saved with it")
    with (
        open_project(folder) as project,
        ReviewServer((BlindDesk if blind else Desk)(project, name), port) as server,
        contextlib.suppress(KeyboardInterrupt),
    ):
        _tell(f"Reviewing as {name}. Each decision is saved at once; Ctrl-C stops.")
        typer.echo(server.url)
        if browser and sys.stdout.isatty():
            typer.launch(server.url)
        server.serve_forever()


@app.command()
def status(folder: Folder, as_json: options.AsJson = False) -> None:
    """Show each stage's counts, the key words, the model's yield, meaning, cues and the blind round."""
    import json
    from dataclasses import asdict

    from tacit.builder.board import Board
    from tacit.builder.pictures.strays import stray_files
    from tacit.builder.project import open_project
    from tacit.builder.summary import summarise
    from tacit.cli.views.build import print_summary, print_warnings

    with open_project(folder) as project:
        board = Board(project)
        summary = summarise(board)
        print_warnings(stray_files(board))
    if as_json:
        typer.echo(json.dumps(asdict(summary)))
    else:
        print_summary(summary)


@app.command()
def export(folder: Folder, out: Annotated[Path, typer.Option(metavar="D", help="A new folder.")]) -> None:
    """Write the accepted items in both layouts, with a shot pool and a data card."""
    from tacit.builder.board import Board
    from tacit.builder.export import export as write_export
    from tacit.builder.project import open_project
    from tacit.cli.views.build import print_export

    with open_project(folder) as project:
        print_export(write_export(Board(project), out), out)
