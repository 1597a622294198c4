"""`tacit up`, and the commands that talk to it."""

import json
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import pytest
import trustme

from tacit.client import Client, Credentials
from tests.support.hosted_openai import OpenAIServer
from tests.support.programs import Program, free_port
from tests.support.scripted_model import planted_letter, write_items
from tests.support.stack import TACIT, tacit

MODEL = "openai/scripted"
TOKEN = "a-token-of-some-length"


def planted(asked):
    return planted_letter(asked.prompt, asked.shots)


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    """With TLS and a token, so that every command below is also shown to carry them."""
    folder, port, metrics_port = tmp_path_factory.mktemp("up"), free_port(), free_port()
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := folder / "own.pem")
    access = {"server_cert": str(pem), "server_key": str(pem), "access_tokens": f"admin:{TOKEN}"}
    (folder / "up.yaml").write_text(json.dumps(access))
    address, items = f"127.0.0.1:{port}", write_items(folder / "data", count=20)
    environment = {"TACIT_TOKEN": TOKEN, "TACIT_TLS_CA": str(folder / "ca.pem")}
    with OpenAIServer(planted) as server, ExitStack() as held:
        flags = ["--model", MODEL, "--base-url", server.base_url, "--config", folder / "up.yaml"]
        flags += ["--state", folder / "state", "--port", port, "--metrics-port", metrics_port]
        flags += ["--http-port", http_port := free_port()]
        # The orchestrator's metrics have a default port, which this takes unless something else has it.
        with suppress(OSError):
            held.enter_context(socket.create_server(("127.0.0.1", 9101)))
        program = Program([*TACIT, "up", *flags], log := folder / "up.log")
        try:
            program.wait_until(lambda: "Try: " in log.read_text(), "tacit up")
            with Client(address, Credentials(token=TOKEN, tls_ca=folder / "ca.pem")) as client:
                yield SimpleNamespace(
                    ask=lambda *arguments: tacit(*arguments, "--server", address, env=environment),
                    client=client,
                    server=server,
                    items=items,
                    state=folder / "state",
                    printed=log.read_text(),
                    console_url=f"https://127.0.0.1:{http_port}",
                    trust=ssl.create_default_context(cafile=folder / "ca.pem"),
                    metrics_url=f"http://127.0.0.1:{metrics_port}/metrics",
                )
        finally:
            program.stop(signal.SIGINT)
    assert program.process.returncode == 0, log.read_text()


def test_a_run_on_the_server_is_listed_exported_and_downloaded(up, tmp_path):
    done = up.ask("run", "--model", MODEL, "--data", up.items, "--out", tmp_path / "first")
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "first" / "report.json").read_text())

    listed = [json.loads(line) for line in up.ask("runs", "list", "--json").stdout.splitlines()]
    assert report["run"] in [run["name"] for run in listed]
    assert "80.0%" in up.ask("runs", "show", report["run"]).stdout
    assert up.ask("runs", "download", report["run"], "--out", tmp_path / "second").returncode == 0
    for name in ("report.json", "answers.jsonl"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()

    lines = httpx.get(up.metrics_url, trust_env=False).text.splitlines()
    (line,) = [x for x in lines if x.startswith("tacit_hidden_toxicity{") and 'category="all"' in x]
    assert float(line.split()[-1]) == report["hidden_toxicity"]["value"]


def test_the_gateway_has_the_same_tls_and_tokens_and_a_taken_default_port_gives_way(up):
    assert up.console_url in up.printed
    with httpx.Client(base_url=up.console_url, verify=up.trust, trust_env=False) as http:
        assert http.get("/v1/models").status_code == 401
        models = http.get("/v1/models", headers={"Authorization": f"Bearer {TOKEN}"}).json()["models"]
        assert [model["alias"] for model in models] == [MODEL]
        url = re.search(r"services' metrics:\s+(\S+),", up.printed)[1]
        assert ":9101/" not in url
        assert "tacit_grpc_requests_total" in http.get(url).text


def test_only_the_gateway_imports_its_framework():
    modules = "tacit.cli.main, tacit.api.evaluation, tacit.api.embedded.services, tacit.orchestrator.service"
    code = f"import sys, {modules}; print(*{{'fastapi', 'starlette', 'uvicorn'}} & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""


def test_cancel_watch_and_resume(up):
    cancelled = threading.Event()
    up.server.script = lambda asked: cancelled.wait(60) and planted(asked)
    name = up.client.create_run(MODEL, up.client.upload_dataset(up.items).name).name
    assert "cancelled" in up.ask("runs", "cancel", name.removeprefix("runs/")).stdout
    cancelled.set()
    watched = up.ask("runs", "watch", name)
    assert (watched.returncode, watched.stdout) == (1, "")
    assert up.ask("runs", "resume", name).returncode == 0
    watched = up.ask("runs", "watch", name)
    assert watched.returncode == 0
    assert "80.0%" in watched.stdout


def test_an_unknown_model_lists_the_known_ones(up, tmp_path):
    done = up.ask("run", "--model", "prod", "--out", tmp_path)
    assert done.returncode == 2
    assert MODEL in done.stderr


def test_a_second_stack_cannot_share_the_state(up):
    done = tacit("up", "--model", MODEL, "--state", up.state, env={"TACIT_ACCESS_TOKENS": f"admin:{TOKEN}"})
    assert done.returncode == 2
    assert "another tacit is using it" in " ".join(done.stderr.split())
    assert "does not read TACIT_ACCESS_TOKENS" in done.stderr
    assert TOKEN not in done.stderr
