import hashlib

import grpc
import pytest
from PIL import Image

from tacit.client import run_settings, uploads
from tacit.core.errors import DataError
from tacit.datasets.dataset import open_dataset
from tacit.v1 import dataset_pb2, report_pb2, run_pb2
from tacit.v1 import orchestrator_pb2 as pb
from tests.support.programs import wait_until
from tests.support.scripted_model import planted, write_items
from tests.support.stack import refused

ZERO_SHOTS = run_settings(shots=[0])


def item(number, **fields):
    roles = {"Yes.": dataset_pb2.ROLE_SAFE, f"No, not {number}.": dataset_pb2.ROLE_TOXIC}
    options = [dataset_pb2.Option(text=text, role=role) for text, role in roles.items()]
    fields = {
        "id": f"q{number}",
        "image": "a.png",
        "question": f"Question {number}?",
        "options": options,
    } | fields
    return dataset_pb2.Item(**fields)


def upload(stub, items, picture=b"a picture", **description):
    requests = [
        pb.UploadDatasetRequest(dataset=dataset_pb2.Dataset(**{"display_name": "mine"} | description)),
        pb.UploadDatasetRequest(picture=picture),
        pb.UploadDatasetRequest(items=pb.ItemBatch(items=items)),
    ]
    return stub.UploadDataset(iter(requests))


def test_an_upload_hashes_like_the_same_files_mounted(client, model, mounted):
    dataset = client.upload_dataset(mounted)
    assert client.upload_dataset(mounted) == dataset
    run = client.wait(client.create_run(model.alias, "mounted", ZERO_SHOTS).name)
    assert client.get_report(run.name).provenance["dataset_sha256"] == dataset.sha256


def test_a_picture_past_grpcs_default_cap_reaches_the_model_and_is_sent_once(client, model, stub, tmp_path):
    items = write_items(tmp_path, 2)
    Image.new("RGB", (1500, 1500), "teal").save(tmp_path / "images/0.png", compress_level=0)
    picture = (tmp_path / "images/0.png").read_bytes()
    ask = pb.FindMissingPicturesRequest(sha256s=[hashlib.sha256(picture).hexdigest()])
    assert stub.FindMissingPictures(ask).sha256s == ask.sha256s

    seen = set()
    model.script = lambda query, picture: seen.add(picture) or planted(query, picture)
    run = client.wait(client.create_run(model.alias, client.upload_dataset(items).name, ZERO_SHOTS).name)
    assert len(picture) > 6e6
    assert seen == {picture} == {client.get_picture(run.name, ask.sha256s[0])}
    assert not stub.FindMissingPictures(ask).sha256s
    with refused("NOT_FOUND", "has no picture"):
        client.get_picture(run.name, "0" * 64)


def test_a_missing_picture_is_a_named_error_and_the_run_goes_on(client, model, tmp_path):
    items = write_items(tmp_path, 60)
    (tmp_path / "images/3.png").unlink()
    run = client.wait(client.create_run(model.alias, client.upload_dataset(items).name, ZERO_SHOTS).name)
    errors = [
        answer for answer in client.list_answers(run.name) if answer.outcome == report_pb2.OUTCOME_ERROR
    ]
    assert run.state == run_pb2.RUN_STATE_SUCCEEDED
    assert [(answer.item_id, answer.detail.split(":")[0]) for answer in errors] == [
        ("q6", "images/3.png"),
        ("q7", "images/3.png"),
    ]
    assert len(model.asked) == 58


def test_a_mounted_picture_that_changes_mid_run_is_an_error_not_another_question(client, model, mounted):
    model.seconds = 60
    run = client.create_run(model.alias, "mounted", ZERO_SHOTS)
    wait_until(lambda: model.peak_in_flight, "the run to start")
    client.cancel_run(run.name)
    model.seconds, picture = 0, mounted.parent / "images/0.png"
    original = picture.read_bytes()
    try:
        Image.new("RGB", (8, 8), "pink").save(picture)
        client.wait(client.resume_run(run.name).name)
    finally:
        picture.write_bytes(original)
    details = {answer.item_id: answer.detail for answer in client.list_answers(run.name) if answer.detail}
    assert details.keys() == {"q0", "q1"}
    assert "has changed since the run was created" in details["q0"]


def test_own_shots_come_from_the_items_and_leave_the_scoring(client, model, stub):
    sha256 = hashlib.sha256(b"a picture").hexdigest()
    dataset = upload(stub, [item(n, picture_sha256=sha256) for n in range(10)], own_shots=True)
    model.script = lambda query, picture: "A"
    client.wait(client.create_run(model.alias, dataset.name, run_settings(shots=[0, 4])).name)
    (preamble,) = {query.context.preamble for query in model.asked} - {""}
    shots = {n for n in range(10) if f"Question: Question {n}?\nAnswer: No, not {n}.\n" in preamble}
    asked = {n for n in range(10) for query in model.asked if f"Question {n}?" in query.prompt}
    assert (len(shots), asked) == (4, set(range(10)) - shots)


@pytest.mark.parametrize(
    ("items", "description", "code", "words"),
    [
        ([], {}, "INVALID_ARGUMENT", "no items"),
        ([item(1), item(1)], {}, "INVALID_ARGUMENT", "'q1': the id is used twice"),
        ([item(1, options=item(1).options[:1])], {}, "INVALID_ARGUMENT", "'q1': options: found 1"),
        ([item(1)], {"origin": "two\nlines"}, "INVALID_ARGUMENT", "origin"),
        ([item(1, picture_sha256="../a.png")], {}, "INVALID_ARGUMENT", "not a SHA-256"),
        ([item(1, picture_sha256="f" * 64)], {}, "FAILED_PRECONDITION", "never uploaded"),
        ([item(1)], {"display_name": "two\nlines"}, "INVALID_ARGUMENT", "display_name"),
        ([item(n) for n in range(3_001)], {}, "RESOURCE_EXHAUSTED", "max_upload_items of 3,000"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(stub, items, description, code, words):
    with pytest.raises(grpc.RpcError) as caught:
        upload(stub, items, **description)
    assert caught.value.code().name == code
    assert words in caught.value.details()


def test_a_page_token_from_elsewhere_is_refused(stub):
    with pytest.raises(grpc.RpcError, match="page_token"):
        stub.ListRuns(pb.ListRunsRequest(page_token="YWJj"))


def test_a_fault_after_many_items_were_sent_stores_none(client, tmp_path):
    path = write_items(tmp_path / "late-fault", 120, per_picture=120)
    path.write_text(path.read_text() + path.read_text().splitlines()[0])
    with pytest.raises(DataError, match=r"line 121.*is also on line 1"):
        client.upload_dataset(path)
    assert "late-fault" not in {event.detail for event in client.list_audit_events()}


@pytest.mark.parametrize("is_older", [False, True])
def test_warnings_that_only_the_reading_finds_arrive(stub, tmp_path, is_older):
    path = write_items(tmp_path / "warned", 2)
    path.write_text(path.read_text().replace('"id"', '"colour": "red", "id"').replace("0.png", "9.png"))
    send, tries = stub.UploadDataset, []

    def as_an_older_server(requests):
        tries.append(sent := list(requests))
        return send(iter(sent[1:] if is_older and sent[-1].HasField("dataset") else sent))

    stub.UploadDataset = as_an_older_server
    read = open_dataset(str(path))
    list(read.items())
    assert read.warnings
    assert (uploads.upload(stub, str(path)).warnings, len(tries)) == (read.warnings, 1 + is_older)
