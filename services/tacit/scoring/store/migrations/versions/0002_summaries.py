"""A summary of each report. Those of older reports are written when they are first asked for."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "scoring_summaries",
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("scoring_runs.id"), primary_key=True),
        sa.Column("summary", sa.LargeBinary(), nullable=False),
    )
