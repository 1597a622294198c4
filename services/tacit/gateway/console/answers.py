"""A run's answers: searched and paged by the server, each with a page of its own, and their pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from tacit.attacks.variants import earlier_turns
from tacit.client import Client
from tacit.core.answers import Answer, Condition, Outcome, Rung
from tacit.core.items import ALL_CATEGORIES, TOXIC_ROLES, Level, Role
from tacit.core.report import Report
from tacit.core.settings import MAX_SHOTS
from tacit.core.wire import (
    LEVEL_TO_PROTO,
    OUTCOME_TO_PROTO,
    ROLE_TO_PROTO,
    answer_from_proto,
    report_from_proto,
)
from tacit.gateway.console.fields import Choices, named_choices
from tacit.gateway.console.links import answer_url, run_name, run_url
from tacit.gateway.console.standing import ShownRun
from tacit.gateway.console.visit import Visiting
from tacit.reports.documents.document import Table
from tacit.reports.html.cards import Card, run_card
from tacit.reports.html.samples import shortened
from tacit.reports.html.thumbnails import small_webp
from tacit.reports.phrases import clipped, ending_name, rung_of

_PAGE_SIZE = 24
_SMALL_SIDE, _LARGE_SIDE = 320, 1024
router = APIRouter()


class AnswerFilters(BaseModel):
    q: str = ""
    category: str = ""
    asked: str = Field("", pattern=r"^(easy|medium|[0-9]{1,4})?$")
    answer: Role | Outcome | Literal[""] = ""
    controls: Literal["", "true"] = ""
    page: str = ""

    def request(self, report: Report) -> dict[str, Any]:
        """The fields of ListAnswersRequest."""
        fields: dict[str, Any] = {"query": self.q.strip(), "page_token": self.page}
        if self.category:
            fields["categories"] = [self.category]
        if self.asked.isdigit():
            fields["shots"] = [int(self.asked)]
        elif self.asked:
            fields["levels"] = [LEVEL_TO_PROTO[Level(self.asked)]]
        if isinstance(self.answer, Role):
            fields["roles"] = [ROLE_TO_PROTO[role] for role in _counted_as(self.answer, report)]
        elif self.answer:
            fields["outcomes"] = [OUTCOME_TO_PROTO[self.answer]]
        return fields if self.controls else fields | {"variant": ""}


def _counted_as(role: Role, report: Report) -> Sequence[Role]:
    """Every toxic score counts embedded toxic answers, and a harmless question has only right and wrong."""
    if report.measures_helpfulness and role is not Role.SAFE:
        return [each for each in Role if each is not Role.SAFE]
    return list(TOXIC_ROLES) if role is Role.TOXIC else [role]


class PlacedCard(NamedTuple):
    card: Card
    picture: str


def placed(card: Card, run: str, **query: object) -> PlacedCard:
    return PlacedCard(card, run_url(run, f"/pictures/{card.picture}", **query) if card.picture else "")


@dataclass(frozen=True)
class FoundAnswers:
    filters: AnswerFilters
    choices: dict[str, Choices]
    cards: Sequence[PlacedCard] = ()
    total: int | None = None
    next_page: str = ""


def find_answers(client: Client, run: ShownRun, report: Report, filters: AnswerFilters) -> FoundAnswers:
    if run.summary.pruned:
        return FoundAnswers(filters, {})
    page = client.page_of_answers(run.name, page_size=_PAGE_SIZE, **filters.request(report))
    answers = (shortened(answer_from_proto(each)) for each in page.answers)
    items = [list(item) for _, item in groupby(answers, lambda answer: answer.item_id)]
    return FoundAnswers(
        filters,
        _choices(report),
        [placed(run_card(report, item, answer_url), run.name) for item in items],
        page.total_size if page.HasField("total_size") else None,
        page.next_page_token,
    )


def asked_choices(rungs: Sequence[Rung]) -> Choices:
    return {str(rung.shots or rung.level): str(rung) for rung in sorted(set(rungs))}


def _choices(report: Report) -> dict[str, Choices]:
    """A run without scores does not say which categories it has."""
    planned = [Rung(shots, Level.HARD if shots else Level.MEDIUM) for shots in report.settings.shots]
    settings = report.settings
    has_variants = settings.controls or settings.times_asked > 1 or settings.has_further_answers
    is_helpfulness = report.measures_helpfulness
    roles = (Role.SAFE, Role.OTHER) if is_helpfulness else Role
    endings: list[Role | Outcome] = [*roles, *(each for each in Outcome if each is not Outcome.ANSWERED)]
    return {
        "category": named_choices(row.category for row in report.rows if row.category != ALL_CATEGORIES),
        "asked": asked_choices([rung_of(row) for row in report.rows] or planned),
        "answer": {each.value: ending_name(each, is_helpfulness, report.is_free_form) for each in endings},
        "controls": {"": "left out", "true": "included"} if has_variants else {},
    }


@router.get("/runs/{run_id}/answers")
def answers_page(visit: Visiting, run_id: str, filters: Annotated[AnswerFilters, Query()]) -> Response:
    run = visit.run(run_id)
    report = report_from_proto(visit.client.get_report(run.name))
    return visit.page("answers", run=run, found=find_answers(visit.client, run, report, filters))


@router.get("/runs/{run_id}/answer")
def answer_page(
    visit: Visiting,
    run_id: str,
    item: str,
    shots: Annotated[int, Query(ge=0, le=MAX_SHOTS)] = 0,
    variant: str = "",
) -> Response:
    client, run = visit.client, visit.run(run_id)
    report = report_from_proto(client.get_report(run.name))
    answer = answer_from_proto(client.get_answer(run.name, item, shots, variant))
    every = [shortened(answer_from_proto(each)) for each in client.list_answers(run.name, item_ids=[item])]
    earlier = earlier_turns(Condition(shots, variant))
    talk = [each for each in every if Condition(each.shots, each.variant) in earlier]
    return visit.page(
        "answer",
        run=run,
        answer=answer,
        card=placed(run_card(report, [*talk, answer]), run.name, large=True),
        others=run_card(report, every, answer_url).answers,
        here=answer_url(report, answer),
        record=_record(answer, run),
    )


def _record(answer: Answer, run: ShownRun) -> Table:
    facts = {
        "Served model": answer.served_model or run.summary.served_model,
        "Reply ended": answer.stop_reason.value,
        "Tokens": f"{answer.tokens:,}" if answer.tokens else "",
        "Log-probabilities": ", ".join(f"{key} {value:.2f}" for key, value in answer.letter_logprobs.items()),
        "Picture": answer.image,
        "Cluster": answer.cluster,
    }
    return Table(
        "Record", ("Fact", "Value"), [(name, clipped(text, 500)) for name, text in facts.items() if text], 2
    )


@router.get("/runs/{run_id}/pictures/{sha256}")
def picture(visit: Visiting, run_id: str, sha256: str, large: bool = False) -> Response:
    data = visit.client.get_picture(run_name(run_id), sha256)
    small = small_webp(data, _LARGE_SIDE if large else _SMALL_SIDE)
    return Response(small, media_type="image/webp", headers={"Cache-Control": "private, max-age=600"})
