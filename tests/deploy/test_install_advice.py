"""Tacit's name is on no package index, so whoever follows advice to fetch it gets a stranger's code."""

import re
import shlex
import subprocess
import tomllib

import pytest

from tacit.core.installing import install_advice
from tests.support.programs import REPOSITORY

NAME = r"tacit[-_.]eval"
FETCH = r"\b(install|upgrade|add|uvx|pipx run)( +-[\w-]+)* +[`'\"]?"
BY_NAME = re.compile(rf"{NAME}\[|{FETCH}{NAME}|pip install tacit\b")
PROJECTS = ["pyproject.toml", "examples/plugin/pyproject.toml"]


def tracked_lines():
    command = ["git", "grep", "-I", "-i", "-n", "tacit", "--", ".", ":!tests/deploy/test_install_advice.py"]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout.split(
        "\n"
    )


@pytest.mark.parametrize(
    "line",
    [
        "pip install 'tacit-eval[s3]'",
        "upgrade tacit-eval",
        "pip install -U tacit_eval",
        "`pip install tacit`",
    ],
)
def test_the_search_knows_the_usual_forms(line):
    assert BY_NAME.search(line)


def test_no_message_or_page_says_to_fetch_tacit_by_name():
    assert [line for line in tracked_lines() if BY_NAME.search(line)] == []


@pytest.mark.parametrize("path", PROJECTS)
def test_no_project_depends_on_tacit_by_name(path):
    project = tomllib.loads((REPOSITORY / path).read_text())["project"]
    lists = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
    assert [name for names in lists for name in names if name.startswith("tacit")] == []


@pytest.mark.parametrize("extra", ["traces", "triton", "postgres"])
def test_the_advice_names_the_packages_of_the_extra(extra):
    extras = tomllib.loads((REPOSITORY / PROJECTS[0]).read_text())["project"]["optional-dependencies"]
    assert shlex.split(install_advice(extra).partition(" pip install ")[2]) == extras[extra]


def test_an_extra_newer_than_an_editable_install_is_added_from_the_clone():
    assert install_advice("newer").endswith("pip install -e '.[newer]'")
