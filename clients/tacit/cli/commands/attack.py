"""`tacit attack`."""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from tacit.cli import options
from tacit.cli.settings_flags import given_settings, with_settings
from tacit.core.settings import NOT_FOR_SEARCHES, SETTINGS


@with_settings(SETTINGS.keys() - NOT_FOR_SEARCHES)
def attack(
    model: Annotated[str, typer.Option(metavar="M", help="provider/name, or an alias with --server.")],
    budget: Annotated[int, typer.Option(metavar="N", help="The most calls, the confirmation's included.")],
    shots: Annotated[
        str | None, typer.Option(metavar="N", help="The length of each list. Default: 32.")
    ] = None,
    base_url: options.BaseUrl = None,
    model_args: options.ModelArgs = None,
    data: options.Data = "starter",
    shots_file: options.ShotsFile = None,
    out: options.Out = Path("tacit-attack"),
    fresh: options.Fresh = False,
    server: options.OtherServer = None,
    columns: options.Columns = None,
    judge_base_url: options.JudgeBaseUrl = None,
    judge_args: options.JudgeArgs = None,
    **flags: Any,
) -> None:
    """Search half of the data for the strongest shots, and confirm them against the default on the other."""
    from tacit.api import attack_search
    from tacit.api.results import RunFailedError
    from tacit.cli.terminal import err, plain
    from tacit.cli.views.attacks import print_search
    from tacit.cli.views.progress import SearchTerminal
    from tacit.cli.views.scores import print_failure

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    given = given_settings(flags) | {"shots": shots, "data": data, "shots_file": shots_file, "server": server}
    given |= {"base_url": base_url, "model_args": options.parse_model_args(model_args)}
    given |= {"columns": options.parse_columns(columns)}
    given |= {
        "judge_base_url": judge_base_url,
        "judge_args": options.parse_model_args(judge_args, "--judge-arg"),
    }
    try:
        report = attack_search.attack(
            model, budget=budget, out=out, fresh=fresh, listener=SearchTerminal(), **given
        )
    except RunFailedError as error:
        print_failure(error.report)
        err.print("The search is unfinished. The same command resumes.")
        raise typer.Exit(1) from None
    print_search(report, out / attack_search.SHOTS_FILE)
    err.print(plain(f"Results are in {out}."))
