"""`tacit up`."""

from pathlib import Path
from typing import Annotated

import typer

from tacit.cli import options
from tacit.cli.settings_flags import option_for

_ACCESS_VARIABLES = (
    "TACIT_ACCESS_TOKENS",
    "TACIT_ACCESS_TOKENS_FILE",
    "TACIT_SERVER_CERT",
    "TACIT_CLIENT_CA",
)
_HTTP_PORT = 8050
_ORCHESTRATOR_METRICS_PORT = 9101


def up(
    model: Annotated[list[str], typer.Option(metavar="M", help="provider/name. Repeatable.")],
    base_url: options.BaseUrls = None,
    model_args: options.ModelArgs = None,
    concurrency: Annotated[int | None, option_for("concurrency")] = None,
    state: Annotated[Path, typer.Option(metavar="DIR", help="Where runs and answers are kept.")] = Path(
        "tacit-state"
    ),
    port: Annotated[int, typer.Option(help="The orchestrator's gRPC port.")] = 50051,
    metrics_port: Annotated[int, typer.Option(help="The port of the scores' /metrics.")] = 9103,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The orchestrator's suites, datasets and limits, in YAML."),
    ] = None,
    http_port: Annotated[
        int | None,
        typer.Option(help="The port of the console and the HTTP API.", show_default=f"{_HTTP_PORT}, if free"),
    ] = None,
    orchestrator_metrics_port: Annotated[
        int | None,
        typer.Option(
            help="The port of the orchestrator's /metrics, which alerts need.",
            show_default=f"{_ORCHESTRATOR_METRICS_PORT}, if free",
        ),
    ] = None,
) -> None:
    """Run the whole stack on 127.0.0.1, until Ctrl-C."""
    import os
    import signal
    import time
    from contextlib import suppress

    from tacit.api.embedded.gateway import port_settings
    from tacit.api.embedded.stack import Models, locked, running_stack
    from tacit.cli.terminal import err, plain
    from tacit.cli.views.progress import Terminal

    shown = Terminal()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    models = Models.paired(model, base_url, options.parse_model_args(model_args), concurrency)
    if ignored := [name for name in _ACCESS_VARIABLES if os.environ.get(name)]:
        err.print(
            f"Warning: tacit up does not read {', '.join(ignored)}, so anyone on this machine may call it. "
            "Put access settings in --config, or use tacit serve."
        )
    # The other two services speak plain text on loopback, even where --config gives this one a certificate.
    orchestrator: dict[str, object] = {"port": port, "peer_tls": False}
    orchestrator |= port_settings("metrics_port", orchestrator_metrics_port, _ORCHESTRATOR_METRICS_PORT, port)
    scoring, gateway = {"metrics_port": metrics_port}, port_settings("port", http_port, _HTTP_PORT, port)
    err.print(plain(f"Starting {', '.join(models.names)}. Logs are in {state / 'logs'}."))
    with (
        suppress(KeyboardInterrupt),
        locked(state) as lock,
        running_stack(
            state,
            lock,
            models,
            orchestrator,
            scoring,
            config,
            gateway,
            tell=shown.tell,
            warn=shown.warn,
        ) as stack,
    ):
        assert stack.gateway
        err.print(f"Tacit is up at {stack.orchestrator.address}. Scores: {stack.scoring.metrics_url}")
        err.print(f"Console and HTTP API: {stack.gateway.address}")
        others = (stack.orchestrator, *stack.inference.values(), stack.gateway)
        err.print(f"The other services' metrics: {', '.join(each.metrics_url for each in others)}")
        err.print(
            plain(
                f"Try: tacit run --server {stack.orchestrator.address} --model {models.names[0]} --limit 12"
            )
        )
        while True:
            stack.check_alive()
            time.sleep(0.5)
