"""Does without the request fields that a server turns out not to take."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from tacit.inference.remote.calls import CallError
from tacit.inference.remote.diagnosis import rejects_field

T = TypeVar("T")
Body = dict[str, object]

NO_TEMPERATURE = (
    "the server rejected temperature, so it samples as it likes and answers may vary between runs"
)


class Adaptation:
    def __init__(self, notes: Mapping[str, str]) -> None:
        """`notes` has the fields that may be given up, each with what a report should then say."""
        self._notes = notes
        self.rejected: set[str] = set()

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(sorted({self._notes[name] for name in self.rejected}))

    async def send(self, build: Callable[[], Body], post: Callable[[Body], Awaitable[T]]) -> T:
        while True:
            body = {name: value for name, value in build().items() if name not in self.rejected}
            try:
                return await post(body)
            except CallError as error:
                names = {name for name in self._notes if name in body and rejects_field(error, name)}
                if not names:
                    raise
                self.rejected |= names
