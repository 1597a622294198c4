"""A project's SQLite file. Every write is committed before it returns."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.dialects.sqlite import insert

from tacit.builder.drafts import Attempt, BlindAnswer, Finding, Picture, Question, ReviewDecision, Search
from tacit.core.moved import moved_names
from tacit.runtime.database import open_database
from tacit.runtime.errors import FailedPreconditionError

T = TypeVar("T")

_DRAFTS = sa.table("drafts", *map(sa.column, ("number", "kind", "id", "body")))
_CHANGES = sa.table("changes", sa.column("number"), sa.column("decision"))


class Row(NamedTuple, Generic[T]):
    number: int
    record: T
    undone: bool


def _changes_since(version: int) -> sa.Select[tuple[int | None]]:
    return sa.select(_CHANGES.c.decision).where(_CHANGES.c.number > version)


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

    def add_at(self, version: int, record: T) -> bool:
        """Adds nothing if anyone has decided anything since that version of the store."""
        body = sa.literal(self._json.dump_json(record).decode())
        row = sa.select(body).where(~_changes_since(version).where(_CHANGES.c.decision.is_not(None)).exists())
        with self._engine.begin() as connection:
            return bool(connection.execute(sa.insert(self._table).from_select(["body"], row)).rowcount)

    def all(self) -> list[T]:
        return [row.record for row in self.rows() if not row.undone]

    def rows(self, *conditions: sa.ColumnElement[bool]) -> list[Row[T]]:
        """The undone ones too."""
        query = sa.select(self._table).where(*conditions).order_by(self._table.c.number)
        with self._engine.connect() as connection:
            rows = connection.execute(query)
            return [Row(number, self._json.validate_json(body), undone) for number, body, undone in rows]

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
        self.findings = KeyedRecords(self._engine, "finding", Finding)
        self.attempts = Log(self._engine, "attempts", Attempt)
        self.decisions = Log(self._engine, "decisions", ReviewDecision)
        self.blind_answers = Log(self._engine, "blind_answers", BlindAnswer)

    def version(self) -> int:
        """It rises with every change to a draft, an attempt or a decision, by any process."""
        with self._engine.connect() as connection:
            return connection.scalar(sa.select(sa.func.max(_CHANGES.c.number))) or 0

    def decided_since(self, version: int) -> list[Row[ReviewDecision]] | None:
        """The decisions made or undone since then. None if anything else has changed too."""
        numbers = _changes_since(version)
        with self._engine.connect() as connection:
            if connection.scalar(sa.select(numbers.where(_CHANGES.c.decision.is_(None)).exists())):
                return None
        return self.decisions.rows(sa.column("number").in_(numbers))

    def close(self) -> None:
        self._engine.dispose()


__getattr__ = moved_names(__name__)
