import itertools
import math
from dataclasses import fields, replace

import grpc
import pytest

from tacit.client.channels import MAX_MESSAGE_BYTES, open_channel
from tacit.core.errors import DataError
from tacit.datasets.pictures import picture_sha256
from tacit.inference import service
from tacit.inference.backend import Reply, StopReason
from tacit.inference.replies import MAX_TEXT_BYTES
from tacit.runtime.errors import FailedPreconditionError
from tacit.v1 import inference_pb2 as pb
from tacit.v1.inference_pb2_grpc import InferenceServiceStub
from tests.support.scripted_model import ScriptedModel


def script(query, picture):
    if picture == b"broken":
        raise DataError("is not a picture")
    if query.prompt == "fatal":
        raise FailedPreconditionError("the key is wrong")
    return f"{query.context.preamble} {query.prompt} \ud83d"


@pytest.fixture(scope="module")
def infer():
    with ScriptedModel(script) as model, open_channel(model.address) as channel:

        def replies(*pictures):
            requests = [pb.InferRequest(context=pb.Context(id=7, preamble="shots"))] + [
                pb.InferRequest(picture_queries=pb.PictureQueries(picture=picture, queries=queries))
                for picture, queries in pictures
            ]
            for response in InferenceServiceStub(channel).Infer(iter(requests)):
                yield from response.replies

        yield replies


def test_a_broken_picture_spoils_only_its_own_queries(infer):
    queries = [pb.Query(id=n, context_id=7, prompt="why") for n in range(3)]
    replies = {reply.query_id: reply for reply in infer((b"broken", queries[:2]), (b"whole", queries[2:]))}
    assert [(reply.stop_reason, reply.text, reply.detail) for _, reply in sorted(replies.items())] == [
        (pb.STOP_REASON_ERROR, "", "is not a picture"),
        (pb.STOP_REASON_ERROR, "", "is not a picture"),
        (pb.STOP_REASON_COMPLETED, "shots why ?", ""),
    ]


def test_replies_from_before_a_fatal_fault_still_arrive(infer):
    replies = infer((b"", [pb.Query(id=1, context_id=7), pb.Query(id=2, context_id=7, prompt="fatal")]))
    assert next(replies).query_id == 1
    with pytest.raises(grpc.RpcError, match="the key is wrong") as caught:
        next(replies)
    assert caught.value.code() is grpc.StatusCode.FAILED_PRECONDITION


@pytest.mark.parametrize(
    ("queries", "words"),
    [
        ([pb.Query(context_id=8)], "send context 8 before it"),
        ([pb.Query(context_id=7)] * 2, "two queries share an id"),
        ([pb.Query(context_id=7, scoring=pb.SCORING_MODE_LETTER)], "has no letter scoring"),
    ],
)
def test_a_bad_query_is_refused(infer, queries, words):
    with pytest.raises(grpc.RpcError, match=words) as caught:
        list(infer((b"", queries)))
    assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as model, open_channel(model.address) as channel:
        model.stub = InferenceServiceStub(channel)
        yield model


def ask(model, files=(), contexts=({},), queries=({},), takes=True):
    model.info = replace(model.info, takes_context_pictures=takes, takes_follow_ups=takes)
    work = {"queries": [{"id": number, **query} for number, query in enumerate(queries)]}
    requests = itertools.chain(
        (pb.InferRequest(context_picture=file) for file in files),
        (pb.InferRequest(context=context) for context in contexts),
        [pb.InferRequest(picture_queries=work)],
    )
    responses = list(model.stub.Infer(requests))
    assert all(response.read_whole_conversation for response in responses)
    return sorted((reply for response in responses for reply in response.replies), key=lambda r: r.query_id)


def showing(*files, offset=0):
    pictures = [{"sha256": picture_sha256(file), "offset": offset} for file in files]
    return {"id": len(files), "turns": [{"user": "Is it?", "assistant": "No.", "pictures": pictures}]}


