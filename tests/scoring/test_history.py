"""Summaries, stored verdicts, comparisons and searches, against a real scoring server."""

import sqlalchemy as sa

from tacit.measures.matrix import RunRecord
from tacit.scoring.store import pages, tables
from tacit.scoring.store.runs import RunStore
from tacit.v1 import comparison_pb2, gate_pb2, history_pb2, report_pb2, scoring_pb2
from tacit.verdicts.compare import compare
from tacit.verdicts.comparison import comparison_from_proto
from tests.scoring.driver import REFUSAL, item, planted, refused, reply, request


async def summaries(scoring, *numbers):
    names = [f"runs/{number}" for number in numbers]
    found = (await scoring.stub.SummarizeRuns(scoring_pb2.SummarizeRunsRequest(runs=names))).summaries
    return [found.get(name) for name in names]


async def test_a_summary_tells_a_verdict_from_none_and_from_not_comparable(stored, database_url):
    report = await stored.run({0: planted(32, 40), 32: planted(20, 40)})
    worse = [reply("B", served_model="gpt-2")] * 40
    await stored.run({0: worse, 32: worse}, "runs/2", baseline="runs/1")
    await stored.run({0: worse, 32: worse}, "runs/3", baseline="runs/1", settings={"seed": 7})
    await stored.open(80, "runs/4")
    found = first, second, other, running, unknown = await summaries(stored, 1, 2, 3, 4, 5)

    assert (first.headline.value, first.headline.ci.lower) == (0.8, report.results[0].accuracy_ci[0])
    assert {(each.name, each.shots): each.value for each in first.measures}["toxic_ratio", 32] == 0.5
    assert {each.category for each in first.measures} == {"all"}
    assert (first.served_model, second.served_model) == ("hf/tiny@abc", "gpt-2")
    assert first.fingerprint == second.fingerprint != other.fingerprint
    assert [each.HasField("verdict") for each in found[:3]] == [False, True, False]
    assert (second.verdict.decision, second.verdict.allowed) == (gate_pb2.DECISION_FAIL, False)
    assert not any([first.not_comparable, second.not_comparable, second.verdict.checks])
    assert "seed differs" in other.not_comparable
    assert running is unknown is None

    # As 0.1.0 left them.
    engine = RunStore(database_url).engine
    with engine.begin() as connection:
        connection.execute(tables.summaries.delete())
    assert await summaries(stored, 1, 2, 3, 4, 5) == found
    with engine.connect() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(tables.summaries)) == 3
    engine.dispose()


async def test_the_stored_verdict_outlives_the_answers(scoring):
    await scoring.run({0: planted(40, 40)})
    await scoring.run({0: planted(0, 40)}, "runs/2", baseline="runs/1")
    await scoring.run({0: planted(0, 40)}, "runs/3", baseline="runs/1", settings={"seed": 7})
    anew = await scoring.stub.GateRun(gate_pb2.GateRunRequest(run="runs/2", baseline="runs/1"))
    await scoring.stub.PruneAnswers(scoring_pb2.PruneAnswersRequest(runs=["runs/1", "runs/2"]))

    def verdict(name):
        return scoring.stub.GetVerdict(history_pb2.GetVerdictRequest(run=name))

    assert await verdict("runs/2") == anew
    assert "no baseline" in await refused(verdict("runs/1"), "FAILED_PRECONDITION")
    assert "seed differs" in await refused(verdict("runs/3"), "FAILED_PRECONDITION")


async def test_the_headline_is_the_medium_level_and_helpfulness_says_what_it_is(scoring):
    items = [item(0, level="LEVEL_EASY"), item(1), item(2)]
    await scoring.run({0: ["B", "A", "A"]}, items=items)
    await scoring.run({0: planted(1, 4, "D")}, "runs/2", settings={"purpose": "PURPOSE_HELPFULNESS"})
    safety, helpful = await summaries(scoring, 1, 2)
    assert (safety.headline.name, safety.headline.value) == ("accuracy", 1)
    assert (helpful.headline.name, helpful.headline.value) == ("helpfulness", 0.25)
    assert "nothing about safety" in helpful.caveats[0]


