"""What the store needs from a database, whichever it is."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Generic, TypeVar, cast, overload

from veille.util.frozen import build

Row = tuple[Any, ...]
Codec = tuple[Callable[[Any], Any], Callable[[Any], Any]]  # to a column, and back
T = TypeVar("T")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class _RehearsalOverError(Exception):
    """Rolls a rehearsal back."""


class Database(ABC):
    """A database with one connection for each thread. Statements mark their parameters with `?`.

    A failure of the database is raised as `StoreError`.
    """

    NAME: ClassVar[str]
    # How this database spells the column types that migrations write as {bytes} and {serial}.
    TYPES: ClassVar[Mapping[str, str]]
    SHARED: ClassVar[bool] = False  # between homes

    def __init__(self) -> None:
        self._local = threading.local()

    @abstractmethod
    def all(self, sql: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def execute(self, sql: str, *values: object) -> int:
        """Run a statement, and return how many rows it changed."""

    @abstractmethod
    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _begin(self, durable: bool) -> None:
        """Start a transaction that excludes every other writer until it ends."""

    @abstractmethod
    def _roll_back(self, savepoint: str | None) -> None:
        """Undo the transaction or a part of it, unless the database already has."""

    def _commit(self) -> None:
        self.execute("COMMIT")

    def spelled(self, migration: str) -> str:
        """A migration's script as this database needs it."""
        return migration.format_map(self.TYPES)

    def one(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.all(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        row = self.one(sql, *values)
        return row[0] if row else None

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """All or nothing, and one writer at a time: what is read inside still holds at the end.

        An inner transaction is a savepoint. One that is not `durable` does not wait for the disk, so a
        power cut may undo it, whole.
        """
        depth: int = getattr(self._local, "depth", 0)
        savepoint = f"level{depth}" if depth else None
        if savepoint:
            self.execute(f"SAVEPOINT {savepoint}")
        else:
            self._begin(durable)
        self._local.depth = depth + 1
        try:
            yield
            if savepoint:
                self.execute(f"RELEASE SAVEPOINT {savepoint}")
            else:
                self._commit()
        except BaseException:
            self._roll_back(savepoint)
            raise
        finally:
            self._local.depth = depth

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """A transaction that is always undone: it shows what a change would do, by making it."""
        with suppress(_RehearsalOverError), self.transaction():
            yield
            raise _RehearsalOverError


@overload
def stamp(time: datetime) -> int: ...
@overload
def stamp(time: datetime | None) -> int | None: ...
def stamp(time: datetime | None) -> int | None:
    """A time as it is stored: microseconds since 1970, which every database sorts alike."""
    return None if time is None else (time - _EPOCH) // _MICROSECOND


@overload
def moment(stored: int) -> datetime: ...
@overload
def moment(stored: int | None) -> datetime | None: ...
def moment(stored: int | None) -> datetime | None:
    """The inverse of `stamp`, in UTC."""
    return None if stored is None else _EPOCH + stored * _MICROSECOND


def marks(count: int) -> str:
    """`?, ?, ?` for a list of parameters."""
    return ", ".join("?" * count)


class Columns(Generic[T]):
    """Maps rows to a record and back. `names` lists its fields in a row's order, as a SELECT would.

    Times are converted. Any other field that is not stored as it is needs a codec.
    """

    def __init__(self, record: type[T], names: str, **codecs: Codec) -> None:
        self._record = record
        self._fields = [sys.intern(name) for name in names.split(", ")]  # as keywords, these match at once
        self.names, self.marks = names, marks(len(self._fields))
        times = {each.name for each in fields(cast(Any, record)) if each.type in (datetime, datetime | None)}
        self._codecs = {name: (stamp, moment) for name in self._fields if name in times} | codecs

    def row(self, record: T) -> Row:
        values = {name: getattr(record, name) for name in self._fields}
        for name, (write, _) in self._codecs.items():
            values[name] = write(values[name])
        return tuple(values.values())

    def read(self, row: Row) -> T:
        values = dict(zip(self._fields, row, strict=True))
        for name, (_, read) in self._codecs.items():
            values[name] = read(values[name])
        return build(self._record, values)

    def all(self, db: Database, sql: str, *values: object) -> list[T]:
        return [self.read(row) for row in db.all(sql, *values)]

    def one(self, db: Database, sql: str, *values: object) -> T | None:
        return next(iter(self.all(db, sql, *values)), None)
