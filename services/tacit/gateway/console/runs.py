"""The list of runs, and a run's page: its progress, and then its verdict and report."""

from typing import Literal

from fastapi import APIRouter, Response

from tacit.core.report import RunState
from tacit.core.settings import Shapes
from tacit.core.wire import report_from_proto
from tacit.gateway.console.answers import AnswerFilters, find_answers
from tacit.gateway.console.fields import named_choices, setting_fields
from tacit.gateway.console.standing import caveats, shown_runs
from tacit.gateway.console.verdicts import promotable, shown_verdict
from tacit.gateway.console.visit import Visiting
from tacit.reports.documents.run_document import run_document

_PAGE_SIZE = 25
router = APIRouter()


@router.get("/runs")
def list_runs(
    visit: Visiting,
    model: str = "",
    suite: str = "",
    state: RunState | Literal[""] = "",
    compare: str = "",
    page: str = "",
) -> Response:
    """With `compare`, each run links to its comparison with that one."""
    client = visit.client
    found = client.page_of_run_summaries(
        model=model,
        suite=suite,
        state=f"RUN_STATE_{state.name}" if state else None,
        page_size=_PAGE_SIZE,
        page_token=page,
    )
    runs, trends = shown_runs(found.summaries), list(client.list_trends(run_count=1))
    return visit.page(
        "runs",
        runs=runs,
        caveats=caveats(runs),
        filters={"model": model, "suite": suite, "state": state},
        choices={
            "model": named_choices([model, *(each.model for each in trends)]),
            "suite": named_choices([suite, *(each.suite for each in trends)]),
            "state": named_choices(RunState),
        },
        baselines={each.baseline for each in trends},
        chosen=visit.run(compare) if compare else None,
        page=page,
        next_page=found.next_page_token,
    )


@router.get("/runs/{run_id}")
def run_page(visit: Visiting, run_id: str) -> Response:
    client = visit.client
    run = visit.run(run_id)
    if not run.succeeded:
        return visit.page("unfinished", run=run, fields=setting_fields(most=Shapes.PROGRESS))
    report = report_from_proto(client.get_report(run.name))
    return visit.page(
        "run",
        run=run,
        document=run_document(report),
        verdict=shown_verdict(client, run),
        promotable=promotable(client, run),
        found=find_answers(client, run, report, AnswerFilters()),
    )
