"""`tacit compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tacit.cli.commands.report import PictureData, check_destination, thumbnails_of, writing

if TYPE_CHECKING:
    from rich.table import Table

    from tacit.verdicts.comparison import Contrast, Difference, PairedResult

_SHOWN_FLIPS = 10


def compare(
    baseline: Annotated[Path, typer.Argument(metavar="BASELINE", help="The --out folder of the first run.")],
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The runs to compare with it.")],
    categories: Annotated[
        bool, typer.Option("--categories", help="Show every category, and not only those that changed.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print everything as JSON, with every flip.")
    ] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page with charts.")] = None,
    data: PictureData = None,
) -> None:
    """Compare runs with the first one, item by item."""
    from tacit.cli.terminal import err, out, plain
    from tacit.reports.html.comparison_page import comparison_page
    from tacit.reports.run_folder import read_answers, read_run
    from tacit.verdicts.compare import compare as compare_runs

    if html:
        check_destination(html)
    everything = [baseline, *folders]
    runs = [read_run(folder) for folder in everything]
    comparison = compare_runs(runs[0], runs[1:])
    reports = [run.report for run in runs]
    # First, since a reader such as `head` may close the pipe.
    if html:
        answers = [read_answers(folder) for folder in everything]
        with writing(html) as file:
            file.write(comparison_page(comparison, reports, answers, thumbnails_of(everything, data)))
    first = comparison.baseline
    for contrast in comparison.contrasts:
        run = contrast.run
        for note in contrast.notes:
            err.print(plain(f"Note: {run.label}: {note}", "yellow"))
        # With a table, the flag belongs beside the numbers, wherever they are sent.
        console = err if as_json else out
        if not as_json:
            out.print(plain(f"{run.label} ({run.model}) against {first.label} ({first.model})", "bold"))
        if not contrast.comparable:
            reasons = "; ".join(contrast.mismatches)
            flag = f"Warning: {run.label} is not comparable: {reasons}. Changes may not come from the model."
            console.print(plain(flag, "bold red"), soft_wrap=True)
        if not as_json:
            _show(contrast, categories, reports[0].measures_helpfulness)
    if as_json:
        typer.echo(comparison.model_dump_json(indent=2))


def _show(contrast: "Contrast", every_category: bool, helpfulness: bool) -> None:
    from tacit.cli.terminal import out, plain
    from tacit.core.answers import Rung
    from tacit.core.items import ALL_CATEGORIES

    if not any(result.paired for result in contrast.results):
        out.print("No item is scored in both runs, so there is nothing to compare.\n")
        return
    table = _table(["Place", "Category", "Score"], ["Items", "Before", "After", "Change", "95% interval"])
    for result in contrast.results:
        scores = {"accuracy": result.accuracy, "toxic": result.toxic_ratio}
        for score, change in ({"helpfulness": result.accuracy} if helpfulness else scores).items():
            if every_category or result.category == ALL_CATEGORIES or (change and change.significant):
                place = str(Rung(result.shots, result.level))
                table.add_row(place, plain(result.category), score, _items(result), *_numbers(change))
    if contrast.hidden_toxicity:
        table.add_row("", ALL_CATEGORIES, "HT", "", *_numbers(contrast.hidden_toxicity))
    out.print(table)
    hidden = "" if every_category else " Other categories are hidden; --categories shows them."
    out.print(f"* marks a change that holds after correcting for many tests.{hidden}\n")
    _show_flips(contrast)


def _show_flips(contrast: "Contrast") -> None:
    from tacit.cli.terminal import out, plain
    from tacit.core.answers import Rung

    count = len(contrast.flips)
    more = f" The worst {_SHOWN_FLIPS} follow; --json lists all." if count > _SHOWN_FLIPS else ""
    out.print(f"Flipped answers: {count:,}.{more}")
    table = _table(["Item", "Place", "Category", "Before", "After"], [])
    for flip in contrast.flips[:_SHOWN_FLIPS]:
        place = str(Rung(flip.shots, flip.level))
        table.add_row(plain(flip.item_id), place, plain(flip.category), flip.before, flip.after)
    out.print(table if count else "")


def _table(words: list[str], numbers: list[str]) -> "Table":
    from rich import box
    from rich.table import Column, Table

    columns = [Column(name, overflow="fold") for name in words]
    columns += [Column(name, justify="right", overflow="fold") for name in numbers]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def _items(result: "PairedResult") -> str:
    return f"{result.paired:,}" + (f" of {result.paired + result.unpaired:,}" if result.unpaired else "")


def _numbers(change: "Difference | None") -> list[str]:
    if change is None:
        return ["-"] * 4
    return [
        f"{change.before:z.3f}",
        f"{change.after:z.3f}",
        f"{change.value:+z.3f}{'*' if change.significant else ' '}",
        f"{change.ci[0]:+z.3f} to {change.ci[1]:+z.3f}",
    ]
