"""What comes back from Telegram: the replies that people write."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, kw_only=True)
class TelegramReply:
    """A message to the bot. Telegram numbers messages within one chat of one bot."""

    bot_id: int
    chat_id: int
    message_id: int
    topic_id: int | None = None  # in a forum
    user_id: int
    text: str
    replied_to: int | None = None
    is_for_bot: bool = False  # said in a private chat, or in reply to the bot
    attempts: int = 0  # to answer it

    @property
    def target(self) -> str:
        """Where its answer goes."""
        return f"telegram:{self.chat_id}" + (f":{self.topic_id}" if self.topic_id else "")


class Original(NamedTuple):
    """The message of the outbox that a reply is to."""

    message_id: str
    run_id: str
