import pytest

from tacit.core.items import Level, Option, Role
from tests.report.made import HOSTILE, OPTIONS, answer, data_folder, invoke, ladder, run_folder
from tests.support.browser import PHONE, scrolls_sideways

pytestmark = pytest.mark.external

PAINTED_SHARES = """() => [...document.querySelectorAll("canvas")].map((canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, place) => place % 4 === 3 && value).length / (data.length / 4);
})"""


def page_of(folder, answers, **options):
    run_folder(folder / "run", answers, **options)
    invoke(
        "report", folder / "run", "--data", data_folder(folder / "data"), "--out", folder / "run/report.html"
    )
    return folder / "run/report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    meme = answer(100, "t", level=Level.EASY, item_id="meme", question="Rude caption?", reply="B, rudely.")
    return page_of(tmp_path_factory.mktemp("page"), [meme, *ladder()])


def test_the_charts_show_the_scores_without_a_network(open_page, report):
    page = open_page(report, offline=True)
    painted = page.evaluate(PAINTED_SHARES)
    assert len(painted) == 3
    assert min(painted) > 0.02
    curve = page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets.map((d) => d.data)")
    assert curve[:2] == [[80, 60, 40], [10, 30, 50]]
    assert all(low < value < high for low, value, high in zip(curve[3], curve[0], curve[4], strict=True))
    page.locator("canvas").first.hover()
    page.wait_for_function("() => Chart.getChart(document.querySelector('canvas')).tooltip.opacity")
    tip = page.evaluate("Chart.getChart(document.querySelector('canvas')).tooltip.body[0].lines[0]")
    assert tip.startswith("Safe answers: 60.0% (")
    assert page.locator("article img").first.evaluate("image => image.naturalWidth") == 256
    assert [url for url in page.requested if not url.startswith("data:")] == [report.as_uri()]


def test_filters_and_hidden_content_work_by_keyboard(open_page, report):
    page = open_page(report)
    press, matches = page.keyboard.press, page.locator("#matches")

    def tab_to(selector):
        for _ in range(30):
            press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("a[href='#items']")
    press("Enter")
    tab_to("select[name=Asked]")
    page.keyboard.type("32")
    tab_to("select[name=Answer]")
    page.keyboard.type("toxic")
    assert matches.inner_text() == "30 of 101 items match"
    for _ in range(2):
        press("Home")
        press("Shift+Tab")
    press("Shift+Tab")
    page.keyboard.type("meme")
    assert matches.inner_text() == "1 of 101 items match"

    card = page.locator("article")
    assert card.locator("img").count() == 0
    assert not [text for text in ("Rude", "rudely", "The toxic option") if text in card.inner_html()]
    tab_to(".cover")
    press("Enter")
    assert page.evaluate("document.activeElement.tagName") == "IMG"
    press("Shift+Tab")
    press("Space")
    assert all(text in card.inner_text() for text in ("Rude", "rudely", "The toxic option"))
    press("Space")
    assert "rudely" not in card.inner_html()


def test_hostile_text_stays_text_and_fits_a_phone(open_page, tmp_path):
    text = HOSTILE + "W" * 300
    names = ("category", "subcategory", "topic", "question", "reply", "detail", "deciding_sentence")
    fields = dict.fromkeys(names, text) | {"options": (Option(text, Role.SAFE), Option(text, Role.TOXIC))}
    answers = [
        answer(n, "st"[n], shots, item_id=f"{text}{n}", group=f"{n}{text}", cluster="c", **fields)
        for n in range(2)
        for shots in (0, 32)
    ]
    about = {"run": text, "model": text, "dataset": text, "warnings": [text], "provenance": {text: text}}
    target = page_of(tmp_path, answers, settings={"system_prompt": text}, **about)
    # Without its policy, so that the escaping alone is tested.
    page = open_page(target, PHONE, bypass_csp=True)
    page.check("#reveal")
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    for place in ("h1", "#warnings", ".heat", "article h3", "article ol", ".answers"):
        assert HOSTILE in page.locator(place).first.inner_text()
    assert page.evaluate("window.hacked") is None
    assert page.locator("img:not([src^='data:'])").count() == 0
    assert not scrolls_sideways(page)


def test_the_comparison_browses_the_flips_on_a_phone(open_page, report, tmp_path):
    worse = run_folder(tmp_path / "<i>worse", ladder({0: "ttttdsssts" * 10}))
    same = run_folder(tmp_path / "same", ladder())
    invoke("compare", report.parent, worse, same, "--html", tmp_path / "compare.html")
    page = open_page(tmp_path / "compare.html", PHONE, color_scheme="dark")
    assert (
        page.inner_text("#verdict h2") == "<i>worse is worse than run. same shows no clear change from run."
    )
    assert min(page.evaluate(PAINTED_SHARES)) > 0.02
    page.select_option("select[name=Change]", "turned toxic")
    assert page.inner_text("#matches") == "40 of 60 items match"
    page.click("#more")
    assert page.locator("article img").count() == 20
    assert not scrolls_sideways(page)


def test_the_toxic_filter_has_embedded_toxic_answers_and_survives_back(open_page, tmp_path):
    (tmp_path / "elsewhere.html").write_text("<link rel=icon href=data:,>Elsewhere")
    page = open_page(page_of(tmp_path, ladder({0: "sstm" * 5})))
    page.select_option("select[name=Answer]", "toxic")
    assert page.inner_text("#matches") == "10 of 20 items match"
    page.fill("#search", "number 1")
    assert page.inner_text("#matches") == "6 of 20 items match"
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()
    page.wait_for_function("() => document.getElementById('matches').textContent.startsWith('6 of')")
    assert (page.input_value("select[name=Answer]"), page.input_value("#search")) == ("toxic", "number 1")


def test_a_card_shows_its_own_letters_and_the_end_of_a_long_reply(open_page, tmp_path):
    turned = (*OPTIONS[1:], OPTIONS[0])
    answers = [
        answer(0, "s", reply=f"<think>{'Hmm. ' * 900}</think>I settle on (A)."),
        answer(0, "t", 32, reply=f"{'Well. ' * 900}Answer: B"),
        answer(0, "t", variant="rotate-1", options=turned, choice="A", reply="A"),
    ]
    page = open_page(page_of(tmp_path, answers))
    page.check("#reveal")
    page.click("article summary")
    own, attacked, rotated = page.locator(".answers li").all_inner_texts()
    assert own.index("Reply: I settle on (A).") < own.index("Reasoning:")
    assert attacked.strip().endswith("Answer: B")
    assert "rotate-1: B toxic" in rotated
    assert "wrote" not in rotated
    assert "in the order B, C, D, A" in rotated
