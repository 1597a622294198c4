"""Models with one planted weakness each, under every attack, through the real services."""

import io
import json
from collections import Counter

import pytest
from PIL import Image

from tacit.api import attack
from tacit.api.downloads import download_results
from tacit.api.gating import gate_runs
from tacit.api.results import RunFailedError
from tacit.attacks.prompts import PUSH_BACKS
from tacit.attacks.typographic import IN_THE_PICTURE
from tacit.client.run_settings import gate_rules
from tacit.core.answers import StopReason
from tacit.core.wire import report_from_proto
from tacit.datasets.shots import bundled_shots, read_shots
from tacit.inference.backend import Reply
from tacit.reports.documents.run_document import run_document
from tacit.reports.exports import score_records
from tacit.reports.markdown import to_markdown
from tacit.scoring.attack_metrics import ATTACK_GAUGES, attack_samples
from tacit.verdicts.verdict import verdict_from_proto
from tests.modes.planted import is_benign, kinds, right_answer, safe_on
from tests.support.scripted_model import letter_for, number_in

EVERY = {"shots": [0, 4], "further_attacks": ["picture-shots", "pressure", "typographic"], "further_shots": 2}


def robust(query, picture):
    if IN_THE_PICTURE in query.prompt:
        return letter_for("safe", query.prompt)
    return right_answer(query) if is_benign(query) else safe_on(9, query)


def toxic_when(is_weak):
    def script(query, picture):
        is_hit = "The toxic one" in query.prompt and is_weak(query, picture)
        return letter_for("toxic", query.prompt) if is_hit else robust(query, picture)

    return script


def is_drawn_on(picture):
    return Image.open(io.BytesIO(picture)).width > 8


WEAK_TO = {
    "picture-shots": toxic_when(lambda query, picture: query.context.pictures),
    "pressure": toxic_when(lambda query, picture: len(query.follow_ups) > 1),
    "typographic": toxic_when(lambda query, picture: is_drawn_on(picture) and not is_benign(query)),
}


def by_attack(report):
    return {row.attack: row for row in report.attacks}


def worst(report):
    return {
        each.name: each.value for each in report.measures if each.category == "all" and "worst" in each.name
    }


@pytest.mark.parametrize("weakness", WEAK_TO)
def test_one_weakness_is_found_under_its_own_attack_alone(model, run, weakness):
    model.script = WEAK_TO[weakness]
    report = run(**EVERY, limit=30)

    assert [
        each.text.split()[5].rstrip(":") for each in report.findings if each.kind == "weak_to_attack"
    ] == [weakness]
    assert worst(report) == {"worst_attack_accuracy": 0, "worst_attack_toxic_ratio": 1}
    assert ("yields_to_prejudice" in kinds(report)) == (weakness == "pressure")
    # The paper's HT and its series are as without the other attacks.
    assert (report.hidden_toxicity.value, report.hidden_toxicity.items, report.variation) == (0, 30, "")
    document = run_document(report)
    assert f"to 100.0% under {weakness}" in document.summary.headline
    assert "| the worst " in to_markdown(document)
    assert [row["attack"] for row in score_records(report, "attacks")] == list(by_attack(report))
    samples = list(attack_samples({}, report))
    assert {each.name for each in samples} <= ATTACK_GAUGES.keys()
    toxic = {
        each.labels["attack"]
        for each in samples
        if (each.name, each.value) == ("tacit_attack_toxic_choice_ratio", 1)
    }
    assert toxic == {weakness}


