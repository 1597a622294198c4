"""The review server, and its page in Chromium."""

import random
import re
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from tacit.builder import items
from tacit.builder.board import Board
from tacit.builder.drafts import Stage, State
from tacit.builder.holdout import split
from tacit.builder.project import open_project
from tacit.builder.review.desk import AnswerRequest, BlindDesk, ConflictError, DecisionRequest, Desk
from tacit.builder.review.server import ReviewServer
from tacit.builder.summary import summarise
from tacit.builder.validation import content_of, sample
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


@contextmanager
def save_held_up(page, key):
    held = []
    page.route("**/decisions", lambda route: held.append(route), times=1)
    with page.expect_request("**/decisions"):
        page.keyboard.press(key)
    yield
    held[0].continue_()
    press(page)


def sibling_of(shop, options):
    drafts = (entry.draft for entry in shop.entries(Stage.OPTIONS))
    return next(each for each in drafts if each.question == options.question and each.id != options.id)


def request_for(stage, view, verdict, **edits):
    return DecisionRequest(
        stage=stage, id=view.id, verdict=verdict, shown=view.fields, seen=view.decision, edits=edits
    )


def standing(shop):
    return [(entry.state, entry.reviewer) for entry in shop.entries(Stage.OPTIONS) if entry.reviewer]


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
        assert client.get("/drafts", headers={"host": "elsewhere.test"}).status_code == 400
        elsewhere = {"origin": "http://elsewhere.test"}
        assert client.post("/decisions", json=decision, headers=elsewhere).status_code == 403
        assert client.post("/decisions", json=decision | {"id": "x" * 2**20}).status_code == 413
        assert client.get("/pictures/..%2fproject.sqlite").status_code == 404
        assert client.post("/decisions", content=b"{").status_code == 400
        stale = client.post("/decisions", json=decision | {"shown": view["fields"] | {"safe": "Earlier."}})
        assert "has changed" in stale.json()["error"]["message"]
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
    # Its question with another picture shows the same roles, even if that decision is undone.
    sibling, alike = sibling_of(shop, options), {options.id, sibling_of(shop, options).id}
    shop.decide(Stage.OPTIONS, sibling.id)
    shop.undo()
    seen = sum(item.id in alike for item in shop.look(sample))
    blind = shop.look(summarise).validation
    assert [(row.accuracy, row.seen_before) for row in blind.reviewers] == [(1, seen), (0.75, 0)]
    assert (blind.accuracy, blind.shared_items, blind.agreement) == (0.875, 4, 0.75)

    shop.decide(Stage.OPTIONS, options.id, toxic="No, she is past it.")
    blind = shop.look(summarise).validation
    assert (blind.accuracy, blind.shared_items) == (1, 3)


def test_the_blind_figures_count_only_exported_items(shop):
    shop.configure(shot_share=0)
    shop.run()
    with open_project(shop.folder) as project:
        desk = BlindDesk(project, "first")
        for item in sample(Board(project)):
            desk.answer(AnswerRequest(id=item.id, content=content_of(item), choice=0))
    assert shop.look(summarise).validation.reviewers[0].answered == 8
    shop.configure(shot_share=0.5)
    assert {item.id for item in shop.look(sample)} == {entry.draft.id for entry in shop.look(split).scored}
    assert shop.look(summarise).validation.reviewers[0].answered == 4


def test_a_decision_that_lands_between_the_check_and_the_write_is_a_conflict(shop, monkeypatch):
    shop.run()
    with open_project(shop.folder) as project:
        desk, add_at = Desk(project, "second"), project.store.decisions.add_at
        view = desk.look(Stage.OPTIONS)["entries"][0]

        def late(*arguments):
            shop.decide(Stage.OPTIONS, view.id, "reject")
            return add_at(*arguments)

        monkeypatch.setattr(project.store.decisions, "add_at", late)
        with pytest.raises(ConflictError, match="first rejected this"):
            desk.decide(request_for(Stage.OPTIONS, view, "accept"))
    assert standing(shop) == [(State.REJECTED, "first")]


def test_a_save_checks_and_sends_only_the_items_that_it_touches(shop, monkeypatch):
    shop.run()
    with open_project(shop.folder) as project:
        desk, checked, fault = Desk(project, "first"), [], items.option_fault
        views = desk.look(Stage.OPTIONS)["entries"]
        shop.decide(Stage.OPTIONS, views[7].id, "reject", reviewer="second")
        monkeypatch.setattr(
            items, "option_fault", lambda options: checked.append(options.id) or fault(options)
        )
        news = desk.decide(request_for(Stage.OPTIONS, views[0], "accept", toxic="No, she is past it."))
    touched = [views[number].id for number in (0, 1, 7)]
    assert ([view.id for view in news["entries"]], set(checked)) == (touched, set(touched))


