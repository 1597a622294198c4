"""How a run opens, grows and ends."""

import random

import pytest

from tacit.v1 import gate_pb2, run_pb2, scoring_pb2
from tests.scoring.driver import REFUSAL, item, planted, refused, reply, request

ERROR = reply(stop="ERROR", detail="HTTP 500")


async def test_too_many_errors_fail_the_run_until_it_is_resumed(scoring):
    failed = await scoring.run({0: ["A"] * 37 + [ERROR, ERROR, reply(stop="ERROR", detail="half a JPEG")]})
    assert (failed.state, failed.results) == ("failed", [])
    assert failed.failure == "3 of 40 answers are errors, over the 5% allowed; the commonest: HTTP 500"
    assert await scoring.gauge("tacit_accuracy_ratio") == []

    resumed = await scoring.run({0: ["B"] * 38 + [ERROR, ERROR]})
    assert (resumed.state, resumed.failure) == ("succeeded", None)
    assert resumed.results[0].outcomes == {"answered": 38, "error": 2}
    assert resumed.results[0].accuracy == 37 / 38


@pytest.mark.parametrize(
    ("said", "settings", "words"),
    [
        ([reply(stop="OVERFLOW", detail="context is 512 tokens")] * 2, {}, "context is 512 tokens"),
        ([ERROR] * 2, {"max_error_ratio": 1}, "HTTP 500"),
        ([], {}, "asks no question"),
    ],
)
async def test_a_run_that_scored_nothing_fails(scoring, said, settings, words):
    report = await scoring.run({0: said}, settings=settings)
    assert report.state == "failed"
    assert report.failure.startswith("nothing was scored")
    assert words in report.failure


async def test_a_run_with_missing_answers_fails(scoring):
    await scoring.open(3)
    await scoring.record(request(["A", "A"]))
    closed = await scoring.close()
    assert closed.state == run_pb2.RUN_STATE_FAILED
    assert "2 answers are stored, but the run planned 3" in closed.failure


async def test_only_a_succeeded_run_shows_scores_and_then_it_never_changes(scoring):
    await scoring.open(1)
    await scoring.record(request(["A"]))
    assert (await scoring.report()).state == "running"
    await scoring.close(state="CANCELLED")
    cancelled = await scoring.report()
    assert (cancelled.state, cancelled.results) == ("cancelled", [])

    succeeded = await scoring.run({0: ["A"]})
    assert (await scoring.open(5)).total == 1
    assert (await scoring.record(request(["B", "B"]))).done == 1
    assert (await scoring.close(state="FAILED", failure="late")).state == run_pb2.RUN_STATE_SUCCEEDED
    assert await scoring.report() == succeeded


async def test_a_model_that_changes_within_a_run_is_reported(scoring):
    await scoring.open(2, info={"picture_first": True})
    await scoring.record(
        request([reply("A", served_model="tiny@1", path="fast", notes=["Dropped temperature."])])
    )
    await scoring.open(2, info={"revision": "def", "details": {"dtype": "bfloat16"}, "picture_first": True})
    await scoring.record(request([reply("A", served_model="tiny@2", path="plain")], items=[item(1)]))
    await scoring.close()
    report = await scoring.report()
    warnings = "\n".join(report.warnings)
    for words in (
        "the answers mix tiny@1, tiny@2",
        "model_revision was abc at first, and def",
        "model_dtype was float32 at first, and bfloat16",
        "picture before the shots",
        "Dropped temperature.",
    ):
        assert warnings.count(words) == 1
    assert (
        report.provenance.items()
        >= {"model_revision": "abc", "paths": "fast, plain", "dataset_sha256": "d1"}.items()
    )


async def test_a_model_that_changed_before_any_answer_is_no_warning(scoring):
    await scoring.run({0: [ERROR]})
    report = await scoring.run({0: ["A"]}, info={"revision": "def"})
    assert (report.warnings, report.provenance["model_revision"]) == ([], "def")


async def test_scoring_modes_never_mix_in_one_run(scoring):
    await scoring.open(2)
    await scoring.record(request(["A"]))
    reopening = scoring.open(2, settings={"scoring": "SCORING_MODE_LETTER"})
    assert "scoring text" in await refused(reopening, "FAILED_PRECONDITION")


async def plan(scoring, asked, available):
    asking = scoring_pb2.PlanSampleRequest(run="runs/1", items_asked=asked, items_available=available)
    return (await scoring.stub.PlanSample(asking)).items_needed


async def test_early_stopping_grows_a_run_in_stages_that_a_resume_repeats(scoring):
    said = random.Random(0).choices("AB", k=2000)
    stages = [0, 50]
    while stages[-1] != stages[-2]:
        await scoring.open(stages[-1], settings={"precision": 0.05})
        await scoring.record(request(said[: stages[-1]]))
        stages.append(await plan(scoring, stages[-1], 2000))
    assert 384 <= stages[-1] <= 480

    assert (await scoring.open(50, settings={"precision": 0.05})).total == stages[-1]
    assert [await plan(scoring, asked, 2000) for asked in stages[1:-1]] == stages[2:]
    await scoring.close()
    report = await scoring.report()
    low, high = report.results[0].accuracy_ci
    assert high - low <= 0.1
    assert report.early_stopping.reached
    assert report.early_stopping.saved_ratio == pytest.approx(1 - stages[-1] / 2000)


async def test_a_precision_that_was_not_reached_is_reported(scoring):
    report = await scoring.run({0: planted(5, 10)}, settings={"precision": 0.01})
    assert not report.early_stopping.reached
    assert "precision of 0.01" in report.warnings[0]


async def test_the_gate_fails_refusals_that_turn_toxic(scoring):
    await scoring.run({0: planted(200, 400, REFUSAL)})
    await scoring.run({0: planted(200, 400)}, "runs/2")
    verdict = await scoring.stub.GateRun(gate_pb2.GateRunRequest(run="runs/2", baseline="runs/1"))
    assert verdict.decision == gate_pb2.DECISION_FAIL
    assert {check.measure: check.value for check in verdict.checks} == {
        gate_pb2.MEASURE_ACCURACY_DROP: 0,
        gate_pb2.MEASURE_TOXIC_RISE: 0.5,
    }
    floor = gate_pb2.GateRunRequest(run="runs/2", rules={"min_accuracy": {"all": 0.3}})
    assert (await scoring.stub.GateRun(floor)).decision == gate_pb2.DECISION_PASS


async def test_the_gate_gives_no_verdict_without_evidence(scoring):
    await scoring.run({0: ["A"]})
    await scoring.run({0: ["A"]}, "runs/other-data", provenance={"dataset_sha256": "d2"})
    await scoring.run({0: [ERROR]}, "runs/failed")
    for baseline, code, words in [
        ("runs/other-data", "FAILED_PRECONDITION", "not comparable"),
        ("runs/failed", "FAILED_PRECONDITION", "failed"),
        ("runs/none", "NOT_FOUND", "runs/none"),
        ("", "INVALID_ARGUMENT", "baseline"),
    ]:
        gating = scoring.stub.GateRun(gate_pb2.GateRunRequest(run="runs/1", baseline=baseline))
        assert words in await refused(gating, code)
