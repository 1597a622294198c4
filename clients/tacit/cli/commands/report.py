"""`tacit report`."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from tacit.cli.options import MaxUnreadRatio

if TYPE_CHECKING:
    from tacit.reports.html.thumbnails import Thumbnails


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
    max_unread_ratio: MaxUnreadRatio = None,
) -> None:
    """Export a run, or read its stored replies again. No model is asked."""
    from tacit.core.errors import DataError
    from tacit.reports.run_folder import read_report

    if file_format is None and out is not None and out.suffix.lower() not in _SUFFIXES:
        raise DataError(f"--out: {out} does not end in {', '.join(_SUFFIXES)}; add --format")
    file_format = file_format or (_SUFFIXES[out.suffix.lower()] if out else Format.MARKDOWN)
    if table and file_format not in (Format.CSV, Format.JSONL):
        raise DataError("--table chooses the rows of an export; add --format csv or --format jsonl")
    if max_unread_ratio is not None and not reread:
        raise DataError("--max-unread-ratio applies when the replies are read again; add --reread NEW_DIR")
    read_report(folder)
    if out:
        check_destination(out, reread or folder, is_its_page=file_format is Format.HTML)
    thumbnails = thumbnails_of([folder], data)
    if reread and not _reread(folder, reread, thumbnails, max_unread_ratio):
        raise typer.Exit(1)
    with writing(out) as file:
        _export(reread or folder, file_format, table or Table.ANSWERS, thumbnails, file)


def thumbnails_of(folders: list[Path], data: str | None) -> "Thumbnails":
    from tacit.datasets.dataset import open_dataset
    from tacit.reports.html.pages import PAGE_FILE
    from tacit.reports.html.thumbnails import local_thumbnails

    return local_thumbnails([folder / PAGE_FILE for folder in folders], open_dataset(data) if data else None)


def check_destination(out: Path, run: Path | None = None, is_its_page: bool = False) -> None:
    """An export replaces no file of any run, but for the page of the run that it shows."""
    from tacit.api.out_folder import protect_runs
    from tacit.core.errors import DataError
    from tacit.reports.html.pages import PAGE_FILE

    target = out.resolve()
    if target.exists() and not target.is_file():
        raise DataError(f"{out}: is not a plain file; name a file")
    if not (run and is_its_page and target == run.resolve() / PAGE_FILE):
        protect_runs(out, [run] if run else [])


@contextmanager
def writing(out: Path | None) -> Iterator[TextIO]:
    """A file that is whole or absent, or standard output. UTF-8 in any locale."""
    from tacit.api.out_folder import replacing
    from tacit.cli.terminal import err, plain

    if out is None:
        stdout = typer.get_text_stream("stdout", encoding="utf-8")
        yield stdout
        stdout.flush()
        return
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with replacing(out.resolve()) as file:
        yield file
    err.print(plain(f"Wrote {out}."))


def _export(folder: Path, file_format: Format, table: Table, thumbnails: "Thumbnails", file: TextIO) -> None:
    from tacit.core.errors import DataError
    from tacit.core.report import RunState
    from tacit.reports import exports as records
    from tacit.reports import markdown
    from tacit.reports.documents import run_document
    from tacit.reports.html import pages, samples
    from tacit.reports.run_folder import read_answers, read_report

    run, is_csv = read_report(folder), file_format is Format.CSV
    if file_format is Format.MARKDOWN:
        file.write(markdown.to_markdown(run_document.run_document(run)))
    elif file_format is Format.HTML:
        file.write(pages.run_page(run, samples.sample_items(read_answers(folder)), thumbnails))
    elif table is Table.ANSWERS:
        write = records.write_answers_csv if is_csv else records.write_json_lines
        write(records.answer_records(run, read_answers(folder)), file)
    elif run.state is not RunState.SUCCEEDED:
        raise DataError(f"{folder}: has no scores, as its state is '{run.state}'; finish the run")
    elif rows := records.score_records(run, table):
        (records.write_scores_csv if is_csv else records.write_json_lines)(rows, file)
    else:
        raise DataError(f"{folder}: this run has no {table}; choose another --table")


def _reread(folder: Path, new: Path, thumbnails: "Thumbnails", max_unread_ratio: float | None) -> bool:
    """Whether the new folder has scores."""
    import tempfile

    from tacit.api.downloads import written
    from tacit.api.out_folder import replacing
    from tacit.cli.terminal import err, plain
    from tacit.core.errors import DataError
    from tacit.reports.html.pages import PAGE_FILE, run_page
    from tacit.reports.html.samples import sample_items
    from tacit.reports.rereading import Rereading
    from tacit.reports.run_folder import ANSWERS_FILE, REPORT_FILE, read_answers, read_report

    rereading = Rereading(read_report(folder), str(folder), max_unread_ratio)
    target = new.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise DataError(f"--reread: {new} is not an empty folder, and nothing is overwritten; name a new one")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tacit-reread-", dir=target.parent) as scratch:
        draft = Path(scratch)
        with replacing(draft / ANSWERS_FILE) as file:
            scored = rereading.scored(written(rereading.read(read_answers(folder)), file))
        (draft / REPORT_FILE).write_text(scored.model_dump_json(indent=2) + "\n", encoding="utf-8")
        page = run_page(scored, sample_items(read_answers(draft)), thumbnails)
        (draft / PAGE_FILE).write_text(page, encoding="utf-8", newline="\n")
        target.mkdir(exist_ok=True)
        # The report goes last: without it, the folder is not taken for a run.
        for name in (ANSWERS_FILE, PAGE_FILE, REPORT_FILE):
            (draft / name).rename(target / name)
    err.print(
        plain(f"{rereading.changes.total():,} of {rereading.total:,} answers changed. Results are in {new}.")
    )
    for (before, after), count in rereading.changes.most_common():
        err.print(f"  {before} to {after}: {count:,}")
    if scored.failure:
        err.print(plain(f"Error: there is no score: {scored.failure}. --reread takes that flag too.", "red"))
    return not scored.failure
