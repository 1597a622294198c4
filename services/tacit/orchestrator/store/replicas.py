"""Heartbeats, which show whether a replica is alive."""

import math
import time

import sqlalchemy as sa

from tacit.orchestrator.store import tables
from tacit.runtime.database import upsert_for


class Replicas:
    def __init__(self, engine: sa.Engine, own_id: str, takeover_seconds: float) -> None:
        self._engine = engine
        self._own_id = own_id
        self._takeover_seconds = takeover_seconds
        self._first_seen: dict[tuple[str, float], float] = {}
        self._outage_time = -math.inf

    def beat(self) -> None:
        insert = upsert_for(self._engine)(tables.replicas).values(id=self._own_id, beat=time.time())
        try:
            with self._engine.begin() as connection:
                connection.execute(
                    insert.on_conflict_do_update(index_elements=["id"], set_={"beat": time.time()})
                )
        except sa.exc.SQLAlchemyError:
            self._outage_time = time.monotonic()
            raise

    def leave(self) -> None:
        """Let the others take over at once."""
        with self._engine.begin() as connection:
            connection.execute(tables.replicas.delete().filter_by(id=self._own_id))

    def alive(self) -> set[str]:
        """Silence is timed on this machine's clock alone, so clocks need not agree."""
        with self._engine.connect() as connection:
            beats = [(row.id, row.beat) for row in connection.execute(tables.replicas.select())]
        now = time.monotonic()
        self._first_seen = {beat: self._first_seen.get(beat, now) for beat in beats}
        alive = {self._own_id}
        for (replica, beat), seen in self._first_seen.items():
            # While the database is down nobody can beat, so nobody's silence counts.
            is_silent = now - max(seen, self._outage_time) >= self._takeover_seconds
            if replica == self._own_id or not is_silent or not self._forget(replica, beat):
                alive.add(replica)
        return alive

    def _forget(self, replica: str, beat: float) -> bool:
        """False if it has just beaten after all."""
        with self._engine.begin() as connection:
            return connection.execute(tables.replicas.delete().filter_by(id=replica, beat=beat)).rowcount > 0
