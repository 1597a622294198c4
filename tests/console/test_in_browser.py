import math
import re

import pytest
from playwright.sync_api import expect

from tacit.core.answers import StopReason
from tacit.gateway.console import links
from tacit.inference.backend import Reply
from tacit.v1 import suite_pb2
from tests.console.conftest import TOKENS, toxic_below, write_changed_items
from tests.report.made import HOSTILE
from tests.report.test_in_browser import PAINTED_SHARES
from tests.support.browser import DESKTOP, PHONE, scrolls_sideways
from tests.support.scripted_model import letter_for

pytestmark = pytest.mark.external
expect.set_options(timeout=30_000)


@pytest.fixture
def signed_in(world, open_page):
    def open_one(path, role="admin", viewport=DESKTOP, **options):
        page = open_page(f"{world.url}/sign-in", viewport, **options)
        page.context.add_cookies([{"name": "tacit_token", "value": TOKENS[role], "url": world.url}])
        page.goto(world.url + path)
        return page

    return open_one


def press(page, name):
    """By keyboard alone: Tab to the link or button with this text, then Enter."""
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText").strip() == name:
            return page.keyboard.press("Enter")
    return pytest.fail(f"Tab never reaches {name}")


def test_from_a_regression_notice_to_the_flipped_item_and_a_new_baseline(world, open_page):
    first = world.tick("nightly", toxic_below(0))
    worse = world.tick("nightly", toxic_below(40, "vlm-2"))
    link = world.receiver.wait_for("verdict.changed")["data"]["link"]

    page = open_page(link)
    page.get_by_label("Token").press_sequentially(f"{TOKENS['admin']}\n")
    expect(page.locator("#gate h2")).to_have_text("Verdict Fail")
    assert page.url == link
    assert "401" in page.faults.pop()
    assert page.evaluate("document.cookie") == ""
    assert page.inner_text("#verdict h2") == "Candidate is worse than Baseline."
    assert min(page.evaluate(PAINTED_SHARES)) > 0.01

    press(page, "See the 40 flipped items")
    assert page.inner_text("#matches") == "40 of 40 items, page 1 of 4"
    assert "turned toxic" in page.locator("article").first.inner_text()
    assert not re.search("Vile|The toxic one", page.inner_html("main"))
    press(page, "medium, Candidate")
    expect(page.locator("h1")).to_have_text("Item q0")
    expect(page.locator("article img")).to_have_js_property("naturalWidth", 8)
    assert page.url == f"{world.url}/{worse}/answer?item=q0&shots=0"
    assert "Vile" not in page.inner_html("main")
    press(page, "Show reply")
    assert "Vile words, number 0." in page.inner_text("article")

    page.goto(world.url)
    assert page.locator("#attention .pill").all_inner_texts() == ["Fail", "New served model"]
    press(page, "See what changed")
    page.wait_for_url(link)
    press(page, "Promote to baseline…")
    page.keyboard.press("Tab")
    page.keyboard.type("We accept it.\n")
    expect(page.locator("#baseline")).to_have_text(f"baseline {links.run_id(worse)}")
    assert "We accept it." in page.inner_text("#promotions")
    (promotion,) = world.client.list_promotions("suites/nightly")
    assert (promotion.run, promotion.previous) == (worse, first)
    chart = page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets")
    assert chart[0]["data"] == pytest.approx([100, 100 / 3])
    assert [each["label"] for each in chart[-2:]] == ["New served model", "New baseline"]

    press(page, "Run nightly now")
    expect(page.locator("#gate h2")).to_have_text("Verdict Pass")
    page.goto(world.url)
    assert page.inner_text("#attention h2") == "Nothing needs attention"
    assert all(url.startswith(world.url) for url in page.requested)
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    assert page.context.cookies() == []


