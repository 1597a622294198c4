"""Which inference addresses serve each model alias."""

import re
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from tacit.orchestrator.store import audit, tables
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import (
    AlreadyExistsError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
)
from tacit.runtime.resources import check_label, choices
from tacit.v1 import orchestrator_pb2

_ADDRESS = re.compile(r"(?!unix:|unix-abstract:|vsock:)([A-Za-z0-9_.-]{1,253}|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}")
_MAX_ADDRESSES = 64


class ModelRegistry:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def apply_settings(self, models: Mapping[str, Sequence[str]]) -> None:
        """Make the models that come from settings match them."""
        for alias, addresses in models.items():
            _check(alias, addresses)
        c = tables.models.c
        with self._engine.begin() as connection:
            connection.execute(tables.models.delete().where(c.from_settings, c.alias.not_in(models)))
            for alias, addresses in sorted(models.items()):
                values = {"addresses": list(addresses), "from_settings": True}
                insert = upsert_for(self._engine)(tables.models).values(alias=alias, **values)
                connection.execute(insert.on_conflict_do_update(index_elements=["alias"], set_=values))

    def all(self) -> list[orchestrator_pb2.Model]:
        with self._engine.connect() as connection:
            return [
                orchestrator_pb2.Model(name=f"models/{row.alias}", **row._asdict())
                for row in connection.execute(tables.models.select())
            ]

    def get(self, alias: str) -> orchestrator_pb2.Model:
        models = {model.alias: model for model in self.all()}
        if alias not in models:
            raise NotFoundError(
                f"model: {alias[:80]!r} is not registered; add it with `tacit models add`, "
                f"or name one of: {choices(alias, models)}"
            )
        return models[alias]

    def add(self, alias: str, addresses: Sequence[str]) -> orchestrator_pb2.Model:
        _check(alias, addresses)
        insert = upsert_for(self._engine)(tables.models).on_conflict_do_nothing()
        with self._engine.begin() as connection:
            added = insert.values(alias=alias, addresses=list(addresses), from_settings=False)
            if connection.scalar(added.returning(tables.models.c.alias)):
                audit.record(connection, "register", f"models/{alias}", ", ".join(addresses))
        model = self.get(alias)
        if list(model.addresses) != list(addresses):
            raise AlreadyExistsError(f"the model {alias!r} has other addresses; remove it first")
        return model

    def remove(self, alias: str) -> None:
        if self.get(alias).from_settings:
            raise FailedPreconditionError(
                f"the model {alias!r} comes from the server's settings; remove it there"
            )
        with self._engine.begin() as connection:
            if connection.execute(tables.models.delete().filter_by(alias=alias)).rowcount:
                audit.record(connection, "delete", f"models/{alias}")


def _check(alias: str, addresses: Sequence[str]) -> None:
    check_label("alias", alias)
    if not 1 <= len(addresses) <= _MAX_ADDRESSES or not all(map(_ADDRESS.fullmatch, addresses)):
        raise InvalidArgumentError(
            f"addresses of {alias!r}: give 1 to {_MAX_ADDRESSES} inference services, each as HOST:PORT"
        )
