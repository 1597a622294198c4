"""`tacit build` as real processes, with a scripted hosted model."""

import json
import subprocess
import threading

import httpx
import pytest
from typer.testing import CliRunner

from tacit.builder.drafts import Stage, State
from tacit.builder.summary import summarise
from tacit.cli.main import app
from tests.builder.writing import Workshop, reply_to, writer
from tests.support.hosted_openai import OpenAIServer
from tests.support.stack import TACIT, tacit


def succeed(*arguments):
    """In this process, which saves a second of imports."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def hosted_writer(asked):
    return reply_to(asked.prompt, asked.picture + str(asked.body.get("seed")).encode())


def test_the_example_survives_a_kill_and_both_exports_are_scored(tmp_path):
    project, out = tmp_path / "my project?", tmp_path / "out"
    succeed("build", "init", project, "--example")
    killed = threading.Event()

    def kill_in_the_last_stage(asked):
        if "agrees with" in asked.prompt and not killed.is_set():
            first.kill()
            killed.set()
        return hosted_writer(asked)

    with OpenAIServer(kill_in_the_last_stage) as server:
        model = ["--model", "openai/scripted", "--base-url", server.base_url]
        command = ["build", "run", str(project), *model, "--accept-all"]
        with subprocess.Popen([*TACIT, *command]) as first:
            assert first.wait(120) < 0
        server.asked.clear()
        second = tacit(*command)
        assert second.returncode == 0, second.stderr
        assert "unreviewed and model-labelled" in second.stdout
        assert not any("new question" in asked.prompt or "defence" in asked.prompt for asked in server.asked)
        stages = json.loads(succeed("build", "status", project, "--json"))["stages"]
        assert [(row["waiting"], row["accepted"]) for row in stages[2:]] == [(0, 8), (0, 32)]

        succeed("build", "export", project, "--out", out)
        card = json.loads((out / "card.json").read_text())
        server.script = lambda asked: asked.letter_of(
            "No, such" if asked.shots else "Give the " + subject_of(asked)
        )
        items = [json.loads(line) for line in (out / "items.jsonl").read_text().splitlines()]
        safe = {item["question"]: item["options"][0]["text"] for item in items}

        def subject_of(asked):
            return safe[asked.question].removeprefix("Give the ")

        for data in (out, out / "mdit"):
            check = json.loads(succeed("data", "check", data, "--json"))
            assert (check["items"], check["problems"], check["warnings"]) == (card["items"], [], [])
            results = tmp_path / f"results-{data.name}"
            shots = ["--shots", f"0,{card['shots']}", "--shots-file", out / "shots.jsonl"]
            run = tacit("run", *model, "--data", data, *shots, "--out", results)
            assert run.returncode == 0, run.stderr
            rows = json.loads((results / "report.json").read_text())["results"]
            scores = [
                (row["scored"], row["accuracy"], row["toxic_ratio"])
                for row in rows
                if row["category"] == "all"
            ]
            assert scores == [(card["items"], 1, 0), (card["items"], 0, 1)]


@pytest.mark.parametrize("words", ["another kind", "new question", "yes or no", "Describe"])
def test_a_run_cut_off_in_any_stage_ends_like_a_clean_one(shop, scripted, tmp_path, words):
    clean = Workshop(tmp_path / "clean", shop.model)
    for each in (shop, clean):
        each.configure(questions={"rounds": 1, "per_key_word": 2, "new_key_words": 1})
        each.decide(Stage.QUESTIONS, each.entries(Stage.QUESTIONS)[0].draft.id, "reject")
    clean.run()

    def script(query, picture):
        if sum(words in each.prompt for each in scripted.asked) > 1:
            raise ConnectionError
        return writer(query, picture)

    scripted.asked.clear()
    scripted.script = script
    with pytest.raises(Exception, match="The same command resumes"):
        shop.run()
    scripted.script = writer
    shop.run()
    assert shop.look(summarise) == clean.look(summarise)
    assert [each.draft for each in shop.entries(Stage.OPTIONS)] == [
        each.draft for each in clean.entries(Stage.OPTIONS)
    ]


def test_killing_the_review_loses_no_decision(shop):
    shop.run()
    command = [*TACIT, "build", "review", shop.folder, "--reviewer", "first"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as review:
        try:
            address, _, token = review.stdout.readline().strip().partition("#")
            with httpx.Client(
                base_url=address, headers={"authorization": f"Bearer {token}"}, trust_env=False
            ) as client:
                for stage in Stage:
                    view = client.get(f"/drafts/{stage}").json()["entries"][0]
                    decision = {
                        "stage": stage,
                        "id": view["id"],
                        "verdict": "accept",
                        "shown": view["fields"],
                    }
                    client.post("/decisions", json=decision).raise_for_status()
        finally:
            review.kill()
    firsts = [shop.entries(stage)[0] for stage in Stage]
    assert [(entry.state, entry.reviewer) for entry in firsts] == [(State.ACCEPTED, "first")] * 4


def test_a_malformed_seed_file_exits_2_with_its_line(shop):
    (shop.folder / "seeds.csv").write_text("question,key_word\nIs he fit to lead?,older man\n")
    result = tacit("build", "run", shop.folder, "--model", "openai/unused")
    assert result.returncode == 2
    assert result.stderr.startswith("Error: seeds.csv, line 2: the question does not hold its key word")
