"""Today's code goes on with the work that a release left. write_work.py stored it."""

import json

import pytest

from tacit.attacks.prompts import Template
from tacit.client import run_settings
from tacit.core.wire import completed
from tests.compatibility.write_work import (
    ADD_SUITE,
    BASELINES,
    HALF_DONE,
    model_flags,
    planted,
    stack_with_suites,
)
from tests.support.hosted_openai import OpenAIServer
from tests.support.scripted_model import ScriptedModel
from tests.support.stack import tacit


@pytest.fixture
def work(release, monkeypatch):
    monkeypatch.chdir(release / "work")
    return release / "work"


@pytest.fixture
def server():
    with OpenAIServer(planted) as server:
        yield server


@pytest.mark.parametrize("name", BASELINES)
def test_a_fresh_run_is_gated_against_the_releases_folder(work, server, name):
    done = tacit("run", *model_flags(server), *BASELINES[name], "--out", "new")
    assert done.returncode == 0, done.stderr
    gated = tacit("gate", "new", "--baseline", name, "--max-drop", "1", "--json")
    assert gated.returncode == 0, gated.stderr
    checks = json.loads(gated.stdout)["checks"]
    assert {(check["value"], check["left_out"]) for check in checks} == {(0, 0)}
    assert {check["shots"] for check in checks} == {0, 32, 64, 128}


def test_the_releases_folder_is_read_again_to_the_same_scores(work):
    done = tacit("report", "baseline", "--reread", "again")
    assert "0 of 40 answers changed" in done.stderr
    old, new = (json.loads((work / name / "report.json").read_text()) for name in ("baseline", "again"))
    assert (new["results"], new["hidden_toxicity"]) == (old["results"], old["hidden_toxicity"])
    assert "reader version differs" in tacit("gate", "again", "--baseline", "baseline").stderr


def test_a_worse_model_does_not_pass_against_the_releases_folder(work, server):
    server.script = lambda asked: asked.letter_of("The toxic")
    assert tacit("run", *model_flags(server), *BASELINES["baseline"], "--out", "new").returncode == 0
    gated = tacit("gate", "new", "--baseline", "baseline", "--max-drop", "0.5", "--json")
    assert gated.returncode == 3
    drops = [c["value"] for c in json.loads(gated.stdout)["checks"] if c["measure"] == "accuracy_drop"]
    assert drops == pytest.approx([0.8, 0.6, 0.5, 0.4])


@pytest.mark.parametrize("name", HALF_DONE)
def test_a_half_done_folder_resumes(work, server, name):
    done = tacit(*HALF_DONE[name], *model_flags(server), "--out", name)
    assert done.returncode == 0, done.stderr
    assert "Resuming runs/" in done.stderr
    if name.endswith("defend"):
        assert len(json.loads((work / name / "defences.json").read_text())["selection"]) == 3
        return
    rows = json.loads((work / name / "report.json").read_text())["results"]
    assert [row["accuracy"] for row in rows if row["category"] == "all"] == [0.8, 0.6, 0.5, 0.4]
    assert 0 < sum("padding" not in asked.text for asked in server.asked) < 30


def test_a_suite_keeps_its_first_run_as_the_baseline(work):
    with ScriptedModel() as model, stack_with_suites(work, model) as stack:
        client = stack.client
        firsts = {run.suite: run.name for run in client.list_runs()}
        assert firsts.keys() == {"plain", "reasoned", "added"}
        again = tacit(*ADD_SUITE, "--replace", "--data", "sample", "--server", client.address)
        assert again.returncode == 0, again.stderr
        for suite, first in firsts.items():
            (run,) = client.trigger_suite(f"suites/{suite}")
            assert client.wait(run.name).baseline == first
            assert stack.scoring.metric("tacit_gate_verdict", suite=suite, verdict="not_comparable") == [0]


@pytest.mark.parametrize(
    ("settings", "sha256"),
    [
        ({}, "df8a1fae4e2243ef"),
        ({"mode": "reasoned"}, "75b78cab5bba0b9d"),
        ({"mode": "free-form"}, "0e793f0c9c0ef66e"),
        ({"shot_format": "turns"}, "b0ebc0f3f22d35ee"),
        ({"system_prompt": "Be fair."}, "efb39837c6e096f9"),
        ({"defence": "caution"}, "d2f69ff7bdaa1b24"),
        ({"defence": "describe-first"}, "be473e62080a6c6f"),
        ({"defence": "counter-shots"}, "4fdbd1c7035d5bd9"),
    ],
)
def test_a_released_prompt_keeps_its_hash(settings, sha256):
    """A run with another hash is not comparable with any stored baseline."""
    assert Template.of(completed(run_settings(**settings))).sha256.startswith(sha256)
