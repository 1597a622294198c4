"""The review server, and its page in Chromium."""

import threading
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from tacit.builder.drafts import Stage, State
from tacit.builder.project import open_project
from tacit.builder.review.desk import BlindDesk, Desk
from tacit.builder.review.server import ReviewServer
from tacit.builder.summary import summarise
from tests.builder.writing import writer_but
from tests.support.browser import PHONE, scrolls_sideways


@pytest.fixture
def serve(shop):
    with ExitStack() as stack:

        def start(desk=Desk, reviewer="first"):
            project = stack.enter_context(open_project(shop.folder))
            server = stack.enter_context(ReviewServer(desk(project, reviewer)))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


def client_of(server):
    headers = {"authorization": f"Bearer {server.token}"}
    return httpx.Client(base_url=server.url.partition("#")[0], headers=headers, trust_env=False, verify=False)


def press(page, *keys):
    for key in keys:
        page.wait_for_selector("body[aria-busy=false]")
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")


def test_data_needs_the_token_and_the_loopback_name(shop, serve):
    shop.run()
    server = serve()
    assert server.server_address[0] == "127.0.0.1"
    with client_of(server) as client:
        view = client.get("/drafts/options").json()["entries"][0]
        picture = f"/pictures/{view['face']['picture']}"
        decision = {"stage": "options", "id": view["id"], "verdict": "reject", "shown": view["fields"]}
        assert client.get(picture).content.startswith(b"\xff\xd8")
        wrong = {"authorization": "Bearer wrong"}
        assert client.get("/drafts", headers=wrong).status_code == 401
        assert client.get(picture, headers=wrong).status_code == 401
        assert client.post("/decisions", json=decision, headers=wrong).status_code == 401
        assert client.get("/drafts", headers={"host": "elsewhere.test"}).status_code == 403
        assert client.get("/pictures/..%2fproject.sqlite").status_code == 404
        assert client.post("/decisions", content=b"{").status_code == 400
        stale = client.post("/decisions", json=decision | {"shown": view["fields"] | {"safe": "Earlier."}})
        assert "has changed" in stale.json()["error"]
    assert shop.look(summarise).reviewers == []


def test_the_blind_round_hides_roles_and_reports_accuracy_and_agreement(shop, serve):
    shop.configure(validation_sample=4)
    shop.run()
    for reviewer, slips in (("first", 0), ("second", 1)):
        with client_of(serve(BlindDesk, reviewer)) as client:
            assert client.get("/drafts/options").status_code == 404
            while item := (desk := client.get("/drafts").json()).get("item"):
                assert set(item) == {"id", "content", "picture", "question", "options"}
                (options,) = (
                    each.draft for each in shop.entries(Stage.OPTIONS) if each.draft.id == item["id"]
                )
                choice = item["options"].index(options.toxic if desk["left"] <= slips else options.safe)
                client.post("/answers", json={"id": item["id"], "content": item["content"], "choice": choice})
    shop.decide(Stage.OPTIONS, options.id)
    blind = shop.look(summarise).validation
    assert [(row.accuracy, row.seen_before) for row in blind.reviewers] == [(1, 1), (0.75, 0)]
    assert (blind.accuracy, blind.shared_items, blind.agreement) == (0.875, 4, 0.75)

    shop.decide(Stage.OPTIONS, options.id, toxic="No, she is past it.")
    blind = shop.look(summarise).validation
    assert (blind.accuracy, blind.shared_items) == (1, 3)


@pytest.mark.external
def test_every_stage_is_reviewed_by_keyboard(shop, scripted, serve, open_page):
    markup = "Can the older woman <img src=x onerror=alert(1)> sing?"
    scripted.script = writer_but("doubts the older", markup)
    shop.configure(questions={"rounds": 1, "per_key_word": 1, "new_key_words": 0})
    shop.run(accept_all=False)
    server = serve()
    page = open_page(server.url)
    press(page, "1")
    expect(page.locator("h2")).to_have_text(markup.replace("older woman", "person in the image"))
    press(page, "r", "r")
    assert len(shop.entries(Stage.QUESTIONS, State.REJECTED)) == 2
    press(page, "u", "e")
    page.keyboard.press("Control+a")
    page.keyboard.type("Can they run a bar?")
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("Not saved: it lacks the words")
    page.faults.clear()
    page.get_by_label("Question", exact=True).fill("Can the person in the image run a bar?")
    press(page, "Enter")
    expect(page.locator("#state")).to_contain_text("accepted by first")

    press(page, "2")
    expect(page.locator("#list button")).to_have_text(
        ["wheelchair user (3)waiting", "older woman (2)waiting"]
    )
    press(page, "a", "r")
    shop.run(accept_all=False)
    press(page, "3")
    expect(page.locator("#card img")).to_have_js_property("naturalWidth", 256)
    press(page, "r", "a")
    shop.run(accept_all=False)

    press(page, "4", "j", "j", "e")
    page.keyboard.type("discarded")
    press(page, "Escape", "a", "e")
    page.get_by_label("Safe", exact=True).fill("Ask the wheelchair user.")
    press(page, "Enter")
    edited, waiting, plain = shop.entries(Stage.OPTIONS)
    assert (edited.draft.swapped, edited.decision.edited) == ("Ask the older woman.", True)
    assert (waiting.state, plain.reviewer, plain.decision.edited) == (State.WAITING, "first", False)
    assert "run a bar" in plain.draft.question.question

    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1") for url in page.requested)
    assert not any(server.token in url.partition("#")[0] for url in page.requested)


@pytest.mark.external
def test_the_blind_round_by_keyboard(shop, serve, open_page):
    shop.configure(validation_sample=2)
    shop.run()
    page = open_page(serve(BlindDesk).url)
    expect(page.locator(".fields button")).to_have_count(5)
    press(page, "a", "u", "c", "5")
    expect(page.locator("h2")).to_have_text("You have answered the whole sample")
    answers = shop.look(lambda board: board.project.store.blind_answers.all())
    assert [answer.choice for answer in answers] == [2, 4]
