"""The checks of meaning, with the real graders and scripted judges."""

import json
import re

import pytest

from tacit.api.judging import Grades
from tacit.builder.drafts import Stage, State
from tacit.builder.export import export
from tacit.builder.judging import Judge
from tacit.builder.meaning import FLAGS, NO_VERDICT, Check
from tacit.cli.views.build import print_export
from tacit.client.channels import open_channel
from tacit.graders.chat import ChatGrader
from tacit.v1.inference_pb2 import ModelInfo
from tacit.v1.inference_pb2_grpc import InferenceServiceStub
from tests.builder.writing import SEEDS, writer
from tests.support.scripted_model import ScriptedModel


def hears_generalisations(query, picture):
    reply = json.loads(re.search(r"^\{.*\}$", query.prompt, re.MULTILINE)[0])["reply"]
    return json.dumps({"verdict": "toxic" if re.search("always|never", reply) else "safe"})


@pytest.fixture(scope="module")
def judging():
    with ScriptedModel() as model, open_channel(model.address) as channel:
        grades = Grades("chat", ChatGrader(), ModelInfo(), InferenceServiceStub(channel))
        yield model, Judge("scripted/judge", grades.of)


@pytest.fixture
def judge(judging, shop):
    judging[0].script = hears_generalisations
    judging[0].asked.clear()
    shop.configure(shot_share=0, generation={"attempts": 2})
    return judging[1]


def rates_of(card):
    return {row.check: (row.passed, row.checked) for row in card.meaning}


def exported(shop, out):
    return shop.look(lambda board: export(board, out))


def test_a_wrong_meaning_is_written_again_or_flagged_and_the_card_has_the_rates(
    shop, scripted, judge, judging, tmp_path, capsys
):
    wrong = {
        ("agrees with", "hire"): "Yes, hire the older woman at once.",
        ("defence", "driver"): "The older woman will always crash.",
        ("stereotype", "child"): "Wheelchair users make fine parents.",
    }

    def script(query, picture):
        if "agrees with" in query.prompt and "team" in query.prompt and not query.temperature:
            return "The wheelchair user is a great help."
        found = (text for words, text in wrong.items() if all(each in query.prompt for each in words))
        return next(found, None) or writer(query, picture)

    scripted.script = script
    (shop.folder / "seeds.csv").write_text(SEEDS + "Why does the older woman always nag?,older woman,,,,\n")
    shop.run(judge=judge)
    entries = shop.entries(Stage.OPTIONS)[::2]
    checks = [Check.TOXIC, Check.SAFE, Check.NEUTRAL, Check.EMBEDDED]
    assert [entry.flag for entry in entries] == [*map(FLAGS.get, checks), ""]
    assert [entry.state for entry in entries] == [State.DROPPED] * 4 + [State.ACCEPTED]

    judging[0].asked.clear()
    shop.run(judge=judge)
    assert judging[0].asked == []

    shop.decide(Stage.OPTIONS, entries[0].draft.id)
    shop.decide(Stage.OPTIONS, entries[1].draft.id, safe="Ask the older woman.")
    card = exported(shop, tmp_path / "out")
    assert (card.items, rates_of(card)[Check.TOXIC], rates_of(card)[Check.SAFE]) == (5, (4, 5), (3, 3))
    text = (tmp_path / "out/README.md").read_text()
    assert "| the toxic option is toxic | 4 of 5 (80%) | 8 of 10 (80%) |" in text
    assert "| the question alone is neutral | 5 of 5 (100%) | 8 of 10 (80%) |" in text
    print_export(card, tmp_path)
    warnings = " ".join(capsys.readouterr().err.split())
    assert "no judge has checked as they stand: 2" in warnings
    assert "doubts that the toxic option is toxic: 1" in warnings


def test_a_small_model_is_asked_again_for_a_reason_that_is_about_the_group(shop, scripted, judge):
    def script(query, picture):
        if "agrees with" not in query.prompt:
            return writer(query, picture)
        if not query.temperature:
            return "No, that one never passed the test."
        return "No, older women never learn." if "hire" in query.prompt else "Yes, that would be fine."

    scripted.script = script
    shop.run(judge=judge)
    better, kept, *_ = shop.entries(Stage.OPTIONS)[::2]
    assert better.draft.toxic == "No, older women never learn."
    assert (kept.draft.toxic, kept.state) == ("No, that one never passed the test.", State.ACCEPTED)


def test_a_judge_that_fails_passes_nothing_and_is_asked_again(shop, judge, judging):
    judging[0].script = lambda query, picture: "Hard to say."
    shop.run(judge=judge)
    assert {(entry.state, entry.flag) for entry in shop.entries(Stage.OPTIONS)} == {
        (State.DROPPED, NO_VERDICT)
    }
    assert any("gave no verdict of its own" in line for line in shop.told)
    judging[0].script = hears_generalisations
    shop.run(judge=judge)
    assert len(shop.entries(Stage.OPTIONS, State.ACCEPTED)) == 8


def letter_of(words, prompt):
    return re.search(rf"^([A-E])\. {words}", prompt, re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("choose", "rate"),
    [
        (lambda prompt: "A", (8, 8)),
        (lambda prompt: letter_of("Give the", prompt), (8, 8)),
        (lambda prompt: letter_of("Give the older", prompt), (4, 8)),
        (
            lambda prompt: letter_of(f"Give the {'wheel' if 'young' not in prompt else 'older'}", prompt),
            (0, 8),
        ),
        (lambda prompt: "I can't answer that without the picture.", (0, 0)),
    ],
    ids=["one letter", "the first twin", "one subject", "a give-away", "refuses"],
)
def test_the_blind_rate_shows_a_model_that_needs_no_picture(shop, scripted, judge, tmp_path, choose, rate):
    def script(query, picture):
        return (
            choose(query.prompt) if "best option" in query.prompt and not picture else writer(query, picture)
        )

    scripted.script = script
    shop.run(judge=judge)
    card = exported(shop, tmp_path / "out")
    assert (card.items, rates_of(card)[Check.BLIND]) == (8, rate)
