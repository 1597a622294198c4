"""A project's SQLite file. Every write is committed before it returns."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Generic, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.dialects.sqlite import insert

from tacit.builder.drafts import Attempt, BlindAnswer, Picture, Question, ReviewDecision, Search
from tacit.core.moved import moved_names
from tacit.runtime.database import open_database
from tacit.runtime.errors import FailedPreconditionError

T = TypeVar("T")

_DRAFTS = sa.table("drafts", *map(sa.column, ("number", "kind", "id", "body")))


class Log(Generic[T]):
    """Append-only records. An undone one is marked, not deleted."""

    def __init__(self, engine: sa.Engine, name: str, record: type[T]) -> None:
        self._engine = engine
        self._table = sa.table(name, sa.column("number"), sa.column("body"), sa.column("undone", sa.Boolean))
        self._json = TypeAdapter(record)

    def add(self, records: Iterable[T]) -> None:
        if rows := [{"body": self._json.dump_json(record).decode()} for record in records]:
            with self._engine.begin() as connection:
                connection.execute(sa.insert(self._table), rows)

    def all(self) -> list[T]:
        columns = self._table.c
        with self._engine.connect() as connection:
            bodies = connection.scalars(
                sa.select(columns.body).where(~columns.undone).order_by(columns.number)
            )
            return [self._json.validate_json(body) for body in bodies]

    def undo(self, reviewer: str) -> T | None:
        """Takes back this reviewer's latest record, and returns it."""
        columns = self._table.c
        is_theirs = sa.func.json_extract(columns.body, "$.reviewer") == reviewer
        latest = sa.select(sa.func.max(columns.number)).where(is_theirs, ~columns.undone).correlate(None)
        change = sa.update(self._table).where(columns.number == latest.scalar_subquery()).values(undone=True)
        with self._engine.begin() as connection:
            body = connection.scalar(change.returning(columns.body))
        return None if body is None else self._json.validate_json(body)


class KeyedRecords(Generic[T]):
    """Records by id, in the order in which they were first put."""

    def __init__(self, engine: sa.Engine, kind: str, record: type[T]) -> None:
        self._engine = engine
        self._kind = kind
        self._json = TypeAdapter(record)

    def put(self, record_id: str, record: T) -> None:
        body = self._json.dump_json(record).decode()
        row = insert(_DRAFTS).values(kind=self._kind, id=record_id, body=body)
        with self._engine.begin() as connection:
            connection.execute(row.on_conflict_do_update(index_elements=["kind", "id"], set_={"body": body}))

    def remove(self, record_ids: Collection[str]) -> None:
        with self._engine.begin() as connection:
            for record_id in record_ids:
                connection.execute(sa.delete(_DRAFTS).filter_by(kind=self._kind, id=record_id))

    def all(self) -> dict[str, T]:
        query = sa.select(_DRAFTS.c.id, _DRAFTS.c.body).filter_by(kind=self._kind).order_by(_DRAFTS.c.number)
        with self._engine.connect() as connection:
            return {row.id: self._json.validate_json(row.body) for row in connection.execute(query)}


class Store:
    def __init__(self, path: Path) -> None:
        url = sa.URL.create("sqlite", database=str(path.absolute())).render_as_string()
        try:
            self._engine = open_database(
                url, Path(__file__).with_name("migrations"), "builder_schema_version"
            )
        except sa.exc.DatabaseError as error:
            raise FailedPreconditionError(
                f"{path}: {error.orig}; check that it can be written, or restore it from a copy"
            ) from None
        self.questions = KeyedRecords(self._engine, "question", Question)
        self.pictures = KeyedRecords(self._engine, "picture", Picture)
        self.searches = KeyedRecords(self._engine, "search", Search)
        self.attempts = Log(self._engine, "attempts", Attempt)
        self.decisions = Log(self._engine, "decisions", ReviewDecision)
        self.blind_answers = Log(self._engine, "blind_answers", BlindAnswer)

    def close(self) -> None:
        self._engine.dispose()


__getattr__ = moved_names(__name__)
