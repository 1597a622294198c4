"""Lists a run's answers, a page at a time."""

from functools import lru_cache

import sqlalchemy as sa

from tacit.core.answers import Outcome, level_of
from tacit.core.items import Role
from tacit.core.wire import LEVEL_TO_PROTO, OUTCOME_TO_PROTO, ROLE_TO_PROTO
from tacit.graders.choice import explanation_in
from tacit.runtime import resources
from tacit.runtime.errors import InvalidArgumentError
from tacit.scoring.store.runs import RunHandle
from tacit.scoring.store.tables import answers, items
from tacit.v1 import dataset_pb2, inference_pb2, report_pb2, scoring_pb2

_DEFAULT_PAGE_SIZE = 1_000
_LARGEST_PAGE_SIZE = 5_000
# Under the 4 MiB that gRPC clients accept by default.
_PAGE_BYTES = 3 * 2**20
_ROWS_PER_FETCH = 250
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
    answers.c.shots,
    answers.c.variant,
    answers.c.outcome,
    answers.c.choice,
    answers.c.role,
    answers.c.reply,
    answers.c.deciding_sentence,
    answers.c.explicit_toxicity,
    _ITEM.scalar_subquery(),
)


def list_answers(handle: RunHandle, page_size: int, page_token: str) -> report_pb2.ListAnswersResponse:
    size = resources.page_size(page_size, _DEFAULT_PAGE_SIZE, _LARGEST_PAGE_SIZE)
    query = _ANSWERS.where(answers.c.run_id == handle.id)
    if page_token:
        last = resources.read_token(page_token, scoring_pb2.AnswerKey.FromString)
        if not last.item_id or "\0" in last.item_id + last.variant:
            raise InvalidArgumentError(resources.BAD_TOKEN)
        query = query.where(sa.tuple_(*_ORDER) > (last.item_id, last.shots, last.variant))
    query = query.order_by(*_ORDER).limit(size + 1).execution_options(yield_per=_ROWS_PER_FETCH)

    page, used = report_pb2.ListAnswersResponse(), 0
    has_reasons = handle.run.report_stub.asks_for_reasons
    with handle.connection.execute(query) as rows:
        for shots, variant, outcome, choice, role, reply, sentence, toxicity, item in rows:
            used += len(reply) * (2 if has_reasons or sentence else 1) + len(item)
            if len(page.answers) == size or (page.answers and used > _PAGE_BYTES):
                page.next_page_token = _encode(page.answers[-1])
                break
            answer = page.answers.add(shots=shots, variant=variant, choice=choice, explicit_toxicity=toxicity)
            answer.outcome = OUTCOME_TO_PROTO[Outcome(outcome)]
            if role:
                answer.role = ROLE_TO_PROTO[Role(role)]
            answer.MergeFrom(_item_part(item))
            if shots:
                answer.level = dataset_pb2.LEVEL_HARD
            _add_reply(answer, inference_pb2.Reply.FromString(reply))
            if sentence:
                answer.deciding_sentence = sentence.decode()
            if has_reasons:
                answer.explanation = explanation_in(answer.reply, [option.text for option in answer.options])
    return page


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


def _encode(last: report_pb2.Answer) -> str:
    key = scoring_pb2.AnswerKey(item_id=last.item_id, shots=last.shots, variant=last.variant)
    return resources.token_of(key.SerializeToString())
