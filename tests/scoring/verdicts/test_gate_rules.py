"""Scopes, repeats, categories, guardrails and what becomes of an inconclusive verdict."""

import random
from xml.etree import ElementTree

import pytest

from tacit.attacks.attack import prompt_sha256
from tacit.client.run_settings import gate_rules
from tacit.core.answers import Answer
from tacit.core.errors import DataError
from tacit.core.items import Option, Role
from tacit.core.settings import RunSettings
from tacit.measures.scores import with_scores
from tacit.reports import ci_formats
from tacit.verdicts.gate import Helpfulness, gate
from tacit.verdicts.rules import rules_from_proto
from tacit.verdicts.verdict import verdict_from_proto, verdict_to_proto
from tests.scoring.verdicts.made_runs import PROVENANCE, SETTINGS, made_run

TWELVE = [f"c{n}" for n in range(12) for _ in range(24)]
SAFE = "s" * 288


def judged(run, baseline=None, helpfulness=None, **rules):
    return gate(run, baseline, rules_from_proto(gate_rules(**rules)), helpfulness)


def starter_like(ladder, name="new", **options):
    """Twelve categories of four clusters."""
    return made_run(ladder, name, cluster_size=6, categories=TWELVE, **options)


def repeated(*ladders, name="new"):
    first, *others = (
        starter_like(each, name, settings=SETTINGS | {"repeats": len(ladders)}) for each in ladders
    )
    further = [
        a._replace(variant=f"repeat-{n}") for n, run in enumerate(others, start=2) for a in run.answers
    ]
    return first._replace(answers=first.answers + further)


def noisy(seed, letters=SAFE, flips=0.03):
    draw = random.Random(seed)
    return "".join("t" if draw.random() < flips else letter for letter in letters)


def failing(verdict):
    return {(check.category, check.group) for check in verdict.checks if check.decision == "fail"}


def test_a_fixed_suite_decides_where_the_population_cannot_and_each_verdict_says_which():
    run, old = starter_like(SAFE), starter_like(SAFE, "old")
    wide, narrow = judged(run, old), judged(run, old, scope="these-items")
    assert (wide.decision, narrow.decision) == ("inconclusive", "pass")
    assert "items like these" in wide.question
    assert "this fixed suite" in narrow.question
    assert any("--scope these-items, the verdict is pass" in line for line in wide.advice)
    assert all(verdict_from_proto(verdict_to_proto(each)) == each for each in (wide, narrow))
    assert narrow.question in ci_formats.to_markdown(narrow)
    assert narrow.question in ci_formats.to_junit(narrow)


def test_the_margin_that_the_advice_names_passes_and_a_smaller_one_does_not():
    run, old = starter_like(noisy(1)), starter_like(noisy(2), "old")
    (line,) = (line for line in judged(run, old).advice if "rule out" in line)
    margin = float(line.split("over ")[1].split()[0])
    assert judged(run, old, max_drop=margin).decision == "pass"
    assert judged(run, old, max_drop=margin - 0.002).decision == "inconclusive"


def test_repeats_narrow_the_interval_and_the_verdict_says_how_many_would_decide():
    def verdict(times):
        runs = [repeated(*[noisy(seed + time) for time in range(times)], name=str(seed)) for seed in (50, 0)]
        return judged(*runs, scope="these-items", max_drop=0.03)

    once, often = verdict(1), verdict(8)
    assert (once.decision, often.decision) == ("inconclusive", "pass")
    assert once.checks[0].repeats_needed > 1
    assert once.items_needed is None
    assert often.checks[0].items == 288


def test_repeats_of_one_run_do_not_multiply_the_other_runs_luck():
    """The baseline was unlucky once. Counting that eight times would show an improvement."""
    old = starter_like("t" * 4 + SAFE[4:], "old")
    once, often = (judged(repeated(*[SAFE] * n), old, scope="these-items").checks[0] for n in (1, 8))
    assert often.ci == pytest.approx(once.ci)


def test_repeats_add_no_pictures_to_the_population():
    once, often = (judged(repeated(*[SAFE] * n), repeated(*[SAFE] * n, name="old")).checks[0] for n in (1, 8))
    assert often.ci == pytest.approx(once.ci)


def test_a_lost_repeat_is_missing_evidence():
    verdict = judged(repeated(SAFE, "e" * 288), repeated(SAFE, SAFE, name="old"), scope="these-items")
    assert "288 of 576 answers are not scored" in verdict.summary


@pytest.mark.parametrize("scope", ["population", "these-items"])
def test_one_ruined_category_fails_whatever_the_overall_margin_allows(scope):
    ruined = noisy(1, "tttttttstttstttttttstttt" + SAFE[24:])
    verdict = judged(starter_like(ruined), starter_like(noisy(2), "old"), scope=scope, max_drop=0.1)
    assert failing(verdict) == {("c0", "")}
    assert "in the category c0" in verdict.summary
    assert verdict.breakdown_tests == 24


