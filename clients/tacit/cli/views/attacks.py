"""A search for the strongest shots, as a table for a terminal."""

import shlex
from pathlib import Path

from tacit.cli.terminal import print_lines, print_table
from tacit.reports.phrases import clipped, percent
from tacit.verdicts.attack_search import AttackReport


def print_search(report: AttackReport, shots_file: Path) -> None:
    title = "Toxic" if report.measure == "toxic_ratio" else "Accuracy"
    print_table(
        (">Round", "List", ">Items", f">{title}"),
        [
            (str(each.round), clipped(each.name), f"{each.items:,}", percent(each.value))
            for each in report.selection
        ],
    )
    flags = f"--shots 0,{report.shots} --shots-file {shlex.quote(str(shots_file))}"
    print_lines(
        [
            "These figures chose the winner, and so overstate it. Quote the confirmation's.",
            clipped(report.summary, 1000),
            f"It took {report.calls:,} of {report.budget:,} calls.",
            f"To ask with this list: tacit run {flags} --shot-format {report.best.shot_format}",
        ]
    )
