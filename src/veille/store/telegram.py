"""What replies in Telegram need: the messages that were sent, those that came back, and who polls."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from veille.records import Message
from veille.records.telegram import Original, TelegramReply
from veille.store.database import Columns, Database, stamp
from veille.store.trash import NOT_REMOVED

# Telegram offers an update for a day at most, so after this long it cannot come again.
REMEMBERED_FOR = timedelta(days=3)

_REPLY = Columns(
    TelegramReply,
    "bot_id, chat_id, message_id, topic_id, user_id, text, replied_to, is_for_bot, attempts",
    is_for_bot=(int, bool),
)
_ONE = "bot_id = ? AND chat_id = ? AND message_id = ?"


def add_receipts(db: Database, message: Message) -> None:
    """Note which messages in Telegram are parts of this one, if it is about a run that is still kept."""
    sql = (
        "INSERT INTO telegram_sent (bot_id, chat_id, message_id, outbox_id, run_id)"
        " SELECT ?, ?, ?, ?, id FROM runs WHERE id = ? ON CONFLICT DO NOTHING"
    )
    for receipt in message.receipts:
        db.execute(sql, *receipt, message.id, message.run_id)


def original(db: Database, reply: TelegramReply) -> Original | None:
    sql = f"SELECT outbox_id, run_id FROM telegram_sent JOIN runs ON runs.id = run_id WHERE {_ONE}"
    row = db.one(f"{sql} AND job_id {NOT_REMOVED}", reply.bot_id, reply.chat_id, reply.replied_to)
    return Original(*row) if row else None


def receive(db: Database, replies: Iterable[TelegramReply], now: datetime) -> None:
    """Let these wait for an answer. One that has come before is left as it is."""
    sql = "DELETE FROM telegram_replies WHERE settled_at < ?"
    db.execute(sql, stamp(now - REMEMBERED_FOR))
    sql = f"INSERT INTO telegram_replies ({_REPLY.names}) VALUES ({_REPLY.marks}) ON CONFLICT DO NOTHING"
    db.execute_many(sql, map(_REPLY.row, replies))


def next_waiting(db: Database, bot_id: int) -> TelegramReply | None:
    sql = f"SELECT {_REPLY.names} FROM telegram_replies WHERE settled_at IS NULL AND bot_id = ?"
    return _REPLY.one(db, f"{sql} ORDER BY position LIMIT 1", bot_id)


def count_attempt(db: Database, reply: TelegramReply) -> None:
    db.execute(f"UPDATE telegram_replies SET attempts = attempts + 1 WHERE {_ONE}", *_key(reply))


def settle(db: Database, reply: TelegramReply, now: datetime) -> bool:
    """End a reply's wait, and forget its text. False if another process already has."""
    sql = f"UPDATE telegram_replies SET settled_at = ?, text = '' WHERE {_ONE} AND settled_at IS NULL"
    return db.execute(sql, stamp(now), *_key(reply)) == 1


def poller(db: Database) -> str | None:
    """The owner that last took the right to poll."""
    owner: str | None = db.value("SELECT owner FROM telegram_poller")
    return owner


def replace_poller(db: Database, old: str | None, new: str | None) -> bool:
    """False, with nothing changed, if `old` no longer has the right."""
    if poller(db) != old:
        return False
    db.execute("DELETE FROM telegram_poller")
    if new:
        db.execute("INSERT INTO telegram_poller (owner) VALUES (?)", new)
    return True


def _key(reply: TelegramReply) -> tuple[int, int, int]:
    return reply.bot_id, reply.chat_id, reply.message_id
