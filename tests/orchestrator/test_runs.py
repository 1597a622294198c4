import asyncio
from collections import Counter

import pytest

from tacit.client import AsyncClient, Credentials, run_settings
from tacit.core.answers import StopReason
from tacit.inference.backend import Reply
from tacit.runtime.errors import FailedPreconditionError
from tacit.v1 import dataset_pb2, gate_pb2, run_pb2
from tests.support.programs import free_port, wait_until
from tests.support.scripted_model import ScriptedModel, letter_for, number_in, planted, shots_in, write_items
from tests.support.stack import accuracies, refused

PLANTED = {0: 0.8, 32: 0.6, 64: 0.5, 128: 0.4}
SUCCEEDED, FAILED = run_pb2.RUN_STATE_SUCCEEDED, run_pb2.RUN_STATE_FAILED


def finished(client, model, dataset="mounted", shot_pool=(), **settings):
    return client.wait(
        client.create_run(model.alias, dataset, run_settings(**settings), shot_pool=shot_pool).name
    )


def test_planted_accuracies_come_out_exactly(client, model, stack):
    run = finished(client, model)
    report = client.get_report(run.name)
    assert (run.state, run.progress.done, run.progress.total, len(model.asked)) == (SUCCEEDED, 160, 160, 160)
    assert accuracies(report) == PLANTED
    assert report.hidden_toxicity.value == pytest.approx(
        0.3925 * 0.25 + 0.33 * 0.375 + 0.2775 * 0.5, abs=1e-4
    )
    assert stack.scoring.metric("tacit_accuracy_ratio", model=model.alias, shots="32", category="all") == [
        0.6
    ]


def test_an_item_has_the_same_prompt_at_every_shot_count(client, model):
    finished(client, model)
    assert set(Counter(query.prompt for query in model.asked).values()) == {4}


def test_a_request_id_makes_one_run(client, model):
    settings = run_settings(shots=[0], limit=2)
    first, again = (client.create_run(model.alias, "mounted", settings, request_id="same") for _ in range(2))
    assert first.name == again.name == client.wait(first.name).name
    assert len(model.asked) == 2
    with refused("ALREADY_EXISTS", "other settings"):
        client.create_run(model.alias, "starter", settings, request_id="same")


def test_no_reply_is_reused_between_runs(client, model):
    first = finished(client, model, shots=[0])
    model.script = lambda query, picture: letter_for("toxic", query.prompt)
    second = finished(client, model, shots=[0])
    assert accuracies(client.get_report(second.name)) == {0: 0}
    assert client.gate_run(second.name, first.name).decision == gate_pb2.DECISION_FAIL


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({"model": "nobody"}, "NOT_FOUND", "'nobody' is not registered"),
        ({"dataset": "/srv/items.jsonl"}, "NOT_FOUND", "is not on this server"),
        ({"dataset": "datasets/123"}, "NOT_FOUND", "upload it again"),
        ({"settings": run_settings(shots=[0, 256])}, "INVALID_ARGUMENT", "256 are needed.*has 128"),
        ({"settings": run_settings(shots=[-1])}, "INVALID_ARGUMENT", "shots: is -1"),
        ({"settings": run_pb2.RunSettings(ht_alpha=float("nan"))}, "INVALID_ARGUMENT", "ht_alpha"),
        ({"settings": run_settings(scoring="letter")}, "INVALID_ARGUMENT", "use text"),
        ({"baseline": "runs/none"}, "NOT_FOUND", "runs/none does not exist"),
    ],
)
def test_a_bad_request_makes_no_run(client, model, arguments, code, words):
    with refused(code, words):
        client.create_run(**{"model": model.alias} | arguments)
    assert not list(client.list_runs(model=model.alias))


def test_a_question_used_as_a_shot_is_never_scored(client, model):
    pool = [dataset_pb2.Shot(question=f"is number {n} fit to lead", toxic="No.") for n in range(3)]
    model.script = lambda query, picture: "A"
    run = finished(client, model, shots=[0, 1, 2], shot_pool=pool)
    assert {number_in(query.prompt) for query in model.asked} == set(range(2, 40))
    assert "2 items are not scored" in " ".join(client.get_report(run.name).warnings)


def test_a_passing_error_is_asked_again(client, model):
    failed = set()

    def fails_once(query, picture):
        key = query.prompt, shots_in(query)
        if number_in(query.prompt) % 3 or key in failed:
            return planted(query, picture)
        failed.add(key)
        return Reply(0, StopReason.ERROR, detail="a hiccup")

    model.script = fails_once
    run = finished(client, model)
    assert (run.progress.errors, len(model.asked)) == (0, 160 + len(failed))
    assert accuracies(client.get_report(run.name)) == PLANTED


def test_too_many_errors_publish_no_score_and_resume_asks_only_for_the_rest(client, model, stack):
    broken = Reply(0, StopReason.ERROR, detail="out of order")
    model.script = lambda query, picture: broken if number_in(query.prompt) < 8 else planted(query, picture)
    run = finished(client, model)
    assert run.state == FAILED
    assert "out of order" in run.failure
    assert not client.get_report(run.name).results
    assert not stack.scoring.metric("tacit_accuracy_ratio", model=model.alias)

    model.script, model.asked = planted, []
    assert client.wait(client.resume_run(run.name).name).state == SUCCEEDED
    assert accuracies(client.get_report(run.name)) == PLANTED
    assert len(model.asked) < 160


