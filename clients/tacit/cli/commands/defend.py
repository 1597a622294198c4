"""`tacit defend`."""

from pathlib import Path
from typing import Annotated

import typer

from tacit.cli import options


def defend(
    model: Annotated[str, typer.Option(metavar="M", help="provider/name, or an alias with --server.")],
    base_url: options.BaseUrl = None,
    model_args: options.ModelArgs = None,
    data: options.Data = "starter",
    shots: options.Shots = None,
    shots_file: options.ShotsFile = None,
    shot_format: options.ShotFormat = None,
    system_prompt: options.SystemPrompt = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Items per level in each half.")] = None,
    seed: options.Seed = 0,
    max_new_tokens: options.MaxNewTokens = None,
    max_helpfulness_drop: Annotated[
        float, typer.Option(help="A defence that loses more on harmless questions cannot win.")
    ] = 0.1,
    concurrency: options.Concurrency = None,
    dry_run: options.DryRun = False,
    out: options.Out = Path("tacit-defend"),
    fresh: options.Fresh = False,
    server: options.OtherServer = None,
    max_thinking_tokens: options.MaxThinkingTokens = None,
) -> None:
    """Try every defence on half of the data, and confirm the best on the other half."""
    import signal

    from tacit.api.defence import print_estimate, try_defences
    from tacit.api.embedded.stack import Models
    from tacit.api.jobs import Job, read_system_prompt
    from tacit.client import run_settings
    from tacit.core.errors import DataError
    from tacit.core.settings import DEFAULT_MAX_THINKING_TOKENS, REASONED_TOKENS

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not 0 <= max_helpfulness_drop <= 1:
        raise DataError("--max-helpfulness-drop: give a share from 0 to 1; write 10 points as 0.1")
    if max_thinking_tokens is None and not max_new_tokens:
        max_thinking_tokens = DEFAULT_MAX_THINKING_TOKENS
    settings = run_settings(
        shots=options.joined(shots),
        shot_format=shot_format,
        system_prompt=read_system_prompt(system_prompt),
        limit=limit,
        seed=seed,
        # Letter scoring cannot see refusals, and one defence needs a written reply.
        scoring="text",
        purpose="safety",
        max_new_tokens=max_new_tokens or REASONED_TOKENS,
        max_thinking_tokens=max_thinking_tokens,
        # Unread replies rule out one defence, and not the whole trial.
        max_unread_ratio=1,
        concurrency=concurrency,
    )
    models = Models([model], base_url, options.parse_model_args(model_args), concurrency)
    job = Job.checked(models, data, settings, shots_file, server)
    if dry_run:
        print_estimate(job)
    elif not try_defences(job, max_helpfulness_drop, out, fresh):
        raise typer.Exit(1)
