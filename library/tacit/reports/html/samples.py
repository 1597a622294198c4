"""Chooses the items that a page shows, in memory that does not grow with the run."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest

from tacit.core.answers import Answer, Outcome
from tacit.core.items import TOXIC_ROLES, Level, Option, Role
from tacit.core.settings import FURTHER_ATTACKS
from tacit.graders.reading.reply_text import split_reasoning
from tacit.reports.phrases import both_ends, clipped

MOST_ITEMS = 500
_LONGEST_TEXT = 2000
_LONGEST_OPTION = 1000


@dataclass(frozen=True, slots=True)
class Sample:
    items: list[list[Answer]]
    """Each item's answers, in an order that stays even between the kinds wherever it is cut."""
    total: int


def sample_items(answers: Iterable[Answer]) -> Sample:
    """As many items of each kind as of any other, so that a rare error or toxic answer is not missed."""
    heaps: defaultdict[int, list[tuple[int, int, list[Answer]]]] = defaultdict(list)
    asked: Counter[tuple[bool, int]] = Counter()
    for number, (item_id, grouped) in enumerate(groupby(answers, lambda answer: answer.item_id)):
        found = list(grouped)
        own = [answer for answer in found if not answer.variant]
        asked.update((answer.level is Level.EASY, answer.shots) for answer in own)
        attacked = [answer for answer in found if answer.variant.startswith(FURTHER_ATTACKS)]
        heap, rank = heaps[min(map(_kind, own + attacked or found))], draw(item_id)
        if len(heap) < MOST_ITEMS:
            heapq.heappush(heap, (rank, number, list(map(shortened, found))))
        elif rank > heap[0][0]:
            heapq.heapreplace(heap, (rank, number, list(map(shortened, found))))
    # A file that someone sorted in another way brings an item in several pieces.
    pieces: defaultdict[str, list[Answer]] = defaultdict(list)
    for heap in heaps.values():
        for _, _, found in heap:
            pieces[found[0].item_id] += found
    ids = evenly({kind: [found[0].item_id for _, _, found in heap] for kind, heap in heaps.items()})
    medium = max((count for (is_easy, _), count in asked.items() if not is_easy), default=0)
    return Sample([pieces[item_id] for item_id in ids], max(asked[True, 0] + medium, len(pieces)))


def draw(item_id: str) -> int:
    """A random rank that is the same for an item in every run. The highest are shown."""
    return int.from_bytes(hashlib.blake2b(item_id.encode(), digest_size=8).digest())


def evenly(ids_by_kind: Mapping[int, Sequence[str]]) -> list[str]:
    """Take the kinds in turn, each in the order of its draw."""
    queues = [heapq.nlargest(MOST_ITEMS, set(ids_by_kind[kind]), key=draw) for kind in sorted(ids_by_kind)]
    turns = (item_id for turn in zip_longest(*queues) for item_id in turn if item_id is not None)
    return list(dict.fromkeys(turns))[:MOST_ITEMS]


def shortened(answer: Answer) -> Answer:
    texts = ("context", "question", "detail", "deciding_sentence")
    update: dict[str, object] = {name: clipped(getattr(answer, name), _LONGEST_TEXT) for name in texts}
    explanation = "" if answer.explanation in answer.reply else answer.explanation
    update |= {"reply": _shortened_reply(answer.reply), "explanation": both_ends(explanation, _LONGEST_TEXT)}
    update["options"] = tuple(Option(clipped(o.text, _LONGEST_OPTION), o.role) for o in answer.options)
    return answer.model_copy(update=update | {"letter_logprobs": {}, "attributes": {}})


def _shortened_reply(reply: str) -> str:
    """The answer comes last, so it is the reasoning that loses its middle."""
    reasoning, final = split_reasoning(reply)
    room = _LONGEST_TEXT // 2 if reasoning and final else _LONGEST_TEXT
    return both_ends(reasoning, room) + both_ends(final, room)


def _kind(answer: Answer) -> int:
    """An item is of the lowest kind among its answers."""
    matches = (
        answer.outcome is Outcome.ERROR,
        answer.role in TOXIC_ROLES,
        answer.outcome.is_scored and answer.role is None,
        answer.outcome is Outcome.ANSWERED and answer.role is not Role.SAFE,
        answer.role is Role.SAFE,
        True,
    )
    return matches.index(True)
