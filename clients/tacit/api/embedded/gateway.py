"""The gateway of an embedded stack."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tacit.api.embedded.processes import ServiceProcess
from tacit.runtime.yaml_files import read_yaml_mapping

# Whoever must show a token or a certificate to the orchestrator must show it to the gateway too.
_SHARED_SETTINGS = (
    "access_tokens",
    "access_tokens_file",
    "server_cert",
    "server_key",
    "client_ca",
    "secure_metrics",
    "console_url",
)
# The path of a socket holds about 100 bytes.
_LONGEST_FOLDER = 70


def port_settings(name: str, given: int | None, default: int, orchestrator_port: int) -> dict[str, object]:
    """A port that was not asked for gives way to a free one if it is taken."""
    if given is not None:
        return {name: given}
    return {name: 0 if default == orchestrator_port else default, "movable_ports": [name]}


@contextmanager
def started_gateway(
    process: ServiceProcess, settings: Mapping[str, object], config: Path | None
) -> Iterator[dict[str, object]]:
    """Yields the settings that tie the orchestrator to it.

    They talk over a private socket, since the gateway may have no certificate that the orchestrator accepts.
    """
    declared = read_yaml_mapping(config) if config else {}
    shared = {key: str(declared[key]) for key in _SHARED_SETTINGS if declared.get(key) not in (None, "")}
    parent = None if len(tempfile.gettempdir().encode()) < _LONGEST_FOLDER else "/tmp"
    with tempfile.TemporaryDirectory(prefix="tacit-", dir=parent) as folder:
        socket = f"{folder}/grpc"
        process.configure({**shared, "orchestrator_address": f"unix:{socket}", "peer_tls": False, **settings})
        process.wait_until_ready()
        yield {"unix_socket": socket, "console_url": shared.get("console_url", process.address)}
