"""A new SQLite file skips the migrations, so it must come out as they would make it."""

from pathlib import Path

import pytest
import sqlalchemy as sa

from tacit.orchestrator.store import tables as orchestrator
from tacit.runtime.database import open_database
from tacit.scoring.store import tables as scoring


def schema_of(engine):
    found = sa.MetaData()
    found.reflect(engine)
    schema = {
        name: (
            {
                (c.name, str(c.type), c.nullable, c.server_default and str(c.server_default.arg))
                for c in table.c
            },
            [column.name for column in table.primary_key],
            {(index.name, index.unique, *index.columns.keys()) for index in table.indexes},
            {(key.parent.name, key.target_fullname, key.ondelete) for key in table.foreign_keys},
            {tuple(each["column_names"]) for each in sa.inspect(engine).get_unique_constraints(name)},
        )
        for name, table in found.tables.items()
    }
    with engine.connect() as connection:
        statements = connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all()
        version = connection.scalar(found.tables["version"].select())
    engine.dispose()
    words = ("AUTOINCREMENT", "WITHOUT ROWID", "TRIGGER", "WHERE")
    return (
        schema,
        version,
        {(name, word) for name, sql in statements for word in words if word in (sql or "")},
    )


@pytest.mark.parametrize("store", [orchestrator, scoring])
def test_todays_tables_are_what_the_migrations_make(store, tmp_path):
    migrations = Path(store.__file__).with_name("migrations")
    migrated = open_database(f"sqlite:///{tmp_path}/old", migrations, "version")
    created = open_database(f"sqlite:///{tmp_path}/new", migrations, "version", tables=store.metadata)
    assert schema_of(created) == schema_of(migrated)
