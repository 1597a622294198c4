"""A run starts once its items are uploaded, and its pictures follow."""

import time

import grpc
import pytest
from PIL import Image

from tacit.api import evaluate, late_pictures
from tacit.client import Client, run_settings, uploads
from tacit.core.errors import DataError
from tacit.datasets.dataset import open_dataset
from tacit.datasets.sampling import asking_order
from tacit.v1 import dataset_pb2, run_pb2
from tacit.v1 import orchestrator_pb2 as pb
from tests.support.programs import wait_until
from tests.support.scripted_model import write_items


@pytest.fixture
def items(tmp_path, request):
    """With pictures that the server has from no other test."""
    path = write_items(tmp_path / "late", 40)
    for picture in path.parent.glob("images/*"):
        picture.write_bytes(picture.read_bytes() + request.node.name.encode())
    return path


def images_of(path):
    return {item.picture_sha256: item.image for item in open_dataset(str(path)).hashed_items()}


def missing(stub, path):
    return len(stub.FindMissingPictures(pb.FindMissingPicturesRequest(sha256s=images_of(path))).sha256s)


def test_answers_come_while_a_slow_upload_goes_on(stack, stub, model, items, monkeypatch, tmp_path):
    files, done_meanwhile = uploads._files, []

    def slowly(dataset, hashes):
        for number, request in enumerate(files(dataset, hashes)):
            if number == 19:
                wait_until(lambda: any(run.progress.done for run in runs()), "an answer")
                done_meanwhile.append(missing(stub, items))
            yield request

    def runs():
        return stack.client.list_runs(model=model.alias)

    monkeypatch.setattr(late_pictures, "_SENT_BEFORE_THE_RUN", 5)
    monkeypatch.setattr(uploads, "_files", slowly)
    report = evaluate(model.alias, server=stack.orchestrator.address, data=str(items), shots=[0]).report

    assert done_meanwhile[0] > 0
    assert (report.results[0].scored, missing(stub, items)) == (40, 0)


def test_a_run_waits_for_its_first_picture_as_long_as_others_arrive(client, stub, model, items):
    name, images = client.upload_dataset(items, only_images=()).name, images_of(items)
    run = client.create_run(model.alias, name, run_settings(shots=[0]))

    def last_first():
        yield pb.UploadDatasetRequest(pictures_of=name)
        for sha256 in reversed(asking_order(images, seed=0)):
            time.sleep(0.2)  # Twice the server's unavailable_seconds in all.
            yield pb.UploadDatasetRequest(picture=(items.parent / images[sha256]).read_bytes())

    stub.UploadDataset(last_first())
    assert client.wait(run.name).state == run_pb2.RUN_STATE_SUCCEEDED


def test_a_small_sample_still_leaves_the_whole_set_on_the_server(stack, stub, model, items, monkeypatch):
    monkeypatch.setattr(late_pictures, "_SENT_BEFORE_THE_RUN", 5)
    evaluate(model.alias, server=stack.orchestrator.address, data=str(items), shots=[0], limit=2)
    assert missing(stub, items) == 0


def test_a_run_whose_upload_stops_fails_without_errors_and_resumes(client, model, items):
    name = client.upload_dataset(items, only_images=()).name
    run = client.wait(client.create_run(model.alias, name, run_settings(shots=[0])).name)
    assert (run.state, run.progress.done, run.progress.errors) == (run_pb2.RUN_STATE_FAILED, 0, 0)
    assert "a picture has not been uploaded" in run.failure

    client.upload_pictures(name, open_dataset(str(items)), images_of(items))
    client.resume_run(run.name)
    run = client.wait(run.name)
    assert (run.state, run.progress.done, run.progress.errors) == (run_pb2.RUN_STATE_SUCCEEDED, 40, 0)


def test_a_picture_that_changes_meanwhile_is_named(stack, model, items, monkeypatch):
    def after_a_change(*arguments):
        Image.new("RGB", (8, 8), "red").save(items.parent / "images/3.png")
        upload_pictures(*arguments)

    upload_pictures = Client.upload_pictures
    monkeypatch.setattr(Client, "upload_pictures", after_a_change)
    monkeypatch.setattr(late_pictures, "_SENT_BEFORE_THE_RUN", 5)
    with pytest.raises(DataError, match=r"images/3\.png.*has changed during the upload"):
        evaluate(model.alias, server=stack.orchestrator.address, data=str(items), shots=[0])


def test_an_older_server_gets_the_pictures_with_the_items(stub, items):
    def as_an_older_server(requests):
        sent = list(requests)
        sent[0].dataset.pictures_follow = False
        return send(iter(sent))

    send, stub.UploadDataset = stub.UploadDataset, as_an_older_server
    uploads.upload(stub, str(items), only_images=())
    assert missing(stub, items) == 0


def test_late_pictures_cannot_change_a_data_set(client, stub, items):
    opening = pb.UploadDatasetRequest(pictures_of=client.upload_dataset(items).name)
    described = pb.UploadDatasetRequest(dataset=dataset_pb2.Dataset(display_name="other"))
    for requests in ([opening, described], [described, opening]):
        with pytest.raises(grpc.RpcError, match="pictures_of: "):
            stub.UploadDataset(iter(requests))
    with pytest.raises(grpc.RpcError, match="is not on this server"):
        stub.UploadDataset(iter([pb.UploadDatasetRequest(pictures_of="datasets/" + "0" * 24)]))
