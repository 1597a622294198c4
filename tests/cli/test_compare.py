import json

import pytest
import typer
from typer.testing import CliRunner

from tacit.cli.commands.compare import compare
from tests.scoring.verdicts.made_runs import SETTINGS, made_folder

CATEGORIES = ("[red]ageism", "sexism")


@pytest.fixture
def against_old(tmp_path):
    app = typer.Typer()
    app.command()(compare)
    old = made_folder(tmp_path / "old", "s" * 100, categories=CATEGORIES)
    return lambda *arguments: CliRunner().invoke(app, [old, *arguments], catch_exceptions=False)


def test_the_table_shows_changed_categories_and_flips(tmp_path, against_old):
    new = made_folder(tmp_path / "new", "ts" * 50, categories=CATEGORIES)
    shown = " ".join(against_old(new).stdout.split())
    assert "medium all accuracy 100 1.000 0.500 -0.500*" in shown
    assert "medium [red]ageism toxic 50 0.000 1.000 +1.000*" in shown
    assert "Flipped answers: 50." in shown
    assert "sexism" not in shown
    assert "sexism" in against_old(new, "--categories").stdout


def test_json_holds_every_run_and_flip(tmp_path, against_old):
    folders = [made_folder(tmp_path / name, name * 100) for name in "st"]
    contrasts = json.loads(against_old(*folders, "--json").stdout)["contrasts"]
    assert [(each["run"]["label"], len(each["flips"])) for each in contrasts] == [
        (folders[0], 0),
        (folders[1], 100),
    ]


def test_a_run_that_is_not_comparable_is_flagged_in_both_forms(tmp_path, against_old):
    new = made_folder(tmp_path / "new", "s" * 100, settings=SETTINGS | {"scoring": "letter"})
    assert "not comparable: the scoring mode differs" in against_old(new).stdout
    result = against_old(new, "--json")
    assert "not comparable" in result.stderr
    assert json.loads(result.stdout)["contrasts"][0]["comparable"] is False


def test_runs_without_a_shared_item_say_so(tmp_path, against_old):
    assert "nothing to compare" in against_old(made_folder(tmp_path / "new", {"easy": "ss"})).stdout
