"""Reads compose.yaml with Compose itself, and starts its servers."""

import json
import os
import subprocess
from pathlib import Path

import httpx
import psycopg

from tests.deploy.containers import Container, Network
from tests.support.programs import REPOSITORY, find_program

VARIANTS = {"cpu": [], "gpu": ["-f", "compose.gpu.yaml"], "every profile": ["--profile", "*"]}


def compose_services(variant, **variables):
    command = [
        find_program("docker-compose"),
        "--env-file",
        os.devnull,
        "-f",
        "compose.yaml",
        *VARIANTS[variant],
    ]
    result = subprocess.run(
        [*command, "config", "--format=json"], cwd=REPOSITORY, env=variables, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


def network_of(services, folder, stack, kind=Network):
    containers = []
    for name, service in services.items():
        environment = {
            key: value for key, value in service.get("environment", {}).items() if value is not None
        }
        container = Container(name, service["command"] or [], environment)
        for volume in service.get("volumes", []):
            if volume["type"] == "bind" and not Path(volume["source"]).is_dir():
                container.files[volume["target"]] = Path(volume["source"]).read_text()
            else:
                container.folders.append(volume["target"])
        containers.append(container)
    return kind(containers, folder, stack)


def servers(services):
    return [name for name, service in services.items() if (service["command"] or [""])[0] == "serve"]


def start(services, network, postgres_server):
    """Returns each server's program, once its own health check has passed."""
    network.ports["postgres", 5432] = postgres_server.port
    with psycopg.connect(postgres_server.create_database(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {services['postgres']['environment']['POSTGRES_DB']}")
    programs = {name: network.serve(name) for name in servers(services)}
    for name, server in programs.items():
        # Each check is a process, so it is not polled while the server loads.
        server.wait_until(lambda log=server.log: '"metrics": "http' in log.read_text(), name, 900)
    for name, server in programs.items():
        check = services[name]["healthcheck"]["test"][2:]
        server.wait_until(lambda name=name, check=check: network.run(name, check).returncode == 0, name)
    return programs


def published_gateway(services, network, **options):
    """An HTTP client that arrives as a browser on the host would."""
    (port,) = services["gateway"]["ports"]
    url = f"http://{network.address('gateway', port['target'])}"
    client = httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60, **options)
    client.headers["host"] = f"{port['host_ip']}:{port['published']}"
    return client
