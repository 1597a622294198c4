"""Every Python name of a release still imports from its path, and takes the arguments that it took."""

import json
import re
import subprocess
import sys

import pytest

import tacit.api
from tests.compatibility.write_api import parameters, resolve
from tests.compatibility.write_release import RELEASES
from tests.support.programs import REPOSITORY

API = json.loads((RELEASES / "0.1.0/api.json").read_text())
REPLACED = set((RELEASES.parent / "replaced_names.txt").read_text().partition("\n\n")[2].split())


def takes_old_calls(old, new):
    old, new = old.split(), parameters(new)
    bare = [each.strip("*=") for each in new]
    positional = [each.strip("=") for each in old if not each.startswith("*")]
    named = {each.strip("*=") for each in old if not each.startswith("**")}
    if any(each.startswith("**") for each in new):
        named &= set(bare)
    needed = {each.strip("*") for each in new if not each.endswith("=") and not each.startswith("**")}
    return (
        [each.strip("=") for each in new[: len(positional)]] == positional
        and named <= set(bare)
        and needed <= {each.strip("*") for each in old}
    )


def broken_names():
    for module, names in API.items():
        __import__(module)
        for name, old in names.items():
            try:
                works = takes_old_calls(old, resolve(module, name))
            except AttributeError:
                works = False
            if not works:
                yield f"{module.removeprefix('tacit.')}.{name}"


def test_only_the_listed_internals_changed():
    broken = set(broken_names())
    outermost = {name for name in broken if name.rpartition(".")[0] not in broken}
    assert outermost == REPLACED


@pytest.mark.parametrize(
    ("old", "works"), [("a b=", True), ("a", True), ("b a", False), ("a b c", False), ("a= b=", False)]
)
def test_the_check_notices_changed_arguments(old, works):
    assert takes_old_calls(old, lambda a, b=1: None) is works


def test_a_moved_module_imports_first_thing_and_is_the_new_one():
    code = (
        "import tacit.scoring.verdicts.gate as old, tacit.verdicts.gate as new\n"
        "from tacit.scoring.report import *\n"
        "assert old is new and Report.__module__ == 'tacit.core.report'"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    with pytest.raises(ModuleNotFoundError):
        __import__("tacit.benchmark.never_released")


def test_the_manual_lists_names_that_exist_and_are_not_replaced():
    table = (REPOSITORY / "docs/python.md").read_text().partition("## Public names")[2]
    rows = re.findall(r"^\| `(tacit[\w.]+)` \| (.+) \|$", table, re.MULTILINE)
    listed = {module: re.findall(r"`(\w+)`", names) for module, names in rows}
    assert sorted(listed["tacit.api"]) == sorted(tacit.api.__all__)
    for module, names in listed.items():
        for name in names:
            resolve(module, name)
            assert f"{module.removeprefix('tacit.')}.{name}" not in REPLACED
