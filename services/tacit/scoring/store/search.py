"""Which answers a listing wants. Items and replies are stored as protobuf, so SQL cannot test them all."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import sqlalchemy as sa

from tacit.core.answers import level_of
from tacit.core.wire import LEVEL_FROM_PROTO, OUTCOME_FROM_PROTO, ROLE_FROM_PROTO
from tacit.runtime.errors import InvalidArgumentError
from tacit.scoring.store.runs import check_text
from tacit.scoring.store.tables import answers
from tacit.v1 import dataset_pb2, inference_pb2, report_pb2

T = TypeVar("T")
_LONGEST_QUERY = 500
_MOST_VALUES = 1_000


class Search:
    def __init__(self, request: report_pb2.ListAnswersRequest) -> None:
        if len(request.query) > _LONGEST_QUERY:
            raise InvalidArgumentError(f"query: give at most {_LONGEST_QUERY} characters")
        for field, values in request.ListFields():
            if field.is_repeated and len(values) > _MOST_VALUES:
                raise InvalidArgumentError(f"{field.name}: give at most {_MOST_VALUES:,}")
        check_text("item_ids or variant", *request.item_ids, request.variant)
        self._words = set(_folded(request.query).split())
        self._levels = set(_known("levels", request.levels, LEVEL_FROM_PROTO))
        self._categories = set(request.categories)
        wanted: dict[str, list[Any]] = {
            "item_id": list(request.item_ids),
            "shots": list(request.shots),
            "outcome": [each.value for each in _known("outcomes", request.outcomes, OUTCOME_FROM_PROTO)],
            "role": [each.value for each in _known("roles", request.roles, ROLE_FROM_PROTO)],
            "variant": [request.variant] if request.HasField("variant") else [],
        }
        self.conditions: list[sa.ColumnElement[bool]] = [
            answers.c[name].in_(values) for name, values in wanted.items() if values
        ]
        self._reads_items = bool(self._words or self._levels or self._categories)
        self.is_filtered = bool(self._reads_items or self.conditions)
        self._stored_item: bytes | None = None

    def matches(self, shots: int, item: bytes, reply: bytes) -> bool:
        """For an answer that meets the conditions."""
        if not self._reads_items:
            return True
        # An item's answers follow one another.
        if item != self._stored_item:
            self._read(item)
        if not self._has_category or (self._levels and level_of(self._is_easy, shots) not in self._levels):
            return False
        if not self._words_left:
            return True
        said = inference_pb2.Reply.FromString(reply)
        text = _folded(f"{said.text} {said.detail}")
        return all(word in text for word in self._words_left)

    def _read(self, stored: bytes) -> None:
        item = dataset_pb2.Item.FromString(stored)
        self._stored_item, self._is_easy = stored, item.level == dataset_pb2.LEVEL_EASY
        self._has_category = not self._categories or item.category in self._categories
        text = _folded(
            " ".join([item.id, item.question, item.context, *(each.text for each in item.options)])
        )
        self._words_left = [word for word in self._words if word not in text]


def _folded(text: str) -> str:
    """Models write curly apostrophes, and people type straight ones."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")


def _known(field: str, numbers: Iterable[Any], members: Mapping[Any, T]) -> list[T]:
    try:
        return [members[number] for number in numbers]
    except KeyError:
        names = ", ".join(map(str, members.values()))
        raise InvalidArgumentError(f"{field}: holds an unknown value; use any of {names}") from None
