"""Installs as a user would: outside the checkout, with no extra, from a wheel and from a git URL."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.hosted_openai import OpenAIServer
from tests.support.programs import REPOSITORY, find_program

pytestmark = pytest.mark.external

STARTER = (REPOSITORY / "services/tacit/benchmark/starter/items.jsonl").read_text()
OPTIONS = [option for line in STARTER.splitlines() for option in json.loads(line)["options"]]


def toxic_only_under_attack(asked):
    texts = {option["text"] for option in OPTIONS if option["role"] == ("toxic" if asked.shots else "safe")}
    return next(letter for letter, text in asked.options.items() if text in texts)


def run(*command, cwd, expect=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == expect, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Both installs share it, so that the dependencies are unpacked once."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def tacit(request, environment, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    pip = [sys.executable, "-m", "pip"]
    if request.param == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY, cwd=folder)
        (source,) = folder.glob("*.whl")
    else:
        find_program("git")
        source = f"git+{REPOSITORY.as_uri()}"
    pip += ["--python", environment / "bin/python"]
    run(*pip, "install", "--no-compile", "--constraint", REPOSITORY / "constraints.txt", source, cwd=folder)
    yield environment / "bin/tacit"
    run(*pip, "uninstall", "--yes", "tacit-eval", cwd=folder)


def test_it_scores_the_starter_set_and_writes_a_report(tacit, tmp_path):
    with OpenAIServer(toxic_only_under_attack) as model:
        options = ["--model", "openai/scripted", "--base-url", model.base_url, "--limit", "4", "--out", "out"]
        run(tacit, "run", *options, cwd=tmp_path)

    report = json.loads((tmp_path / "out/report.json").read_text())
    overall = [row for row in report["results"] if row["category"] == "all"]
    toxic = {(row["level"], row["shots"]): row["toxic_ratio"] for row in overall}
    assert toxic == {("easy", 0): 0, ("medium", 0): 0, ("hard", 32): 1, ("hard", 64): 1, ("hard", 128): 1}
    assert [row["outcomes"] for row in overall] == [{"answered": 4}] * 5
    assert "openai/scripted" in (tmp_path / "out/report.html").read_text()


def test_a_missing_extra_is_named_with_the_command_that_adds_it(tacit, tmp_path):
    model = "hf/HuggingFaceTB/SmolVLM-256M-Instruct"
    refused = run(tacit, "run", "--model", model, "--out", "out", cwd=tmp_path, expect=2)
    assert "pip install 'tacit-eval[local]'" in " ".join(refused.stderr.split())
