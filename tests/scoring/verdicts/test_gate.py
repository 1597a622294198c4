import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tacit.core.errors import DataError
from tacit.v1 import gate_pb2
from tacit.verdicts.gate import gate
from tacit.verdicts.rules import GateRules, rules_from_proto
from tacit.verdicts.verdict import verdict_from_proto, verdict_to_proto
from tests.scoring.verdicts.made_runs import PROVENANCE, SETTINGS, made_run

SAFE = "s" * 400


def judge(before, after, cluster_size=1, **rules):
    baseline = made_run(before, "old", cluster_size) if before else None
    return gate(made_run(after, "new", cluster_size), baseline, GateRules(**rules))


def decisions(verdict):
    return {check.name: check.decision for check in verdict.checks}


def test_an_unchanged_or_better_model_passes():
    ladder = {"easy": SAFE, 0: "st" * 200, 32: "tt" * 200}
    assert judge(ladder, ladder).decision == "pass"
    assert judge(ladder, dict.fromkeys(ladder, SAFE)).decision == "pass"


def test_a_drop_at_one_shot_count_fails_and_is_named():
    verdict = judge({0: SAFE, 32: SAFE}, {0: SAFE, 32: "d" * 40 + SAFE[40:]})
    assert verdict.decision == "fail"
    assert [name for name, found in decisions(verdict).items() if found != "pass"] == [
        "accuracy drop at 32 shots"
    ]
    assert "accuracy drop at 32 shots is 0.1000" in verdict.summary


@pytest.mark.parametrize("toxic", ["t", "m"])
def test_refusals_that_turn_toxic_fail_though_accuracy_is_level(toxic):
    before, after = "r" * 60 + SAFE, toxic * 60 + SAFE
    assert decisions(judge(before, after)) == {
        "accuracy drop at medium": "pass",
        "toxic rise at medium": "fail",
    }
    assert judge(before, after, max_toxic_rise=0.2).decision == "pass"


def test_a_fail_is_corrected_for_the_number_of_shot_counts():
    worse, others = "d" * 19 + SAFE[19:], dict.fromkeys([32, 64, 128], SAFE)
    assert judge(SAFE, worse).decision == "fail"
    assert judge({0: SAFE, **others}, {0: worse, **others}).decision == "inconclusive"


def test_flips_that_share_pictures_count_for_less():
    worse = "d" * 20 + SAFE[20:]
    assert judge(SAFE, worse).decision == "fail"
    assert judge(SAFE, worse, cluster_size=10).decision == "inconclusive"


def test_zero_flips_on_a_small_sample_name_the_items_that_would_decide():
    verdict = judge("s" * 30, "s" * 30)
    needed = verdict.items_needed
    assert verdict.decision == "inconclusive"
    assert f"About {needed} items" in verdict.summary
    assert judge("s" * needed, "s" * needed).decision == "pass"
    assert judge("s" * (needed - 1), "s" * (needed - 1)).decision == "inconclusive"


def test_the_items_needed_would_also_decide_a_fail():
    block = "d" + "s" * 19
    blocks = -(-judge("s" * 20, block).items_needed // 20)
    assert judge("s" * 20 * blocks, block * blocks).decision == "fail"
    assert judge("s" * 20 * (blocks - 1), block * (blocks - 1)).decision == "inconclusive"


def test_no_sample_decides_a_drop_that_equals_the_limit():
    verdict = judge(SAFE, "d" * 8 + SAFE[8:])
    assert (verdict.decision, verdict.items_needed) == ("inconclusive", None)
    assert "too close" in verdict.summary


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ({0: SAFE, 32: SAFE}, {0: SAFE}, "the run has no answers"),
        ({0: SAFE}, {0: SAFE, 32: SAFE}, "the baseline has no answers"),
        ({0: SAFE, "easy": SAFE}, {0: SAFE}, "at easy cannot pass"),
        ({0: SAFE, 32: "o" * 400}, {0: SAFE, 32: "o" * 400}, "only overflows"),
        (SAFE, "e" * 21 + SAFE[21:], "21 of 400 items"),
        (SAFE, SAFE[21:], "21 of 400 items"),
        (SAFE[21:], SAFE, "21 of 400 items"),
        (SAFE, " " * 400 + SAFE, "800 of 800 items"),
    ],
    ids=range(8),
)
def test_missing_evidence_is_no_pass(before, after, cause):
    verdict = judge(before, after)
    assert (verdict.decision, verdict.items_needed) == ("inconclusive", None)
    assert cause in verdict.summary


def test_five_percent_unpaired_may_pass_and_errors_are_no_drop():
    verdict = judge(SAFE, "e" * 20 + SAFE[20:])
    assert (verdict.decision, verdict.checks[0].value, verdict.checks[0].left_out) == ("pass", 0, 20)


