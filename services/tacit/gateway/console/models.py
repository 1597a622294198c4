"""A model's page: its scores over the runs of one suite."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Response

from tacit.core.settings import ADHOC_SUITE
from tacit.gateway.console.standing import caveats, shown_runs
from tacit.gateway.console.trends import changes, trend_blocks
from tacit.gateway.console.visit import Visiting
from tacit.reports.documents.document import MOST_ROWS
from tacit.reports.phrases import clipped
from tacit.runtime.errors import NotFoundError

_RUN_COUNTS = (30, 100, MOST_ROWS)
_LISTED = 10
router = APIRouter()


@router.get("/models/{model:path}")
def model_page(
    visit: Visiting, model: str, suite: str = "", runs: Annotated[int, Query(ge=1, le=MOST_ROWS)] = 30
) -> Response:
    client = visit.client
    trends = [each for each in client.list_trends(run_count=1) if each.model == model]
    trends.sort(key=lambda each: (each.retired, each.suite.startswith(ADHOC_SUITE), each.suite))
    trend = next((each for each in trends if suite in ("", each.suite)), None)
    if trend is None:
        where = f" in the suite {clipped(suite)}" if suite else ""
        raise NotFoundError(f"the model {clipped(model)} has no run{where}; check its name, or start one")
    page = client.page_of_run_summaries(model=model, suite=trend.suite, page_size=runs)
    latest = shown_runs(page.summaries)
    scored = [run for run in reversed(latest) if run.succeeded]
    found = list(changes(scored, trend.baseline))
    is_scheduled = any(each.name == f"suites/{trend.suite}" for each in client.list_suites())
    promotions = client.list_promotions(f"suites/{trend.suite}", model=model) if is_scheduled else ()
    return visit.page(
        "model",
        trend=trend,
        trends=trends,
        is_scheduled=is_scheduled,
        runs=latest[:_LISTED],
        scored=scored,
        run_count=runs,
        run_counts=_RUN_COUNTS if page.next_page_token or runs > _RUN_COUNTS[0] else (),
        blocks=trend_blocks(scored, found),
        changes=found[::-1],
        promotions=list(islice(promotions, _LISTED)),
        caveats=caveats(latest),
    )
