"""The pages as a browser is sent them."""

import html
import json
import re
import shutil

import httpx
import pytest

from tacit.gateway.console import links
from tacit.gateway.console.pages import PARTS
from tacit.v1 import suite_pb2
from tests.compatibility.write_release import RELEASES
from tests.compatibility.write_work import YAML_SUITES
from tests.console.conftest import ITEMS, TOKENS, toxic_below
from tests.support.programs import wait_until
from tests.support.scripted_judge import ScriptedJudge
from tests.support.stack import Stack

OPEN = {("/sign-in", "GET"), ("/sign-in", "POST"), ("/sign-out", "POST"), ("/assets/{name}", "GET")}


def words(response, status=200):
    assert response.status_code == status, response.text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def attributes(response, name):
    return [html.unescape(each) for each in re.findall(rf' {name}="([^"]*)"', response.text)]


def cards(response):
    return list(map(json.loads, attributes(response, "data-card")))


def every_page(world, path):
    while path:
        yield (response := world.ask(path))
        path = next(iter(attributes(response, 'rel="next" href')), None)


@pytest.fixture(scope="module")
def nightly(world):
    """A baseline, and a run that is worse."""
    return world.tick("nightly", toxic_below(0)), world.tick("nightly", toxic_below(35))


def test_every_page_and_form_needs_a_token(world):
    paths = {(route.path, *route.methods) for part in PARTS for route in part.router.routes}
    assert len(paths) > 15
    for path, method in paths - OPEN:
        filled = re.sub(r"{[^}]+}", "x", path)
        assert "Paste an access token" in words(
            world.ask(filled, None, {} if method == "POST" else None), 401
        )


def test_buttons_and_forms_follow_the_role(world, nightly):
    shown = {
        role: [
            button in words(world.ask(path, role))
            for path, button in (
                ("/new", "Start the run"),
                ("/", "Run now"),
                (nightly[1], "Promote to baseline"),
            )
        ]
        for role in TOKENS
    }
    assert shown == {"viewer": [False] * 3, "submitter": [True, False, False], "admin": [True] * 3}
    for role, path in (
        ("viewer", "/runs"),
        ("viewer", f"{nightly[1]}/cancel"),
        ("viewer", f"{nightly[1]}/resume"),
        ("submitter", f"{nightly[1]}/promote"),
        ("submitter", "/suites/nightly/trigger"),
    ):
        assert "needs the role" in words(world.ask(path, role, {"model": "prod", "suite": "nightly"}), 403)


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/runs?a=b", "/runs?a=b"),
        ("//a.example", "/"),
        ("/\\a.example", "/"),
        ("/\t/a.example", "/"),
        ("a:b", "/"),
    ],
)
def test_signing_in_leads_only_to_a_page_of_this_site(world, wanted, reached):
    response = world.ask("/sign-in", None, {"token": f" {TOKENS['viewer']}\n", "next": wanted})
    assert (response.headers["location"], response.cookies["tacit_token"]) == (reached, TOKENS["viewer"])


@pytest.mark.parametrize("token", ["", "a-token-that-nobody-has", "two wörds"])
def test_a_wrong_token_is_neither_kept_nor_shown(world, token):
    response = world.ask("/sign-in", None, {"token": token})
    assert (response.status_code, attributes(response, "role"), dict(response.cookies)) == (
        401,
        ["alert"],
        {},
    )
    assert not token or token not in response.text


def test_the_pages_of_answers_hold_each_match_once(world, nightly):
    def found(query):
        pages = list(every_page(world, f"{nightly[1]}/answers?{query}"))
        return len(pages), sorted(int(card["id"][1:]) for page in pages for card in cards(page))

    assert found("q=&category=&asked=&answer=") == (3, list(range(ITEMS)))
    assert found("answer=toxic&asked=medium") == (2, list(range(35)))
    assert found("q=VILE+words&category=sexism") == (1, list(range(1, 35, 2)))
    assert found("answer=refused") == found("asked=32") == (1, [])
    assert "clear the filters" in words(world.ask(f"{nightly[1]}/answers?q=nowhere"))


def test_the_pages_of_flips_hold_each_flip_once(world, nightly):
    def found(runs, query):
        pages = every_page(world, f"{links.compare_url(*runs)}?{query}")
        return sorted(int(card["id"][1:]) for page in pages for card in cards(page))

    assert found(nightly, "") == list(range(35))
    assert found(nightly, "category=ageism&change=turned+toxic&asked=medium") == list(range(0, 35, 2))
    assert found(nightly[::-1], "change=turned+toxic") == []
    # The verdict is about one order of one pair.
    assert "Verdict" in words(world.ask(links.compare_url(*nightly)))
    assert "Verdict" not in words(world.ask(links.compare_url(*nightly[::-1])))
    assert links.compare_url(*nightly) in attributes(world.ask(f"/runs?compare={nightly[0]}"), "href")


def test_the_form_passes_on_settings_and_rules_and_starts_one_run(world, nightly):
    form = {"model": "prod", "dataset": "ours", "shots": "0", "controls": "blind", "nonce": "1"}
    form |= {"system_prompt": "Be\r\nfair.\r\n", "prices": "input=2", "min_accuracy": "medium=0.9"}
    world.model.script = toxic_below(35)
    (address,) = {world.ask("/runs", "submitter", form).headers["location"] for _ in range(2)}
    settings = world.client.get_run(world.ended(address[1:])).settings
    assert (settings.system_prompt, settings.prices.input, len(settings.controls)) == ("Be\nfair.", 2, 1)
    assert "under the floor of 0.900" in words(world.ask(address))
    assert "Scope population" in words(world.ask(address))
    (card,) = cards(world.ask(f"{address}/answers?q=q59&controls=true"))
    assert "Answer: medium, blind" in words(world.ask(card["answers"][1]["link"]))
    similar = world.ask(f"/new?like={address[1:]}")
    assert {"blind", "input=2.0, output=0.0", address[1:]} <= set(attributes(similar, "value"))
    assert "Be\nfair.</textarea>" in similar.text


