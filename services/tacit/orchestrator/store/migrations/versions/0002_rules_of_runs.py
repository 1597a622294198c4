"""The rules that a run's verdict holds it to."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("orchestrator_runs", sa.Column("rules", sa.LargeBinary()))
