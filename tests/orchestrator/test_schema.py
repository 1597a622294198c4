import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tacit.orchestrator.store.tables import metadata, open_store


@pytest.mark.parametrize("dialect", ["sqlite", pytest.param("postgresql", marks=pytest.mark.external)])
def test_the_migrations_make_the_tables_that_the_code_uses(dialect, tmp_path, request):
    url = f"sqlite:///{tmp_path}/db" if dialect == "sqlite" else request.getfixturevalue("postgres_url")
    engine = open_store(url)
    with engine.connect() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "orchestrator_schema_version"}
        )
        assert compare_metadata(context, metadata) == []
    engine.dispose()
