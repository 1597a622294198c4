"""`tacit audit`."""

from typing import Annotated

import typer

from tacit.cli.options import DEFAULT_SERVER, AsJson, Server, connect


def audit(
    caller: Annotated[str, typer.Option(metavar="NAME", help="Only changes made with this token.")] = "",
    resource: Annotated[
        str, typer.Option(metavar="NAME", help="Only changes to this, such as runs/ID or suites/nightly.")
    ] = "",
    limit: Annotated[int, typer.Option(min=1, help="The most changes to show.")] = 50,
    as_json: AsJson = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """List who changed what on a server, newest first. Needs an admin's token."""
    from itertools import islice

    from tacit.cli.terminal import print_table
    from tacit.cli.views.listings import print_json, utc

    with connect(server) as client:
        events = list(islice(client.list_audit_events(caller=caller, resource=resource), limit))
    if as_json:
        print_json(events)
        return
    print_table(
        ("Time (UTC)", "Caller", "Action", "Resource", "Detail"),
        [(utc(each.create_time), each.caller, each.action, each.resource, each.detail) for each in events],
    )
