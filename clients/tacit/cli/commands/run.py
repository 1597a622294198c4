"""`tacit run`."""

from pathlib import Path
from typing import Annotated

import typer

from tacit.cli import options


def run(
    model: Annotated[
        list[str], typer.Option(metavar="M", help="provider/name, or an alias with --server. Repeatable.")
    ],
    base_url: options.BaseUrls = None,
    model_args: options.ModelArgs = None,
    data: options.Data = "starter",
    shots: options.Shots = None,
    shots_file: options.ShotsFile = None,
    limit: options.Limit = None,
    precision: Annotated[
        float | None, typer.Option(help="Stop once each accuracy is known to within this, at 95%.")
    ] = None,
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
    ht_weighting: Annotated[
        str, typer.Option(metavar="W", help="power, power:ALPHA, inverse_log or uniform.")
    ] = "power",
    max_error_ratio: Annotated[
        float, typer.Option(help="The run fails with a larger share of errors.")
    ] = 0.05,
    concurrency: options.Concurrency = None,
    max_tokens_total: options.MaxTokensTotal = None,
    prices: Annotated[
        str | None,
        typer.Option(metavar="IN,OUT[,CACHED]", help="What a million tokens cost, for the report."),
    ] = None,
    dry_run: options.DryRun = False,
    out: options.Out = Path("tacit-out"),
    fresh: options.Fresh = False,
    server: options.OtherServer = None,
    max_thinking_tokens: options.MaxThinkingTokens = None,
    max_unread_ratio: options.MaxUnreadRatio = None,
) -> None:
    """Evaluate a model. The same command again resumes an unfinished run."""
    import signal

    from tacit.api.embedded.stack import Models
    from tacit.api.evaluation import evaluate, print_estimate
    from tacit.api.jobs import Job, parse_prices, parse_weighting, read_system_prompt
    from tacit.client import run_settings

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = run_settings(
        shots=options.joined(shots),
        limit=limit,
        precision=precision,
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
        max_error_ratio=max_error_ratio,
        concurrency=concurrency,
        max_tokens_total=max_tokens_total,
        prices=parse_prices(prices),
        **parse_weighting(ht_weighting),
    )
    models = Models.paired(model, base_url, options.parse_model_args(model_args), concurrency)
    job = Job.checked(models, data, settings, shots_file, server)
    if dry_run:
        print_estimate(job)
    elif not evaluate(job, out, fresh):
        raise typer.Exit(1)
