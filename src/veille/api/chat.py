"""`Veille().chat()`: talk with an agent that shares the jobs' memory, and can propose changes to jobs."""

from collections.abc import Callable
from dataclasses import replace

from veille.api.chat_tools import proposing_tools, reading_tools
from veille.api.delegate import Delegate
from veille.api.proposals import Proposals
from veille.api.session import Session
from veille.engine.chat import CHAT, Conversation
from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.records.chat import Proposal, Turn
from veille.text import clean
from veille.think.providers import choose_model

MAX_MESSAGE = 20_000  # characters


class Chat:
    """One conversation. No job changes unless `confirm` agrees to the proposal."""

    def __init__(
        self, session: Session, confirm: Callable[[Proposal], bool], model: str | None, allow_scripts: bool
    ) -> None:
        spec = JobSpec().changed({"model": model})
        self.model = choose_model(spec, session.home.settings()).label
        self._session, self._confirm = session, confirm
        self._delegate = Delegate(session, CHAT, allow_scripts)
        self._conversation = Conversation(spec)

    def say(self, message: str) -> Turn:
        """Send one message. If the model fails or the budget is spent, the turn's `error` says so."""
        if len(message) > MAX_MESSAGE:
            raise InvalidError("The message is too long", f"The limit is {MAX_MESSAGE:,} characters.")
        if not (text := clean(message).strip()):
            raise InvalidError("The message is empty", "Say something.")
        session, conversation = self._session, self._conversation
        proposals = Proposals(session, self._delegate, self._confirm)
        tools = [
            *reading_tools(session, conversation.mark_outside_text),
            *proposing_tools(proposals, self._delegate.settings_schema()),
        ]
        zone = session.zone()
        turn = session.with_engine(CHAT, lambda context: conversation.turn(context, text, tools, zone))
        return replace(turn, proposals=tuple(proposals.made))