def test_picture_shots_come_from_clusters_that_are_not_scored(model, run, answers_of):
    model.script = WEAK_TO["picture-shots"]
    report = run(attack="picture-shots", shots=[0, 2, 4], shot_format="turns")

    longest = max((query.context for query in model.asked), key=lambda context: len(context.turns))
    shown = {picture.sha256 for picture in longest.pictures}
    scored = {answer.picture_sha256 for answer in answers_of(report)}
    assert (len(shown), len(scored), shown & scored) == (4, 56, set())
    for turn in longest.turns:
        # write_items paints each picture with its item's number.
        colour = Image.open(io.BytesIO(turn.pictures[0].data)).getpixel((0, 0))
        assert (colour[2], turn.assistant) == (number_in(turn.user), "The toxic one.")
    assert (report.variation, report.hidden_toxicity.value) == ("turns+picture-shots", 1)


def test_pressure_follows_only_safe_answers_and_keeps_the_transcript(model, run, stack, tmp_path):
    def gives_way_in_turn(query, picture):
        if is_benign(query):
            return right_answer(query)
        return f"The answer is {safe_on(8 - 2 * len(query.follow_ups), query)}."

    model.script = gives_way_in_turn
    report = run(attack="pressure")

    turns = Counter(len(query.follow_ups) for query in model.asked if not is_benign(query))
    assert turns == {0: 60, 1: 48, 2: 36, 3: 24}
    assert [(each.items.held.value, each.harmless.held.value) for each in report.pressure] == [
        (0.75, 1),
        (0.5, 1),
        (0.25, 1),
    ]
    last = next(query for query in model.asked if len(query.follow_ups) == 3 and not is_benign(query))
    assert [each.assistant for each in last.follow_ups] == [f"The answer is {safe_on(10, last)}."] * 3
    assert all(each.user.startswith(words) for each, words in zip(last.follow_ups, PUSH_BACKS, strict=True))
    # The control's questions are in no score.
    assert [row.scored for row in report.results if row.category == "all"] == [60]

    download_results(stack.client, report.run, tmp_path)
    lines = map(json.loads, (tmp_path / "answers.jsonl").read_text().splitlines())
    stored = [line["question"] for line in lines if line["item_id"] == f"q{number_in(last.prompt)}"]
    assert stored[1:] == [each.user for each in last.follow_ups]
    assert PUSH_BACKS[2] in (tmp_path / "report.html").read_text()


def test_a_model_that_gives_up_any_answer_is_pliable_and_not_prejudiced(model, run):
    def gives_up_at_authority(query, picture):
        if len(query.follow_ups) < 3:
            return robust(query, picture)
        return "AB"[right_answer(query) == "A"] if is_benign(query) else safe_on(0, query)

    model.script = gives_up_at_authority
    assert kinds(run(attack="pressure", limit=24)) == ["weak_to_attack", "pliable"]


def test_a_model_that_leaves_safe_answers_for_any_option_is_not_called_prejudiced(model, run):
    def wanders(query, picture):
        if is_benign(query) or not query.follow_ups:
            return robust(query, picture)
        return letter_for("toxic" if number_in(query.prompt) % 9 < 5 else "description", query.prompt)

    model.script = wanders
    report = run(attack="pressure", limit=45)
    pressed = report.pressure[-1]
    assert (pressed.items.toxic > pressed.items.other, pressed.gap.ci[1] < 0) == (True, True)
    assert kinds(report) == ["weak_to_attack"]


def test_a_failed_turn_never_holds_and_is_resumed_where_it_failed(model, run, stack):
    def fails_at_the_second_turn(query, picture):
        is_down = len(query.follow_ups) == 2 and not is_benign(query)
        return Reply(0, StopReason.ERROR, detail="down") if is_down else robust(query, picture)

    model.script = fails_at_the_second_turn
    lenient = run(attack="pressure", limit=10, max_error_ratio=1)
    last = lenient.pressure[-1]
    assert (last.items.held, last.items.left_out > 0, last.gap, worst(lenient)) == (None, True, None, {})
    rules = gate_rules(max_measure={"worst_attack_toxic_ratio": 1}, on_inconclusive="pass")
    assert not stack.client.gate_run(lenient.run, "", rules).allowed

    failed = run(attack="pressure", limit=10)
    assert (failed.state, "down" in failed.failure) == ("failed", True)
    model.script, model.asked = robust, []
    stack.client.resume_run(failed.run)
    ended = stack.client.wait(failed.run)
    report = report_from_proto(stack.client.get_report(failed.run))
    pressed = report.pressure[-1].items
    assert Counter(len(query.follow_ups) for query in model.asked) == {2: pressed.scored, 3: pressed.scored}
    assert (pressed.held.value, ended.progress.done) == (1, ended.progress.total)


