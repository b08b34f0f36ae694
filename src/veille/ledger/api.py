"""`Veille().ledger`: what each job has reported, and so will not report again."""

import builtins
from collections.abc import Sequence
from dataclasses import fields

from veille.errors import InvalidError, NotFoundError
from veille.records.ledger import Reported
from veille.runtime.session import Session
from veille.store import ledger
from veille.util.text import clean, shorten


class Ledger:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, job: str, limit: int | None = None) -> builtins.list[Reported]:
        """Newest first, with the items of the jobs that share its ledger."""
        if limit is not None and limit < 1:
            raise InvalidError(f"Cannot list {limit} items", "Give a limit of 1 or more.")
        entries = ledger.JobLedger(self._session.db, self._session.job(job).id).first_reported(limit)
        names = [each.name for each in fields(Reported)]
        return [Reported(**{name: getattr(entry, name) for name in names}) for entry in entries]

    def forget(self, job: str, *items: int | str, all: bool = False) -> builtins.list[Reported]:
        """Let items be reported again, and return them. Each is an id, or text that items contain.

        If one of them matches nothing, nothing is forgotten. `all` is what the job has told itself.
        """
        if bool(items) == all:
            raise InvalidError("Say what to forget", "Give either ids or text, or ask for all.")
        db = self._session.db
        with db.transaction():
            known, job_id = self.list(job), self._session.job(job).id
            own = [each for each in known if each.job_id == job_id]
            chosen = own if all else [each for item in items for each in _matching(known, str(item))]
            ledger.forget(db, (each.id for each in chosen))
        return builtins.list(dict.fromkeys(chosen))


def _matching(known: Sequence[Reported], wanted: str) -> list[Reported]:
    text = _folded(wanted)
    if not text:
        raise InvalidError("Cannot forget an empty text", "Give an id, or some words of the item.")
    # A number is only ever an id, so a mistyped one cannot take every item that holds its digits.
    found = [
        each for each in known if (str(each.id) == text if text.isdigit() else text in _folded(each.text))
    ]
    if not found:
        raise NotFoundError(
            f"No reported item matches {shorten(text, 80)!r}", "See them with 'veille reported JOB'."
        )
    return found


def _folded(text: str) -> str:
    return " ".join(clean(text).casefold().split())