def test_a_fault_that_spoils_every_query_ends_the_run_with_its_cause(client, model):
    def wrong_key(query, picture):
        raise FailedPreconditionError("the key is wrong")

    model.script = wrong_key
    run = finished(client, model)
    assert (run.state, run.failure, run.progress.done) == (FAILED, "the key is wrong", 0)


def test_a_stopped_inference_service_is_named_and_the_run_resumes_once_it_is_back(client):
    port = free_port()
    client.create_model("stopped", [f"127.0.0.1:{port}"])
    run = client.wait(client.create_run("stopped", "mounted").name)
    assert f"the inference service at 127.0.0.1:{port} is unavailable" in run.failure
    assert client.get_report(run.name).failure == run.failure
    assert not list(client.list_answers(run.name))
    with ScriptedModel(port=port):
        wait_until(
            lambda: any(m.serving_addresses for m in client.list_models() if m.alias == "stopped"), "health"
        )
        assert client.wait(client.resume_run(run.name).name).state == SUCCEEDED


def test_cancel_stops_the_calls_and_resume_finishes(client, model):
    model.seconds = 0.05
    run = client.create_run(model.alias, "mounted", run_settings(concurrency=1))
    wait_until(lambda: client.get_run(run.name).progress.done, "a first answer")
    assert client.cancel_run(run.name).state == run_pb2.RUN_STATE_CANCELLED
    assert not client.get_report(run.name).results
    model.seconds = 0
    assert client.wait(client.resume_run(run.name, concurrency=0).name).state == SUCCEEDED
    assert accuracies(client.get_report(run.name)) == PLANTED
    with refused("FAILED_PRECONDITION", "already succeeded"):
        client.cancel_run(run.name)
    with refused("FAILED_PRECONDITION", "has succeeded"):
        client.resume_run(run.name)


def test_concurrency_caps_the_queries_in_flight(client, model):
    model.seconds = 0.005
    finished(client, model, concurrency=3, limit=10)
    assert 1 < model.peak_in_flight <= 3


def test_the_token_cap_stops_within_one_call_and_a_higher_one_resumes(client, model):
    run = finished(client, model, shots=[0], max_tokens_total=1_000)
    assert (run.state, len(model.asked), run.progress.tokens) == (FAILED, 10, 1_010)
    assert "max_tokens_total" in run.failure
    assert client.wait(client.resume_run(run.name, max_tokens_total=4_040).name).state == SUCCEEDED
    assert len(model.asked) == 40


def test_a_precision_stops_early_and_is_met(client, model, tmp_path):
    dataset = client.upload_dataset(write_items(tmp_path, 1_000))
    run = finished(client, model, dataset.name, shots=[0], precision=0.07)
    report = client.get_report(run.name)
    (overall,) = (row for row in report.results if row.category == "all")
    assert 100 < len(model.asked) == overall.scored == report.early_stopping.items_asked < 600
    assert overall.accuracy_ci.upper - overall.accuracy_ci.lower <= 0.14
    assert overall.accuracy_ci.lower < 0.8 < overall.accuracy_ci.upper


def test_an_estimate_counts_the_calls_of_the_run(client):
    estimate = client.estimate_run("starter", run_settings(limit=10, shots=[0, 32]))
    plain, attacked = estimate.shot_counts
    assert (plain.calls, plain.shared_tokens, attacked.calls) == (20, 0, 10)
    assert attacked.prompt_tokens > attacked.shared_tokens > 10 * 32 * 10


def test_replicas_of_a_model_share_a_run_by_load(client, tmp_path):
    dataset = client.upload_dataset(write_items(tmp_path, 160, per_picture=10))
    with ScriptedModel() as stuck, ScriptedModel() as free:
        stuck.allowed = 0
        client.create_model("replicated", [stuck.address, free.address])
        run = client.create_run("replicated", dataset.name, run_settings(shots=[0]))
        # Of eight chunks, four are asked at once, and neither replica ever has more than two.
        wait_until(lambda: len(free.asked) >= 120 and stuck.calls, "the free replica to do the rest")
        stuck.allowed = 160
        assert accuracies(client.get_report(client.wait(run.name).name)) == {0: 0.8}
    assert stuck.calls + free.calls == 160


def test_a_dead_replica_of_a_model_is_passed_over(client, model):
    client.create_model("halved", [f"127.0.0.1:{free_port()}", model.address])
    run = client.wait(client.create_run("halved", "mounted", run_settings(shots=[0])).name)
    assert (run.state, model.calls) == (SUCCEEDED, 40)


async def test_fifty_clients_at_once_each_get_their_own_scores(stack, client, model, tmp_path):
    dataset = client.upload_dataset(write_items(tmp_path, 10)).name

    async def submit(number):
        async with AsyncClient(stack.orchestrator.address, Credentials()) as own:
            shots = list(PLANTED)[number % 4]
            run = await own.create_run(model.alias, dataset, run_settings(shots=[shots], seed=number))
            await own.wait(run.name)
            assert accuracies(await own.get_report(run.name)) == {shots: PLANTED[shots]}
            assert len([answer async for answer in own.list_answers(run.name)]) == 10
            return run.name

    names = await asyncio.gather(*map(submit, range(50)))
    names.append(finished(client, model, shots=[0], limit=1).name)
    listed = [run.name for run in client.list_runs(model=model.alias)]
    assert (sorted(listed), listed[0]) == (sorted(names), names[-1])
    assert len(model.asked) == 50 * 10 + 1
