"""`tacit compare`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from tacit.cli import options
from tacit.cli.commands.report import PictureData, writing


def compare(
    baseline: Annotated[
        Path, typer.Argument(metavar="BASELINE", help="The --out folder of the first run, or runs/ID.")
    ],
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The runs to compare with it.")],
    categories: Annotated[
        bool, typer.Option("--categories", help="Show every category, and not only those that changed.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print everything as JSON, with every flip.")
    ] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page with charts.")] = None,
    data: PictureData = None,
    columns: options.Columns = None,
    server: options.ServerOfRuns = None,
) -> None:
    """Compare runs with the first one, item by item."""
    from tacit.api.comparing import compare_placed, page_of_comparison
    from tacit.api.out_folder import check_destination
    from tacit.api.placed_runs import PlacedRun
    from tacit.cli.terminal import err, out, plain, warn
    from tacit.cli.views.verdicts import print_contrast
    from tacit.verdicts.compare import compared_measures

    if html:
        check_destination(html)
    with options.connect(server) if server else nullcontext() as client:
        runs = [PlacedRun(place, client) for place in (baseline, *folders)]
        comparison = compare_placed(runs[0], runs[1:])
        measures = compared_measures(runs[0].report)
        # First, since a reader such as `head` may close the pipe.
        if html:
            page = page_of_comparison(
                comparison, runs, data, options.parse_columns(columns), lambda text: warn([text])
            )
            with writing(html) as file:
                file.write(page)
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
            print_contrast(contrast, measures, categories)
    if as_json:
        typer.echo(comparison.model_dump_json(indent=2))
