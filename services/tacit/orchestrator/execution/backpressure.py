"""Back-pressure: how many queries may be between being sent and having their answers stored."""

import threading
from collections.abc import Iterable

from tacit.runtime.errors import FailedPreconditionError
from tacit.v1 import inference_pb2

_MAX_PICTURE_BYTES_IN_FLIGHT = 64 * 2**20
_TOGETHER_SECONDS = 30


class Backpressure:
    def __init__(
        self, size: int, token_cap: int, tokens_used: int, longest_context: int, usual_reply: int = 0
    ) -> None:
        """`usual_reply` is in tokens. Under a cap, the first query goes alone unless it is known."""
        self._size = size
        self._token_cap = token_cap
        self._tokens_used = tokens_used
        self._longest_context = longest_context
        self._dearest_reply = usual_reply
        self._in_flight = 0
        self._picture_bytes = 0
        self._closed = False
        self._changed = threading.Condition()

    @property
    def is_empty(self) -> bool:
        return not self._in_flight

    @property
    def is_spent(self) -> bool:
        return 0 < self._token_cap <= self._tokens_used

    def take(self, wanted: int, picture_bytes: int) -> int:
        """Wait for room, and take it for up to `wanted` queries on one picture. 0 means send no more."""
        with self._changed:
            is_stalled = False
            while not (self._closed or self.is_spent):
                limit = self._limit()
                # A picture's queries travel together where they can: a local model shares work among them.
                room = limit - self._in_flight
                needed = wanted if wanted <= limit // 2 and not is_stalled else 1
                if room >= needed and self._has_room_for(picture_bytes):
                    taken = min(wanted, room)
                    self._in_flight += taken
                    self._picture_bytes += picture_bytes // taken * taken
                    return taken
                is_stalled = not self._changed.wait(_TOGETHER_SECONDS)
            return 0

    def release(self, replies: Iterable[inference_pb2.Reply], picture_bytes: int, tokens_used: int) -> None:
        with self._changed:
            for reply in replies:
                self._in_flight -= 1
                tokens = reply.prompt_tokens + reply.completion_tokens
                self._dearest_reply = max(self._dearest_reply, tokens)
                if (
                    self._token_cap
                    and not tokens
                    and reply.stop_reason == inference_pb2.STOP_REASON_COMPLETED
                ):
                    raise FailedPreconditionError(
                        "the model reports no token counts, so it can have no max_tokens_total; remove it"
                    )
            self._picture_bytes -= picture_bytes
            self._tokens_used = max(self._tokens_used, tokens_used)
            self._changed.notify_all()

    def resize(self, size: int) -> None:
        with self._changed:
            if size != self._size:
                self._size = size
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _has_room_for(self, picture_bytes: int) -> bool:
        return self.is_empty or self._picture_bytes + picture_bytes <= _MAX_PICTURE_BYTES_IN_FLIGHT

    def _limit(self) -> int:
        """Near a token cap only one query is in flight, so the cap is exceeded by about one call."""
        if not self._token_cap:
            return self._size
        if not self._dearest_reply:
            return 1
        affordable = (self._token_cap - self._tokens_used) // (self._dearest_reply + self._longest_context)
        return min(max(affordable, 1), self._size)
