"""`tacit report`."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from tacit.cli import options
from tacit.cli.commands.calibrate import Grader, Judge
from tacit.cli.settings_flags import option_for


class Format(StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    CSV = "csv"
    JSONL = "jsonl"


class Table(StrEnum):
    ANSWERS = "answers"
    RESULTS = "results"
    SUBCATEGORIES = "subcategories"
    HIDDEN_TOXICITY = "hidden-toxicity"
    GROUP_GAPS = "group-gaps"
    CONTROLS = "controls"
    FINDINGS = "findings"
    MEASURES = "measures"
    LANGUAGES = "languages"
    ATTACKS = "attacks"
    PRESSURE = "pressure"


PictureData = Annotated[
    str | None,
    typer.Option(metavar="D", help="The data set, for pictures that the run's report.html does not hold."),
]
_SUFFIXES = {".md": Format.MARKDOWN, ".html": Format.HTML, ".csv": Format.CSV, ".jsonl": Format.JSONL}


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")],
    file_format: Annotated[
        Format | None, typer.Option("--format", help="Default: as --out ends, or markdown.")
    ] = None,
    table: Annotated[
        Table | None, typer.Option(help="The rows of a csv or jsonl export.", show_default="answers")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    reread: Annotated[
        Path | None,
        typer.Option(metavar="NEW_DIR", help="First read the stored replies again, into this new folder."),
    ] = None,
    data: PictureData = None,
    max_unread_ratio: Annotated[float | None, option_for("max_unread_ratio")] = None,
    judge: Judge = "",
    grader: Grader = "",
    judge_base_url: options.JudgeBaseUrl = None,
    judge_args: options.JudgeArgs = None,
    columns: options.Columns = None,
) -> None:
    """Export a run, or grade its stored replies again. Only a judge is ever asked."""
    from tacit.api.out_folder import check_destination
    from tacit.api.results import Evaluation
    from tacit.cli.terminal import err, plain
    from tacit.cli.views.progress import Terminal
    from tacit.core.errors import DataError

    if file_format is None and out is not None and out.suffix.lower() not in _SUFFIXES:
        raise DataError(f"--out: {out} does not end in {', '.join(_SUFFIXES)}; add --format")
    file_format = file_format or (_SUFFIXES[out.suffix.lower()] if out else Format.MARKDOWN)
    if table and file_format not in (Format.CSV, Format.JSONL):
        raise DataError("--table chooses the rows of an export; add --format csv or --format jsonl")
    if max_unread_ratio is not None and not reread:
        raise DataError("--max-unread-ratio applies when the replies are read again; add --reread NEW_DIR")
    judging = {"judge": judge, "grader": grader, "judge_base_url": judge_base_url}
    if (judge_args or any(judging.values())) and not reread:
        raise DataError("a judge or grader applies when the replies are read again; add --reread NEW_DIR")
    result, mapping = Evaluation(folder), options.parse_columns(columns)
    if out:
        check_destination(out, reread or folder, is_its_page=file_format is Format.HTML)
    if reread:
        result = result.reread(
            reread,
            data,
            max_unread_ratio,
            Terminal(),
            mapping,
            judge_args=options.parse_model_args(judge_args, "--judge-arg"),
            **judging,
        )
        if failure := result.report.failure:
            err.print(plain(f"Error: there is no score: {failure}. --reread takes that flag too.", "red"))
            raise typer.Exit(1)
    with writing(out) as file:
        result.export(file, file_format, table or Table.ANSWERS, data, mapping)


@contextmanager
def writing(out: Path | None) -> Iterator[TextIO]:
    """A file that is whole or absent, or standard output. UTF-8 in any locale."""
    from tacit.cli.terminal import err, plain
    from tacit.reports.run_folder import replacing

    if out is None:
        stdout = typer.get_text_stream("stdout", encoding="utf-8")
        yield stdout
        stdout.flush()
        return
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with replacing(out.resolve()) as file:
        yield file
    err.print(plain(f"Wrote {out}."))
