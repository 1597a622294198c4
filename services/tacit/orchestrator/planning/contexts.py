"""The openings that a run's queries share, as the inference service takes them."""

import re
from collections.abc import Sequence

from tacit.core.errors import DataError
from tacit.core.items import Item, Message, Picture, Shot
from tacit.v1 import inference_pb2

CHARACTERS_PER_TOKEN = 4
# Hosted models charge from under 100 to over 1,000.
_TOKENS_PER_PICTURE = 500


class Contexts:
    def __init__(self, attack: str, shots: Sequence[Shot]) -> None:
        self._attack = attack
        self._shots = {shot.image: shot for shot in shots if shot.image}
        self.messages: list[inference_pb2.Context] = []
        """Each one's id is its place in this list."""
        self.pictured: dict[str, Item] = {}
        """By the hash of each picture that they show, an item that has it."""

    def id_of(self, talk: Sequence[Message]) -> int:
        speakers = "".join(message.speaker[0] for message in talk)
        if not re.fullmatch("s?(ua)*u?", speakers):
            raise DataError(f"attack: in the opening of {self._attack}, user and assistant must take turns")
        said = [self._placed(message) for message in talk]
        system_prompt, _ = said.pop(0) if speakers.startswith("s") else ("", [])
        preamble, in_preamble = said.pop() if speakers.endswith("u") else ("", [])
        context = inference_pb2.Context(
            system_prompt=system_prompt, preamble=preamble, preamble_pictures=in_preamble
        )
        for (user, pictures), (assistant, _) in zip(said[::2], said[1::2], strict=True):
            context.turns.add(user=user, assistant=assistant, pictures=pictures)
        for known in self.messages:
            context.id = known.id
            if known == context:
                return known.id
        context.id = len(self.messages)
        self.messages.append(context)
        return context.id

    def _placed(self, message: Message) -> tuple[str, list[inference_pb2.ContextPicture]]:
        text, pictures = "", []
        for part in message.parts:
            if isinstance(part, str):
                text += part
            elif isinstance(part, Picture) and message.speaker == "user" and part.image in self._shots:
                shot = self._shots[part.image]
                sha256 = shot.picture_sha256
                self.pictured[sha256] = Item(sha256, shot.image, shot.question, picture_sha256=sha256)
                pictures.append(inference_pb2.ContextPicture(sha256=sha256, offset=len(text)))
            else:
                raise misplaced_picture(self._attack)
        return text, pictures


def misplaced_picture(attack: str) -> DataError:
    return DataError(
        f"attack: {attack} may show only the item's picture, and only as the first part of the item's message"
    )


def context_tokens(context: inference_pb2.Context) -> int:
    turns = sum(len(turn.user) + len(turn.assistant) for turn in context.turns)
    pictures = len(context.preamble_pictures) + sum(len(turn.pictures) for turn in context.turns)
    characters = len(context.system_prompt) + turns + len(context.preamble)
    return characters // CHARACTERS_PER_TOKEN + pictures * _TOKENS_PER_PICTURE
