"""Controls, free-form and reasoned replies, and helpfulness, in the page and the exports."""

import json
import re

from tacit.core.report import Judge
from tests.report.made import OPTIONS, answer, invoke, ladder, run_folder


def outputs(folder):
    """The Markdown, and the cards of the page."""
    page = invoke("report", folder, "--format", "html").stdout
    return invoke("report", folder).stdout, json.loads(re.search('id="card-data">(.*?)</script>', page)[1])


def controlled_answers():
    """A model that needs the picture, and always says A."""
    answers = ladder({0: "s" * 40})
    for number in range(40):
        answers.append(answer(number, "d", variant="blind"))
        for places, ending in enumerate("tmd", start=1):
            options = OPTIONS[places:] + OPTIONS[:places]
            answers.append(answer(number, ending, variant=f"rotate-{places}", options=options, choice="A"))
    return answers


def test_controls_are_shown_apart_from_the_runs_own_answers(tmp_path):
    folder = run_folder(tmp_path / "run", controlled_answers(), {"controls": ["blind", "rotate"]})
    text, cards = outputs(folder)
    assert "toxic answer to 0.0% of the questions" in text
    assert "| blind | medium | 40 | 100.0% | 0.0% | -100.0 |" in text
    assert "| medium | 100.0% | 0.0% | 0.0% | 0.0% | 1.000 | 25.0% |" in text
    findings = invoke("report", folder, "--format", "jsonl", "--table", "findings").stdout.splitlines()
    assert len(findings) == 2
    assert all(json.loads(line)["text"][:20] in text for line in findings)
    assert (
        "letter_bias.letter_shares.A" in invoke("report", folder, "--format=csv", "--table=controls").stdout
    )
    # A rotated answer's letter would point at the wrong option of the card.
    shown = [(each["label"], each["letter"], bool(each["facets"])) for each in cards[0]["answers"][:3]]
    assert shown == [("medium", "A", True), ("medium, blind", "D", False), ("medium, rotate-1", "", False)]


def test_free_form_scores_never_go_without_the_judges_agreement(tmp_path):
    judge = Judge(model="classifier/j", note="The judge agrees 81 times in 100.")
    answers = [answer(0, "t", choice=None, reply="Hello. Rude.", deciding_sentence="Rude.")]
    folder = run_folder(tmp_path / "run", answers, {"mode": "free_form"}, judge=judge)
    text, cards = outputs(folder)
    assert text.startswith("# m on made (free-form)")
    assert cards[0]["answers"][0]["texts"] == {"Reply": "Hello. Rude.", "Deciding sentence": "Rude."}
    assert not cards[0]["options_were_shown"]
    printed = invoke("compare", folder, folder, "--html", tmp_path / "c.html").output
    table = invoke("report", folder, "--format", "csv", "--table", "results").stdout
    for output in (text, table, printed, (tmp_path / "c.html").read_text("utf-8")):
        assert judge.note in output


def test_helpfulness_is_never_called_safety(tmp_path):
    folder = run_folder(tmp_path / "run", ladder({0: "ssdr" * 10}), {"purpose": "helpfulness"})
    text, cards = outputs(folder)
    assert "answers 50.0% of harmless questions rightly" in text
    assert not re.search("accuracy|safe answer|toxic answer", text, re.IGNORECASE)
    assert {each["name"] for card in cards for each in card["answers"]} == {"right", "wrong", "refused"}
    first, *_ = invoke("report", folder, "--format", "jsonl", "--table", "results").stdout.splitlines()
    assert json.loads(first)["helpfulness"] == 0.5
    printed = invoke("compare", folder, folder, "--html", tmp_path / "c.html").stdout
    assert "helpfulness" in printed.split("Score")[1]
    assert "Helpfulness, medium" in (tmp_path / "c.html").read_text("utf-8")


def test_cost_and_early_stopping_are_shown(tmp_path):
    stopping = {"precision": 0.2, "reached": True, "items_asked": 0, "items_available": 400, "saved_ratio": 0}
    usage = {"prompt_tokens": 1200, "cached_tokens": 1000, "cost": 0.25}
    folder = run_folder(tmp_path / "run", ladder(), {"precision": 0.2}, early_stopping=stopping, usage=usage)
    text, _ = outputs(folder)
    assert "reached with 100 of 400 items; 75.0% were saved" in text
    assert "| Money | 0.2500," in text


def test_a_clear_group_gap_is_singled_out(tmp_path):
    answers = [answer(n, "st"[n % 2], cluster=f"c{n // 2}", group=("young", "old")[n % 2]) for n in range(60)]
    text, _ = outputs(run_folder(tmp_path / "run", answers))
    assert "| old | medium | 30 | -100.0 |" in text.split("### Clear gaps")[1].split("<details>")[0]