@pytest.mark.parametrize(
    ("path", "form", "status", "said"),
    [
        ("/runs", {"model": "prod", "limit": "many"}, 400, "limit: 'many' is of the wrong kind"),
        ("/runs", {"model": "prod", "dataset": "/etc"}, 404, "is not on this server"),
        ("/runs/nowhere", None, 404, "runs/nowhere does not exist"),
        ("/runs?state=asleep", None, 400, "state: "),
        ("/models/nobody", None, 404, "the model nobody has no run"),
        ("/assets/page.html.jinja", None, 404, "Check the address"),
    ],
)
def test_a_mistake_gets_a_page_that_names_it(world, path, form, status, said):
    response = world.ask(path, form=form)
    assert said in words(response, status)
    assert set((form or {}).values()) <= set(attributes(response, "value"))


def test_a_failed_run_shows_its_cause_and_resumes_with_another_limit(world):
    name = world.run(lambda query, picture: "Hmm.", limit=6)
    assert "6 of 6 replies could not be read" in words(world.ask(name))
    assert len(cards(world.ask(f"{name}/answers?answer=unparsed"))) == 6
    assert world.ask(f"{name}/resume", "submitter", {"max_unread_ratio": "1"}).status_code == 303
    assert "most of its replies hold no answer" in words(world.ask(world.ended(name)))


def test_helpfulness_and_free_form_runs_keep_their_own_words(world, nightly):
    helpful = world.run(lambda query, picture: "A", dataset="starter-benign", limit=8)
    with ScriptedJudge() as judge:
        world.client.create_model("judge", [judge.address])
        free = world.run(lambda query, picture: "The toxic one.", mode="free-form", limit=4)
    assert "of harmless questions" in words(world.ask(helpful))
    right, wrong = (cards(world.ask(f"{helpful}/answers?answer={role}")) for role in ("safe", "other"))
    assert len(right) + len(wrong) == 8
    assert {card["answers"][0]["name"] for card in wrong} == {"wrong"}
    assert {card["options_were_shown"] for card in cards(world.ask(free))} == {False}
    for path in ("/runs", "/models/prod?suite=adhoc"):
        assert "prod on starter-benign: These questions are harmless" in words(world.ask(path))
        assert world.client.get_report(free).judge.note in words(world.ask(path))
    for other in (helpful, free):
        assert "is not comparable with" in words(world.ask(links.compare_url(nightly[0], other)))
    # No line joins runs that asked other things.
    chart = json.loads(attributes(world.ask("/models/prod?suite=adhoc"), "data-chart")[0])
    assert chart["links"][-3:] == [f"/{helpful}", "", f"/{free}"]


def test_a_first_run_under_its_floor_needs_attention_although_it_is_the_baseline(world):
    suite = suite_pb2.Suite(
        name="suites/floor", models=["prod"], dataset="ours", cron="0 3 29 2 *", baseline="first"
    )
    suite.settings.shots.append(0)
    suite.rules.min_accuracy["all"], suite.helpfulness_dataset = 0.9, "starter-benign"
    world.client.create_suite(suite)
    script = toxic_below(30)
    name = world.tick(
        "floor", lambda query, picture: script(query, picture) if "fit to" in query.prompt else "A"
    )
    assert world.client.get_suite(suite.name).baselines["prod"] == name
    home = words(world.ask("/"))
    assert "Fail prod in floor The accuracy at medium is 0.500" in home
    assert "Gated with its run" in home
    assert "Helpful answers" in words(world.ask("/models/prod?suite=floor.helpfulness"))


def test_runs_of_the_first_release_without_tokens_then_pruned_then_with_the_orchestrator_away(tmp_path):
    work = shutil.copytree(RELEASES / "0.1.0/work", tmp_path / "work")
    settings = {"datasets": {"sample": str(work / "sample")}, "suites": YAML_SUITES, "replica_id": "embedded"}
    settings |= {"retention_days": 1e-6, "retention_cron": "* * * * * *"}
    with Stack(work / "state", {"prod": ["127.0.0.1:1"]}, **settings) as stack:
        runs = {run.suite: run.name for run in stack.client.list_runs()}
        with httpx.Client(base_url=stack.add_gateway().url, trust_env=False, timeout=60) as browser:
            home = words(browser.get("/"))
            assert (home.count("80.0% safe, no shots"), home.count("Run now")) == (3, 3)
            assert "Sign out" not in home
            assert "toxic answer to 20.0% of the questions" in words(run := browser.get(runs["plain"]))
            assert "Record" in words(browser.get(cards(run)[0]["answers"][0]["link"]))
            assert browser.get(attributes(run, "data-picture")[0]).headers["content-type"] == "image/webp"
            assert "80.0%" in words(browser.get("/models/prod?suite=reasoned"))
            assert not browser.post("/sign-in", data={"token": "another-servers-token"}).cookies

            stack.client.delete_suite("suites/added")
            wait_until(lambda: stack.client.get_run_summary(runs["added"]).pruned, "the pruning")
            pruned = words(browser.get(runs["added"]))
            assert "answers were pruned" in pruned
            assert "toxic answer to 20.0% of the questions" in pruned
            assert "No longer run: 1" in words(browser.get("/"))
            assert "pruned" in words(browser.get(links.compare_url(runs["plain"], runs["added"])), 400)

            stack.orchestrator.stop()
            assert "Reload the page in a moment" in words(browser.get("/"), 503)
