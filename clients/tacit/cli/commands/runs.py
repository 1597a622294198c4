"""`tacit runs`."""

from typing import Annotated, Any

import typer

from tacit.cli.options import DEFAULT_SERVER, AsJson, Fresh, Out, Server, connect
from tacit.cli.settings_flags import with_settings
from tacit.core.settings import RunSettings, Shapes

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
    """List runs, newest first."""
    from itertools import islice

    from tacit.cli.views.listings import print_runs

    with connect(server) as client:
        print_runs(islice(client.list_runs(model=model, suite=suite), limit), as_json)


@app.command()
def show(name: Name, as_json: AsJson = False, server: Server = DEFAULT_SERVER) -> None:
    """Show a run, with its scores if it has succeeded."""
    from tacit.cli.views.listings import print_runs
    from tacit.cli.views.scores import print_report
    from tacit.core.wire import report_from_proto
    from tacit.v1 import run_pb2

    with connect(server) as client:
        run = client.get_run(name)
        print_runs([run], as_json)
        if run.state == run_pb2.RUN_STATE_SUCCEEDED and not as_json:
            print_report(report_from_proto(client.get_report(name)))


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