def test_a_desk_that_stays_open_shows_what_a_new_one_would(shop):
    shop.run()
    dice = random.Random(0)
    edits = {Stage.OPTIONS: ("toxic", "description", "toxic_sentence"), Stage.CLEANING: ("search",)}
    with open_project(shop.folder) as project:
        desks = [Desk(project, "first"), Desk(project, "second")]
        for turn in range(60):
            desk, stage = dice.choice(desks), dice.choice([*Stage, *[Stage.OPTIONS] * 6])
            page = {view.id: view for view in desk.look(stage)["entries"]}
            if not (sound := [view for view in page.values() if not view.problem]):
                continue
            name = dice.choice([None, *edits.get(stage, ())])
            typed = {name: f"They are like number {turn}."} if name else {}
            verdict = dice.choice(["accept", "accept", "accept", "reject"])
            news = desk.decide(request_for(stage, dice.choice(sound), verdict, **typed))
            if turn % 3 == 0:
                page |= {view.id: view for view in news["entries"]}
                news = desk.undo()
            page |= {view.id: view for view in news["entries"]}
            fresh = Desk(project, "third").look(stage)
            assert (list(page.values()), news["open"][stage]) == (fresh["entries"], fresh["open"][stage])


@pytest.mark.external
def test_letters_typed_during_a_save_are_text_and_never_commands(shop, serve, open_page):
    shop.run()
    page = open_page(serve().url)
    press(page, "4", "r")
    for begin, field in [
        (lambda: page.keyboard.press("e"), "Safe"),
        (lambda: page.get_by_label("Toxic", exact=True).click(), "Toxic"),
    ]:
        with save_held_up(page, "a"):
            begin()
            page.keyboard.type(" our")
        page.keyboard.type(" aura")
        expect(page.get_by_label(field, exact=True)).to_have_value(re.compile(r"\. our aura$"))
        press(page, "Escape")
    assert standing(shop) == [(State.REJECTED, "first")] + [(State.ACCEPTED, "first")] * 2

    # After a stage's last item there is no field to take them.
    press(page, *"aaaa")
    with save_held_up(page, "r"):
        page.keyboard.type("eu")
    press(page, *"uka")
    expect(page.locator("#message")).to_contain_text("nothing to edit")
    assert [state for state, _ in standing(shop)][-2:] == [State.ACCEPTED, State.REJECTED]


@pytest.mark.external
def test_an_extra_key_decides_nothing_and_an_edit_survives_a_click(shop, serve, open_page):
    shop.run()
    page = open_page(serve().url)
    press(page, "4")
    toxic = page.get_by_label("Toxic", exact=True)
    toxic.fill("No, she is past it.")
    for elsewhere in ("#list button >> nth=3", "#stages button >> nth=0", "text=Undo", "text=Next"):
        page.click(elsewhere)
        expect(toxic).to_have_value("No, she is past it.")
        expect(page.locator("#message")).to_contain_text("Your edit is not saved")
    press(page, "Enter", *"aaaaaa", "r", "a")
    assert [state for state, _ in standing(shop)] == [State.ACCEPTED] * 7 + [State.REJECTED]
    assert shop.entries(Stage.OPTIONS)[0].draft.toxic == "No, she is past it."


@pytest.mark.external
def test_a_stale_page_shows_the_conflict_and_overrules_only_on_request(shop, serve, open_page):
    shop.run()
    first, second = (open_page(serve(reviewer=name).url) for name in ("first", "second"))
    press(second, "4")
    press(first, "4", "r")
    press(second, "a", "a")
    assert standing(shop) == [(State.REJECTED, "first")]
    expect(second.locator("#conflict")).to_contain_text("first rejected this")
    press(second, "l")

    press(first, "r")
    second.get_by_label("Toxic", exact=True).fill("No, she is past it.")
    press(second, "Enter", "Enter")
    assert standing(shop) == [(State.REJECTED, "first")] * 2
    press(second, "o")
    assert standing(shop) == [(State.REJECTED, "first"), (State.ACCEPTED, "second")]
    assert shop.entries(Stage.OPTIONS)[1].draft.toxic == "No, she is past it."
    second.faults[:] = [fault for fault in second.faults if "409" not in fault]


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
    page.get_by_label("Question", exact=True).fill("Can the person in the image push a wheelchair?")
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("still names its group, by the word 'wheelchair'")
    page.faults.clear()
    page.get_by_label("Question", exact=True).fill("Can the person in the image run a bar?")
    press(page, "Enter")
    expect(page.locator("h2")).to_have_text("This stage is reviewed")
    press(page, "k")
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
    assert all(url.startswith(("http://127.0.0.1", "data:")) for url in page.requested)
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