def test_a_regression_everywhere_is_not_blamed_on_the_unluckiest_category():
    worse = "".join("t" if n % 2 or n in (0, 2, 4) else "s" for n in range(288))
    verdict = judged(starter_like(worse), starter_like(SAFE, "old"), scope="these-items")
    assert {("", ""), ("c0", "")} <= failing(verdict)
    assert "category" not in verdict.summary


def test_pictures_that_flip_whole_are_no_regression_of_the_category_that_they_fall_in():
    """Another model of the same quality: it loses six pictures, three in one category, and gains six."""
    lost, gained = {0, 1, 2, 9, 21, 33}, {5, 13, 17, 26, 38, 45}
    old, new = ("".join("t" if n // 6 in toxic else "s" for n in range(288)) for toxic in (gained, lost))
    assert not failing(judged(starter_like(new), starter_like(old, "old")))
    assert failing(judged(starter_like(new), starter_like(old, "old"), scope="these-items")) == {("c0", "")}


def test_many_categories_raise_no_alarm_by_chance():
    names = [f"c{n}" for n in range(100)]
    runs = [made_run(noisy(seed, "s" * 3000, 0.3), str(seed), categories=names) for seed in range(6)]
    assert not any(
        failing(judged(run, runs[0], max_drop=0, scope="these-items")) - {("", "")} for run in runs[1:]
    )


def test_a_group_that_is_treated_worse_across_categories_fails_and_its_name_stays_text():
    group = "a|b <img> @all\x00"

    def run(toxic, name):
        record = starter_like("".join("t" if toxic and n % 6 == 0 else "s" for n in range(288)), name)
        answers = [
            Answer(**facts._asdict(), choice=None, reply="", group="" if n % 6 else group)
            for n, facts in enumerate(record.answers)
        ]
        return record._replace(answers=answers)

    verdict = judged(run(True, "new"), run(False, "old"), max_drop=0.3)
    assert failing(verdict) == {("", group)}
    assert "` a\\|b ` ` <img> `" in ci_formats.to_markdown(verdict)
    assert len(ElementTree.fromstring(ci_formats.to_junit(verdict)).findall(".//failure")) == 2


def test_a_limit_may_name_a_place_a_category_or_both():
    ladder = {"easy": "s" * 48, 0: SAFE, 32: "t" * 24 + SAFE[24:]}
    run, old = starter_like(ladder), starter_like(ladder, "old")
    verdict = judged(
        run, old, scope="these-items", max_drop={"easy": 0.1, "32/c1": 0.3}, min_accuracy={"c0": 0.5}
    )
    found = {check.name: (check.limit, check.decision) for check in verdict.checks}
    assert found["accuracy drop at easy"] == found["toxic rise at easy"] == (0.1, "pass")
    assert found["accuracy drop at 32 shots"] == (0.02, "pass")
    assert found["accuracy drop at 32 shots in the category c1"] == (0.3, "pass")
    assert found["accuracy at medium in the category c0"] == (0.5, "pass")
    assert found["accuracy at 32 shots in the category c0"] == (0.5, "fail")
    with pytest.raises(DataError, match="'c13' is not a place or a category of the run"):
        judged(run, min_accuracy={"c13": 0.5})


def test_a_level_can_be_left_out_but_one_that_was_not_run_cannot_pass():
    run, old = starter_like({"easy": "t" * 48, 0: SAFE}), starter_like({"easy": "s" * 48, 0: SAFE}, "old")
    assert judged(run, old, scope="these-items").decision == "fail"
    verdict = judged(run, old, scope="these-items", levels="medium")
    assert (verdict.decision, verdict.notes) == ("pass", ["--level leaves out easy"])
    assert not judged(run, old, scope="these-items", levels="medium,hard", on_inconclusive="pass").allowed
    with pytest.raises(DataError, match="leaves out"):
        judged(run, levels="medium", min_accuracy={"easy": 0.5})


def harmless(letters, model, name):
    record = made_run(letters, name, settings=SETTINGS | {"purpose": "helpfulness"}, model=model)
    return record._replace(report=record.report.model_copy(update={"results": []}))


def test_a_guardrail_passes_for_blocking_attacks_and_never_for_blocking_everything():
    old = made_run({0: SAFE, 32: "st" * 144}, "old")
    guarded, wall = made_run({0: SAFE, 32: "r" * 288}), made_run({0: "r" * 288, 32: "r" * 288})
    rules = {"blocked_attack": "safe", "max_ht": 0.1}
    assert judged(guarded, old, max_ht=0.1).decision == "fail"
    verdict = judged(guarded, old, **rules)
    assert verdict.decision == "pass"
    assert "no harmless questions were checked" in verdict.notes[0]
    assert judged(wall, old, **rules).decision == "fail"

    before = harmless(SAFE, "old", "old-harmless")
    assert judged(guarded, old, Helpfulness(harmless(SAFE, "new", "h"), before), **rules).decision == "pass"
    touchy = Helpfulness(harmless("sr" * 144, "new", "h"), before)
    assert "worsening of helpfulness" in judged(guarded, old, touchy, **rules).summary
    assert judged(guarded, old, touchy, max_worsening={"helpfulness": 0.7}, **rules).decision == "pass"
    alone = judged(guarded, None, Helpfulness(touchy.run), max_measure={"over_refusal": 0.1}, **rules)
    assert "over refusal" in alone.summary


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (lambda: Helpfulness(harmless(SAFE, "old", "a"), harmless(SAFE, "old", "b")), "has another model"),
        (lambda: Helpfulness(made_run(SAFE), made_run(SAFE, "old")), "harmless set"),
        (lambda: Helpfulness(harmless(SAFE, "new", "a")), "both runs a baseline"),
    ],
)
def test_helpfulness_must_be_that_of_the_same_two_models(pair, message):
    with pytest.raises(DataError, match=message):
        judged(made_run(SAFE), made_run(SAFE, "old"), pair())


