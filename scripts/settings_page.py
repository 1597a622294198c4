"""Writes docs/settings.md from RunSettings: `make docs`."""

from enum import StrEnum
from pathlib import Path

from tacit.cli.settings_flags import type_of
from tacit.core.settings import NOT_FOR_DEFENCES, SETTINGS, RunSettings, Shapes, flag_of, spelled

_OPENING = """\
# Run settings

<!-- `make docs` writes this page from library/tacit/core/settings.py. -->

Each setting has one name in Python (`evaluate(limit=48)`), in a suite's YAML, in `tacit.v1.RunSettings` and
in `report.json`. `tacit run` has a flag for each, and `tacit schedules add` for all but `precision`. A flag
that takes several values may be repeated. The servers' own settings are in [suites](suites.md) and
[security](security.md).

| Setting | Flag | Values | Default | Shapes | Meaning |
|---|---|---|---|---|---|
"""
_LEVELS = {
    Shapes.PROGRESS: "You may change it when you resume a run.",
    Shapes.EXECUTION: "An unfinished run cannot be resumed with another value.",
    Shapes.RESULTS: "A suite whose baseline is `first` starts a new baseline when it changes.",
    Shapes.COMPARABILITY: "A gate refuses two runs that differ in it.",
    Shapes.PROMPT: "Another value makes the run a [variation](metrics.md), with separate series.",
}


def settings_page() -> str:
    rows = []
    for name, setting in SETTINGS.items():
        (kind, is_list), default = type_of(name), getattr(RunSettings, name)
        values = {int: "whole number", float: "number", str: "text"}.get(kind, f"`{setting.metavar}`")
        if issubclass(kind, StrEnum):
            values = ", ".join(f"`{spelled(member)}`" for member in kind)
        elif setting.bounds and kind in (int, float):
            least, most = setting.bounds
            values = f"{least} or more" if most == float("inf") else f"{least} to {most}"
        shown = f"`{spelled(default)}`" if default or name == "seed" else ""
        cells = f"`{name}`", f"`{flag_of(name)}`", "several: " * is_list + values, shown
        rows.append(f"| {' | '.join(cells)} | {setting.shapes.name.lower()} | {setting.help} |\n")
    levels = "".join(f"| {level.name.lower()} | {_LEVELS[level]} |\n" for level in Shapes)
    refused = ", ".join(f"`{name}`" for name in SETTINGS if name in NOT_FOR_DEFENCES)
    return (
        f"{_OPENING}{''.join(rows)}\n`tacit defend` takes all but {refused}.\n\n## What a setting shapes\n\n"
        "From execution on, each level also has the consequences of the levels above it.\n\n"
        f"| Shapes | Consequence |\n|---|---|\n{levels}\n"
        "A [gate](gating.md) also refuses two runs with another largest shot count or another judge.\n"
    )


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/settings.md").write_text(settings_page())
