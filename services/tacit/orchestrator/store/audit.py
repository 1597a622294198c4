"""The audit log: who changed what."""

import logging
import time
from collections.abc import Iterator
from typing import Literal

import sqlalchemy as sa
from google.protobuf.message import Message

from tacit.orchestrator.store.tables import audit_events
from tacit.runtime import resources
from tacit.runtime.access import current_identity
from tacit.runtime.page_numbers import number_in
from tacit.v1 import audit_pb2

logger = logging.getLogger(__name__)
Action = Literal[
    "create", "cancel", "resume", "upload", "reset", "register", "update", "delete", "trigger", "promote"
]
_LONGEST = 1_000


def record(connection: sa.Connection, action: Action, resource: str, detail: str = "") -> None:
    """In the change's own transaction, so that neither is stored without the other.

    What the server does by itself, such as a tick, has no caller and is left out.
    """
    if (identity := current_identity.get()) is None:
        return
    facts = {"action": action, "resource": _storable(resource), "detail": _storable(detail)}
    connection.execute(audit_events.insert().values(caller=identity.name, create_time=time.time(), **facts))

    def log(_: sa.Connection) -> None:
        logger.info("%s %s", action, facts["resource"], extra=facts)

    sa.event.listen(connection, "commit", log, once=True)


def differences(before: Message, after: Message) -> str:
    """The fields that differ. Only numbers are quoted, since a text may be a prompt."""
    return "; ".join(_differences(before, after, ""))


def _differences(before: Message, after: Message, prefix: str) -> Iterator[str]:
    for field in before.DESCRIPTOR.fields:
        name, old, new = prefix + field.name, getattr(before, field.name), getattr(after, field.name)
        if isinstance(old, Message):
            yield from _differences(old, new, f"{name}.")
        elif field.has_presence and before.HasField(field.name) != after.HasField(field.name):
            yield f"{name} {'cleared' if before.HasField(field.name) else 'set'}"
        elif old != new:
            yield f"{name} {old} to {new}" if isinstance(old, int | float) and not field.enum_type else name


class AuditLog:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def list(self, request: audit_pb2.ListAuditEventsRequest) -> audit_pb2.ListAuditEventsResponse:
        c, size = audit_events.c, resources.page_size(request.page_size)
        filters = ((c.caller, request.caller), (c.resource, request.resource))
        conditions = [column == _storable(wanted) for column, wanted in filters if wanted]
        if (before := number_in(request.page_token)) is not None:
            conditions.append(c.number < before)
        query = audit_events.select().where(*conditions).order_by(c.number.desc()).limit(size + 1)
        with self._engine.connect() as connection:
            rows, token = resources.page_of(
                connection.execute(query).all(), size, lambda row: str(row.number)
            )
        response = audit_pb2.ListAuditEventsResponse(next_page_token=token)
        for row in rows:
            event = response.events.add(
                caller=row.caller, action=row.action, resource=row.resource, detail=row.detail
            )
            event.create_time.FromMicroseconds(round(row.create_time * 1e6))
        return response


def _storable(text: str) -> str:
    return text[:_LONGEST].replace("\0", "?")
