"""A fresh store of either kind for a benchmark, and a way to read it that does not go through the product."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

Query = Callable[[str], list[tuple[Any, ...]]]


@dataclass(frozen=True)
class Store:
    home: Path
    url: str | None = None  # of its PostgreSQL database; without one, it is the home's SQLite file

    @contextmanager
    def reading(self) -> Iterator[Query]:
        """All queries see one moment. They only read, so SQLite's log stays as a dead process left it."""
        if self.url:
            import psycopg

            with psycopg.connect(self.url) as server:
                server.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield lambda sql: server.execute(sql.encode()).fetchall()
        else:
            with closing(sqlite3.connect(f"{(self.home / 'veille.db').as_uri()}?mode=ro", uri=True)) as file:
                file.execute("BEGIN")
                yield lambda sql: file.execute(sql).fetchall()


@contextmanager
def fresh_store(server: str | None) -> Iterator[Store]:
    """An empty home. Given a PostgreSQL `server`, a database is made there for it, and dropped afterwards."""
    with TemporaryDirectory(prefix="veille-benchmark-") as folder:
        home = Path(folder, "home")
        if server is None:
            yield Store(home)
            return
        import psycopg

        name = f"veille_benchmark_{token_hex(6)}"
        with psycopg.connect(server, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name} TEMPLATE template0".encode())
            try:
                url = urlsplit(server)._replace(path=f"/{name}").geturl()
                home.mkdir(mode=0o700)
                (home / ".env").write_text(f"VEILLE_DATABASE_URL={url}\n")
                yield Store(home, url)
            finally:
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)".encode())


def forget_own_settings() -> None:
    """Whoever measures may have a database, a proxy or keys of their own. None of them may be used."""
    for name in list(os.environ):
        if name.startswith("VEILLE_") or name.upper().endswith(("_API_KEY", "_BASE_URL", "_PROXY")):
            del os.environ[name]
    os.environ["VEILLE_TIMEZONE"] = "UTC"


def miscounted_runs(query: Query) -> list[str]:
    """Those whose tally differs from the fates of the findings that they took."""
    fates = Counter(query("SELECT run_id, fate FROM findings"))
    read = Counter(run for run, _ in fates.elements())
    return [
        run
        for run, stored in query("SELECT id, tally FROM runs")
        if [json.loads(stored or "{}").get(name, 0) for name in ("read", "told", "repeats", "passed_over")]
        != [read[run], *(fates[run, fate] for fate in ("told", "repeat", "passed_over"))]
    ]
