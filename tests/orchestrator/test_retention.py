"""The shared stack keeps 30 days, and prunes every two seconds. These tests make its records look older."""

import os
import time
from pathlib import Path

import pytest
import sqlalchemy as sa
from PIL import Image

from tacit.client import TacitError, run_settings
from tacit.datasets.dataset import picture_sha256
from tacit.orchestrator.store import tables
from tacit.v1 import suite_pb2
from tests.support.programs import wait_until
from tests.support.scripted_model import write_items
from tests.support.stack import accuracies, refused, tacit

LONG_AGO = time.time() - 31 * 86_400
PLAIN = run_settings(shots=[0], limit=10)


@pytest.fixture
def change(stack):
    engine = sa.create_engine(stack.orchestrator.settings["database_url"], poolclass=sa.NullPool)

    def change_rows(table, *names, **values):
        with engine.begin() as connection:
            ids = [name.partition("/")[2] for name in names]
            connection.execute(table.update().where(table.c.id.in_(ids)).values(values))

    return change_rows


def finished(client, model, dataset="mounted", **options):
    return client.wait(client.create_run(model.alias, dataset, PLAIN, **options).name).name


def has_answers(client, run):
    try:
        return bool(list(client.list_answers(run)))
    except TacitError as error:
        if "were pruned" not in str(error):
            raise
        return False


def test_old_answers_go_but_reports_and_every_kind_of_baseline_stay(client, model, change):
    # Runs are pruned from the newest to the oldest, so once `old` has gone the others have been judged.
    old, of_a_suite, of_a_run = (finished(client, model) for _ in range(3))
    recent = finished(client, model, baseline=of_a_run)
    for name, baseline in (("named", of_a_suite), ("first", "first")):
        fields = {"models": [model.alias], "dataset": "mounted", "settings": PLAIN, "baseline": baseline}
        client.create_suite(suite_pb2.Suite(name=f"suites/{name}", cron="0 0 29 2 *", **fields))
    first = client.wait(client.trigger_suite("suites/first")[0].name).name
    report = client.get_report(old)

    change(tables.runs, old, of_a_suite, of_a_run, first, end_time=LONG_AGO)
    wait_until(lambda: not has_answers(client, old), "pruning")
    assert all(has_answers(client, run) for run in (of_a_suite, of_a_run, first, recent))
    assert client.get_report(old) == report
    with refused("INVALID_ARGUMENT", "has had its answers pruned"):
        client.create_run(model.alias, "mounted", PLAIN, baseline=old)

    client.delete_suite("suites/named")
    wait_until(lambda: not has_answers(client, of_a_suite), "the former baseline to go")
    client.delete_suite("suites/first")


def test_pruning_that_a_crash_cut_short_is_finished(client, model, change):
    run = finished(client, model)
    change(tables.runs, run, end_time=LONG_AGO, pruned=True)
    wait_until(lambda: not has_answers(client, run), "pruning")


def test_a_pruned_run_still_downloads_its_report(client, model, change, tmp_path):
    run = finished(client, model)
    change(tables.runs, run, end_time=LONG_AGO)
    wait_until(lambda: not has_answers(client, run), "pruning")
    done = tacit("runs", "download", run, "--server", client.address, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "were pruned" in " ".join(done.stderr.split())
    assert {path.name for path in tmp_path.glob("*.*") if path.is_file()} == {"report.json", "report.html"}


def test_only_pictures_that_nothing_uses_go(client, model, stack, change, tmp_path):
    def upload(name, *shades):
        items = write_items(tmp_path / name, 10, per_picture=5)
        for number, shade in enumerate(shades):
            Image.new("L", (3, 3), shade).save(items.parent / "images" / f"{number}.png")
        files = (items.parent / "images").iterdir()
        return client.upload_dataset(items).name, {picture_sha256(file.read_bytes()) for file in files}

    def stored():
        return {path.name: path for path in Path(stack.orchestrator.settings["picture_store"]).glob("*/*/*")}

    (unused, its_pictures), (used, needed) = upload("unused", 1, 2), upload("used", 2, 3)
    old, recent = finished(client, model, unused), finished(client, model, used)
    (own,) = its_pictures - needed
    for sha256 in its_pictures | needed:
        os.utime(stored()[sha256], (LONG_AGO, LONG_AGO))
    change(tables.datasets, unused, used, use_time=LONG_AGO)
    change(tables.runs, old, end_time=LONG_AGO)

    wait_until(lambda: own not in stored(), "the unused picture to go")
    with refused("NOT_FOUND", "upload it again"):
        client.create_run(model.alias, unused)
    again = finished(client, model, used)
    assert accuracies(client.get_report(again)) == accuracies(client.get_report(recent)) == {0: 0.8}
    assert needed <= stored().keys()