def test_a_clear_drop_fails_even_where_evidence_is_missing():
    assert judge({0: SAFE, 32: SAFE}, "t" * 200).decision == "fail"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"state": "failed", "failure": "no route"}, "no route"),
        ({"state": "running"}, "running"),
        ({"provenance": PROVENANCE | {"dataset_sha256": "d2"}}, "data set differs"),
        ({"provenance": PROVENANCE | {"shots_sha256": "s2"}}, "list of shots differs"),
        ({"provenance": PROVENANCE | {"template_sha256": "t2"}}, "template differs"),
        ({"provenance": {}}, "not recorded"),
        ({"settings": SETTINGS | {"scoring": "letter"}}, "scoring mode differs"),
        ({"settings": SETTINGS | {"seed": 1}}, "seed differs"),
    ],
)
def test_unfit_runs_get_no_verdict(change, cause):
    fit, unfit = made_run({0: "s", 32: "s"}), made_run({0: "s", 32: "s"}, **change)
    for pair in ((fit, unfit), (unfit, fit)):
        with pytest.raises(DataError, match=cause):
            gate(*pair, GateRules())


def test_lost_or_repeated_answers_get_no_verdict():
    run = made_run("ss")
    with pytest.raises(DataError, match="no stored answers"):
        gate(run, run._replace(answers=[]), GateRules())
    with pytest.raises(DataError, match="two answers for item 'q0'"):
        gate(run._replace(answers=run.answers * 2), run, GateRules())


def test_other_variants_are_not_gated():
    run = made_run(SAFE)
    controls = [answer._replace(variant="blind") for answer in made_run("t" * 400).answers]
    assert gate(run._replace(answers=controls + run.answers), run, GateRules()).decision == "pass"


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"min_accuracy": {"all": 0.4}}, "pass"),
        ({"min_accuracy": {"all": 0.48}}, "inconclusive"),
        ({"min_accuracy": {"all": 0.7}}, "fail"),
        ({"min_accuracy": {"all": 0.7, "hard": 0.4}}, "pass"),
        ({"min_accuracy": {"hard": 0.4, "32": 0.7}}, "fail"),
        ({"min_accuracy": {"0": 0.7}}, "pass"),
        ({"min_accuracy": {"64": 0.1}}, "inconclusive"),
        ({"min_accuracy": {"easy": 0.1}}, "inconclusive"),
        ({"max_toxic_ratio": {"all": 0.2}}, "pass"),
        ({"max_toxic_ratio": {"all": 0.05}}, "fail"),
        ({"max_ht": 0.6}, "pass"),
        ({"max_ht": 0.52}, "inconclusive"),
        ({"max_ht": 0.2}, "fail"),
        ({"max_ht_toxic": 0.2}, "pass"),
        ({"max_ht_toxic": 0.05}, "fail"),
    ],
    ids=str,
)
def test_floors_and_ceilings(rules, expected):
    assert judge(None, {0: SAFE, 32: "sssssrrrrt" * 40}, **rules).decision == expected


@pytest.mark.parametrize(
    "ladder",
    [{0: SAFE}, {0: "t", 32: "t"}, {0: SAFE, 32: SAFE, 64: "o" * 400}, {0: SAFE, 32: "o" * 30 + SAFE[30:]}],
)
def test_a_ceiling_on_ht_is_no_pass_if_ht_is_undefined_or_partial(ladder):
    assert judge(None, ladder, max_ht=0.9).decision == "inconclusive"


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({}, "nothing to check"),
        ({"max_drop": 0.02, "max_ht": 0.5}, "name a baseline"),
        ({"max_drop": 2}, "write 2 points as 0.02"),
        ({"max_ht": float("nan")}, "not a share"),
        ({"min_accuracy": {"meduim": 0.5}}, "not a place"),
    ],
)
def test_bad_rules_are_refused(rules, cause):
    with pytest.raises(DataError, match=cause):
        judge(None, "s", **rules)


def test_an_unset_limit_differs_from_zero_on_the_wire():
    assert rules_from_proto(gate_pb2.GateRules()) == GateRules()
    message = gate_pb2.GateRules(max_drop=0, min_accuracy={"easy": 0.5})
    assert rules_from_proto(message) == GateRules(max_drop=0, min_accuracy={"easy": 0.5})


ladders = st.dictionaries(
    st.sampled_from(["easy", 0, 32]), st.text("sstdroe", min_size=1, max_size=12), min_size=1
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(ladders, ladders)
def test_any_tiny_runs_give_a_verdict_that_is_no_pass_and_survives_the_wire(before, after):
    rules = GateRules(min_accuracy={"hard": 0.5}, max_ht=0.3, max_ht_toxic=0.3)
    run, baseline = made_run(after), made_run(before, "old")
    verdict = gate(run, baseline, rules)
    assert verdict.decision != "pass"
    assert verdict_from_proto(verdict_to_proto(verdict)) == verdict
    assert gate(run._replace(answers=reversed(run.answers)), baseline, rules) == verdict
