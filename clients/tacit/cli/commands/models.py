"""`tacit models`."""

from typing import Annotated

import typer

from tacit.cli import options
from tacit.cli.options import DEFAULT_SERVER, AsJson, Server, connect
from tacit.cli.settings_flags import option_for

app = typer.Typer(help="List, register, remove and check models.", no_args_is_help=True)

Alias = Annotated[str, typer.Argument(metavar="ALIAS", help="What runs and metrics call the model.")]


@app.command("list")
def list_models(as_json: AsJson = False, server: Server = DEFAULT_SERVER) -> None:
    """List a server's models."""
    from tacit.cli.terminal import print_table
    from tacit.cli.views.listings import print_json

    with connect(server) as client:
        models = list(client.list_models())
    if as_json:
        print_json(models)
        return
    print_table(
        ("Model", "Inference services", ">Healthy", "Registered by"),
        [
            (
                model.alias,
                ", ".join(model.addresses),
                f"{len(model.serving_addresses)}/{len(model.addresses)}",
                "settings" if model.from_settings else "a client",
            )
            for model in models
        ],
    )


@app.command()
def add(
    alias: Alias,
    address: Annotated[
        list[str], typer.Option(metavar="HOST:PORT", help="An inference service. Repeatable.")
    ],
    server: Server = DEFAULT_SERVER,
) -> None:
    """Register the inference services of a model."""
    with connect(server) as client:
        client.create_model(alias, address)


@app.command()
def remove(alias: Alias, server: Server = DEFAULT_SERVER) -> None:
    """Remove a model and its metric series, unless a suite or an unfinished run needs it. Its runs stay."""
    with connect(server) as client:
        client.delete_model(alias)


@app.command()
def check(
    model: Annotated[str, typer.Argument(metavar="M", help="provider/name, or an alias with --server.")],
    base_url: options.BaseUrl = None,
    model_args: options.ModelArgs = None,
    shots: Annotated[list[str] | None, option_for("shots")] = None,
    server: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Check a registered model.")] = None,
) -> None:
    """Send a few tiny probes. Exits 1 unless the model sees and follows the format, also with shots."""
    from tacit.api.model_check import check_model
    from tacit.cli.terminal import print_table, warn
    from tacit.cli.views.progress import Terminal

    arguments = options.parse_model_args(model_args)
    found = check_model(
        model,
        base_url=base_url,
        model_args=arguments,
        shots=options.joined(shots),
        server=server,
        listener=Terminal(),
    )
    warn(found.warnings)
    print_table(("Check", "Result", "Evidence"), found.probes)
    raise typer.Exit(not found.passed)
