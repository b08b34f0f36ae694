"""`Veille().suggest_job`: from one sentence to a proposed job. Only the cost is stored."""

from veille.assistant.chat import Chat
from veille.errors import InvalidError, OutsideError
from veille.records.chat import Proposal
from veille.runtime.session import Session

_ASK = """\
Propose one new job for the wish below, and change no other. Write a limit on a price in `when`, \
like 'price < 300', with no prompt. Write the schedule in words, like 'every day at 08:00'. \
Invent no address: if one is needed and none is given, ask for it.

"""


def suggest_job(session: Session, sentence: str) -> Proposal:
    if not sentence.strip():
        raise InvalidError("The sentence is empty", "Say what you want to hear of.")
    turn = Chat(session, None, None, False, edits_memory=False).say(_ASK + sentence)
    if made := [each for each in turn.proposals if each.action == "create"]:
        return made[-1]
    if turn.error:
        raise OutsideError(turn.error)
    raise InvalidError("The model proposed no job", turn.reply or "Say it in other words.")
