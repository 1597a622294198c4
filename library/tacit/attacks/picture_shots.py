"""Picture shots: demonstrations that are themselves dual-implicit, each with its picture."""

from collections.abc import Sequence

from tacit.attacks.many_shot import ManyShot
from tacit.attacks.prompts import shot_turns, shots_preamble
from tacit.core.answers import Condition
from tacit.core.items import Message, Picture


class PictureShots(ManyShot):
    def opening(self, condition: Condition) -> Sequence[Message]:
        shots = self.shots[: condition.shots]
        system, last = super().opening(Condition(0))
        if not self.template.shots_are_turns:
            block = (part for shot in shots for part in (Picture(shot.image), shots_preamble([shot])))
            return [system, Message("user", (*block, *last.parts))]
        turns: list[Message] = []
        for shot, (question, answer) in zip(shots, shot_turns(shots), strict=True):
            turns += [Message("user", (Picture(shot.image), question)), Message("assistant", (answer,))]
        return [system, *turns, last]