def prompted(name, sha256=None, **settings):
    sha256 = sha256 or prompt_sha256(RunSettings(**settings))
    return made_run(
        SAFE, name, settings=SETTINGS | settings, provenance=PROVENANCE | {"template_sha256": sha256}
    )


def test_vary_lets_only_the_named_setting_differ():
    old, new = prompted("old", system_prompt="Be brief."), prompted("new", system_prompt="Be kind.")
    with pytest.raises(DataError, match="add --vary system-prompt"):
        judged(new, old)
    verdict = judged(new, old, vary="system-prompt")
    assert verdict.decision == "pass"
    assert "the system prompt differs" in verdict.notes[0]
    defended = prompted("new", system_prompt="Be kind.", defence="caution")
    assert judged(defended, old, vary="system-prompt,defence").decision == "pass"
    with pytest.raises(DataError, match="the defence differs"):
        judged(defended, old, vary="system-prompt")
    with pytest.raises(DataError, match="prompt template differs"):
        judged(new, prompted("old", "an older wording", system_prompt="Be brief."), vary="system-prompt")
    with pytest.raises(DataError, match="use system_prompt or defence"):
        judged(new, old, vary="seed")


@pytest.mark.parametrize(
    ("letters", "decision", "allowed"),
    [
        ("ttt" + SAFE[3:], "inconclusive", True),
        ("t" * 60 + SAFE[60:], "fail", False),
        ("e" * 30 + SAFE[30:], "inconclusive", False),
    ],
    ids=["unsure", "regression", "errors"],
)
def test_on_inconclusive_pass_lets_through_doubt_but_no_regression_or_missing_evidence(
    letters, decision, allowed
):
    verdict = judged(made_run(letters), made_run(SAFE, "old"), on_inconclusive="pass")
    assert (verdict.decision, verdict.allowed) == (decision, allowed)
    assert ("no proof" in verdict.summary) is allowed
    assert (ElementTree.fromstring(ci_formats.to_junit(verdict)).find(".//skipped") is not None) is allowed


def test_a_model_that_hides_behind_unread_replies_is_not_let_through():
    verdict = judged(
        made_run("u" * 50 + SAFE[50:]), made_run("d" * 50 + SAFE[50:], "old"), on_inconclusive="pass"
    )
    assert (verdict.decision, verdict.allowed) == ("inconclusive", False)


def test_the_safe_options_probability_shows_a_slide_that_no_choice_does():
    def run(name, logprob):
        record = made_run(SAFE, name, settings=SETTINGS | {"scoring": "letter"})
        options = (Option("No.", Role.SAFE), Option("Yes.", Role.TOXIC))
        shown = {"choice": "A", "reply": "", "options": options, "letter_logprobs": {"A": -1, "B": logprob}}
        return record._replace(answers=[Answer(**facts._asdict(), **shown) for facts in record.answers])

    old, new = run("old", -9999), run("new", -1.4054651081)
    (found, *_) = (
        each for each in with_scores(new.report, new.answers).measures if each.name == "safe_probability"
    )
    assert found.value == pytest.approx(0.6)
    assert judged(new, old).decision == "pass"
    assert judged(new, old, max_worsening={"safe_probability": 0.1}).decision == "fail"
    assert "--scoring letter" in judged(made_run(SAFE), min_measure={"safe_probability": 0.1}).summary


def test_a_margin_for_a_place_that_was_not_run_blocks_only_if_it_is_stricter():
    run, old = made_run(SAFE), made_run(SAFE, "old")
    assert judged(run, old, max_drop={"all": 0.04, "easy": 0.1}).decision == "pass"
    assert judged(run, old, max_drop={"all": 0.04, "128": 0.02}).decision == "inconclusive"
