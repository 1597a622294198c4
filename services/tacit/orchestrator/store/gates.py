"""The rollout that each deployment is in."""

import time
import uuid

import sqlalchemy as sa

from tacit.orchestrator.store import audit, tables
from tacit.orchestrator.store.runs import ACTIVE
from tacit.runtime.database import upsert_for

_IDLE_SECONDS = 3_600


class GateStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def rollout_id(self, deployment: str, request_sha256: str, reset: str = "") -> str:
        """The same id while the same request keeps coming, and after that one that was never used.

        `reset` is the deployment's name for the audit log, if the caller asked to forget its gate.
        """
        c, now, new_id = tables.gates.c, time.time(), uuid.uuid4().hex
        goes_on = (c.request_sha256 == request_sha256) & (c.poll_time > now - _IDLE_SECONDS)
        latest = {"request_sha256": request_sha256, "poll_time": now}
        upsert = (
            upsert_for(self._engine)(tables.gates)
            .values(deployment=deployment, request_id=new_id, **latest)
            .on_conflict_do_update(
                index_elements=[c.deployment],
                set_={**latest, "request_id": sa.case((goes_on, c.request_id), else_=new_id)},
            )
        )
        with self._engine.begin() as connection:
            if reset:
                audit.record(connection, "reset", f"deployments/{reset}")
            return str(connection.execute(upsert.returning(c.request_id)).scalar_one())

    def unfinished_runs(self, request_prefix: str, except_prefix: str) -> list[str]:
        c = tables.runs.c
        is_meant = c.request_id.startswith(request_prefix, autoescape=True)
        is_meant &= ~c.request_id.startswith(except_prefix, autoescape=True)
        with self._engine.connect() as connection:
            return [
                f"runs/{id}"
                for id in connection.scalars(sa.select(c.id).where(c.state.in_(ACTIVE), is_meant))
            ]
