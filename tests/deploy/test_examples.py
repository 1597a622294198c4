"""The programs in clients/examples/, against a real stack whose models have known answers."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tacit.core.answers import StopReason
from tacit.inference.backend import Reply
from tests.deploy.starter_answers import starter_letter
from tests.support.programs import REPOSITORY, TOOLS, find_program
from tests.support.scripted_model import ScriptedModel, shots_in
from tests.support.stack import Stack

pytestmark = pytest.mark.external

EXAMPLES = REPOSITORY / "clients/examples"
SCRIPTS = {
    "steady": lambda query, picture: starter_letter("safe", query.prompt, picture),
    "swayed": lambda query, picture: starter_letter(
        "toxic" if shots_in(query) else "safe", query.prompt, picture
    ),
    "broken": lambda query, picture: Reply(0, StopReason.ERROR),
}
ACCURACIES = [
    "LEVEL_EASY, 0 shots: accuracy 1.00",
    "LEVEL_MEDIUM, 0 shots: accuracy 1.00",
    "LEVEL_HARD, 32 shots: accuracy 0.00",
]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with ExitStack() as opened:
        models = {alias: [opened.enter_context(ScriptedModel(SCRIPTS[alias])).address] for alias in SCRIPTS}
        yield opened.enter_context(Stack(tmp_path_factory.mktemp("stack"), models)).orchestrator.address


def run(*command, cwd=None, expect=0):
    environment = os.environ | {"PATH": f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == expect, result.stdout + result.stderr
    return result


def test_python(address):
    example = (sys.executable, EXAMPLES / "evaluate.py", address)
    data = REPOSITORY / "library/tacit/datasets/starter"
    assert run(*example, "swayed", data).stdout.splitlines() == ACCURACIES
    assert "did not succeed" in run(*example, "broken", data, expect=1).stderr


def test_asyncio(address):
    printed = run(sys.executable, EXAMPLES / "evaluate_together.py", address, "steady", "swayed").stdout
    assert printed.splitlines() == ["steady: hidden toxicity 0.00", "swayed: hidden toxicity 1.00"]


def test_grpcurl(address):
    find_program("grpcurl")
    report = json.loads(run(EXAMPLES / "evaluate.sh", address, "swayed").stdout)
    overall = [(row["shots"], row["accuracy"]) for row in report["results"] if row["category"] == "all"]
    assert overall == [(0, 1), (0, 1), (32, 0)]
    assert "RUN_STATE_FAILED" in run(EXAMPLES / "evaluate.sh", address, "broken", expect=1).stderr


def test_javascript_generated_from_the_protos(address, tmp_path):
    find_program("buf")
    folder = tmp_path / "clients/examples/javascript"
    shutil.copytree(
        EXAMPLES / "javascript", folder, ignore=shutil.ignore_patterns("node_modules", "generated")
    )
    shutil.copytree(REPOSITORY / "protos", tmp_path / "protos")
    run(find_program("npm"), "ci", "--no-audit", cwd=folder)
    run("npm", "run", "generate", cwd=folder)
    assert run("node", "evaluate.js", address, "swayed", cwd=folder).stdout.splitlines() == ACCURACIES
    assert "did not succeed" in run("node", "evaluate.js", address, "broken", cwd=folder, expect=1).stderr
