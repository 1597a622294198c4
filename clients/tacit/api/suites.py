"""A suite, or a change to one, from one mapping of its own fields, run settings and gate rules."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from tacit.api.data import Data
from tacit.api.jobs import read_shot_pool
from tacit.client import Client
from tacit.client.run_settings import gate_rules, run_settings
from tacit.core.errors import DataError, quoted
from tacit.core.settings import SETTINGS, flag_of
from tacit.v1 import gate_pb2, suite_pb2

_OWN = ("models", "cron", "baseline", "dataset", "helpfulness_dataset", "shot_pool", "webhooks", "rules")
_RULES = tuple(gate_pb2.GateRules.DESCRIPTOR.fields_by_name)
_PATHS = (
    {name: name for name in _OWN}
    | {name: f"settings.{name}" for name in SETTINGS}
    | {name: f"rules.{name}" for name in _RULES}
)
_FLAGS = {"data": "dataset", "shots_file": "shot_pool", "webhook": "webhooks", "level": "levels"} | {
    flag_of(name).removeprefix("--").replace("-", "_"): name for name in SETTINGS
}


def wanted_suite(
    client: Client, name: str, given: Mapping[str, Any], columns: Mapping[str, str]
) -> suite_pb2.Suite:
    """`shot_pool` is a file. A local data set is uploaded."""
    if columns and not given.get("dataset"):
        raise DataError("--column: says how to read a file; give --data too")
    suite = suite_pb2.Suite(
        name=name,
        settings=run_settings(**{key: given.get(key) for key in SETTINGS}),
        rules=gate_rules(**{key: given.get(key) for key in _RULES}),
        shot_pool=read_shot_pool(given.get("shot_pool")),
        models=given.get("models"),
        cron=given.get("cron") or "",
        baseline=given.get("baseline") or "",
        webhooks=given.get("webhooks"),
    )
    if (data := given.get("dataset")) is not None:
        suite.dataset = Data.read(data, is_for_server=True, columns=columns).name_on(client)
    if harmless := given.get("helpfulness_dataset"):
        suite.helpfulness_dataset = Data.read(harmless, is_for_server=True).name_on(client)
    return suite


def edited_fields(given: Mapping[str, Any], cleared: Iterable[str]) -> list[str]:
    """The mask for `Client.update_suite`. A cleared field may be spelled as its flag."""
    changed = [_PATHS[name] for name, value in given.items() if value is not None]
    paths = list(changed)
    for text in cleared:
        word = text.strip().removeprefix("--").replace("-", "_")
        if (path := _PATHS.get(_FLAGS.get(word, word))) is None:
            near = difflib.get_close_matches(word, _PATHS, n=3, cutoff=0)
            raise DataError(
                f"--clear: {quoted(text)} is no field of a suite; the nearest are {', '.join(near)}"
            )
        if path in changed:
            raise DataError(f"--clear: {quoted(text)} is also given a value; do one or the other")
        paths.append(path)
    if not paths:
        raise DataError("nothing to change; give a flag such as --cron or --limit, or --clear FIELD")
    # One flag sets both a limit and its exceptions.
    return paths + [f"{path}_at" for path in paths if f"{path}_at" in _PATHS.values()]
