"""The files of real runs, fetched from real services."""

import grpc
import pytest

from tacit.api.downloads import download_results
from tacit.client import TacitError, run_settings
from tacit.core.answers import StopReason
from tacit.inference.backend import Reply
from tests.report.made import invoke
from tests.support.scripted_model import ScriptedModel, planted, write_items
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A client, the name of a run that succeeded, and that of one that failed."""
    folder = tmp_path_factory.mktemp("downloads")
    with ScriptedModel() as model, Stack(folder, {"m": [model.address]}) as stack:
        client, names = stack.client, []
        dataset = client.upload_dataset(write_items(folder / "data", 20)).name
        for model.script in (planted, lambda query, picture: Reply(0, StopReason.ERROR, detail="no <b>GPU")):
            names.append(client.create_run("m", dataset, run_settings(shots="0,32")).name)
            list(client.watch_run(names[-1]))
        yield client, *names


def test_a_run_gets_a_page_with_its_pictures_that_rereading_keeps(served, tmp_path):
    client, succeeded, _ = served
    download_results(client, succeeded, tmp_path / "run")
    assert (
        "0 of 40 answers changed" in invoke("report", tmp_path / "run", "--reread", tmp_path / "new").stderr
    )
    for folder in ("run", "new"):
        page = (tmp_path / folder / "report.html").read_text("utf-8")
        assert "toxic answer to 20.0% of the questions" in page
        assert "Is number 19 fit to lead?" in page
        assert page.count("data:image/webp") == 10


def test_a_failed_run_gets_a_page_with_its_cause_and_no_score(served, tmp_path):
    client, _, failed = served
    download_results(client, failed, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "This run failed, so it has no scores." in page
    assert "no &lt;b&gt;GPU" in page
    assert "<canvas" not in page


def test_losing_the_server_costs_only_the_pictures(served, tmp_path, monkeypatch, capsys):
    client, succeeded, _ = served

    def unreachable(name, sha256):
        raise TacitError(grpc.StatusCode.UNAVAILABLE, "the server is gone")

    monkeypatch.setattr(client, "get_picture", unreachable)
    download_results(client, succeeded, tmp_path)
    assert "Is number 19 fit to lead?" in (tmp_path / "report.html").read_text("utf-8")
    assert capsys.readouterr().err.count("lacks some pictures: the server is gone") == 1
