"""The record of promotions, the gates of deployments, and which ended runs have still to be announced."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "orchestrator_promotions",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("suite", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("previous", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.Column("end_time", sa.Double()),
        sa.Column("lapsed", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "orchestrator_gates",
        sa.Column("deployment", sa.Text(), primary_key=True),
        sa.Column("request_sha256", sa.Text(), nullable=False),
        sa.Column("request_id", sa.Text(), nullable=False),
        sa.Column("poll_time", sa.Double(), nullable=False),
    )
    op.add_column("orchestrator_runs", sa.Column("unannounced", sa.Boolean()))
    op.create_index("orchestrator_runs_unannounced", "orchestrator_runs", ["unannounced"])