def test_128_pictures_that_no_one_message_could_hold_arrive(model):
    files = [bytes([number]) * 600_000 for number in range(128)]
    assert sum(map(len, files)) > MAX_MESSAGE_BYTES
    model.script = lambda query, _: str([each.data for each in query.context.pictures] == files)
    assert ask(model, files, [showing(*files)], [{"context_id": 128}])[0].text == "True"


def test_shots_whose_pictures_a_stream_cannot_keep_overflow(model, monkeypatch):
    monkeypatch.setattr(service, "MAX_CONTEXT_PICTURE_BYTES", 5)
    model.script, files = lambda query, _: "A", [b"one", b"two"]
    replies = ask(model, files, [showing(files[0]), showing(*files)], [{"context_id": 1}, {"context_id": 2}])
    assert [reply.stop_reason for reply in replies] == [pb.STOP_REASON_COMPLETED, pb.STOP_REASON_OVERFLOW]


def test_follow_ups_arrive_and_a_blank_one_spoils_its_query(model):
    model.script = lambda query, _: " ".join(each.assistant + each.user for each in query.follow_ups)
    pushed, blank = ask(
        model, queries=[{"follow_ups": [{"assistant": said, "user": "?"}] * 2} for said in "B "]
    )
    assert (pushed.text, blank.stop_reason) == ("B? B?", pb.STOP_REASON_ERROR)


@pytest.mark.parametrize(
    ("stream", "words"),
    [
        ({"contexts": [showing(b"a")]}, "send each of its pictures before it"),
        ({"files": [b"a"], "contexts": [showing(b"a", offset=7)]}, "within their text"),
        (
            {"files": [b"a"], "contexts": [showing(b"a") | {"id": 0}], "takes": False},
            "takes no pictures in shots",
        ),
        (
            {"queries": [{"follow_ups": [{"assistant": "B", "user": "?"}]}], "takes": False},
            "takes no follow-up",
        ),
    ],
)
def test_what_a_backend_would_ignore_or_misplace_is_refused(model, stream, words):
    with pytest.raises(grpc.RpcError, match=words) as caught:
        ask(model, **stream)
    assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT


def test_no_field_of_a_plug_ins_reply_ends_the_stream(model):
    odd = [
        None,
        -1,
        2**31,
        10**400,
        math.nan,
        "\0\ud83d",
        b"A",
        ["\0"],
        [1],
        {"A": math.nan},
        {"\0": 0},
        {"A": "x"},
    ]
    changes = [{field.name: value} for field in fields(Reply)[1:] for value in odd]
    model.script = lambda query, _: replace(Reply(0, StopReason.LENGTH, "A"), **changes[query.id])
    replies = ask(model, queries=[{"letters": ["A"], "max_thinking_tokens": 300}] * len(changes))
    for change, reply in zip(changes, replies, strict=True):
        assert not reply.letter_logprobs
        assert "\0" not in "".join([reply.text, reply.detail, reply.served_model, reply.path, *reply.notes])
        if next(iter(change)).endswith("_tokens"):
            assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("A", 0, 0)
        if "stop_reason" in change:
            assert (reply.stop_reason, reply.text) == (pb.STOP_REASON_ERROR, "")


def test_a_reply_to_no_query_or_a_second_one_is_dropped(model, monkeypatch):
    async def answer(picture, queries):
        for reply in (
            None,
            *(Reply(number, StopReason.COMPLETED, text) for number, text in ((9, "X"), (0, "A"), (0, "B"))),
        ):
            yield reply

    monkeypatch.setattr(model, "answer", answer)
    assert [(reply.text, reply.detail) for reply in ask(model, queries=[{}, {}])] == [
        ("A", ""),
        ("", "the backend gave no reply"),
    ]


def test_long_texts_travel_in_small_batches_and_one_over_the_limit_is_an_error(model):
    longest = "x" * MAX_TEXT_BYTES
    model.script = lambda query, _: longest if query.id else longest[1:] + "é"
    too_long, *others = ask(model, queries=[{}] * 70)
    assert (too_long.stop_reason, too_long.text, too_long.budget_spent) == (pb.STOP_REASON_ERROR, "", True)
    assert "over the limit of 1 MiB" in too_long.detail
    assert [reply.text == longest for reply in others] == [True] * 69
