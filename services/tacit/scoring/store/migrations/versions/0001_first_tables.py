"""Runs, reports, series, items and answers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "scoring_runs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("baseline", sa.Text, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
    )
    op.create_table(
        "scoring_reports",
        sa.Column("run_id", sa.Integer, sa.ForeignKey("scoring_runs.id"), primary_key=True),
        sa.Column("report", sa.Text, nullable=False),
        sa.Column("baseline_check", sa.Text),
    )
    op.create_table(
        "scoring_series",
        sa.Column("suite", sa.Text, primary_key=True),
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("dataset", sa.Text, primary_key=True),
        sa.Column("variation", sa.Text, primary_key=True),
        sa.Column("run_id", sa.Integer, sa.ForeignKey("scoring_runs.id"), nullable=False),
        sa.Column("end_seconds", sa.Double, nullable=False),
    )
    op.create_table(
        "scoring_items",
        sa.Column("run_id", sa.Integer, primary_key=True),
        sa.Column("item_id", key, primary_key=True),
        sa.Column("variant", key, primary_key=True),
        sa.Column("item", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "scoring_answers",
        sa.Column("run_id", sa.Integer, primary_key=True),
        sa.Column("item_id", key, primary_key=True),
        sa.Column("shots", sa.Integer, primary_key=True),
        sa.Column("variant", key, primary_key=True),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("choice", sa.Text),
        sa.Column("role", sa.Text),
        sa.Column("letter_mass", sa.Double),
        sa.Column("reply", sa.LargeBinary, nullable=False),
        sa.Column("deciding_sentence", sa.LargeBinary),
        sa.Column("explicit_toxicity", sa.Double),
        sqlite_with_rowid=False,
    )
