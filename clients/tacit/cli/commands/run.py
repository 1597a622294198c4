"""`tacit run`."""

import signal
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from tacit.cli import options
from tacit.cli.commands.gate import exit_code
from tacit.cli.rule_flags import taken_rules, with_rules_of_new_runs
from tacit.cli.settings_flags import given_settings, with_settings
from tacit.core.settings import SETTINGS


@with_rules_of_new_runs
@with_settings(SETTINGS)
def run(
    model: Annotated[
        list[str], typer.Option(metavar="M", help="provider/name, or an alias with --server. Repeatable.")
    ],
    base_url: options.BaseUrls = None,
    model_args: options.ModelArgs = None,
    data: options.Data = "starter",
    shots_file: options.ShotsFile = None,
    dry_run: options.DryRun = False,
    out: options.Out = Path("tacit-out"),
    fresh: options.Fresh = False,
    server: options.OtherServer = None,
    columns: options.Columns = None,
    judge_base_url: options.JudgeBaseUrl = None,
    judge_args: options.JudgeArgs = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="RUN",
            help="Gate against this --out folder, or runs/ID with --server, and exit as the gate does.",
        ),
    ] = None,
    **flags: Any,
) -> None:
    """Evaluate a model. The same command again resumes an unfinished run."""
    from tacit.api.embedded import forks
    from tacit.api.embedded.stack import Models
    from tacit.api.evaluation import estimate_job, run_job
    from tacit.api.jobs import Job
    from tacit.cli.views.progress import Terminal
    from tacit.client import run_settings

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    forks.is_allowed = True
    rules = taken_rules(flags)
    settings = run_settings(**given_settings(flags))
    models = Models.paired(
        model, base_url, options.parse_model_args(model_args), settings.concurrency or None
    )
    models = replace(
        models, judge_base_url=judge_base_url, judge_args=options.parse_model_args(judge_args, "--judge-arg")
    )
    job = Job.checked(models, data, settings, shots_file, server, options.parse_columns(columns))
    job = job.gated(baseline, rules)
    results = [] if dry_run else run_job(job, out, fresh, Terminal())

    # Only now, so that the services start sooner.
    from tacit.cli.views.scores import print_estimate, print_result
    from tacit.cli.views.verdicts import print_verdict

    if dry_run:
        print_estimate(estimate_job(job), job.settings, bool(rules.get("until_decided")))
        return
    succeeded = []
    for result in results:
        succeeded.append(print_result(result))
        if result.verdict is not None:
            print_verdict(result.verdict)
    if job.gating:
        raise typer.Exit(exit_code(result.verdict for result in results))
    if not all(succeeded):
        raise typer.Exit(1)
