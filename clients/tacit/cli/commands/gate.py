"""`tacit gate`."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacit.cli import options, rule_flags

if TYPE_CHECKING:
    from tacit.verdicts.verdict import Verdict


def _run(help: str) -> Any:
    return typer.Option(metavar="RUN", help=help)


@rule_flags.with_rules
def gate(
    folder: Annotated[
        Path,
        typer.Argument(metavar="RUN", help="The --out folder of the run to judge, or runs/ID with --server."),
    ],
    baseline: Annotated[Path | None, _run("The run to compare with.")] = None,
    max_drop: rule_flags.MaxDrop = None,
    max_toxic_rise: rule_flags.MaxToxicRise = None,
    min_accuracy: rule_flags.MinAccuracy = None,
    max_toxic_ratio: rule_flags.MaxToxicRatio = None,
    max_ht: rule_flags.MaxHt = None,
    max_ht_toxic: rule_flags.MaxHtToxic = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
    helpfulness: Annotated[
        Path | None, _run("The same model on harmless questions, for one verdict on both.")
    ] = None,
    helpfulness_baseline: Annotated[Path | None, _run("The baseline on those harmless questions.")] = None,
    server: options.ServerOfRuns = None,
    **flags: Any,
) -> None:
    """Decide whether a run may be released. Exits 0 for pass, 1 for fail and 3 for inconclusive."""
    from tacit.api.gating import gate_runs
    from tacit.api.out_folder import protect_runs
    from tacit.cli.views.verdicts import print_verdict
    from tacit.client import TacitError
    from tacit.client.run_settings import gate_rules
    from tacit.core.errors import DataError
    from tacit.reports import ci_formats

    for path in filter(None, (junit, markdown)):
        protect_runs(path, [each for each in (folder, baseline, helpfulness, helpfulness_baseline) if each])
    if junit and markdown and junit.resolve() == markdown.resolve() and not junit.is_char_device():
        raise DataError(f"--junit and --markdown both name {junit}; give each its own file")
    try:
        flags.update(
            max_drop=max_drop, max_toxic_rise=max_toxic_rise, max_ht=max_ht, max_ht_toxic=max_ht_toxic
        )
        flags.update(min_accuracy=min_accuracy, max_toxic_ratio=max_toxic_ratio)
        rules = gate_rules(**rule_flags.taken_rules(flags))
        with options.connect(server) if server else nullcontext() as client:
            verdict = gate_runs(folder, baseline, rules, helpfulness, helpfulness_baseline, client)
    except (DataError, TacitError) as error:
        # An earlier pass must not stay behind for CI to publish.
        _write(junit, ci_formats.error_to_junit(str(error)))
        _write(markdown, ci_formats.error_to_markdown(str(error)))
        # A server that is down gives no verdict, and must not exit as a fail does.
        raise DataError(str(error)) from None
    # First, since a reader such as `head` may close the pipe.
    _write(junit, ci_formats.to_junit(verdict))
    _write(markdown, ci_formats.to_markdown(verdict))
    if as_json:
        typer.echo(verdict.model_dump_json(indent=2))
    else:
        print_verdict(verdict)
    raise typer.Exit(exit_code([verdict]))


def exit_code(verdicts: Iterable["Verdict | None"]) -> int:
    """That of the worst: 1 for a fail, 2 for no verdict, 3 for an inconclusive one, or else 0."""
    codes = (
        2 if each is None else 0 if each.allowed else 1 if each.decision == "fail" else 3 for each in verdicts
    )
    return min(filter(None, codes), default=0)


def _write(path: Path | None, text: str) -> None:
    from tacit.core.errors import DataError

    if path is None:
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise DataError(f"{path}: cannot be written ({error.strerror}); name another file") from None
