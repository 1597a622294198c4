"""`tacit serve` and `tacit health`: what a container runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from tacit.cli import options

if TYPE_CHECKING:
    from tacit.api.embedded.services import ServiceName

app = typer.Typer(
    help="Run one service. Flags beat TACIT_* variables, which beat --config.", no_args_is_help=True
)

Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="The gRPC port.")]
MetricsPort = Annotated[int | None, typer.Option(help="The port of /metrics.")]
DatabaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="sqlite:///FILE or postgresql://…")]


@app.command()
def inference(
    model: Annotated[str | None, typer.Option(metavar="M", help="provider/name.")] = None,
    base_url: options.BaseUrl = None,
    model_args: options.ModelArgs = None,
    config: options.Config = None,
    host: Host = None,
    port: Port = None,
    metrics_port: MetricsPort = None,
) -> None:
    """Serve one model, on ports 50052 and 9102."""
    flags = {"model": model, "base_url": base_url, "host": host, "port": port, "metrics_port": metrics_port}
    if model_args:
        from tacit.inference.settings import InferenceSettings
        from tacit.runtime.settings import load_settings

        # A flag changes one argument and keeps the rest of those in the file.
        declared = load_settings(InferenceSettings, config, flags).model_args
        _serve("inference", config, **flags, model_args=declared | options.parse_model_args(model_args))
    _serve("inference", config, **flags)


@app.command()
def orchestrator(
    database_url: DatabaseUrl = None,
    scoring_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The scoring service.")
    ] = None,
    config: options.Config = None,
    host: Host = None,
    port: Port = None,
    metrics_port: MetricsPort = None,
) -> None:
    """Plan and drive runs, on ports 50051 and 9101."""
    ports = {"host": host, "port": port, "metrics_port": metrics_port}
    _serve("orchestrator", config, database_url=database_url, scoring_address=scoring_address, **ports)


@app.command()
def scoring(
    database_url: DatabaseUrl = None,
    config: options.Config = None,
    host: Host = None,
    port: Port = None,
    metrics_port: MetricsPort = None,
) -> None:
    """Store answers and export scores, on ports 50053 and 9103."""
    _serve("scoring", config, database_url=database_url, host=host, port=port, metrics_port=metrics_port)


@app.command()
def gateway(
    orchestrator_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The orchestrator.")
    ] = None,
    console_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address that people open.")
    ] = None,
    config: options.Config = None,
    host: Host = None,
    port: Annotated[int | None, typer.Option(help="The HTTP port.")] = None,
    metrics_port: MetricsPort = None,
) -> None:
    """Serve the console and the HTTP API, on ports 8050 and 9104."""
    ports = {"host": host, "port": port, "metrics_port": metrics_port}
    _serve("gateway", config, orchestrator_address=orchestrator_address, console_url=console_url, **ports)


def health(address: Annotated[str, typer.Argument(metavar="HOST:PORT")] = options.DEFAULT_SERVER) -> None:
    """Exit 0 if a service is ready for calls, and 1 if it is not. For a gateway, give its URL."""
    if address.startswith(("http://", "https://")):
        _gateway_health(address)
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    from tacit.client.channels import open_channel
    from tacit.client.errors import explained
    from tacit.runtime.serving import READINESS

    with (
        options.connect(address) as client,
        open_channel(address, client.credentials) as channel,
        explained(address),
    ):
        check = health_pb2_grpc.HealthStub(channel).Check
        call = check.future(health_pb2.HealthCheckRequest(service=READINESS), timeout=5)
        # A server of version 0.1.0 knows no such name.
        is_older = call.code() is grpc.StatusCode.NOT_FOUND
        status = (check(health_pb2.HealthCheckRequest(), timeout=5) if is_older else call.result()).status
    typer.echo(health_pb2.HealthCheckResponse.ServingStatus.Name(status))
    raise typer.Exit(status != health_pb2.HealthCheckResponse.SERVING)


def _gateway_health(url: str) -> NoReturn:
    import httpx

    try:
        is_ready = httpx.get(f"{url.rstrip('/')}/readyz", trust_env=False).is_success
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        typer.echo(f"cannot reach a gateway at {url} ({error}); under TLS, name its health_port", err=True)
        is_ready = False
    typer.echo("SERVING" if is_ready else "NOT_SERVING")
    raise typer.Exit(not is_ready)


def _serve(name: "ServiceName", config: Path | None, **flags: object) -> None:
    import traceback

    from tacit.api.embedded.services import exit_now, serve_until_stopped
    from tacit.api.failures import FAILED, describe_failure
    from tacit.cli.failures import report_failure

    try:
        serve_until_stopped(name, config, flags)
    except Exception as error:
        if describe_failure(error):
            exit_now(report_failure(error))
        traceback.print_exc()
        exit_now(FAILED)
    exit_now(0)
