import grpc
import pytest

from tacit.client.channels import open_channel
from tacit.core.errors import DataError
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
