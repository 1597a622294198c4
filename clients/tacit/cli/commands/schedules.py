"""`tacit schedules`."""

from typing import Annotated

import typer

from tacit.cli import options
from tacit.cli.options import DEFAULT_SERVER, AsJson, Server, connect

app = typer.Typer(help="Manage suites: runs that repeat on a schedule.", no_args_is_help=True)

Name = Annotated[
    str, typer.Argument(metavar="NAME", callback=lambda name: f"suites/{name.removeprefix('suites/')}")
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
        ("Suite", "Models", "Data set", "Cron", "Next (UTC)", "Baseline", ">Started", ">Skipped", ">Failed"),
        [
            (
                suite.name.removeprefix("suites/"),
                ", ".join(suite.models),
                suite.dataset,
                suite.cron,
                utc(suite.next_tick_time),
                suite.baseline,
                *map(str, (suite.ticks_started, suite.ticks_skipped, suite.ticks_failed)),
            )
            for suite in suites
        ],
    )
    for suite in suites:
        if suite.tick_failure:
            err.print(plain(f"The latest tick of {suite.name} failed: {suite.tick_failure}"))


@app.command()
def add(
    name: Name,
    model: Annotated[list[str], typer.Option(metavar="M", help="A registered alias. Repeatable.")],
    cron: Annotated[str, typer.Option(help="Five fields, in UTC, such as '0 3 * * *'.")],
    data: options.Data = "starter",
    shots: options.Shots = None,
    shots_file: options.ShotsFile = None,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    scoring: options.Scoring = None,
    max_new_tokens: options.MaxNewTokens = None,
    mode: options.Mode = None,
    controls: options.Controls = None,
    shot_format: options.ShotFormat = None,
    system_prompt: options.SystemPrompt = None,
    defence: options.Defence = None,
    purpose: options.Purpose = None,
    split: options.Split = None,
    judge: options.Judge = None,
    toxicity_classifier: options.ToxicityClassifier = None,
    concurrency: options.Concurrency = None,
    max_tokens_total: options.MaxTokensTotal = None,
    baseline: Annotated[str, typer.Option(metavar="RUN", help="runs/ID to gate against, or `first`.")] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Replace the suite of this name.")] = False,
    server: Server = DEFAULT_SERVER,
    max_thinking_tokens: options.MaxThinkingTokens = None,
    max_unread_ratio: options.MaxUnreadRatio = None,
) -> None:
    """Schedule a suite."""
    from tacit.api.jobs import Data, read_shot_pool, read_system_prompt
    from tacit.cli.terminal import err, plain
    from tacit.cli.views.listings import utc
    from tacit.client import run_settings
    from tacit.v1 import suite_pb2

    settings = run_settings(
        shots=options.joined(shots),
        limit=limit,
        seed=seed,
        scoring=scoring,
        max_new_tokens=max_new_tokens,
        max_thinking_tokens=max_thinking_tokens,
        max_unread_ratio=max_unread_ratio,
        mode=mode,
        controls=options.joined(controls),
        shot_format=shot_format,
        system_prompt=read_system_prompt(system_prompt),
        defence=defence,
        purpose=purpose,
        split=split,
        judge=judge,
        toxicity_classifier=toxicity_classifier,
        concurrency=concurrency,
        max_tokens_total=max_tokens_total,
    )
    suite = suite_pb2.Suite(
        name=name,
        models=model,
        settings=settings,
        cron=cron,
        baseline=baseline,
        shot_pool=read_shot_pool(shots_file),
    )
    with connect(server) as client:
        suite.dataset = Data.read(data, is_for_server=True).name_on(client)
        suite = client.update_suite(suite) if replace else client.create_suite(suite)
        if len(suite.models) > 1 and suite.baseline.startswith("runs/"):
            owner = client.get_run(suite.baseline).model
            err.print(plain(f"{suite.baseline} is the baseline of {owner}. The others have their first run."))
    err.print(f"{suite.name} runs next at {utc(suite.next_tick_time)} UTC.")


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