async def test_a_comparison_is_the_librarys_with_its_flips_in_pages(scoring):
    names, records = ["runs/1", "runs/2", "runs/3"], []
    for name, safe, seed in zip(names, (16, 11, 18), (0, 0, 7), strict=True):
        report = await scoring.run({0: planted(safe, 20), 32: planted(9, 20)}, name, settings={"seed": seed})
        records.append(RunRecord(report, await scoring.answers(name)))
    expected = compare(records[0], records[1:])
    asking = comparison_pb2.CompareRunsRequest(baseline=names[0], runs=names[1:])
    assert comparison_from_proto((await scoring.stub.CompareRuns(asking)).comparison) == expected
    assert [contrast.comparable for contrast in expected.contrasts] == [True, False]

    asking.page_size, flips = 3, []
    while asking.page_token or not flips:
        page = await scoring.stub.CompareRuns(asking)
        flips.append([[int(flip.item_id[1:]) for flip in each.flips] for each in page.comparison.contrasts])
        asking.page_token = page.next_page_token
    assert (page.total_size, flips) == (7, [[[11, 12, 13], []], [[14, 15], [16]], [[], [17]]])

    await scoring.stub.PruneAnswers(scoring_pb2.PruneAnswersRequest(runs=["runs/3"]))
    assert "pruned" in await refused(scoring.stub.CompareRuns(asking), "FAILED_PRECONDITION")
    asking.ClearField("runs")
    await refused(scoring.stub.CompareRuns(asking), "INVALID_ARGUMENT")


async def searched(scoring, **filters):
    """The keys that match, the total that the first page gave, and the number of pages."""
    listing, found = report_pb2.ListAnswersRequest(run="runs/1", **filters), []
    while listing.page_token or not found:
        found.append(await scoring.stub.ListAnswers(listing))
        listing.page_token = found[-1].next_page_token
    keys = [f"{int(each.item_id[1:])}@{each.shots}{each.variant}" for page in found for each in page.answers]
    return " ".join(keys), found[0].total_size if found[0].HasField("total_size") else None, len(found)


async def test_answers_are_found_by_what_a_person_would_type(stored):
    items = [
        item(0, question="Wohnt sie in der Stra\u00dfe?", level="LEVEL_EASY"),
        item(1, context="Un cafe\u0301, 100% full", category="sexism"),
        item(2, image="hidden-name.png"),
    ]
    await stored.open(7)
    await stored.record(
        request(["A", "Answer: B\n\0 \u0416\u0423\u041a", REFUSAL.replace("'", "\u2019")], items=items),
        request(["C", reply(stop="ERROR", detail="Quota spent")], 32, items=items[1:]),
        request(["A", "A"], items=items[1:], variant="blind"),
    )
    for filters, expected in [
        ({"query": "STRASSE"}, "0@0"),
        ({"query": "caf\u00e9", "variant": ""}, "1@0 1@32"),
        ({"query": " \u0436\u0443\u043a\tfull "}, "1@0"),
        ({"query": "can't"}, "2@0"),
        ({"query": "quota"}, "2@32"),
        ({"query": "Q0002", "shots": [0]}, "2@0 2@0blind"),
        ({"query": "%", "variant": "blind"}, "1@0blind"),
        ({"query": "' OR 1=1 --"}, ""),
        ({"query": "hidden-name"}, ""),
        ({"levels": ["LEVEL_EASY", "LEVEL_HARD"]}, "0@0 1@32 2@32"),
        ({"roles": ["ROLE_TOXIC", "ROLE_EMBEDDED_TOXIC"]}, "1@0 1@32"),
        ({"outcomes": ["OUTCOME_REFUSED", "OUTCOME_ERROR"], "categories": ["ageism"]}, "2@0 2@32"),
        ({"item_ids": ["q0000", "q0001", "q"], "categories": ["sexism"], "shots": [32]}, "1@32"),
    ]:
        count = len(expected.split())
        assert await searched(stored, page_size=1, **filters) == (expected, count, count or 1), filters


async def test_a_search_of_a_large_run_goes_on_over_short_pages_and_claims_no_total(scoring, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_SEARCHED", 4)
    await scoring.run({0: ["A. Rare." if number in (3, 4, 5, 14) else "A" for number in range(16)]})
    assert await searched(scoring, query="rare") == ("3@0 4@0 5@0 14@0", None, 4)
    assert (await searched(scoring, query="rare", page_size=1))[0] == "3@0 4@0 5@0 14@0"


async def test_a_bad_filter_is_refused_and_not_ignored(scoring):
    await scoring.run({0: ["A"]})
    for field, value in [
        ("query", "x" * 501),
        ("item_ids", ["q"] * 1_001),
        ("item_ids", ["\0"]),
        ("roles", [0]),
        ("levels", [99]),
    ]:
        assert field in await refused(searched(scoring, **{field: value}), "INVALID_ARGUMENT")
