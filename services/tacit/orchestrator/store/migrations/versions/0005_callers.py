"""Who changed what, who promoted, and the tokens that count against the ceilings."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "orchestrator_audit_events",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("caller", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("resource", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
    )
    op.create_index("orchestrator_audit_events_by_caller", "orchestrator_audit_events", ["caller", "number"])
    op.create_index(
        "orchestrator_audit_events_by_resource", "orchestrator_audit_events", ["resource", "number"]
    )
    op.create_table(
        "orchestrator_spending",
        sa.Column("account", sa.Text(), primary_key=True),
        sa.Column("spent", sa.BigInteger(), nullable=False),
        sa.Column("held", sa.BigInteger(), nullable=False),
    )
    op.add_column("orchestrator_runs", sa.Column("payer", sa.Text()))
    op.add_column("orchestrator_promotions", sa.Column("creator", sa.Text()))
