"""Drafts, attempts, decisions and blind answers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "drafts",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.UniqueConstraint("kind", "id"),
    )
    for log in ("attempts", "decisions", "blind_answers"):
        op.create_table(
            log,
            sa.Column("number", sa.Integer, primary_key=True),
            sa.Column("body", sa.Text, nullable=False),
            sa.Column("undone", sa.Boolean, nullable=False, server_default=sa.false()),
        )
