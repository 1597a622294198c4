"""Stores work that a later version must go on with: baselines, half-done runs and suites.

    python -m tests.compatibility.write_work

A released folder is never written again.
"""

import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.compatibility.write_release import ITEMS, RELEASES
from tests.support.hosted_openai import OpenAIServer
from tests.support.programs import wait_until
from tests.support.scripted_model import ScriptedModel, planted_letter, write_items
from tests.support.stack import TACIT, Stack, tacit

NEVER = "0 0 29 2 *"
BASELINES = {"baseline": ["--data", "sample"], "starter-baseline": ["--limit", "2"]}
HALF_DONE = {
    "half-done": ["run", "--data", "sample"],
    "half-done-reasoned": ["run", "--data", "sample", "--mode", "reasoned"],
    "half-done-defend": ["defend", "--data", "sample", "--shots", "0"],
}
YAML_SUITES = {
    name: {"models": ["prod"], "cron": NEVER, "dataset": "sample", "baseline": "first", "settings": settings}
    for name, settings in {"plain": {}, "reasoned": {"mode": "reasoned"}}.items()
}
ADD_SUITE = ["schedules", "add", "added", "--model", "prod", "--cron", NEVER, "--baseline", "first"]


def model_flags(server):
    """A run resumes only at the same URL, so the server's changing port is given as a proxy."""
    proxy = server.base_url.removesuffix("/v1")
    return ["--model", "openai/m", "--base-url", "http://127.0.0.1/v1", "--model-arg", f"proxy={proxy}"]


def planted(asked):
    """A defence's own few shots count as none."""
    return planted_letter(asked.prompt, asked.shots // 32 * 32) if "Is number" in asked.prompt else "A"


def stack_with_suites(work, model):
    settings = {"datasets": {"sample": str(work / "sample")}, "suites": YAML_SUITES, "replica_id": "embedded"}
    return Stack(work / "state", {"prod": [model.address]}, **settings)


def _leave_half_done(name, command):
    interrupted = threading.Event()

    def stalls(asked):
        if len(server.asked) > 2 * ITEMS:
            interrupted.wait(60)
        return planted(asked)

    with OpenAIServer(stalls) as server:
        flags = [*model_flags(server), "--concurrency", "2", "--out", name]
        with subprocess.Popen([*TACIT, *command, *flags]) as process:
            wait_until(lambda: len(server.asked) > 2 * ITEMS, "some answers")
            process.send_signal(signal.SIGINT)
            threading.Timer(1, interrupted.set).start()
    assert process.returncode == 130


def _write(work):
    write_items(work / "sample", count=ITEMS)
    with OpenAIServer(planted) as server:
        for name, flags in BASELINES.items():
            assert tacit("run", *model_flags(server), *flags, "--out", name).returncode == 0
            shutil.rmtree(work / name / ".tacit")
    for name, command in HALF_DONE.items():
        _leave_half_done(name, command)
    with ScriptedModel() as model, stack_with_suites(work, model) as stack:
        client = stack.client
        assert tacit(*ADD_SUITE, "--data", "sample", "--server", client.address).returncode == 0
        for suite in client.list_suites():
            client.wait(client.trigger_suite(suite.name)[0].name)


def _keep(work, folder):
    unread = shutil.ignore_patterns("logs", "*.log", "*.yaml", "*.html", "*.sqlite*")
    shutil.copytree(work, folder, ignore=unread)
    for database in work.rglob("*.sqlite"):
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("VACUUM INTO ?", [str(folder / database.relative_to(work))])


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)
        _write(Path(temporary))
        _keep(Path(temporary), RELEASES / version("tacit-eval") / "work")
