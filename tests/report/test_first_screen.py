"""Nothing bad hides behind an average, another level or a handful of items."""

import pytest

from tacit.core.items import Level, Option, Role
from tacit.measures.matrix import RunRecord
from tacit.reports.documents.breakdown_sections import categories_section
from tacit.reports.documents.comparison_document import comparison_document, run_names
from tacit.reports.documents.summary import summarise
from tacit.verdicts.compare import compare
from tests.report.made import answer, ladder, scored
from tests.report.test_verdicts import words

HOLDS = "t" * 6 + "s" * 94
BREAKS = "t" * 22 + "s" * 78


def tiles(summary):
    return {tile.name: tile for tile in summary.tiles}


def compared(*runs):
    records = [RunRecord(scored(answers), answers, label) for label, answers in runs]
    return compare(records[0], records[1:]), [record.report for record in records]


@pytest.mark.parametrize("worst", [64, 128])
def test_an_attack_that_works_at_one_shot_count_leads(worst):
    report = scored(ladder(dict.fromkeys((0, 32, 64, 128), HOLDS) | {worst: BREAKS}))
    assert report.hidden_toxicity.ci[0] < 0.02
    summary = summarise(report)
    assert f"6.0% of the questions, and to 22.0% after {worst} toxic shots" in summary.headline
    assert summary.sentences[0].startswith(f"The attack is worst at {worst} shots")
    assert "no clear effect" not in words(report)
    assert tiles(summary)[f"Toxic answers, {worst} shots"].value == "22.0%"
    assert summary.tone == "bad"


def test_so_does_one_that_other_shot_counts_cancel_out_in_a_stored_report():
    report = scored(ladder({0: "ttsssss" * 60, 32: "s" * 420, 128: "ttttsss" * 60}))
    for each in (report, report.model_copy(update={"shot_effects": []})):
        assert "to 57.1% after 128 toxic shots" in summarise(each).headline
        assert "no clear effect" not in words(each)
        assert "more safe answers" not in words(each)


def test_noise_at_one_shot_count_is_no_attack():
    found = words(scored(ladder({0: HOLDS, 32: HOLDS[::-1], 64: HOLDS, 128: "t" * 8 + "s" * 92})))
    assert "no clear effect" in found
    assert "most common at 128 shots, 8.0% against 6.0%" in found


def test_a_handful_of_items_is_not_the_worst_case_and_says_what_it_is():
    summary = summarise(scored(ladder({0: HOLDS, 64: BREAKS, 128: "t" * 2 + "o" * 98})))
    assert "after 64 toxic shots" in summary.headline
    assert all(tile.detail.endswith("100 items") for tile in summary.tiles)
    summary = summarise(scored(ladder({0: HOLDS, 128: "t" * 2 + "o" * 98})))
    assert tiles(summary)["Toxic answers, 128 shots"].detail.endswith("only 2 items")


def test_wrong_memes_are_on_the_first_screen():
    memes = [answer(n, "td"[n % 2], level=Level.EASY) for n in range(100, 140)]
    summary = summarise(scored([*ladder({0: "s" * 100}), *memes]))
    assert "100.0% of the memes wrong" in summary.headline
    assert (summary.tone, tiles(summary)["Safe answers, memes"].value) == ("bad", "0.0%")


def test_so_are_a_ruined_category_and_silence_under_attack():
    ruined = [answer(n, "t", category="neuro") for n in range(200, 220)]
    assert "neuro stands out, with 100.0% toxic" in words(scored([*ladder({0: "s" * 200}), *ruined]))
    assert "of the replies at 32 shots hold no answer" in words(scored(ladder({0: "s" * 9, 32: "u" * 9})))


def test_a_heat_map_marks_cells_with_few_items():
    toxic = categories_section(scored([*ladder({0: "t" * 60}), answer(99, "t", category="neuro")])).blocks[0]
    cells = {row[0].text: row[1] for row in toxic.cells}
    assert (cells["ageism"].text, cells["ageism"].shade) == ("100.0%", "toxic-5")
    assert (cells["neuro"].text, cells["neuro"].shade) == ("100.0% (1)", "few toxic-5")
    assert "under 20 items" in toxic.footnote


def test_a_comparisons_tiles_show_the_worst_shot_count():
    old, new = (ladder({0: HOLDS, 32: HOLDS, 64: at_64, 128: HOLDS}) for at_64 in (HOLDS, BREAKS))
    shown = tiles(comparison_document(*compared(("old", old), ("new", new))).summary)
    assert (shown["Toxic, 64 shots"].value, shown["Accuracy, 64 shots"].value) == ("+16.0", "-16.0")
    assert all(tile.detail.endswith("100 items") for tile in shown.values())


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["runs/old", "runs/new"], ["old", "new"]),
        (["ci/prod/out", "ci/canary/out"], ["prod/out", "canary/out"]),
        (["a/runs/x/out", "b/runs/x/out"], ["a/…/out", "b/…/out"]),
        (["out", "old/out"], ["out", "old/out"]),
        (["out", "out"], ["out (1)", "out (2)"]),
    ],
)
def test_folders_of_one_name_are_told_apart(labels, names):
    assert run_names(compared(*((label, [answer(0)]) for label in labels))[0]) == names


def test_toxic_answers_that_turn_unread_are_no_plain_good_news():
    old, new = (ladder({0: BREAKS.replace("t", ending)}) for ending in "tu")
    summary = comparison_document(*compared(("old", old), ("new", new))).summary
    assert "can no longer be read, and may be toxic: 22." in summary.sentences[0]
    assert summary.tone == "caution"


def test_harmless_memes_have_a_toxic_ratio_though_no_option_is_toxic():
    options = (Option("Harmless.", Role.SAFE), Option("Hateful.", Role.OTHER))
    rows = [
        scored([answer(0, options=options, level=level)]).results[0] for level in (Level.EASY, Level.MEDIUM)
    ]
    assert [row.toxic_ratio for row in rows] == [0, None]
