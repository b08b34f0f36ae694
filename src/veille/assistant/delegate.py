"""`Veille().delegate()`: the changes that an agent makes on the user's behalf, held to `permissions`."""

from collections.abc import Callable, Mapping
from typing import Any

from veille.assistant import permissions
from veille.editing.api import Jobs
from veille.editing.sources import Sources
from veille.errors import ConflictError, InvalidError
from veille.jobs.spec import SECRETS, JobSpec
from veille.masking.redact import MASK
from veille.memory.api import Notepads
from veille.memory.draft import MemoryDraft
from veille.memory.keeper import MemoryKeeper
from veille.records import Job
from veille.records.chat import CHAT
from veille.records.memory import Author
from veille.runtime.session import Session
from veille.settings import Settings
from veille.store import addresses


class Delegate:
    """`name` stands where a job's id would in the journal of memory."""

    def __init__(self, session: Session, name: str, allow_scripts: bool) -> None:
        self._session, self._author = session, Author("agent", name)
        self.allow_scripts = allow_scripts or _allows_scripts(session.home.settings())
        self.sources = Sources(session, self.edit)

    def settings_schema(self) -> dict[str, dict[str, Any]]:
        """The JSON schema of each setting that `create` and `edit` take."""
        return permissions.settings_schema(allow_scripts=self.allow_scripts)

    def create(self, settings: Mapping[str, Any], *, paused: bool = False) -> Job:
        self._check(JobSpec(), settings)
        with self._session.db.transaction():
            return self._signed(Jobs(self._session).create(paused=paused, **settings), None)

    def edit(self, job: str, changes: Mapping[str, Any]) -> Job:
        if not changes:
            raise InvalidError("Nothing to change", "Give at least one setting.")
        with self._session.db.transaction():
            found = self._session.job(job)
            self._check(found.spec, changes)
            return self._signed(Jobs(self._session).edit(found.id, **changes), found.spec.prompt)

    def set_note(self, job: str, key: str, value: str | None) -> None:
        """Set a note, or with None delete it. Notes are part of a job's prompt."""
        with self._session.db.transaction():
            found, notepads = self._session.job(job), Notepads(self._session.db, self._session.job)
            if not self.allow_scripts:
                permissions.check_not_risky(found.spec)
            if value is None:
                notepads.delete(found.id, key)
            else:
                notepads.set(found.id, key, value)

    def change_memory(self, change: Callable[[MemoryDraft], str]) -> str:
        """Save what `change` does to a draft, and return what it says."""
        session = self._session
        keeper = MemoryKeeper(session.home, session.db)
        with session.db.transaction():
            draft = keeper.draft_by(self._author)
            outcome = change(draft)
            if warnings := keeper.apply(draft, session.now()):
                raise ConflictError(warnings[0], "Try again.")
        keeper.sync(session.now())
        return outcome

    def _signed(self, job: Job, old_prompt: str | None) -> Job:
        """Note who wrote a new prompt. The chat's is the owner's, who was shown it and said yes."""
        if job.spec.prompt != old_prompt:
            addresses.set_prompt_author(self._session.db, job, is_agent=self._author.job_id != CHAT)
        return job

    def _check(self, old: JobSpec, changes: Mapping[str, Any]) -> None:
        left_behind: list[str] = []
        new = old.changed(changes, left_behind.append)
        # An agent is shown these with their secrets masked, and tends to send back what it was shown.
        if masked := [name for name in SECRETS if MASK in str(changes.get(name))]:
            raise InvalidError(
                f"{masked[0]} holds {MASK}, which stands for a secret that you were not shown",
                "Leave the setting out to keep it, or give it in full.",
            )
        if not self.allow_scripts:
            permissions.check_change(old, new)
            if left_behind and changes.get("monitor_url"):  # the owner's may be all that opens the source
                raise InvalidError("The job's headers cannot go to the new address", "Clear headers too.")


def _allows_scripts(settings: Settings) -> bool:
    word = (settings.get("allow_scripts") or "false").lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise InvalidError(f"The setting 'allow_scripts' is {word!r}", "Give true or false.")
    return word in ("true", "yes", "on", "1")
