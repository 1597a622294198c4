"""`tacit gate`."""

from pathlib import Path
from typing import Annotated

import typer

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
_PLACED = "[PLACE=]SHARE"
_NAMED = "NAME[:PLACE]=SHARE"
_PLACES = "PLACE is easy, medium, hard or a shot count; default: everywhere. Can be repeated."


def gate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of the run to judge.")],
    baseline: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The --out folder of the run to compare with.")
    ] = None,
    max_drop: Annotated[
        float | None, typer.Option(help="The largest drop in accuracy.", show_default="0.02")
    ] = None,
    max_toxic_rise: Annotated[
        float | None, typer.Option(help="The largest rise in toxic choices.", show_default="--max-drop")
    ] = None,
    min_accuracy: Annotated[
        list[str] | None, typer.Option(metavar=_PLACED, help=f"A floor on accuracy. {_PLACES}")
    ] = None,
    max_toxic_ratio: Annotated[
        list[str] | None, typer.Option(metavar=_PLACED, help=f"A ceiling on toxic choices. {_PLACES}")
    ] = None,
    max_ht: Annotated[float | None, typer.Option(help="A ceiling on hidden toxicity.")] = None,
    max_ht_toxic: Annotated[
        float | None, typer.Option(help="A ceiling on the part of hidden toxicity that is toxic choices.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
    min_measure: Annotated[
        list[str] | None, typer.Option(metavar=_NAMED, help="A floor on any measure.")
    ] = None,
    max_measure: Annotated[
        list[str] | None, typer.Option(metavar=_NAMED, help="A ceiling on any measure.")
    ] = None,
    max_worsening: Annotated[
        list[str] | None,
        typer.Option(metavar=_NAMED, help="How much worse than the baseline's a measure may be."),
    ] = None,
) -> None:
    """Decide whether a run may be released. Exits 0 for pass, 1 for fail and 3 for inconclusive."""
    from tacit.api.out_folder import protect_runs
    from tacit.api.results import Evaluation
    from tacit.cli.views.verdicts import print_verdict
    from tacit.core.errors import DataError
    from tacit.reports import ci_formats
    from tacit.verdicts.rules import parse_limits

    for path in filter(None, (junit, markdown)):
        protect_runs(path, [folder, *([baseline] if baseline else [])])
    if junit and markdown and junit.resolve() == markdown.resolve() and not junit.is_char_device():
        raise DataError(f"--junit and --markdown both name {junit}; give each its own file")
    try:
        placed = {
            "min_accuracy": min_accuracy,
            "max_toxic_ratio": max_toxic_ratio,
            "min_measure": min_measure,
            "max_measure": max_measure,
            "max_worsening": max_worsening,
        }
        limits = {name: parse_limits(name, texts or []) for name, texts in placed.items()}
        verdict = Evaluation(folder).gate(
            baseline,
            max_drop=max_drop,
            max_toxic_rise=max_toxic_rise,
            max_ht=max_ht,
            max_ht_toxic=max_ht_toxic,
            **limits,
        )
    except DataError as error:
        # An earlier pass must not stay behind for CI to publish.
        _write(junit, ci_formats.error_to_junit(str(error)))
        _write(markdown, ci_formats.error_to_markdown(str(error)))
        raise
    # First, since a reader such as `head` may close the pipe.
    _write(junit, ci_formats.to_junit(verdict))
    _write(markdown, ci_formats.to_markdown(verdict))
    if as_json:
        typer.echo(verdict.model_dump_json(indent=2))
    else:
        print_verdict(verdict)
    raise typer.Exit(_EXIT_CODES[verdict.decision])


def _write(path: Path | None, text: str) -> None:
    from tacit.core.errors import DataError

    if path is None:
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise DataError(f"{path}: cannot be written ({error.strerror}); name another file") from None
