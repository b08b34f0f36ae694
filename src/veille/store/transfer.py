"""Copy a whole SQLite store into PostgreSQL. The tables are asked of the source, so none is forgotten."""

from bisect import bisect
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import accumulate

from veille.errors import ConflictError, StoreError
from veille.store.database import Database, Row, marks
from veille.store.opening import migrate

BATCH_ROWS = 500
BATCH_BYTES = 8 << 20

# Without SQLite's own, and those of its full-text index: PostgreSQL builds its own from `archive`.
TABLES = (
    "SELECT name FROM sqlite_master WHERE type = 'table'"
    " AND name NOT LIKE 'sqlite_%' AND name NOT LIKE 'archive_index%'"
)

_SEEDED = ("migrations", "housekeeping")  # a new store already has rows in these
_DERIVED = ("memory_bases",)  # and any home that has looked at it, in this


def copy_all(source: Database, target: Database) -> dict[str, int]:
    """Return the number of rows in each table. `source` must be opened to read, and is used up."""
    source.execute("BEGIN")  # one view of every table
    tables = _tables(source)
    with target.transaction():
        migrate(target)
        _require_empty(target, tables)
        copied = {table: _copy_table(source, target, table) for table in tables}
        for table, last in source.all("SELECT name, seq FROM sqlite_sequence"):
            # Not the highest id that is left: the id of a deleted row is never given again.
            key = source.value("SELECT name FROM pragma_table_info(?) WHERE pk = 1", table)
            target.all("SELECT setval(pg_get_serial_sequence(?, ?), ?, false)", table, key, last + 1)
    return copied


def _tables(source: Database) -> list[str]:
    """Each after those that it refers to."""
    names = source.all(TABLES)
    parents = 'SELECT "table" FROM pragma_foreign_key_list(?) WHERE "table" <> ?'
    graph = {name: [parent for (parent,) in source.all(parents, name, name)] for (name,) in names}
    return list(TopologicalSorter(graph).static_order())


def _require_empty(target: Database, tables: list[str]) -> None:
    for table in sorted(tables, key=lambda name: name != "jobs"):
        if table not in _SEEDED + _DERIVED and target.one(f'SELECT 1 FROM "{table}" LIMIT 1'):
            raise ConflictError(
                f"That database already holds {table.replace('_', ' ')}",
                "Copy into a new database. Nothing was changed.",
            )


def _copy_table(source: Database, target: Database, table: str) -> int:
    columns = [f'"{name}"' for (name,) in source.all("SELECT name FROM pragma_table_info(?)", table)]
    insert = f'INSERT INTO "{table}" ({", ".join(columns)}) VALUES ({marks(len(columns))})'
    target.execute(f'DELETE FROM "{table}"')
    for batch in _batches(source, table, columns):
        target.execute_many(insert, batch)
    had, has = (int(db.value(f'SELECT COUNT(*) FROM "{table}"')) for db in (source, target))
    if had != has:
        raise StoreError(f"{has:,} of the {had:,} rows of '{table}' arrived", "Nothing was kept. Try again.")
    return has


def _batches(source: Database, table: str, columns: list[str]) -> Iterator[list[Row]]:
    """Bounded by size too, since a row may be a whole page."""
    rest = f'FROM "{table}" WHERE rowid >= ? ORDER BY rowid LIMIT ?'
    weight = " + ".join(f"COALESCE(LENGTH({column}), 0)" for column in columns)
    start = -(2**63)
    while sizes := source.all(f"SELECT rowid, {weight} {rest}", start, BATCH_ROWS):
        while sizes:
            count = max(1, bisect(list(accumulate(size for _, size in sizes)), BATCH_BYTES))
            yield source.all(f"SELECT {', '.join(columns)} {rest}", start, count)
            start, sizes = sizes[count - 1][0] + 1, sizes[count:]
