"""Counts tokens against ceilings, in the database, so that all runs and replicas share one count."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import sqlalchemy as sa

from tacit.orchestrator.store.tables import spending
from tacit.runtime.database import upsert_for
from tacit.runtime.errors import ResourceExhaustedError


class Ceiling(NamedTuple):
    account: str
    tokens: int
    refusal: str
    """What to say once it is reached."""


class Hold(NamedTuple):
    calls: int
    """How many of the calls may be made now. With 0, other calls hold the room that is left."""
    tightest: Ceiling
    spent: int
    """Under the tightest ceiling."""


class SpendingStore:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def hold(self, ceilings: Sequence[Ceiling], amounts: Sequence[int], price: int) -> Hold:
        """Set aside the most that each call may cost, for as many as fit.

        `price` is what the first is likely to cost. Raises if not even that is left.
        """
        rooms = []
        with self._engine.begin() as connection:
            # Adding nothing locks the row. The order is fixed, so that no two transactions deadlock.
            for ceiling in sorted(ceilings):
                spent, held = self._add(connection, ceiling, 0, 0)
                if spent + price > ceiling.tokens:
                    raise ResourceExhaustedError(ceiling.refusal)
                room = ceiling.tokens - spent - held
                # Close to a ceiling, calls go one at a time.
                rooms.append((room if held else max(room, amounts[0]), ceiling, spent))
            room, tightest, spent = min(rooms)
            if calls := bisect_right(list(accumulate(amounts)), room):
                for ceiling in ceilings:
                    self._add(connection, ceiling, 0, sum(amounts[:calls]))
        return Hold(calls, tightest, spent)

    def settle(self, ceilings: Sequence[Ceiling], held: int, spent: int) -> None:
        """Replace what was set aside for some calls with what they cost."""
        with self._engine.begin() as connection:
            for ceiling in sorted(ceilings):
                self._add(connection, ceiling, spent, -held)

    def _add(self, connection: sa.Connection, ceiling: Ceiling, spent: int, held: int) -> tuple[int, int]:
        c = spending.c
        upsert = (
            upsert_for(self._engine)(spending)
            .values(account=ceiling.account, spent=spent, held=held)
            .on_conflict_do_update(
                index_elements=[c.account], set_={"spent": c.spent + spent, "held": c.held + held}
            )
        )
        row = connection.execute(upsert.returning(c.spent, c.held)).one()
        return row.spent, row.held
