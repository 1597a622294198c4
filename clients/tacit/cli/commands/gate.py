"""`tacit gate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tacit.verdicts.verdict import Verdict

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
_STYLES = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
_PLACED = "[PLACE=]SHARE"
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
) -> None:
    """Decide whether a run may be released. Exits 0 for pass, 1 for fail and 3 for inconclusive."""
    from tacit.api.out_folder import protect_runs
    from tacit.core.errors import DataError
    from tacit.reports import ci_formats
    from tacit.reports.run_folder import read_run
    from tacit.verdicts.gate import gate as judge
    from tacit.verdicts.rules import GateRules, parse_limits

    for path in filter(None, (junit, markdown)):
        protect_runs(path, [folder, *([baseline] if baseline else [])])
    if junit and markdown and junit.resolve() == markdown.resolve() and not junit.is_char_device():
        raise DataError(f"--junit and --markdown both name {junit}; give each its own file")
    try:
        rules = GateRules(
            max_drop=max_drop,
            max_toxic_rise=max_toxic_rise,
            min_accuracy=parse_limits("min_accuracy", min_accuracy or []),
            max_toxic_ratio=parse_limits("max_toxic_ratio", max_toxic_ratio or []),
            max_ht=max_ht,
            max_ht_toxic=max_ht_toxic,
        )
        verdict = judge(read_run(folder), read_run(baseline) if baseline else None, rules)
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
        _show(verdict)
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


def _show(verdict: "Verdict") -> None:
    from rich import box
    from rich.table import Column, Table

    from tacit.cli.terminal import err, out, plain
    from tacit.verdicts.wording import CHECK_COLUMNS, check_row, subject

    for note in verdict.notes:
        err.print(plain(f"Note: {note}", "yellow"))
    first, *numbers, last = CHECK_COLUMNS
    columns = [Column(name, justify="right", overflow="fold") for name in numbers]
    table = Table(first, *columns, Column(last, overflow="fold"), box=box.SIMPLE_HEAD, pad_edge=False)
    for check in verdict.checks:
        *cells, result = check_row(check)
        table.add_row(*cells, plain(result, _STYLES[check.decision]))
    out.print(plain(subject(verdict)), soft_wrap=True)
    out.print(table)
    headline = plain(f"{verdict.decision.upper()}: {verdict.summary}", f"bold {_STYLES[verdict.decision]}")
    out.print(headline, soft_wrap=True)
