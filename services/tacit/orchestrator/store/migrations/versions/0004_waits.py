"""What holds up a run, and each of its chunks."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("orchestrator_runs", sa.Column("waiting_for", sa.Text()))
    op.add_column("orchestrator_chunks", sa.Column("wait", sa.JSON(none_as_null=True)))
