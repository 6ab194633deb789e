"""The journal of a stored campaign: one table, to which rows are only ever added."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Self

import sqlalchemy as sa

from raterwise.campaign.events import Event, Settings, StoreError
from raterwise.campaign.ledger import Journal, Ledger
from raterwise.campaign.store import codec
from raterwise.campaign.store.database import Database, locate
from raterwise.campaign.store.schema import EVENTS, FORMAT, migrate, stored_format
from raterwise.errors import InputError

_ROWS_PER_READ = 20_000
_START = (0, 0.0)

_seq = EVENTS.c.seq
_LAST = sa.select(_seq, EVENTS.c.at).order_by(_seq.desc()).limit(sa.literal_column("1"))
_WHEN = sa.select(EVENTS.c.at).where(_seq == sa.bindparam("seq"))
_STRETCH = _seq > sa.bindparam("after"), _seq <= sa.bindparam("upto")
_kind, _body = EVENTS.c.kind, EVENTS.c.body
_OTHERS = sa.select(_kind, _body).where(*_STRETCH, _kind != codec.MOVES).order_by(_seq)
_moves = sa.select(_seq, _body).where(*_STRETCH, _kind == codec.MOVES).order_by(_seq).subquery()
# The database joins the rows of moves, many times faster than Python could fetch them. SQLite keeps
# the order of the subquery, and before 3.44 takes no order in an aggregate.
_joined = sa.func.aggregate_strings(_moves.c.body, "")
_JOINED = {
    "sqlite": sa.select(sa.func.count(), _joined),
    "postgresql": sa.select(sa.func.count(), _joined.aggregate_order_by(_moves.c.seq)),
}
_INSERT = sa.insert(EVENTS)


class StoredJournal(Journal):
    """Events take effect in the ledger at once, and are written together as a transaction ends.

    If that fails or is interrupted, the ledger is built again from whatever the store holds. So a
    commit whose outcome is unknown, as when a connection drops, needs no special care.
    """

    def __init__(self, database: Database) -> None:
        self.database, self._lock, self._begun = database, threading.RLock(), False
        self._seen = _START
        """The number and the time of the last row that the ledger holds."""

    @classmethod
    def create(cls, store: str | PathLike[str], ledger: Ledger) -> Self:
        """Make the tables and write the first events, all or nothing."""
        rows = list(codec.encode([ledger.settings, *ledger.unsaved]))
        journal = cls(database := locate(store))
        database.claim()
        with _first_contact(), database.connected(writing=True) as connection:
            database.prepare(connection)
            if stored_format(connection, database.name) is not None:
                raise InputError(
                    f"{database.name} already holds a campaign, which is never overwritten: "
                    "open it, or choose another database or schema"
                )
            migrate(connection)
            journal._commit(connection, rows)
        journal._ledger, ledger.unsaved = ledger, []
        return journal

    @classmethod
    def open(cls, store: str | PathLike[str]) -> Self:
        """Find a store, and upgrade it if an older release wrote it."""
        database = locate(store)
        database.check_exists()
        with _first_contact():
            with database.connected(writing=False) as connection:
                found = stored_format(connection, database.name)
            if found is None:
                raise InputError(
                    f"{database.name} holds no campaign: check the name, or create one"
                )
            if found < FORMAT:
                with database.connected(writing=True) as connection:
                    try:
                        migrate(connection)
                    except (KeyError, TypeError, ValueError) as error:
                        raise cls(database)._damaged("an event is unreadable") from error
                    database.commit(connection)
        return cls(database)

    @contextmanager
    def begin(self, writing: bool = True) -> Iterator[Ledger]:
        """What was recorded is saved even if the block then raises: it may be a paid rating."""
        with self._lock:
            if self._begun:
                yield self._ledger
                return
            try:
                with self.database.connected(writing) as connection:
                    self._catch_up(connection)
                    try:
                        self._begun = True
                        yield self._ledger
                    finally:
                        events, self._ledger.unsaved, self._begun = self._ledger.unsaved, [], False
                        if events:
                            self._commit(connection, list(codec.encode(events)))
            except BaseException as error:
                if not isinstance(error, InputError):  # A refusal leaves nothing half done.
                    self._seen = _START
                raise

    def _catch_up(self, connection: sa.Connection) -> None:
        """Apply what others added meanwhile. The whole history begins with a new ledger."""
        if (last := connection.execute(_LAST).first()) is None:
            raise self._damaged("it has no events")
        if tuple(last) == self._seen:
            return
        seen, when = self._seen
        if connection.scalar(_WHEN, {"seq": seen}) != when:
            seen = 0  # A write failed, or the store was put back to an earlier state.
        for after in range(seen, last.seq, _ROWS_PER_READ):
            for event in self._read(connection, after, min(after + _ROWS_PER_READ, last.seq)):
                if isinstance(event, Settings):
                    self._ledger = Ledger(event)
                else:
                    self._ledger.check_stored(event)
                    self._ledger.apply(event)
        self._seen = last.seq, last.at

    def _read(self, connection: sa.Connection, after: int, upto: int) -> list[Event]:
        """A stretch of events. Its moves come last, which no other event depends on."""
        stretch = {"after": after, "upto": upto}
        others = connection.execute(_OTHERS, stretch).all()
        count, moves = connection.execute(_JOINED[connection.dialect.name], stretch).one()
        if len(others) + count != upto - after:
            raise self._damaged(f"an event from {after + 1} to {upto} is missing")
        try:
            events = [codec.decode(kind, body) for kind, body in others]
            return [*events, codec.decode(codec.MOVES, moves)] if count else events
        except (KeyError, TypeError, ValueError) as error:
            raise self._damaged(f"an event from {after + 1} to {upto} is unreadable") from error

    def _damaged(self, how: str) -> StoreError:
        return StoreError(f"the store {self.database.name} is damaged ({how}): restore a backup")

    def _commit(self, connection: sa.Connection, rows: list[tuple[str, str]]) -> None:
        now, seen = time.time(), self._seen[0]
        numbered = [
            {"seq": seq, "at": now, "kind": kind, "body": body}
            for seq, (kind, body) in enumerate(rows, seen + 1)
        ]
        connection.execute(_INSERT, numbered)
        self.database.commit(connection)
        self._seen = seen + len(rows), now

    def close(self) -> None:
        self.database.close()


@contextmanager
def _first_contact() -> Iterator[None]:
    """A store that fails from the start was most likely named wrongly."""
    try:
        yield
    except StoreError as error:
        raise InputError(str(error)) from error
