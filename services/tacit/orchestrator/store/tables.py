"""The orchestrator's SQL tables. Times are seconds since 1970; a `body` is a serialised protobuf message."""

from pathlib import Path

import sqlalchemy as sa

from tacit.runtime.database import open_database

metadata = sa.MetaData()

datasets = sa.Table(
    "orchestrator_datasets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
    # The mount that holds the pictures. Empty for an upload, whose pictures are in the picture store.
    sa.Column("mount", sa.Text, nullable=False),
    sa.Column("use_time", sa.Double, nullable=False),
)

items = sa.Table(
    "orchestrator_items",
    metadata,
    sa.Column("dataset_id", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("item_id", sa.Text, nullable=False),
    sa.Column("level", sa.Text, nullable=False),
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("cluster", sa.Text, nullable=False),
    sa.Column("question_key", sa.Text, nullable=False),
    sa.Column("picture_sha256", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("orchestrator_items_by_picture", "picture_sha256", "dataset_id"),
)

runs = sa.Table(
    "orchestrator_runs",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("request_id", sa.Text, unique=True),
    sa.Column("request_sha256", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("dataset_id", sa.Text, nullable=False),
    sa.Column("baseline", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("shots", sa.JSON, nullable=False),
    sa.Column("provenance", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    # Each start or resume is a new attempt, and work for an older one stops.
    sa.Column("attempt", sa.Integer, nullable=False),
    # How many chunks the run needs so far. A run with a precision raises it in stages.
    sa.Column("stage_end", sa.Integer, nullable=False),
    sa.Column("total", sa.Integer, nullable=False),
    sa.Column("done", sa.Integer, nullable=False),
    sa.Column("errors", sa.Integer, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("failure", sa.Text, nullable=False),
    sa.Column("pruned", sa.Boolean, nullable=False),
    sa.Column("create_time", sa.Double, nullable=False),
    sa.Column("end_time", sa.Double),
    # A tacit.v1.GateRules.
    sa.Column("rules", sa.LargeBinary),
    # Set when the run ends, and cleared once its notices are queued.
    sa.Column("unannounced", sa.Boolean),
    sa.Column("waiting_for", sa.Text),
    # The caller whose day its tokens count against. Null if no ceiling binds it.
    sa.Column("payer", sa.Text),
    sa.Index("orchestrator_runs_unannounced", "unannounced"),
    sa.Index("orchestrator_runs_by_state", "state"),
    sa.Index("orchestrator_runs_by_suite", "suite", "model", "number"),
)

chunks = sa.Table(
    "orchestrator_chunks",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("positions", sa.JSON, nullable=False),
    sa.Column("answers_through", sa.Integer, nullable=False),
    sa.Column("medium_items_through", sa.Integer, nullable=False),
    sa.Column("ends_cluster", sa.Boolean, nullable=False),
    # What holds the chunk up while it is being asked. See waits.py.
    sa.Column("wait", sa.JSON(none_as_null=True)),
)

# Only for a run that asks until its verdict is known.
stages = sa.Table(
    "orchestrator_stages",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    # A tacit.v1.BaselineAnswers.
    sa.Column("baseline", sa.LargeBinary),
    # For each rung that has passed: the first chunk without it, its shot count and its level.
    sa.Column("passed", sa.JSON, nullable=False),
)

models = sa.Table(
    "orchestrator_models",
    metadata,
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("addresses", sa.JSON, nullable=False),
    sa.Column("from_settings", sa.Boolean, nullable=False),
)

suites = sa.Table(
    "orchestrator_suites",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("ticks_started", sa.Integer, nullable=False),
    sa.Column("ticks_skipped", sa.Integer, nullable=False),
    sa.Column("ticks_failed", sa.Integer, nullable=False),
    sa.Column("tick_failure", sa.Text, nullable=False),
    sa.Column("create_time", sa.Double, nullable=False),
    # When what it asks last changed. The baseline "first" is the first success since then.
    sa.Column("change_time", sa.Double, nullable=False),
)

promotions = sa.Table(
    "orchestrator_promotions",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("previous", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("create_time", sa.Double, nullable=False),
    # Null while it holds, which is so for at most one of each suite and model.
    sa.Column("end_time", sa.Double),
    # It ended because the suite asks something else now, so the model is still to be gated.
    sa.Column("lapsed", sa.Boolean, nullable=False),
    sa.Column("creator", sa.Text),
)

audit_events = sa.Table(
    "orchestrator_audit_events",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("resource", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("create_time", sa.Double, nullable=False),
    sa.Index("orchestrator_audit_events_by_caller", "caller", "number"),
    sa.Index("orchestrator_audit_events_by_resource", "resource", "number"),
)

# Tokens, for each run and each caller's day that has a ceiling.
spending = sa.Table(
    "orchestrator_spending",
    metadata,
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("spent", sa.BigInteger, nullable=False),
    # Set aside for calls that have not returned.
    sa.Column("held", sa.BigInteger, nullable=False),
)

# The gate that each deployment is waiting for.
gates = sa.Table(
    "orchestrator_gates",
    metadata,
    sa.Column("deployment", sa.Text, primary_key=True),
    sa.Column("request_sha256", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text, nullable=False),
    sa.Column("poll_time", sa.Double, nullable=False),
)

replicas = sa.Table(
    "orchestrator_replicas",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("beat", sa.Double, nullable=False),
)


def open_store(url: str, silence_seconds: float = 60) -> sa.Engine:
    migrations = Path(__file__).with_name("migrations")
    return open_database(url, migrations, "orchestrator_schema_version", silence_seconds, metadata)
