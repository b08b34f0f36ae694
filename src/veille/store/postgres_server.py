"""Connect to a PostgreSQL server, and say what went wrong without its password."""

import re
from hashlib import blake2b

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from veille.errors import InvalidError, StoreError
from veille.store.database import Row
from veille.util.language import phrase
from veille.util.text import shorten

Connection = psycopg.Connection[Row]

OLDEST_SERVER = 14
CONNECT_SECONDS = 10
BUSY_SECONDS = 30  # of waiting for a turn to write
FROZEN_SECONDS = 15  # of silence in a transaction, after which the server undoes it

# Either end gives up on a vanished peer after 25 s. The URL may say otherwise for the client's end.
_CLIENT: dict[str, str | int | None] = {
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
    "application_name": "veille",
}
_SESSION = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "25s",
    "lock_timeout": f"{BUSY_SECONDS}s",
    "idle_in_transaction_session_timeout": f"{FROZEN_SECONDS}s",
}
# libpq would read part of a password with a bare @ or / as the host or port, and quote it in errors.
_URL = re.compile(r"(postgres(?:ql)?)(://(?:[^@/]*@)?[^@\0]*)", re.IGNORECASE)
_POSTGRES_FIXES = {
    "25P03": phrase(
        "This process stood still for {seconds} s in a transaction, which was undone.", seconds=FROZEN_SECONDS
    ),
    "42501": phrase("Make the user in the URL the owner of the database."),
    "42P07": phrase("Give veille a database of its own."),
    "53100": phrase("Free some disk space on the server; nothing that was stored is damaged."),
    "55P03": phrase(
        "Another program has held it for {seconds} s; find it in pg_stat_activity.", seconds=BUSY_SECONDS
    ),
}


class PostgresServer:
    def __init__(self, url: str) -> None:
        self._options = _CLIENT | _parse(url) | {"client_encoding": "UTF8"}

    def __str__(self) -> str:
        place = ":".join(str(self._options[part]) for part in ("host", "port") if part in self._options)
        return phrase(
            "PostgreSQL at {place}/{database}",
            place=place or "localhost",
            database=self._options.get("dbname", ""),
        ).rstrip("/")

    def conninfo(self) -> str:
        """The URL with the timeouts added, for a library that connects by itself. It holds the password."""
        return make_conninfo("", **self._options)

    def connect(self, **settings: str) -> Connection:
        try:
            connection = psycopg.connect(self.conninfo(), autocommit=True)
        except (psycopg.Error, UnicodeError) as error:
            raise StoreError(
                phrase("Cannot connect to {server}: {error}", server=str(self), error=self._reason(error)),
                phrase(
                    "Check that the server is running, and the host, user, password and database in the URL."
                ),
            ) from None
        try:
            self._prepare(connection, _SESSION | settings)
        except BaseException:
            connection.close()
            raise
        return connection

    def error(self, error: psycopg.Error) -> StoreError:
        fix = _POSTGRES_FIXES.get(
            error.sqlstate or "", phrase("Check that the server is running, and see its log.")
        )
        return StoreError(
            phrase("The store on {server} failed: {error}", server=str(self), error=self._reason(error)), fix
        )

    def _prepare(self, connection: Connection, settings: dict[str, str]) -> None:
        if (version := connection.info.server_version // 10_000) < OLDEST_SERVER:
            raise StoreError(
                phrase("{server} is version {version}", server=str(self), version=version),
                phrase("Use version {version} or later.", version=OLDEST_SERVER),
            )
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise StoreError(
                phrase(
                    "{server} has the encoding {encoding}, which cannot hold every report",
                    server=str(self),
                    encoding=encoding,
                ),
                phrase("Make the database with 'createdb --encoding UTF8 --template template0'."),
            )
        connection.adapters.register_loader("numeric", _Number)
        try:
            connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in settings.items()))
        except psycopg.Error as error:
            raise self.error(error) from None

    def _reason(self, error: Exception) -> str:
        # The first line alone: the others quote the statement and the row.
        reason = str(error).partition("\n")[0]
        if password := self._options.get("password"):
            reason = re.sub(rf"(?<!\w){re.escape(str(password))}(?!\w)", "***", reason)
        return shorten(reason, 300)


class _Number(Loader):
    """A SUM of integers is an int, as in SQLite, and not a Decimal."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


def lock_key(name: str) -> int:
    """The number of an advisory lock. Such locks belong to one database."""
    return int.from_bytes(blake2b(f"veille {name}".encode(), digest_size=8).digest()) >> 1


def _parse(url: str) -> dict[str, str | int | None]:
    refusal = InvalidError(
        phrase("The database URL is not one of PostgreSQL"),
        phrase(
            "Write postgresql://USER:PASSWORD@HOST:5432/DATABASE, with %40 for @, %2F for / and %25 for %."
        ),
    )
    if not (found := _URL.fullmatch(url.strip())):
        raise refusal
    try:
        return conninfo_to_dict(found[1].lower() + found[2])
    except (psycopg.Error, UnicodeError):
        raise refusal from None  # libpq's own message quotes the URL
