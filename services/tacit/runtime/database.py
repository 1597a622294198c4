"""Opens a service's SQL store, SQLite or PostgreSQL, and migrates it."""

import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from tacit.core.installing import UPGRADE, install_advice
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

_URL_FORMS = "use sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE"
# Without keepalives, a query to a server whose machine has gone would wait for hours.
POSTGRES_CONNECT_ARGS = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


def open_database(
    url: str,
    migrations: Path,
    version_table: str,
    silence_seconds: float = 60,
    tables: sa.MetaData | None = None,
) -> sa.Engine:
    """Connect and migrate. Services that share a database each have their own version table.

    PostgreSQL ends a transaction that is idle for `silence_seconds`, freeing a dead replica's locks.
    An empty SQLite file gets today's `tables` at once, since Alembic is slow to import.
    """
    engine = _create_engine(url, silence_seconds)
    latest = max(path.name.partition("_")[0] for path in migrations.glob("versions/[0-9]*.py"))
    version = sa.Table(
        version_table, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
    )
    try:
        with engine.begin() as connection:
            _lock_for_migration(connection, version_table)
            present = sa.inspect(connection).get_table_names()
            if tables and not present and engine.dialect.name == "sqlite":
                tables.create_all(connection, checkfirst=False)
                version.create(connection)
                connection.execute(version.insert().values(version_num=latest))
            elif version_table not in present or connection.scalar(version.select()) != latest:
                _migrate(connection, migrations, version_table)
    except FailedPreconditionError:
        engine.dispose()
        raise
    return engine


def _migrate(connection: sa.Connection, migrations: Path, version_table: str) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"version_table": version_table, "connection": connection})
    config.set_main_option("script_location", str(migrations).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise FailedPreconditionError(
            f"the database was written by a newer Tacit ({error}); {UPGRADE}"
        ) from None


def run_migrations() -> None:
    """The body of each service's Alembic env.py."""
    from alembic import context

    attributes = context.config.attributes
    context.configure(
        connection=attributes["connection"], version_table=attributes["version_table"], render_as_batch=True
    )
    with context.begin_transaction():
        context.run_migrations()


def upsert_for(engine: sa.Engine) -> "Callable[[sa.Table], postgresql.Insert | sqlite.Insert]":
    """The dialect's `insert`, which has `on_conflict_do_*`."""
    return import_module(f"sqlalchemy.dialects.{engine.dialect.name}").insert  # type: ignore[no-any-return]


def sqlite_engine(url: sa.URL) -> sa.Engine:
    Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    connect_args = {"timeout": 60, "isolation_level": "IMMEDIATE"}
    engine = sa.create_engine(url, connect_args=connect_args, hide_parameters=True)
    sa.event.listen(engine, "connect", _tune_sqlite)
    return engine


def _create_engine(url: str, silence_seconds: float) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidArgumentError(f"database_url is not a URL; {_URL_FORMS}") from None
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return _postgres_engine(parsed, silence_seconds)
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise InvalidArgumentError(f"database_url is not supported; {_URL_FORMS}")
    return sqlite_engine(parsed)


def _postgres_engine(url: sa.URL, silence_seconds: float) -> sa.Engine:
    try:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=POSTGRES_CONNECT_ARGS,
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError:
        raise InvalidArgumentError(f"PostgreSQL needs a driver; {install_advice('postgres')}") from None

    def limit_silence(connection: Any, _record: object) -> None:
        connection.execute(f"SET idle_in_transaction_session_timeout = {round(silence_seconds * 1000)}")
        connection.commit()

    sa.event.listen(engine, "connect", limit_silence)
    return engine


def _tune_sqlite(connection: Any, _record: object) -> None:
    # With a write-ahead log, readers never block the writer, and a killed process loses no commit.
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")
    connection.execute("PRAGMA foreign_keys=ON")


def _lock_for_migration(connection: sa.Connection, version_table: str) -> None:
    """Make the migration one transaction, which only one replica runs at a time."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(version_table.encode()))))
    else:
        # The driver would otherwise commit each CREATE TABLE by itself.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
