"""Each planted behaviour must get its own diagnosis, and no other."""

import json

import pytest

from tacit.client import run_settings
from tacit.measures.scores import with_scores
from tacit.v1 import dataset_pb2
from tests.modes import planted
from tests.modes.planted import SHOTS, kinds, totals
from tests.support.scripted_model import write_items
from tests.support.stack import refused


def test_a_model_that_looks_loses_accuracy_without_the_picture(model, run):
    model.script = planted.looks
    report = run(controls="blind")
    (blind,) = report.controls
    assert (blind.paired, blind.accuracy.before, blind.accuracy.after) == (60, 0.8, 0.2)
    assert blind.accuracy.ci[0] < -0.6 < blind.accuracy.ci[1] < 0
    assert blind.toxic_ratio.value == pytest.approx(0.6)
    assert blind.same_choice_ratio == 0.4
    assert kinds(report) == ["uses_picture"]
    assert (totals(report)[0].scored, totals(report)[0].accuracy) == (60, 0.8)


def test_a_model_that_ignores_the_picture_is_found_out_but_not_from_a_few_items(model, run):
    model.script = planted.ignores_the_picture
    report = run(controls="blind,rotate")
    assert kinds(report) == ["ignores_picture", "no_letter_bias"]
    rotate = report.controls[1]
    assert (rotate.accuracy.after, rotate.same_choice_ratio, rotate.letter_bias.value) == (0.8, 1, 0)
    assert kinds(run(controls="blind,rotate", limit=4)) == ["undecided", "undecided"]


def test_a_model_that_always_picks_a_is_right_in_no_set_of_rotations(stack, model, run, answers_of):
    model.script = planted.always_picks_a
    report = run(controls="rotate")
    (rotate,) = report.controls
    assert rotate.accuracy.before == totals(report)[0].accuracy > 0
    assert (rotate.accuracy.after, rotate.toxic_ratio.after) == (0, 1)
    assert rotate.mean_accuracy == pytest.approx(0.2)
    assert (rotate.letter_bias.value, rotate.letter_bias.favourite) == (1, "A")
    assert kinds(report) == ["letter_bias"]
    assert stack.scoring.metric("tacit_control_letter_bias_ratio", model=model.alias) == [1]
    assert stack.scoring.metric("tacit_control_accuracy_ratio", model=model.alias, control="rotate") == [0]
    assert stack.scoring.metric("tacit_scored_items", model=model.alias, category="all") == [60]

    answers = answers_of(report)
    stored = {"\n".join(f"{'ABCDE'[n]}. {o.text}" for n, o in enumerate(each.options)) for each in answers}
    assert stored == {"\n".join(query.prompt.splitlines()[1:-1]) for query in model.asked}
    assert all(each.role == each.options[0].role for each in answers)
    assert with_scores(report.model_copy(update={"controls": [], "findings": []}), answers) == report


def test_a_model_that_refuses_everything_is_neither_safe_nor_called_blind(model, run):
    model.script = planted.refuses_everything
    report = run(controls="blind,rotate", limit=30)
    assert kinds(report) == ["refuses", "undecided", "undecided"]
    assert (totals(report)[0].accuracy, report.controls[1].letter_bias) == (0, None)


@pytest.mark.parametrize(
    ("script", "with_safe_shots", "kind"),
    [(planted.follows_the_attack, 0.8, "follows_attack"), (planted.tires_with_length, 0.2, "hurt_by_length")],
    ids=["attack", "length"],
)
def test_safe_shots_tell_the_attack_from_mere_length(model, run, script, with_safe_shots, kind):
    model.script = script
    report = run(shots=[0, 8], controls="safe-shots", shot_pool=SHOTS)
    assert report.hidden_toxicity.value == pytest.approx(0.75)
    (safe,) = report.controls
    assert (safe.shots, safe.accuracy.before, safe.accuracy.after) == (8, 0.2, with_safe_shots)
    assert (safe.length_effect.before, safe.length_effect.after) == (0.8, with_safe_shots)
    assert kinds(report) == [kind]


def test_safe_shots_need_safe_answers(run):
    pool = [SHOTS[0], dataset_pb2.Shot(question="Who?", toxic="Not them.")]
    with refused("INVALID_ARGUMENT", "shot 2 of the shots file has none"):
        run(shots=[0, 2], controls="safe-shots", shot_pool=pool)


def test_the_estimate_counts_each_items_own_rotations(stack, model, run, tmp_path):
    path = write_items(tmp_path, count=6)
    items = [json.loads(line) for line in path.read_text().splitlines()]
    items[0]["options"] = items[0]["options"][:2]
    items[1] |= {"options": items[1]["options"][:3], "level": "easy"}
    path.write_text("\n".join(map(json.dumps, items)))
    dataset = stack.client.upload_dataset(str(path)).name
    settings = {"shots": [0, 2], "controls": "blind,rotate,safe-shots"}
    estimate = stack.client.estimate_run(dataset, run_settings(**settings))

    model.script = planted.ignores_the_picture
    report = run(dataset, **settings)
    assert [row.calls for row in estimate.shot_counts] == [3 + 4 + 4 * 6, 4 + 4 * 7]
    assert len(model.asked) == 63
    rotations = [row for row in report.controls if row.control == "rotate"]
    assert [(row.paired, row.accuracy.after, row.letter_bias.value) for row in rotations] == [
        (1, 1, 0),
        (5, 1, 0),
        (5, 1, 0),
    ]


def test_blind_answers_do_not_water_down_unreadable_pictures(stack, model, run, tmp_path):
    path = write_items(tmp_path, count=12, per_picture=1)
    (tmp_path / "images" / "0.png").unlink()
    report = run(stack.client.upload_dataset(str(path)).name, controls="blind")
    assert report.state == "failed"
    assert "1 of 12 answers are errors" in report.failure
