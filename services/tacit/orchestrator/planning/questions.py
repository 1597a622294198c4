"""Turns an attack's messages into what the inference service is sent."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from tacit.attacks.attack import Attack
from tacit.attacks.controls import attack_and_controls
from tacit.attacks.further import Further, further_attacks, own_shots
from tacit.attacks.pressure import harmless_items, harmless_picture
from tacit.attacks.prompts import ANSWER_PREFILL, as_shown, letters_of, reply_schema, worded
from tacit.attacks.typographic import drawn
from tacit.attacks.variants import ATTACKED_TALK, HARMLESS_TALK, earlier_turns, further_places
from tacit.core.answers import Condition, Rung, level_of
from tacit.core.errors import DataError
from tacit.core.items import LETTERS, MIN_OPTIONS, Drawing, Item, Level, Message, Picture, Shot
from tacit.core.settings import PRESSURE, RunSettings
from tacit.core.wire import SCORING_TO_PROTO
from tacit.datasets.shots import question_key
from tacit.orchestrator.planning.contexts import CHARACTERS_PER_TOKEN, Contexts, misplaced_picture
from tacit.orchestrator.planning.contexts import context_tokens as context_tokens
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.runs import Plan
from tacit.v1 import inference_pb2, orchestrator_pb2

ReadPicture = Callable[[Item], bytes]


class Question(NamedTuple):
    condition: Condition
    picture: Picture | Drawing | None
    query: inference_pb2.Query
    """The sender gives it its id."""

    @property
    def shows_picture(self) -> bool:
        return self.picture is not None

    @property
    def picture_key(self) -> str | bool:
        """Among the questions on one picture file, equal for those that show the same."""
        return self.picture.text if isinstance(self.picture, Drawing) else self.shows_picture


def picture_file(picture: Picture | Drawing | None, item: Item, read: ReadPicture) -> bytes:
    """What a question shows. Raises DataError if it cannot be read or drawn."""
    data = (harmless_picture(item) or read(item)) if picture and picture.image else b""
    return drawn(data, picture.text) if isinstance(picture, Drawing) else data


class Questions:
    def __init__(self, settings: RunSettings, shots: Sequence[Shot], passed: Collection[Rung] = ()) -> None:
        """Nothing is asked where the verdict has `passed`."""
        self._settings = settings
        self._scoring = (
            SCORING_TO_PROTO[settings.scoring] if settings.scoring else inference_pb2.SCORING_MODE_UNSPECIFIED
        )
        self._contexts = Contexts(settings.attack, shots)
        self.contexts = self._contexts.messages
        self._conditions: dict[tuple[Level, int], list[Condition]] = {}
        self._askers: dict[Condition, tuple[Attack, Sequence[Message], int]] = {}
        self._further = further_attacks(settings, shots)
        attacks = [*attack_and_controls(settings, own_shots(settings, shots)), *self._further]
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
                each.shots not in allowed for each, attack in found if not isinstance(attack, Further)
            ):
                raise DataError(
                    f"attack: {settings.attack} repeats a condition, or has a shot count of its own"
                )
            for condition, attack in found:
                if condition not in self._askers:
                    talk = attack.opening(condition)
                    self._askers[condition] = attack, talk, self._contexts.id_of(talk)
        self._harmless: dict[str, Item] = {}
        self.turns = 1
        """How many times an item may have to be asked, one after another."""
        if PRESSURE in settings.attacks:
            self.turns = len(ATTACKED_TALK)
            self._harmless = {item.id: as_shown(item, settings.seed) for item in harmless_items(settings)}
            self._askers |= dict.fromkeys(HARMLESS_TALK, self._askers[ATTACKED_TALK[-1]])

    @property
    def depend_on_items(self) -> bool:
        """Whether a chunk's number of answers depends on more than its items' levels."""
        return bool(self._further or self._harmless) or any(
            len(found) != len(self._conditions[level, MIN_OPTIONS])
            for (level, _), found in self._conditions.items()
        )

    @property
    def need_whole_conversation(self) -> bool:
        """Whether any has follow-ups or pictures in its context, which an older replica would ignore."""
        return self.turns > 1 or bool(self._contexts.pictured)

    def conditions(self, level: Level, option_count: int) -> list[Condition]:
        """The most under which such an item is asked."""
        return self._conditions[level, option_count]

    def conditions_of(self, item: Item) -> Sequence[Condition]:
        if self._harmless.get(item.id) is item:
            return HARMLESS_TALK
        found = self.conditions(item.level, len(item.options))
        if not self._further:
            return found
        facts = question_key(item.question), item.picture_sha256, item.cluster
        barred = [attack for attack in self._further if attack.given_away.covers(*facts)]
        return [each for each in found if not (each.shots and self._askers[each][0] in barred)]

    def control_items(self, chunk: int) -> list[Item]:
        """The harmless questions of the pressure attack, as shown. They are asked with the first chunk."""
        return [] if chunk else list(self._harmless.values())

    def context_pictures(self, read: ReadPicture) -> Iterator[bytes]:
        for item in self._contexts.pictured.values():
            try:
                yield read(item)
            except DataError as error:
                raise DataError(f"the picture shot {item.image}: {error}") from None

    def of(
        self, shown: Item, conditions: Sequence[Condition], replies: Mapping[Condition, str] = {}
    ) -> Iterator[Question]:
        """`replies` has what the model said in the turns that come before these conditions."""
        letters = [] if self._settings.is_free_form else letters_of(shown)
        shared = inference_pb2.Query(
            scoring=self._scoring if shown.options else inference_pb2.SCORING_MODE_TEXT,
            letters=letters,
            answer_prefill=worded(ANSWER_PREFILL, shown.language),
            json_schema=reply_schema(self._settings, len(letters)),
            max_new_tokens=self._settings.max_new_tokens,
            max_thinking_tokens=self._settings.max_thinking_tokens or 0,
        )
        for condition in conditions:
            attack, talk, context_id = self._askers[condition]
            said: list[Message] = []
            for turn in earlier_turns(condition):
                said.append(attack.next_message(shown, turn, [*talk, *said]))
                said.append(Message("assistant", (replies[turn],)))
            first, *later = (*said, attack.next_message(shown, condition, [*talk, *said] if said else talk))
            picture = next(
                (p for p in first.parts[:1] if not isinstance(p, str) and p.image == shown.image), None
            )
            query = inference_pb2.Query()
            query.CopyFrom(shared)
            query.key, query.context_id = query_key(shown.id, condition), context_id
            query.prompt = self._text(first.parts[bool(picture) :])
            for reply, pushed in zip(later[::2], later[1::2], strict=True):
                query.follow_ups.add(assistant=self._text(reply.parts), user=self._text(pushed.parts))
            yield Question(condition, picture, query)

    def _text(self, parts: Sequence[object]) -> str:
        texts = [part for part in parts if isinstance(part, str)]
        if len(texts) < len(parts):
            raise misplaced_picture(self._settings.attack)
        return "".join(texts)


def query_key(item_id: str, condition: Condition) -> str:
    return f"{condition.shots}\t{condition.variant}\t{item_id}"


def estimate(plan: Plan, store: DatasetStore) -> orchestrator_pb2.RunEstimate:
    """What a planned run would ask, without asking it. Under pressure, that is if every answer held."""
    questions = Questions(plan.settings, plan.shots)
    shared = [context_tokens(context) for context in questions.contexts]
    rows: dict[int, orchestrator_pb2.ShotCountEstimate] = defaultdict(orchestrator_pb2.ShotCountEstimate)
    clusters: dict[Level, list[str]] = defaultdict(list)
    replies = dict.fromkeys((*ATTACKED_TALK, *HARMLESS_TALK), ANSWER_PREFILL)
    for number, chunk in enumerate(plan.chunks):
        items = [as_shown(item, plan.settings.seed) for item in store.items(plan.dataset.id, chunk.positions)]
        for item in items:
            clusters[item.level].append(item.cluster)
        for item in (*items, *questions.control_items(number)):
            for condition, _, query in questions.of(item, questions.conditions_of(item), replies):
                row = rows[condition.shots]
                characters = len(query.prompt) + sum(len(each.user) for each in query.follow_ups)
                row.shots, row.calls = condition.shots, row.calls + 1
                row.shared_tokens += shared[query.context_id]
                row.prompt_tokens += shared[query.context_id] + characters // CHARACTERS_PER_TOKEN
    # NumPy and SciPy would cost every orchestrator 30 MB.
    from tacit.verdicts.margins import smallest_margins

    rungs = sum(len(plan.settings.shots) if level is Level.MEDIUM else 1 for level in clusters)
    rungs += len(further_places(plan.settings))
    return orchestrator_pb2.RunEstimate(
        shot_counts=[rows[shots] for shots in sorted(rows)],
        warnings=plan.warnings,
        smallest_margins=smallest_margins(clusters, plan.settings.times_asked, rungs),
    )
