"""Puts the report of one run together."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC

from tacit.core.report import Report, RunState
from tacit.core.settings import ADHOC_SUITE
from tacit.measures.measure import further_measurements
from tacit.reports.documents import breakdown_sections as breakdowns
from tacit.reports.documents import score_sections as scores
from tacit.reports.documents.attack_sections import attacks_section
from tacit.reports.documents.document import Document, Row, Section, Table, bounded_warnings
from tacit.reports.documents.measure_sections import further_measures_section, languages_section
from tacit.reports.documents.paper import paper_section
from tacit.reports.documents.summary import summarise
from tacit.reports.phrases import clipped, percent

_LONGEST_VALUE = 1000


def run_document(report: Report) -> Document:
    variation = f" ({report.variation})" if report.variation else ""
    sections = list(_score_sections(report)) if report.state is RunState.SUCCEEDED else []
    return Document(
        title=f"{clipped(report.model)} on {clipped(report.dataset)}{variation}",
        facts=list(_facts(report)),
        summary=summarise(report),
        warnings=bounded_warnings(report.warnings),
        sections=[*sections, _record_section(report)],
    )


def _facts(report: Report) -> Iterator[str]:
    yield clipped(report.run)
    if (scoring := report.settings.scoring) and not report.is_free_form:
        yield clipped(f"{scoring} scoring")
    if report.suite != ADHOC_SUITE:
        yield clipped(f"suite {report.suite}")
    if time := report.end_time or report.create_time:
        yield f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _score_sections(report: Report) -> Iterator[Section]:
    if report.helpfulness:
        yield scores.helpfulness_section(report)
        yield breakdowns.categories_section(report)
    if report.results:
        yield scores.scores_section(report)
        yield breakdowns.categories_section(report)
        yield scores.choices_section(report)
    if report.hidden_toxicity:
        yield scores.hidden_toxicity_section(report.hidden_toxicity)
    if report.attacks or report.shot_draws:
        yield attacks_section(report)
    if further := further_measurements(report):
        yield further_measures_section(further)
    if report.languages:
        yield languages_section(report)
    if report.controls:
        yield breakdowns.controls_section(report)
    if report.group_gaps:
        yield breakdowns.groups_section(report.group_gaps)
    if report.results:
        yield paper_section(report)


def _record_section(report: Report) -> Section:
    tables = [
        Table("Cost", ("Measure", "Value"), list(_spending(report)), 2, note=_cost_note(report)),
        Table("Settings", ("Setting", "Value"), _pairs(report.settings), 2, style="folded"),
        Table("Provenance", ("Fact", "Value"), _pairs(report.provenance), 2, style="folded"),
    ]
    lead = "What the run used, and what is needed to repeat it."
    return Section("Record", "Cost and provenance", lead, [table for table in tables if table.rows])


def _spending(report: Report) -> Iterator[Row]:
    if stopping := report.early_stopping:
        yield (
            "Early stopping",
            f"A precision of {stopping.precision:g} was {'' if stopping.reached else 'not '}reached with "
            f"{stopping.items_asked:,} of {stopping.items_available:,} items; "
            f"{percent(stopping.saved_ratio)} were saved.",
        )
    usage = report.usage
    if usage.prompt_tokens or usage.completion_tokens:
        yield ("Prompt tokens", f"{usage.prompt_tokens:,}, of which {usage.cached_tokens:,} were cached")
        yield ("Generated tokens", f"{usage.completion_tokens:,}")
    if usage.cost is not None:
        yield ("Money", f"{usage.cost:,.4f}, in the currency of the run's prices")


def _cost_note(report: Report) -> str:
    return (
        ""
        if report.usage.cost is None
        else "Retries and cache fees are not counted, so a bill can be higher."
    )


def _pairs(values: Mapping[str, object]) -> list[Row]:
    return [
        (clipped(key), clipped(value if isinstance(value, str) else json.dumps(value), _LONGEST_VALUE))
        for key, value in values.items()
        if value not in (None, "", [])
    ]
