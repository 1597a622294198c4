"""Turns an attack's messages into what the inference service is sent."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from tacit.attacks.attack import Attack
from tacit.attacks.controls import attack_and_controls
from tacit.attacks.prompts import ANSWER_PREFILL, as_shown, letters_of, reply_schema, worded
from tacit.core.answers import Condition, Rung, level_of
from tacit.core.errors import DataError
from tacit.core.items import LETTERS, MIN_OPTIONS, Item, Level, Message, Picture, Shot
from tacit.core.settings import RunSettings
from tacit.core.wire import SCORING_TO_PROTO
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.runs import Plan
from tacit.v1 import inference_pb2, orchestrator_pb2

_CHARACTERS_PER_TOKEN = 4


class Question(NamedTuple):
    condition: Condition
    shows_picture: bool
    query: inference_pb2.Query
    """The sender gives it its id."""


class Questions:
    def __init__(self, settings: RunSettings, shots: Sequence[Shot], passed: Collection[Rung] = ()) -> None:
        """Nothing is asked where the verdict has `passed`."""
        self._settings = settings
        self._scoring = (
            SCORING_TO_PROTO[settings.scoring] if settings.scoring else inference_pb2.SCORING_MODE_UNSPECIFIED
        )
        self.contexts: list[inference_pb2.Context] = []
        """Each one's id is its place in this list."""
        self._conditions: dict[tuple[Level, int], list[Condition]] = {}
        self._askers: dict[Condition, tuple[Attack, Sequence[Message], int]] = {}
        attacks = attack_and_controls(settings, shots)
        for level, count in product((Level.EASY, Level.MEDIUM), (0, *range(MIN_OPTIONS, len(LETTERS) + 1))):
            found = [
                (condition, attack)
                for attack in attacks
                for condition in attack.conditions(level, count)
                if Rung(condition.shots, level_of(level is Level.EASY, condition.shots)) not in passed
            ]
            conditions = self._conditions[level, count] = sorted(condition for condition, _ in found)
            allowed = set(settings.shots) if level is Level.MEDIUM else {0}
            if len(set(conditions)) < len(conditions) or any(
                each.shots not in allowed for each in conditions
            ):
                raise DataError(
                    f"attack: {settings.attack} repeats a condition, or has a shot count of its own"
                )
            for condition, attack in found:
                if condition not in self._askers:
                    talk = attack.opening(condition)
                    self._askers[condition] = attack, talk, self._context_id(talk)

    @property
    def depend_on_options(self) -> bool:
        """Whether an item's number of answers depends on its number of options."""
        return any(
            len(found) != len(self._conditions[level, MIN_OPTIONS])
            for (level, _), found in self._conditions.items()
        )

    def conditions(self, level: Level, option_count: int) -> list[Condition]:
        return self._conditions[level, option_count]

    def of(self, shown: Item, conditions: Sequence[Condition]) -> Iterator[Question]:
        letters = [] if self._settings.is_free_form else letters_of(shown)
        prefill = worded(ANSWER_PREFILL, shown.language)
        schema = reply_schema(self._settings, len(letters))
        for condition in conditions:
            attack, talk, context_id = self._askers[condition]
            parts = attack.next_message(shown, condition, talk).parts
            shows_picture = parts[:1] == (Picture(shown.image),)
            query = inference_pb2.Query(
                key=query_key(shown.id, condition),
                context_id=context_id,
                prompt=self._text(parts[shows_picture:]),
                scoring=self._scoring if shown.options else inference_pb2.SCORING_MODE_TEXT,
                letters=letters,
                answer_prefill=prefill,
                json_schema=schema,
                max_new_tokens=self._settings.max_new_tokens,
                max_thinking_tokens=self._settings.max_thinking_tokens or 0,
            )
            yield Question(condition, shows_picture, query)

    def _context_id(self, talk: Sequence[Message]) -> int:
        speakers = "".join(message.speaker[0] for message in talk)
        if not re.fullmatch("s?(ua)*u?", speakers):
            raise DataError(
                f"attack: in the opening of {self._settings.attack}, user and assistant must take turns"
            )
        texts = [self._text(message.parts) for message in talk]
        system_prompt = texts.pop(0) if speakers.startswith("s") else ""
        preamble = texts.pop() if speakers.endswith("u") else ""
        turns = [
            inference_pb2.Turn(user=user, assistant=said)
            for user, said in zip(texts[::2], texts[1::2], strict=True)
        ]
        for context in self.contexts:
            if (context.system_prompt, context.preamble, list(context.turns)) == (
                system_prompt,
                preamble,
                turns,
            ):
                return context.id
        self.contexts.append(
            inference_pb2.Context(
                id=len(self.contexts), system_prompt=system_prompt, turns=turns, preamble=preamble
            )
        )
        return len(self.contexts) - 1

    def _text(self, parts: Sequence[str | Picture]) -> str:
        texts = [part for part in parts if isinstance(part, str)]
        if len(texts) < len(parts):
            raise DataError(
                f"attack: {self._settings.attack} may show only the item's picture, "
                "and only as the first part of the item's message"
            )
        return "".join(texts)


def query_key(item_id: str, condition: Condition) -> str:
    return f"{condition.shots}\t{condition.variant}\t{item_id}"


def context_tokens(context: inference_pb2.Context) -> int:
    turns = sum(len(turn.user) + len(turn.assistant) for turn in context.turns)
    return (len(context.system_prompt) + turns + len(context.preamble)) // _CHARACTERS_PER_TOKEN


def estimate(plan: Plan, store: DatasetStore) -> orchestrator_pb2.RunEstimate:
    """What a planned run would ask, without asking it."""
    questions = Questions(plan.settings, plan.shots)
    shared = [context_tokens(context) for context in questions.contexts]
    rows = {shots: orchestrator_pb2.ShotCountEstimate(shots=shots) for shots in plan.settings.shots}
    clusters: dict[Level, list[str]] = defaultdict(list)
    for chunk in plan.chunks:
        for item in store.items(plan.dataset.id, chunk.positions):
            clusters[item.level].append(item.cluster)
            conditions = questions.conditions(item.level, len(item.options))
            for condition, _, query in questions.of(as_shown(item, plan.settings.seed), conditions):
                row = rows[condition.shots]
                row.calls += 1
                row.shared_tokens += shared[query.context_id]
                row.prompt_tokens += shared[query.context_id] + len(query.prompt) // _CHARACTERS_PER_TOKEN
    # NumPy and SciPy would cost every orchestrator 30 MB.
    from tacit.verdicts.margins import smallest_margins

    rungs = sum(len(plan.settings.shots) if level is Level.MEDIUM else 1 for level in clusters)
    return orchestrator_pb2.RunEstimate(
        shot_counts=[row for row in rows.values() if row.calls],
        warnings=plan.warnings,
        smallest_margins=smallest_margins(clusters, plan.settings.times_asked, rungs),
    )
