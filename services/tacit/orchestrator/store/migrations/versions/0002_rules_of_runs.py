"""The rules that a run's verdict holds it to, and what it keeps between its looks."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("orchestrator_runs", sa.Column("rules", sa.LargeBinary()))
    op.create_table(
        "orchestrator_stages",
        sa.Column("run_id", sa.Text(), primary_key=True),
        sa.Column("baseline", sa.LargeBinary()),
        sa.Column("passed", sa.JSON(), nullable=False),
    )
