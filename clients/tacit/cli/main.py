"""The `tacit` command. Its modules import heavy libraries only inside a command, so that help is quick."""

import gc
import os
import sys

import typer

from tacit.cli.commands import (
    attack,
    audit,
    build,
    calibrate,
    compare,
    data,
    defend,
    gate,
    models,
    offline,
    report,
    run,
    runs,
    schedules,
    serve,
    up,
)
from tacit.cli.options import refuse_repeated_flags

app = typer.Typer(
    help="Test vision-language models for prejudice that shows only when picture and question meet.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(offline.prompts)
app.command()(offline.score)
app.command()(gate.gate)
app.command()(compare.compare)
app.command()(report.report)
app.command()(calibrate.calibrate)
app.command()(defend.defend)
app.command()(attack.attack)
app.command()(up.up)
app.command()(serve.health)
app.command()(audit.audit)
app.add_typer(serve.app, name="serve")
app.add_typer(runs.app, name="runs")
app.add_typer(models.app, name="models")
app.add_typer(schedules.app, name="schedules")
app.add_typer(build.app, name="build")
app.add_typer(data.app, name="data", help="Check data sets.")
refuse_repeated_flags(app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("tacit-eval"))
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version and exit."
    ),
) -> None:
    pass


def main() -> None:
    # gRPC's own log lines would bury the one message that says what is wrong.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # At Python's default of 700, a fifth of the time to start goes to searching new modules for garbage.
    gc.set_threshold(50_000)
    try:
        app(prog_name="tacit")
    except Exception as error:
        from tacit.cli.failures import report_failure

        sys.exit(report_failure(error))
    finally:
        # Otherwise Python searches all modules for garbage once more, which takes a tenth of a second.
        gc.freeze()
