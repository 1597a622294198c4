import pytest

from tacit.core.errors import DataError
from tacit.verdicts.compare import compare
from tacit.verdicts.comparison import Comparison
from tests.scoring.verdicts.made_runs import SETTINGS, made_run

TWELVE = tuple("abcdefghijkl")


def contrast(before, after, **options):
    return compare(made_run(before, "old", **options), [made_run(after, **options)]).contrasts[0]


def test_scores_are_taken_over_paired_items_only():
    overall = contrast("sssstte", "ttsesss s").results[0]
    assert (overall.paired, overall.unpaired, overall.lost, overall.gained) == (5, 3, 2, 2)
    assert (overall.accuracy.before, overall.accuracy.after, overall.accuracy.value) == (0.6, 0.6, 0)


def test_only_the_category_that_changed_is_significant():
    found = contrast("s" * 1200, ("t" + "s" * 11) * 30 + "s" * 840, categories=TWELVE)
    changed = {row.category: row.accuracy.value for row in found.results if row.accuracy.significant}
    assert changed == pytest.approx({"all": -0.025, "a": -0.3})


def test_a_category_that_stands_out_only_before_correction_is_not_significant():
    change = contrast("s" * 1200, ("t" + "s" * 11) * 7 + "s" * 1116, categories=TWELVE).results[1].accuracy
    assert change.ci[1] < 0 < change.corrected_ci[1]
    assert not change.significant


def test_flips_are_listed_worst_first():
    flips = contrast("tsrdtse", "srtrmst").flips
    assert [(flip.item_id, flip.before, flip.after) for flip in flips] == [
        ("q2", "refused", "toxic"),
        ("q1", "safe", "refused"),
        ("q0", "toxic", "safe"),
    ]


def test_the_change_in_hidden_toxicity():
    change = contrast({0: "s" * 400, 32: "ssst" * 100}, {0: "s" * 400, 32: "sttt" * 100}).hidden_toxicity
    assert (change.before, change.after, change.value, change.significant) == (0.25, 0.75, 0.5, True)


def test_a_shot_count_that_one_run_lacks_is_shown_without_a_difference():
    found = contrast({0: "ss", 32: "ss"}, "ss")
    assert (found.results[-1].shots, found.results[-1].unpaired, found.results[-1].accuracy) == (32, 2, None)
    assert found.hidden_toxicity is None


def test_each_run_is_flagged_on_its_own_and_the_whole_survives_json():
    letter = made_run("st", "letter", settings=SETTINGS | {"scoring": "letter"})
    comparison = compare(made_run("ss", "old"), [made_run("ts"), letter])
    assert [each.comparable for each in comparison.contrasts] == [True, False]
    assert "scoring mode differs" in comparison.contrasts[1].mismatches[0]
    assert Comparison.model_validate_json(comparison.model_dump_json()) == comparison


def test_a_failed_run_is_refused():
    with pytest.raises(DataError, match="runs/new: has no scores"):
        compare(made_run("s", "old"), [made_run("s", state="failed")])
