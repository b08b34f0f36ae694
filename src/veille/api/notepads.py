"""`Veille().notepads`: the notes that each job keeps between runs."""

from collections.abc import Callable

from veille.api.session import Session
from veille.recall.notepad import Notepad
from veille.store import notes


class Notepads:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, job: str) -> dict[str, str]:
        return notes.read(self._session.db, self._session.job(job).id)

    def get(self, job: str, key: str) -> str:
        return Notepad(self.list(job)).get(key)

    def set(self, job: str, key: str, value: str) -> None:
        self._change(job, lambda notepad: notepad.set(key, value))

    def delete(self, job: str, key: str) -> None:
        self._change(job, lambda notepad: notepad.delete(key))

    def _change(self, job: str, change: Callable[[Notepad], None]) -> None:
        db = self._session.db
        with db.transaction():
            job_id = self._session.job(job).id
            notepad = Notepad(notes.read(db, job_id))
            change(notepad)
            notes.write(db, job_id, notepad.changes)
