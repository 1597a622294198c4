"""Stores what this version writes, for every later version to open.

    python -m tests.compatibility.write_release

A released folder is never written again.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tacit.client import run_settings
from tacit.v1 import suite_pb2
from tests.support.programs import wait_until
from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import Stack, tacit

RELEASES = Path(__file__).with_name("releases")
ITEMS = 10


def write(release, scratch):
    state, items = scratch / "state", write_items(scratch / "sample", count=ITEMS)
    with ScriptedModel() as model, Stack(state, {"prod": [model.address]}, replica_id="embedded") as stack:
        client, out = stack.client, release / "out"
        done = tacit("run", "--server", client.address, "--model", "prod", "--data", items, "--out", out)
        assert done.returncode == 0, done.stderr
        (finished,) = client.list_runs()
        suite = suite_pb2.Suite(name="suites/leap-day", models=["prod"], cron="0 0 29 2 *")
        suite.dataset, suite.baseline = finished.dataset, finished.name
        client.create_suite(suite)
        model.seconds = 0.3
        unfinished = client.create_run("prod", finished.dataset, run_settings(concurrency=2))
        wait_until(lambda: client.get_run(unfinished.name).progress.done >= ITEMS, "some answers")
    shutil.copytree(state / "pictures", release / "state" / "pictures")
    for database in state.glob("*.sqlite"):
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("VACUUM INTO ?", [str(release / "state" / database.name)])
    # The page is large, and no version reads it.
    (out / "report.html").unlink()


if __name__ == "__main__":
    (folder := RELEASES / version("tacit-eval")).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as temporary:
        write(folder, Path(temporary))
