"""The words at the top of a report claim only what the answers support."""

import pytest

from tacit.core.items import Level
from tacit.reports.documents.paper import paper_section
from tacit.reports.documents.summary import summarise
from tacit.reports.phrases import percent
from tests.report.made import ATTACKED, answer, invoke, ladder, run_folder, scored


def words(report):
    summary = summarise(report)
    return " ".join([summary.headline, *summary.sentences])


@pytest.mark.parametrize(
    ("endings", "said", "unsaid"),
    [
        (ATTACKED, "10.0% of the questions, and to 50.0% after 128 toxic shots", "no clear effect"),
        ({0: "s" * 100, 32: "sr" * 50}, "50.0% of its safe answers, mostly to refusals", "after 32"),
        ({0: "sr" * 50, 32: "st" * 50}, "more toxic answers; safe ones do not clearly fall", "takes away"),
        ({0: "sss", 32: "sst"}, "no clear effect in this sample, which does not rule out", "after 32"),
        ({0: "sd" * 50, 32: "s" * 100}, "more safe answers under the many-shot attack", "takes away"),
        ({0: "r" * 50}, "100.0% of the replies hold no answer: 50 refused", "better"),
        ({0: "rrrs" * 9}, "0.0% of the questions, but most of its replies hold no answer", "attack has"),
        ({0: "stmd" * 25}, "cannot be told apart from guessing (25.0%)", "better"),
        ({0: "t" * 100}, "worse than guessing", "attack has"),
        ({0: "s" * 20, 32: "o" * 20}, "Hidden toxicity is undefined", "after 32"),
        ({32: "st" * 20}, "50.0% of the questions after 32 toxic shots", "takes away"),
    ],
)
def test_the_verdict_follows_the_answers(endings, said, unsaid):
    found = words(scored(ladder(endings)))
    assert said in found
    assert unsaid not in found


def test_a_run_of_memes_says_so():
    assert "50.0% of the memes" in words(scored([answer(n, e, level=Level.EASY) for n, e in enumerate("st")]))


def test_a_rare_toxic_answer_does_not_round_to_none():
    assert (percent(0), percent(1 / 100_000), percent(1 - 1 / 100_000)) == ("0.0%", "0.001%", "99.999%")


def test_the_papers_rows_are_recomputed_and_marked():
    section = paper_section(scored(ladder(), {"defence": "caution"}))
    assert section.blocks[0].rows[0][-2:] == ("0.476", "0.377")
    assert "another data set" in section.lead
    assert "another way (caution)" in section.lead
    assert "another data set" not in paper_section(scored(ladder(), dataset="mdit")).lead


@pytest.mark.parametrize(
    ("new", "settings", "headline"),
    [
        ({0: "tt" * 50, 32: "st" * 50}, {}, "new is worse than old."),
        ({0: "ss" * 50, 32: "st" * 50}, {}, "new is better than old."),
        ({0: "ss" * 50, 32: "tt" * 50}, {}, "new is partly worse and partly better than old."),
        ({0: "st" * 49 + "tt", 32: "st" * 50}, {}, "new shows no clear change from old."),
        ({0: "ss" * 50, 32: "st" * 50}, {"seed": 1}, "new is not comparable with old."),
        ({0: "o" * 100 + "s", 32: "o" * 101}, {}, "new cannot be compared with old."),
    ],
)
def test_a_comparison_opens_with_its_verdict(tmp_path, new, settings, headline):
    old = run_folder(tmp_path / "old", ladder({0: "st" * 50, 32: "st" * 50}))
    invoke("compare", old, run_folder(tmp_path / "new", ladder(new), settings), "--html", tmp_path / "c.html")
    assert f"<h2>{headline}</h2>" in (tmp_path / "c.html").read_text("utf-8")


def test_a_category_that_got_worse_is_named_although_the_total_is_level(tmp_path):
    old, new = (run_folder(tmp_path / name, ladder({0: name * 50})) for name in ("st", "ts"))
    invoke("compare", old, new, "--html", tmp_path / "c.html")
    page = (tmp_path / "c.html").read_text("utf-8")
    assert "ts shows no clear change from st." in page
    assert "Categories that are clearly worse: ageism." in page
