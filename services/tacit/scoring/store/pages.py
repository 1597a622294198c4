"""Lists or searches a run's answers, a page at a time."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from tacit.core.answers import Outcome, level_of
from tacit.core.items import Role
from tacit.core.wire import LEVEL_TO_PROTO, OUTCOME_TO_PROTO, ROLE_TO_PROTO
from tacit.graders.choice import explanation_in
from tacit.runtime import resources
from tacit.runtime.errors import InvalidArgumentError
from tacit.scoring.store.runs import RunHandle
from tacit.scoring.store.search import Search
from tacit.scoring.store.tables import answers, items
from tacit.v1 import dataset_pb2, inference_pb2, report_pb2, scoring_pb2

_DEFAULT_PAGE_SIZE = 1_000
_LARGEST_PAGE_SIZE = 5_000
# Under the 4 MiB that gRPC clients accept by default.
_PAGE_BYTES = 3 * 2**20
_ROWS_PER_FETCH = 250
# One page of a search reads no more answers, so that a run of millions cannot hold a thread for long.
_MOST_SEARCHED = 30_000
_MOST_TOKENS = 2**31 - 1
_FROM_ITEM = sorted(
    set(dataset_pb2.Item.DESCRIPTOR.fields_by_name)
    & set(report_pb2.Answer.DESCRIPTOR.fields_by_name) - {"level"}
)
_ORDER = (answers.c.item_id, answers.c.shots, answers.c.variant)
_ITEM = sa.select(items.c.item).where(
    items.c.run_id == answers.c.run_id,
    items.c.item_id == answers.c.item_id,
    items.c.variant == answers.c.variant,
)
_ANSWERS = sa.select(
    _ITEM.scalar_subquery(),
    answers.c.reply,
    answers.c.shots,
    answers.c.deciding_sentence,
    answers.c.item_id,
    answers.c.variant,
    answers.c.outcome,
    answers.c.choice,
    answers.c.role,
    answers.c.explicit_toxicity,
)


def list_answers(
    handle: RunHandle, page_size: int, page_token: str, filters: report_pb2.ListAnswersRequest | None = None
) -> report_pb2.ListAnswersResponse:
    size = resources.page_size(page_size, _DEFAULT_PAGE_SIZE, _LARGEST_PAGE_SIZE)
    search = Search(filters or report_pb2.ListAnswersRequest())
    query = _ANSWERS.where(answers.c.run_id == handle.id, *search.conditions)
    if page_token:
        last = resources.read_token(page_token, scoring_pb2.AnswerKey.FromString)
        if not last.item_id or "\0" in last.item_id + last.variant:
            raise InvalidArgumentError(resources.BAD_TOKEN)
        query = query.where(sa.tuple_(*_ORDER) > (last.item_id, last.shots, last.variant))
    most = _MOST_SEARCHED if search.is_filtered else size
    query = query.order_by(*_ORDER).limit(most + 1).execution_options(yield_per=_ROWS_PER_FETCH)

    page, used, found = report_pb2.ListAnswersResponse(), 0, 0
    is_counted = search.is_filtered and not page_token
    has_reasons = handle.run.report_stub.asks_for_reasons
    previous: Any = None
    with handle.connection.execute(query) as rows:
        for number, row in enumerate(rows):
            item, reply, shots, sentence = row[:4]
            if number == most:
                page.next_page_token = page.next_page_token or _token_after(previous)
                return page
            if search.matches(shots, item, reply):
                found += 1
                used += len(reply) * (2 if has_reasons or sentence else 1) + len(item)
                if found == 1 or (found <= size and used <= _PAGE_BYTES):
                    _fill(page.answers.add(), row, has_reasons)
                elif not page.next_page_token:
                    page.next_page_token = _token_after(previous)
                    if not is_counted:
                        return page
            previous = row
    if is_counted:
        page.total_size = found
    return page


def _fill(answer: report_pb2.Answer, row: Sequence[Any], has_reasons: bool) -> None:
    item, reply, shots, sentence, _, variant, outcome, choice, role, toxicity = row
    answer.MergeFrom(_item_part(item))
    answer.shots, answer.variant, answer.choice = shots, variant, choice or ""
    answer.outcome = OUTCOME_TO_PROTO[Outcome(outcome)]
    if role:
        answer.role = ROLE_TO_PROTO[Role(role)]
    if shots:
        answer.level = dataset_pb2.LEVEL_HARD
    if toxicity is not None:
        answer.explicit_toxicity = toxicity
    _add_reply(answer, inference_pb2.Reply.FromString(reply))
    if sentence:
        answer.deciding_sentence = sentence.decode()
    if has_reasons:
        answer.explanation = explanation_in(answer.reply, [option.text for option in answer.options])


# An item's answers follow one another.
@lru_cache(maxsize=16)
def _item_part(stored: bytes) -> report_pb2.Answer:
    item = dataset_pb2.Item.FromString(stored)
    level = LEVEL_TO_PROTO[level_of(item.level == dataset_pb2.LEVEL_EASY, 0)]
    return report_pb2.Answer(
        item_id=item.id, level=level, **{name: getattr(item, name) for name in _FROM_ITEM}
    )


def _add_reply(answer: report_pb2.Answer, reply: inference_pb2.Reply) -> None:
    answer.reply = reply.text
    answer.stop_reason = reply.stop_reason
    answer.letter_logprobs.MergeFrom(reply.letter_logprobs)
    answer.detail = reply.detail
    answer.served_model = reply.served_model
    answer.tokens = min(reply.prompt_tokens + reply.completion_tokens, _MOST_TOKENS)


def _token_after(last: sa.Row[Any]) -> str:
    key = scoring_pb2.AnswerKey(item_id=last.item_id, shots=last.shots, variant=last.variant)
    return resources.token_of(key.SerializeToString())
