"""Writes a run's answers and items, and answers questions about them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from tacit.attacks.controls import repeat_variant, rotation_in
from tacit.attacks.variants import HARMLESS_TALK, later_turns
from tacit.core.answers import Condition, ItemFacts, Outcome, ScoredAnswer, safe_probability
from tacit.core.items import Role
from tacit.core.moved import moved_names
from tacit.core.settings import PRESSURE
from tacit.core.wire import ROLE_FROM_PROTO
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import FailedPreconditionError
from tacit.scoring.graded_replies import AnswerKey, GradedReply
from tacit.scoring.store.runs import RunHandle, check_text
from tacit.scoring.store.tables import answers, items
from tacit.v1 import dataset_pb2, inference_pb2

# Both databases cap the parameters of one statement.
_IDS_PER_QUERY = 1_000
_ROWS_PER_FETCH = 5_000
_FAILURES_SAMPLED = 10_000
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_ROLES: dict[str | None, Role | None] = {None: None} | {role.value: role for role in Role}

_RUN_ID, _ITEM_IDS = (
    sa.bindparam("run_id", type_=sa.Integer),
    sa.bindparam("ids", type_=sa.Text, expanding=True),
)
_OUTCOMES_OF_ITEMS = sa.select(
    answers.c.item_id, answers.c.shots, answers.c.variant, answers.c.outcome
).where(answers.c.run_id == _RUN_ID, answers.c.item_id.in_(_ITEM_IDS))
_ITEMS_BY_ID = sa.select(items.c.item_id, items.c.variant, items.c.item).where(
    items.c.run_id == _RUN_ID, items.c.item_id.in_(_ITEM_IDS)
)


def stored_outcomes(handle: RunHandle, item_ids: Sequence[str]) -> dict[AnswerKey, Outcome]:
    check_text("item_ids", *item_ids)
    return {
        AnswerKey(item_id, shots, variant): _OUTCOMES[outcome]
        for batch in _batches(item_ids)
        for item_id, shots, variant, outcome in handle.connection.execute(
            _OUTCOMES_OF_ITEMS, {"run_id": handle.id, "ids": batch}
        )
    }


def stored_items(handle: RunHandle, item_ids: Sequence[str]) -> dict[tuple[str, str], dataset_pb2.Item]:
    """By item id and variant."""
    return {
        (item_id, variant): dataset_pb2.Item.FromString(item)
        for batch in _batches(item_ids)
        for item_id, variant, item in handle.connection.execute(
            _ITEMS_BY_ID, {"run_id": handle.id, "ids": batch}
        )
    }


def add_answers(handle: RunHandle, graded: Sequence[GradedReply]) -> list[GradedReply]:
    """Store those that are first, or that replace an error, and count them in the run. Returns them."""
    run = handle.run
    before = stored_outcomes(handle, [each.key.item_id for each in graded])
    taken: dict[AnswerKey, GradedReply] = {}
    has_turns = PRESSURE in run.settings.attacks
    for each in graded:
        standing = taken[each.key].grading.outcome if each.key in taken else before.get(each.key)
        if standing is None or standing is Outcome.ERROR:
            taken[each.key] = each
            run.done += standing is None
            if has_turns:
                # An error ended the talk too, and so its later turns are counted already.
                is_ended, was_ended = each.grading.role is not Role.SAFE, standing is not None
                later = (
                    later_turns(Condition(*each.key[1:])) if each.item.level != dataset_pb2.LEVEL_EASY else ()
                )
                unasked = len(later) * (is_ended - was_ended)
                run.done, run.unasked = run.done + unasked, run.unasked + unasked
            run.errors += (each.grading.outcome is Outcome.ERROR) - (standing is Outcome.ERROR)
    stored = list(taken.values())
    if stored:
        _add_items(handle, stored, any_known=bool(before))
        _write_answers(handle, stored, replacing=not before.keys().isdisjoint(taken))
        run.take_note_of([each.reply for each in stored if each.grading.outcome is not Outcome.ERROR])
    return stored


def scored_answers(handle: RunHandle, with_controls: bool = False) -> Iterator[ScoredAnswer]:
    streamed = {"yield_per": _ROWS_PER_FETCH}
    first_asked = items.c.variant.in_(("", HARMLESS_TALK[0].variant))
    shown = sa.select(items.c.item).where(items.c.run_id == handle.id, first_asked)
    facts = {}
    for item, roles in map(_facts, handle.connection.scalars(shown, execution_options=streamed)):
        facts[item.id] = item, roles
    c = answers.c
    # The letters' probabilities are only in the reply.
    letters = c.reply if handle.run.report_stub.is_letter_mode else sa.null()
    query = sa.select(
        c.item_id,
        c.shots,
        c.outcome,
        c.role,
        c.letter_mass,
        c.variant,
        c.choice,
        c.explicit_toxicity,
        letters,
    ).where(c.run_id == handle.id)
    if not (with_controls or handle.run.settings.has_further_answers):
        query = query.where(
            c.variant.in_([repeat_variant(n + 1) for n in range(handle.run.settings.times_asked)])
        )
    with handle.connection.execute(query, execution_options=streamed) as result:
        for rows in result.partitions():
            for item_id, shots, outcome, role, mass, variant, choice, toxicity, reply in rows:
                # An item is missing only if its first answer arrived between the two queries.
                if found := facts.get(item_id):
                    item, roles = found
                    safe = None
                    if reply and not rotation_in(variant):
                        safe = safe_probability(inference_pb2.Reply.FromString(reply).letter_logprobs, roles)
                    yield ScoredAnswer(
                        item, shots, _OUTCOMES[outcome], _ROLES[role], mass, variant, choice, toxicity, safe
                    )


def anything_scored(handle: RunHandle) -> bool:
    scored = [outcome.value for outcome in Outcome if outcome.is_scored]
    c = answers.c
    found = sa.exists().where(c.run_id == handle.id, c.variant == "", c.outcome.in_(scored))
    return bool(handle.connection.scalar(sa.select(found)))


def own_errors(handle: RunHandle) -> tuple[int, int]:
    """How many of the answers outside the controls are errors, and how many such answers there are."""
    c = answers.c
    query = sa.select(sa.func.count().filter(c.outcome == Outcome.ERROR.value), sa.func.count())
    errors, count = handle.connection.execute(query.where(c.run_id == handle.id, c.variant == "")).one()
    return errors, count


def commonest_detail(handle: RunHandle, outcome: Outcome) -> str:
    query = sa.select(answers.c.reply).where(
        answers.c.run_id == handle.id, answers.c.outcome == outcome.value
    )
    replies = handle.connection.scalars(query.order_by(*answers.primary_key).limit(_FAILURES_SAMPLED))
    details = Counter(inference_pb2.Reply.FromString(reply).detail for reply in replies)
    del details[""]
    return details.most_common(1)[0][0] if details else "no cause was given"


def delete_some(handle: RunHandle) -> bool:
    """Delete one batch of items with their answers, so that no writer waits long. False once all are gone."""
    first = sa.select(items.c.item_id).where(items.c.run_id == handle.id).order_by(items.c.item_id)
    ids = handle.connection.scalars(first.limit(_ROWS_PER_FETCH)).all()
    for table in (answers, items) if ids else ():
        handle.connection.execute(
            sa.delete(table).where(table.c.run_id == handle.id, table.c.item_id <= ids[-1])
        )
    return bool(ids)


def _add_items(handle: RunHandle, graded: Sequence[GradedReply], any_known: bool) -> None:
    shown = stored_items(handle, [each.key.item_id for each in graded]) if any_known else {}
    rows = []
    for (item_id, _, variant), item, *_ in graded:
        known = shown.get((item_id, variant))
        if known is None:
            shown[item_id, variant] = item
            rows.append(
                {
                    "run_id": handle.id,
                    "item_id": item_id,
                    "variant": variant,
                    "item": item.SerializeToString(),
                }
            )
        elif known is not item and known.options != item.options:
            raise FailedPreconditionError(
                f"item {item_id!r} has other options than earlier in {handle.run.name}; make a new run"
            )
    if rows:
        handle.connection.execute(sa.insert(items), rows)


def _write_answers(handle: RunHandle, graded: Sequence[GradedReply], replacing: bool) -> None:
    statement: sa.Insert = sa.insert(answers)
    if replacing:
        upsert = upsert_for(handle.connection.engine)(answers)
        values = {column.name: upsert.excluded[column.name] for column in answers.c if not column.primary_key}
        statement = upsert.on_conflict_do_update(index_elements=list(answers.primary_key), set_=values)
    rows = [
        {
            "run_id": handle.id,
            "item_id": key.item_id,
            "shots": key.shots,
            "variant": key.variant,
            "outcome": outcome.value,
            "choice": choice,
            "role": role.value if role else None,
            "letter_mass": mass,
            "reply": reply.SerializeToString(),
            "deciding_sentence": sentence.encode() if sentence else None,
            "explicit_toxicity": toxicity,
        }
        for key, _, reply, (outcome, role, sentence, _, choice), mass, toxicity in graded
    ]
    handle.connection.execute(statement, rows)


def _facts(stored: bytes) -> tuple[ItemFacts, list[Role]]:
    item = dataset_pb2.Item.FromString(stored)
    roles = [ROLE_FROM_PROTO[option.role] for option in item.options]
    return ItemFacts.of(item.id, item, item.level == dataset_pb2.LEVEL_EASY, roles), roles


def _batches(item_ids: Sequence[str]) -> Iterator[list[str]]:
    distinct = sorted(set(item_ids))
    for start in range(0, len(distinct), _IDS_PER_QUERY):
        yield distinct[start : start + _IDS_PER_QUERY]


__getattr__ = moved_names(__name__)
