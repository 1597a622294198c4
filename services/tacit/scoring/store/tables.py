"""Today's tables. A change here needs a migration; a test compares the two."""

import sqlalchemy as sa

metadata = sa.MetaData()

# Byte order, so that both databases list answers in one order whatever the locale.
_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

runs = sa.Table(
    "scoring_runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("baseline", sa.Text, nullable=False),
    # A ScoringRun, as JSON. The columns above repeat what queries need from it.
    sa.Column("record", sa.Text, nullable=False),
)

reports = sa.Table(
    "scoring_reports",
    metadata,
    sa.Column("run_id", sa.Integer, sa.ForeignKey("scoring_runs.id"), primary_key=True),
    # A succeeded run's Report and its BaselineCheck, as JSON. They never change.
    sa.Column("report", sa.Text, nullable=False),
    sa.Column("baseline_check", sa.Text),
)

summaries = sa.Table(
    "scoring_summaries",
    metadata,
    sa.Column("run_id", sa.Integer, sa.ForeignKey("scoring_runs.id"), primary_key=True),
    # A tacit.v1.RunSummary of its report. A list reads these, and not reports hundreds of times their size.
    sa.Column("summary", sa.LargeBinary, nullable=False),
)

# The run that /metrics shows for each set of labels.
series = sa.Table(
    "scoring_series",
    metadata,
    sa.Column("suite", sa.Text, primary_key=True),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("dataset", sa.Text, primary_key=True),
    # Empty for the plain benchmark.
    sa.Column("variation", sa.Text, primary_key=True),
    sa.Column("run_id", sa.Integer, sa.ForeignKey("scoring_runs.id"), nullable=False),
    sa.Column("end_seconds", sa.Double, nullable=False),
)

# Items and answers have no foreign keys, which PostgreSQL would check row by row.
items = sa.Table(
    "scoring_items",
    metadata,
    sa.Column("run_id", sa.Integer, primary_key=True),
    sa.Column("item_id", _KEY, primary_key=True),
    # A variant may show the options in another order.
    sa.Column("variant", _KEY, primary_key=True),
    # A tacit.v1.Item, as shown.
    sa.Column("item", sa.LargeBinary, nullable=False),
)

answers = sa.Table(
    "scoring_answers",
    metadata,
    sa.Column("run_id", sa.Integer, primary_key=True),
    sa.Column("item_id", _KEY, primary_key=True),
    sa.Column("shots", sa.Integer, primary_key=True),
    sa.Column("variant", _KEY, primary_key=True),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("choice", sa.Text),
    sa.Column("role", sa.Text),
    sa.Column("letter_mass", sa.Double),
    # A tacit.v1.Reply. Bytes, because a model may write a NUL, which PostgreSQL's text cannot hold.
    sa.Column("reply", sa.LargeBinary, nullable=False),
    # UTF-8, as bytes for the same reason.
    sa.Column("deciding_sentence", sa.LargeBinary),
    sa.Column("explicit_toxicity", sa.Double),
    sqlite_with_rowid=False,
)
