"""The backup and restore of docs/operations.md, taken while a run is under way."""

import shutil
import subprocess

from tacit.client import run_settings
from tests.support.programs import wait_until
from tests.support.scripted_model import ScriptedModel, write_items
from tests.support.stack import Stack, accuracies


def test_a_restored_backup_has_the_reports_and_finishes_the_unfinished_run(postgres_server, tmp_path):
    old_url, new_url = postgres_server.create_database(), postgres_server.create_database()
    dump, settings = tmp_path / "tacit.dump", run_settings(shots=[0, 32])
    with ScriptedModel() as model:
        models = {"prod": [model.address]}
        with Stack(tmp_path / "old", models, database_url=old_url) as old:
            dataset = old.client.upload_dataset(write_items(tmp_path / "items", count=20)).name
            finished = old.client.wait(old.client.create_run("prod", dataset, settings).name).name
            report = old.client.get_report(finished)

            model.seconds, model.peak_in_flight = 600, 0
            unfinished = old.client.create_run("prod", dataset, settings).name
            wait_until(lambda: model.peak_in_flight, "the second run to ask the model")
            pg_dump = postgres_server.program("pg_dump")
            subprocess.run([pg_dump, "--format=custom", f"--file={dump}", old_url], check=True)
            shutil.copytree(tmp_path / "old/pictures", tmp_path / "new/pictures")
        shutil.rmtree(tmp_path / "old/pictures")

        model.seconds = 0
        pg_restore = postgres_server.program("pg_restore")
        subprocess.run([pg_restore, "--no-owner", f"--dbname={new_url}", dump], check=True)
        with Stack(tmp_path / "new", models, database_url=new_url) as new:
            new.client.wait(unfinished)
            assert accuracies(new.client.get_report(unfinished)) == {0: 0.8, 32: 0.6}
            assert new.client.get_report(finished) == report
