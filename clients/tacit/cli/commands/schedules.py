"""`tacit schedules`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacit.cli import options
from tacit.cli.options import DEFAULT_SERVER, AsJson, Server, connect
from tacit.cli.rule_flags import taken_rules, with_rules_of_new_runs
from tacit.cli.settings_flags import given_settings, with_settings
from tacit.core.settings import SETTINGS

if TYPE_CHECKING:
    from tacit.client import Client
    from tacit.v1.suite_pb2 import Suite

app = typer.Typer(help="Manage suites: runs that repeat on a schedule.", no_args_is_help=True)

Name = Annotated[
    str, typer.Argument(metavar="NAME", callback=lambda name: f"suites/{name.removeprefix('suites/')}")
]

_BASELINE = typer.Option(metavar="RUN", help="runs/ID to gate against, or `first`.")
_CRON = typer.Option(help="Five fields, in UTC, such as '0 3 * * *'.")
_MODELS = typer.Option(metavar="M", help="A registered alias. Repeatable.")
HelpfulnessData = Annotated[
    str | None,
    typer.Option(metavar="D", help="Harmless questions for the same verdict, such as starter-benign."),
]
Webhooks = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A webhook in the server's settings. Repeatable.")
]


@app.command("list")
def list_suites(as_json: AsJson = False, server: Server = DEFAULT_SERVER) -> None:
    """List the suites, with their ticks so far."""
    from tacit.cli.terminal import err, plain, print_table
    from tacit.cli.views.listings import print_json, utc

    with connect(server) as client:
        suites = list(client.list_suites())
    if as_json:
        print_json(suites)
        return
    print_table(
        (
            "Suite",
            "Models",
            "Data set",
            "Cron",
            "Next (UTC)",
            "Baseline",
            "Now",
            ">Started",
            ">Skipped",
            ">Failed",
        ),
        [
            (
                suite.name.removeprefix("suites/"),
                ", ".join(suite.models),
                suite.dataset,
                suite.cron,
                utc(suite.next_tick_time),
                suite.baseline,
                ", ".join(suite.baselines.get(model, "none") for model in suite.models if suite.baselines),
                *map(str, (suite.ticks_started, suite.ticks_skipped, suite.ticks_failed)),
            )
            for suite in suites
        ],
    )
    for suite in suites:
        if suite.tick_failure:
            err.print(plain(f"The latest tick of {suite.name} failed: {suite.tick_failure}"))


@app.command()
@with_rules_of_new_runs
@with_settings(SETTINGS.keys() - {"precision"})
def add(
    name: Name,
    model: Annotated[list[str], _MODELS],
    cron: Annotated[str, _CRON],
    data: options.Data = "starter",
    shots_file: options.ShotsFile = None,
    baseline: Annotated[str, _BASELINE] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Replace the suite of this name.")] = False,
    server: Server = DEFAULT_SERVER,
    columns: options.Columns = None,
    helpfulness_dataset: HelpfulnessData = None,
    webhook: Webhooks = None,
    **flags: Any,
) -> None:
    """Schedule a suite."""
    from tacit.api.suites import wanted_suite

    fields = {"models": model, "cron": cron, "baseline": baseline, "webhooks": webhook}
    fields |= {"dataset": data, "helpfulness_dataset": helpfulness_dataset}
    given = {**fields, "shot_pool": shots_file, **taken_rules(flags), **given_settings(flags)}
    with connect(server) as client:
        _save(client, wanted_suite(client, name, given, options.parse_columns(columns)), is_new=not replace)


@app.command()
@with_rules_of_new_runs
@with_settings(SETTINGS.keys() - {"precision"})
def edit(
    name: Name,
    model: Annotated[list[str] | None, _MODELS] = None,
    cron: Annotated[str | None, _CRON] = None,
    data: Annotated[str | None, typer.Option(metavar="D", help="As for `add`.")] = None,
    shots_file: options.ShotsFile = None,
    baseline: Annotated[str | None, _BASELINE] = None,
    server: Server = DEFAULT_SERVER,
    columns: options.Columns = None,
    helpfulness_dataset: HelpfulnessData = None,
    webhook: Webhooks = None,
    clear: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD", help="Put a field back to its default, such as limit or baseline. Repeatable."
        ),
    ] = None,
    **flags: Any,
) -> None:
    """Change only what the flags name. A repeatable flag replaces its whole list."""
    from tacit.api.suites import edited_fields, wanted_suite

    fields = {"models": model, "cron": cron, "baseline": baseline, "webhooks": webhook}
    fields |= {"dataset": data, "helpfulness_dataset": helpfulness_dataset}
    given = {**fields, "shot_pool": shots_file, **taken_rules(flags), **given_settings(flags)}
    paths = edited_fields(given, clear or ())
    with connect(server) as client:
        _save(client, wanted_suite(client, name, given, options.parse_columns(columns)), paths=paths)


def _save(client: "Client", wanted: "Suite", is_new: bool = False, paths: Sequence[str] = ()) -> None:
    from tacit.cli.terminal import err, plain
    from tacit.cli.views.listings import utc

    before = {} if is_new else dict(client.get_suite(wanted.name).baselines)
    suite = client.create_suite(wanted) if is_new else client.update_suite(wanted, paths)
    if len(suite.models) > 1 and wanted.baseline.startswith("runs/"):
        owner = client.get_run(suite.baseline).model
        err.print(plain(f"{suite.baseline} is the baseline of {owner}. The others have their first run."))
    for model, old in before.items():
        if model in suite.models and (new := suite.baselines.get(model)) != old:
            now = f"is {new}" if new else "has none, so its next run is not gated against one"
            err.print(plain(f"The baseline of {model} was {old}. Now it {now}.", "yellow"))
    err.print(f"{suite.name} runs next at {utc(suite.next_tick_time)} UTC.")


@app.command()
def promote(
    name: Name,
    model: Annotated[str, typer.Option(metavar="M", help="One of the suite's models.")],
    run: Annotated[
        str, typer.Argument(metavar="[RUN]", help="runs/ID. Default: its latest succeeded run.")
    ] = "",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")] = "",
    server: Server = DEFAULT_SERVER,
) -> None:
    """Make a run the baseline of its model in a suite."""
    from tacit.cli.terminal import print_lines

    with connect(server) as client:
        done = client.promote_baseline(name, model, run and f"runs/{run.removeprefix('runs/')}", reason)
    before = f" It was {done.previous}." if done.previous not in ("", done.run) else ""
    print_lines([f"The baseline of {model} in {name} is {done.run}.{before}"])


@app.command()
def promotions(
    name: Name,
    model: Annotated[str, typer.Option(metavar="M", help="Only this model's.")] = "",
    as_json: AsJson = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """List a suite's promotions, newest first."""
    from tacit.cli.terminal import print_table
    from tacit.cli.views.listings import print_json, utc

    with connect(server) as client:
        found = list(client.list_promotions(name, model=model))
    if as_json:
        print_json(found)
        return
    print_table(
        ("Promoted (UTC)", "By", "Model", "Run", "Baseline before", "Until (UTC)", "Reason"),
        [
            (
                utc(each.create_time),
                each.creator,
                each.model,
                each.run,
                each.previous,
                utc(each.end_time) if each.HasField("end_time") else "now",
                each.reason,
            )
            for each in found
        ],
    )


@app.command()
def trigger(name: Name, server: Server = DEFAULT_SERVER) -> None:
    """Start a suite's runs now."""
    from tacit.cli.views.listings import print_runs

    with connect(server) as client:
        print_runs(client.trigger_suite(name))


@app.command()
def remove(name: Name, server: Server = DEFAULT_SERVER) -> None:
    """Remove a suite and its metric series. Its runs stay."""
    with connect(server) as client:
        client.delete_suite(name)
