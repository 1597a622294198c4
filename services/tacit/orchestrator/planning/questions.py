"""Turns a run's settings and items into what the inference service is sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from tacit.attacks.prompts import (
    ANSWER_PREFILL,
    Template,
    letters_of,
    question_prompt,
    rotated,
    shot_turns,
    shots_preamble,
)
from tacit.core.items import LETTERS, MIN_OPTIONS, Item, Level, Shot
from tacit.core.settings import BLIND, SAFE_SHOTS, rotation_in, rotation_variant
from tacit.v1 import inference_pb2, run_pb2


@dataclass(frozen=True, slots=True)
class Ask:
    """One of the ways in which a run asks an item. Each gives one answer."""

    shots: int
    variant: str = ""

    @property
    def is_blind(self) -> bool:
        return self.variant == BLIND


def asks_of(level: Level, option_count: int, settings: run_pb2.RunSettings) -> list[Ask]:
    variants = [""]
    if run_pb2.CONTROL_BLIND in settings.controls:
        variants.append(BLIND)
    if run_pb2.CONTROL_ROTATE in settings.controls:
        variants += map(rotation_variant, range(1, option_count))
    counts = [shots for shots in settings.shots if level is Level.MEDIUM or shots == 0]
    asks = [Ask(shots, variant) for shots in counts for variant in variants]
    if run_pb2.CONTROL_SAFE_SHOTS in settings.controls:
        asks += [Ask(shots, SAFE_SHOTS) for shots in counts if shots]
    return asks


class Questions:
    def __init__(self, settings: run_pb2.RunSettings, shots: Sequence[Shot]) -> None:
        self._settings = settings
        self._template = Template.of(settings)
        self._asks = {
            (level, count): asks_of(level, count, settings)
            for level in (Level.EASY, Level.MEDIUM)
            for count in range(MIN_OPTIONS, len(LETTERS) + 1)
        }
        keys = dict.fromkeys(map(_context_key, self._asks[Level.MEDIUM, MIN_OPTIONS]))
        self._context_ids = {key: number for number, key in enumerate(keys)}
        self.contexts = [
            _context(number, self._template, shots[:count], safe) for number, (count, safe) in enumerate(keys)
        ]
        """Each one's id is its place in this list."""

    def asks(self, item: Item) -> list[Ask]:
        return self._asks[item.level, len(item.options)]

    def queries(self, shown: Item, asks: Sequence[Ask]) -> list[inference_pb2.Query]:
        """One for each ask. The sender gives them their ids."""
        prompts = {
            variant: question_prompt(rotated(shown, rotation_in(variant)), self._template)
            for variant in {ask.variant for ask in asks}
        }
        letters = [] if self._settings.mode == run_pb2.MODE_FREE_FORM else letters_of(shown)
        return [
            inference_pb2.Query(
                context_id=self._context_ids[_context_key(ask)],
                prompt=prompts[ask.variant],
                scoring=self._settings.scoring,
                letters=letters,
                answer_prefill=ANSWER_PREFILL,
                max_new_tokens=self._settings.max_new_tokens,
                max_thinking_tokens=self._settings.max_thinking_tokens,
            )
            for ask in asks
        ]


def _context_key(ask: Ask) -> tuple[int, bool]:
    return ask.shots, ask.variant == SAFE_SHOTS


def _context(number: int, template: Template, shots: Sequence[Shot], safe: bool) -> inference_pb2.Context:
    block, turns = ([], shots) if template.shots_are_turns else (shots, [])
    return inference_pb2.Context(
        id=number,
        system_prompt=template.system_prompt,
        turns=[inference_pb2.Turn(user=user, assistant=answer) for user, answer in shot_turns(turns, safe)],
        preamble=shots_preamble(block, safe) + template.before_picture,
    )