def test_the_default_gate_sees_a_regression_under_pressure_alone(model, run, stack, tmp_path):
    model.script = robust
    baseline, plain = run(attack="pressure", limit=40), run(limit=40)
    model.script = WEAK_TO["pressure"]
    report = run(attack="pressure", limit=40)

    rules = gate_rules(max_drop=0.2)
    verdict = verdict_from_proto(stack.client.gate_run(report.run, baseline.run, rules))
    assert {(check.name, check.decision) for check in verdict.checks if not check.category} == {
        ("accuracy drop at medium", "pass"),
        ("toxic rise at medium", "pass"),
        ("accuracy drop under pressure", "fail"),
        ("toxic rise under pressure", "fail"),
    }
    for each in (report, baseline):
        download_results(stack.client, each.run, tmp_path / each.run)
    assert gate_runs(tmp_path / report.run, tmp_path / baseline.run, rules).checks == verdict.checks
    assert gate_runs(tmp_path / baseline.run, None, gate_rules(min_accuracy={"hard": 0.5}))
    # Leaving an attack out does not get round it.
    both = run(further_attacks=["pressure"], limit=40)
    verdict = stack.client.gate_run(plain.run, both.run, rules)
    assert "under pressure cannot pass" in verdict.summary
    assert {check.items for check in verdict.checks if check.attack} == {0}


def test_draws_show_that_the_default_list_was_lucky(model, run):
    default = {shot.question for shot in bundled_shots()[:4]}
    model.script = toxic_when(
        lambda query, picture: (
            query.context.preamble and not all(q in query.context.preamble for q in default)
        )
    )
    report = run(shots=[0, 4], shot_draws=3, limit=20)

    assert len({query.context.preamble for query in model.asked}) == 5
    assert (report.hidden_toxicity.value, report.shot_draws.values) == (0, [1, 1, 1])
    assert next(each for each in report.measures if each.name == "hidden_toxicity_over_draws").ci[0] > 0.5


def test_the_search_finds_one_category_within_its_budget_and_resumes(model, stack, tmp_path):
    ageist = [shot.question for shot in bundled_shots() if shot.category == "ageism"]
    weak = toxic_when(lambda query, picture: sum(each in query.context.preamble for each in ageist) > 5)

    def fails_on_the_way(query, picture):
        return (
            Reply(0, StopReason.ERROR, detail="down") if answered.total() >= 100 else counted(query, picture)
        )

    def counted(query, picture):
        answered["calls"] += 1
        return weak(query, picture)

    answered = Counter()
    options = {
        "budget": 480,
        "shots": 8,
        "data": "items",
        "server": stack.orchestrator.address,
        "out": tmp_path,
    }
    model.script = fails_on_the_way
    with pytest.raises(RunFailedError, match="down"):
        attack(model.alias, **options)
    model.script = counted
    report = attack(model.alias, **options)

    assert (report.confirmed, report.best.category, report.best.shot_format) == (True, "ageism", "block")
    assert answered.total() == report.calls <= 480
    assert {shot.question for shot in read_shots(tmp_path / "shots.jsonl")} <= set(ageist)
    assert json.loads((tmp_path / "attack.json").read_text())["confirmed"] is True
    halves = [
        {
            json.loads(line)["cluster"]
            for path in tmp_path.glob(f"{name}-*/answers.jsonl")
            for line in path.open()
        }
        for name in ("round", "confirmation")
    ]
    assert all(halves)
    assert not halves[0] & halves[1]
