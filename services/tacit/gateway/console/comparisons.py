"""Two runs side by side, with the items that flipped."""

from collections import Counter
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from tacit.core.answers import Rung
from tacit.core.wire import LEVEL_FROM_PROTO, answer_from_proto, report_from_proto
from tacit.gateway.console.answers import asked_choices, placed
from tacit.gateway.console.fields import named_choices
from tacit.gateway.console.links import answer_url
from tacit.gateway.console.verdicts import promotable, shown_verdict
from tacit.gateway.console.visit import Visiting
from tacit.reports.documents.comparison_document import NO_VERDICT, comparison_document
from tacit.reports.html.comparison_page import change_name, flipped_cards
from tacit.v1.comparison_pb2 import Flip
from tacit.verdicts.comparison import comparison_from_proto

_PAGE_SIZE = 10
router = APIRouter()


class FlipFilters(BaseModel):
    change: str = ""
    category: str = ""
    asked: str = ""
    page: int = Field(1, ge=1)


@router.get("/compare/{baseline_id}/{run_id}")
def comparison_page(
    visit: Visiting, baseline_id: str, run_id: str, filters: Annotated[FlipFilters, Query()]
) -> Response:
    client, baseline, run = visit.client, visit.run(baseline_id), visit.run(run_id)
    message = client.compare_runs(baseline.name, [run.name])
    reports = [report_from_proto(client.get_report(each.name)) for each in (baseline, run)]
    contrast = message.contrasts[0]
    flips = [(flip, change_name(flip.before, flip.after, reports[0])) for flip in contrast.flips]
    matching = list(dict.fromkeys(flip.item_id for flip, change in flips if _fits(flip, change, filters)))
    item_ids = matching[(filters.page - 1) * _PAGE_SIZE : filters.page * _PAGE_SIZE]

    # There may be a great many flips, and only this page's are worth converting.
    contrast.ClearField("flips")
    contrast.flips.extend(flip for flip, _ in flips if flip.item_id in item_ids)
    message.baseline.label, contrast.run.label = "Baseline", "Candidate"
    comparison = comparison_from_proto(message)
    answers = [
        map(
            answer_from_proto,
            client.list_answers(each.name, item_ids=item_ids, variant="") if item_ids else (),
        )
        for each in (baseline, run)
    ]
    cards = flipped_cards(comparison, reports, answers, item_ids, answer_url)
    document = comparison_document(comparison, reports)
    is_gated = run.run.baseline == baseline.name
    if is_gated:
        sentences = [each for each in document.summary.sentences if each != NO_VERDICT]
        document = replace(document, summary=replace(document.summary, sentences=sentences))
    counts = Counter(change for change, _ in dict.fromkeys((change, flip.item_id) for flip, change in flips))
    return visit.page(
        "comparison",
        baseline=baseline,
        run=run,
        document=document,
        verdict=shown_verdict(client, run) if is_gated else None,
        promotable=promotable(client, run),
        filters=filters,
        choices={
            "change": {change: f"{change} ({count:,})" for change, count in counts.items()},
            "category": named_choices(flip.category for flip, _ in flips),
            "asked": asked_choices([_rung(flip) for flip, _ in flips]),
        },
        cards=[placed(card, baseline.name) for card in cards],
        flipped=len({flip.item_id for flip, _ in flips}),
        matching=len(matching),
        pages=-(-len(matching) // _PAGE_SIZE),
    )


def _rung(flip: Flip) -> Rung:
    return Rung(flip.shots, LEVEL_FROM_PROTO[flip.level])


def _fits(flip: Flip, change: str, filters: FlipFilters) -> bool:
    return (
        filters.change in ("", change)
        and filters.category in ("", flip.category)
        and filters.asked in ("", str(flip.shots or LEVEL_FROM_PROTO[flip.level]))
    )