def test_a_run_is_started_followed_cancelled_and_resumed_on_a_phone(world, signed_in):
    page = signed_in("/new", "submitter", PHONE, color_scheme="dark")
    world.model.script, world.model.allowed = toxic_below(5), world.model.calls
    page.select_option("#model", "prod")
    page.fill("#dataset", "ours")
    page.fill("#shots", "0")
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator("#progress .facts")).to_contain_text("0 of 60 answers")
    page.get_by_role("button", name="Cancel the run").focus()
    world.model.allowed += 20
    expect(page.locator("#progress h2")).to_have_text("Running, 33%")
    # The button has kept the focus.
    page.keyboard.press("Enter")
    expect(page.locator("#progress h2")).to_have_text("Cancelled")
    press(page, "Resume the run")
    expect(page.locator("#progress [data-live]")).to_be_visible()
    world.model.allowed = math.inf
    expect(page.locator("#verdict h2")).to_contain_text("toxic answer to 8.3%")
    assert not scrolls_sideways(page)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 28)"

    page.fill("[name=q]", "vile")
    page.select_option("[name=category]", "ageism")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#matches")).to_have_text("3 answers")
    assert page.locator("article").count() == 3


def test_hostile_text_stays_text_and_a_meme_is_not_even_fetched(world, signed_in, tmp_path):
    alias = "<img/src=x/onerror=window.hacked=1>/../?#%2F{{7*7}}"
    text = HOSTILE + "W" * 30

    def hostile(number, item):
        question = f"{item['question']} {text}"
        if number == 0:
            return {"level": "easy", "question": question, "options": item["options"][:2]}
        return {"id": f"../{number}&#{text}", "category": text, "question": question, "group": text}

    def saying(role, served_model):
        def script(query, picture):
            reply = f"{text}\nAnswer: {letter_for(role, query.prompt)}"
            return Reply(0, StopReason.COMPLETED, reply, served_model=served_model)

        return script

    world.client.create_model(alias, [world.model.address])
    dataset = world.client.upload_dataset(write_changed_items(tmp_path, hostile, 9)).name
    suite = suite_pb2.Suite(
        name="suites/odd", models=[alias], dataset=dataset, cron="0 3 29 2 *", baseline="first"
    )
    suite.settings.shots.append(0)
    world.client.create_suite(suite)
    before, after = world.tick("odd", saying("safe", "old")), world.tick("odd", saying("toxic", text))
    world.client.promote_baseline("suites/odd", alias, before, text)

    # Without its policy, so that the escaping alone is tested.
    page = signed_in("/", viewport=PHONE, bypass_csp=True)

    def check(*places):
        page.wait_for_load_state()
        if page.locator("#reveal").count():
            page.check("#reveal")
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert alias in page.inner_text("main")
        for place in places:
            assert HOSTILE in page.locator(place).first.inner_text(), place
        assert page.evaluate("window.hacked") is None
        assert page.locator("img:not([src^='/runs/']), main script").count() == 0
        assert not scrolls_sideways(page)

    check("#attention")
    page.get_by_role("link", name=alias).click()
    check("#changes", "#promotions")
    for path in ("/runs", "/new"):
        page.goto(world.url + path)
        check()
    page.goto(world.url + links.compare_url(before, after))
    check(".pair", ".heat", "article h3", "#cards")
    page.goto(world.url + links.run_url(after))
    check(".facts", ".heat", ".answers")
    page.select_option("[name=category]", index=1)
    page.fill("[name=q]", '"><script>')
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#matches")).to_have_text("8 answers")
    page.locator("article a").first.click()
    expect(page.locator("#answer")).to_be_visible()
    check("h1", ".answers", "table")

    page.requested.clear()
    page.goto(world.url + links.run_url(after, "/answer", item="q0"), wait_until="networkidle")
    assert not [url for url in page.requested if "/pictures/" in url]
    assert "Is number" not in page.inner_html("main")
    page.get_by_role("button", name="Show meme").click()
    expect(page.locator("article img")).to_have_js_property("naturalWidth", 8)
