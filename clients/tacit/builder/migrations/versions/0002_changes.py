"""A journal of changes, so that the review page reads only what is new."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_WATCHED = {
    "decisions": ("INSERT", "UPDATE"),
    "drafts": ("INSERT", "UPDATE", "DELETE"),
    "attempts": ("INSERT",),
}


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("decision", sa.Integer, comment="NULL for a change to anything else"),
    )
    for table, events in _WATCHED.items():
        decision = "NEW.number" if table == "decisions" else "NULL"
        for event in events:
            op.execute(
                f"CREATE TRIGGER {table}_{event.lower()} AFTER {event} ON {table} "
                f"BEGIN INSERT INTO changes (decision) VALUES ({decision}); END"
            )
