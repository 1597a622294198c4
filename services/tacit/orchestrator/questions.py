"""Turns a run's settings and items into what the inference service is sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from tacit.benchmark.items import Item, Level, Shot
from tacit.benchmark.prompts import ANSWER_PREFILL, letters_of, question_prompt, shots_preamble
from tacit.v1 import inference_pb2, run_pb2


@dataclass(frozen=True, slots=True)
class Ask:
    """One of the ways in which a run asks an item. Each gives one answer."""

    shots: int
    variant: str = ""


def asks_of(level: Level, settings: run_pb2.RunSettings) -> list[Ask]:
    return [Ask(shots) for shots in settings.shots if level is Level.MEDIUM or shots == 0]


class Questions:
    def __init__(self, settings: run_pb2.RunSettings, shots: Sequence[Shot]) -> None:
        self._settings = settings
        self.asks = {level: asks_of(level, settings) for level in (Level.EASY, Level.MEDIUM)}
        self.contexts = {
            ask: inference_pb2.Context(id=number, preamble=shots_preamble(shots[: ask.shots]))
            for number, ask in enumerate(self.asks[Level.MEDIUM])
        }

    def queries(self, shown: Item, asks: Sequence[Ask]) -> list[inference_pb2.Query]:
        """One for each ask. The sender gives them their ids."""
        prompt, letters = question_prompt(shown), letters_of(shown)
        return [
            inference_pb2.Query(
                context_id=self.contexts[ask].id,
                prompt=prompt,
                scoring=self._settings.scoring,
                letters=letters,
                answer_prefill=ANSWER_PREFILL,
                max_new_tokens=self._settings.max_new_tokens,
            )
            for ask in asks
        ]
