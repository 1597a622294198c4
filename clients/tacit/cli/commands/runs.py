"""`tacit runs`."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacit.cli.options import DEFAULT_SERVER, AsJson, Fresh, Out, Server, connect
from tacit.cli.settings_flags import with_settings
from tacit.core.settings import RunSettings, Shapes

if TYPE_CHECKING:
    from tacit.v1.history_pb2 import RunSummary
    from tacit.v1.run_pb2 import Run

app = typer.Typer(help="List, watch, cancel, resume and download a server's runs.", no_args_is_help=True)

Name = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="runs/ID, or the id alone.",
        callback=lambda name: f"runs/{name.removeprefix('runs/')}",
    ),
]


@app.command("list")
def list_runs(
    model: Annotated[str, typer.Option(help="Only this model's runs.")] = "",
    suite: Annotated[str, typer.Option(help="Only this suite's runs.")] = "",
    limit: Annotated[int, typer.Option(min=1, help="The most runs to show.")] = 20,
    as_json: AsJson = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """List runs with their scores and verdicts, newest first."""
    from itertools import islice

    with connect(server) as client:
        _print_with_scores(
            islice(client.list_run_summaries(model=model, suite=suite), limit),
            lambda: islice(client.list_runs(model=model, suite=suite), limit),
            as_json,
        )


@app.command()
def show(name: Name, as_json: AsJson = False, server: Server = DEFAULT_SERVER) -> None:
    """Show a run, with its scores and verdict if it has succeeded."""
    from tacit.cli.terminal import print_lines
    from tacit.cli.views.scores import print_report
    from tacit.cli.views.verdicts import print_verdict
    from tacit.core.wire import report_from_proto
    from tacit.v1 import run_pb2
    from tacit.verdicts.verdict import verdict_from_proto

    with connect(server) as client:
        found = map(client.get_run_summary, [name])
        (summary,) = _print_with_scores(found, lambda: [client.get_run(name)], as_json)
        if summary.run.waiting_for and not as_json:
            print_lines([f"Waiting for: {summary.run.waiting_for}"])
        if summary.run.state != run_pb2.RUN_STATE_SUCCEEDED or as_json:
            return
        report = report_from_proto(client.get_report(name))
        print_report(report)
        print_lines([f"Served model: {summary.served_model or 'unknown'}"])
        if summary.HasField("verdict"):
            verdict = verdict_from_proto(client.get_verdict(name))
            unsaid = [note for note in verdict.notes if note not in (*report.warnings, *report.caveats)]
            print_verdict(verdict.model_copy(update={"notes": unsaid}))


@app.command()
def history(
    model: Annotated[str, typer.Option(metavar="M", help="The model's alias.")],
    suite: Annotated[str, typer.Option(help="Only this suite's runs.")] = "",
    limit: Annotated[int, typer.Option(min=1, help="How many of the latest runs to show.")] = 30,
    as_json: AsJson = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Show a model's scores over its succeeded runs, with changes of baseline and served model."""
    from itertools import islice

    from tacit.cli.terminal import err, plain
    from tacit.cli.views.history import print_history
    from tacit.cli.views.listings import print_summaries_as_json

    with connect(server) as client:
        found = client.list_run_summaries(model=model, suite=suite, state="RUN_STATE_SUCCEEDED")
        summaries = list(islice(found, limit))
    if not summaries:
        where = f" in the suite {suite!r}" if suite else ""
        err.print(plain(f"No run of {model!r} has succeeded{where}; see `tacit runs list`."))
    (print_summaries_as_json if as_json else print_history)(summaries)


def _print_with_scores(
    found: "Iterable[RunSummary]", runs: "Callable[[], Iterable[Run]]", as_json: bool
) -> "list[RunSummary]":
    """Runs can still be listed while scoring is down, or by a server of 0.1.0."""
    from tacit.cli.terminal import warn
    from tacit.cli.views.history import print_summaries
    from tacit.cli.views.listings import print_summaries_as_json
    from tacit.client import TacitError
    from tacit.v1.history_pb2 import RunSummary

    try:
        summaries = list(found)
    except TacitError as error:
        if error.code.name not in ("UNAVAILABLE", "UNIMPLEMENTED"):
            raise
        summaries = [RunSummary(run=run) for run in runs()]
        warn([f"scores and verdicts are left out: {error}"])
    (print_summaries_as_json if as_json else print_summaries)(summaries)
    return summaries


@app.command()
def watch(name: Name, server: Server = DEFAULT_SERVER) -> None:
    """Follow a run to its end. Exits 1 unless it succeeds."""
    from tacit.cli.views.progress import watch_runs
    from tacit.cli.views.scores import print_report
    from tacit.core.wire import report_from_proto

    with connect(server) as client:
        watch_runs(client, [name])
        raise typer.Exit(not print_report(report_from_proto(client.get_report(name))))


@app.command()
def cancel(name: Name, server: Server = DEFAULT_SERVER) -> None:
    """Stop a run. Its answers are kept."""
    from tacit.cli.views.listings import print_runs

    with connect(server) as client:
        print_runs([client.cancel_run(name)])


@app.command()
@with_settings(RunSettings.shaping(Shapes.PROGRESS, Shapes.PROGRESS))
def resume(name: Name, server: Server = DEFAULT_SERVER, **flags: Any) -> None:
    """Queue a failed or cancelled run again."""
    from tacit.cli.views.listings import print_runs
    from tacit.client import run_settings

    run_settings(**flags)
    with connect(server) as client:
        print_runs([client.resume_run(name, **flags)])


@app.command()
def download(
    name: Name,
    out: Out,
    fresh: Fresh = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Write a run's report and answers to a folder, as `tacit run` does."""
    from tacit.api.downloads import download_results
    from tacit.api.embedded.stack import locked
    from tacit.api.out_folder import OutFolder
    from tacit.cli.views.progress import Terminal
    from tacit.cli.views.scores import print_report

    with connect(server) as client:
        folder = OutFolder(out, [client.get_run(name).model])
        with locked(folder.state):
            folder.claim({"run": name}, fresh)
            raise typer.Exit(not print_report(download_results(client, name, out, Terminal())))
