"""`Veille().hooks`: give a job an inbound webhook, and take in the events that are sent to it."""

import math
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from veille.errors import HookRefusedError, InvalidError, NotFoundError
from veille.hooks import payloads, proofs
from veille.jobs import options
from veille.masking.job_secrets import without_secrets
from veille.masking.redact import MASK
from veille.records import Job
from veille.records.findings import Finding
from veille.records.hooks import MAX_EVENT_BYTES, Hook, HookState, Receipt
from veille.run import requests
from veille.runtime.session import Session
from veille.settings import DEFAULT_HOST, DEFAULT_PORT, Settings
from veille.store import findings, hooks, jobs
from veille.util import signatures

EVENTS_PER_MINUTE = 1_200
WRONG_PROOFS_PER_MINUTE = 20  # of one sender
MAX_WAITING = 5_000
MINUTE = timedelta(minutes=1)


class Hooks:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._wrong_proofs = _WrongProofs()

    def get(self, job: str) -> Hook | None:
        """The job's hook, if it has one."""
        found = self._session.job(job)
        state = hooks.get(self._session.db, found.id)
        return self._described(found, state) if state else None

    def create(self, job: str, *, rotate: bool = False, secret: str | None = None) -> Hook:
        """The job's hook, made if it has none.

        `rotate` makes a new secret, and `secret` is the sender's own. The old one stops working at once.
        """
        if rotate and secret is not None:
            raise InvalidError("A hook cannot get both a new secret and a given one", "Leave one out.")
        db, given = self._session.db, None if secret is None else proofs.read_secret(secret)
        with db.transaction():
            found = self._session.job(job)
            state = hooks.get(db, found.id)
            if state is None or rotate or given not in (None, state.secret):
                state = HookState(secret=given or proofs.new_secret())
                hooks.save(db, found.id, state)
                hooks.expire_receipts(db, found.id, self._session.now() + proofs.RECEIPT_PERIOD)
            return self._described(found, state)

    def remove(self, job: str) -> Hook:
        """Take the hook away, and return it without its secret. The events that it has stored still wait."""
        with self._session.db.transaction():
            found = self._session.job(job)
            if (hook := self.get(found.id)) is None:
                raise NotFoundError(
                    f"The job {found.name!r} has no hook", f"Make one with 'veille hook {found.id}'."
                )
            hooks.delete(self._session.db, found.id)
        return replace(hook, secret=MASK)

    def receive(self, job: str, headers: Mapping[str, str], body: bytes, *, sender: str = "") -> Receipt:
        """Store an event and ask for a run, or raise `HookRefusedError`. It returns after the commit.

        Wrong proofs are counted for each `sender`, such as an IP address.
        """
        try:
            return self._receive(job, headers, body)
        except HookRefusedError as error:
            if error.status == 401 and (wait := self._wrong_proofs.add(sender, self._session.now())):
                cause = f"Over {WRONG_PROOFS_PER_MINUTE} requests in a minute had no right proof"
                raise HookRefusedError(cause, error.fix, 429, retry_after=wait) from None
            raise

    def _receive(self, job: str, headers: Mapping[str, str], body: bytes) -> Receipt:
        if len(body) > MAX_EVENT_BYTES:
            raise HookRefusedError("The body is too large", f"The limit is {MAX_EVENT_BYTES:,} bytes.", 413)
        session, now = self._session, self._session.now()
        headers = {name.lower(): value for name, value in headers.items()}
        found, state = self._find(job)
        if not proofs.is_proved(state.secret, headers, body, now):
            raise _not_proved()
        if headers.get("content-encoding", "identity").lower() != "identity":
            raise HookRefusedError("The body is compressed", "Send it without a Content-Encoding.", 415)
        settings = session.home.last_resort_settings()
        keys = proofs.receipt_keys(state.secret, headers, body, now)
        # Asked twice: here, so that a refusal is quick and waits for no writer, and again where it counts.
        if not self._admits(found, state, keys, settings):
            return Receipt(status="duplicate")
        parts = _findings(found, state.secret, headers, body, now, settings)
        with session.db.transaction():
            found, current = self._find(found.id)
            if current.secret != state.secret:
                raise _not_proved()
            if not self._admits(found, current, keys, settings):
                return Receipt(status="duplicate")
            hooks.add_receipts(session.db, found.id, keys, now)
            hooks.save(session.db, found.id, _counted(current, session.now()))
            if not parts:
                return Receipt(status="ping" if payloads.is_ping(headers) else "skipped")
            for part in parts:
                findings.add(session.db, found.id, part)
            jobs.update_progress(session.db, requests.asked(found, "hook", session.now()))
        return Receipt(status="stored", finding_id=parts[-1].id)

    def _find(self, job: str) -> tuple[Job, HookState]:
        """A stranger is not told which jobs exist, or which have a hook."""
        try:
            found = self._session.job(job)
        except (NotFoundError, InvalidError):
            raise _not_proved() from None
        if (state := hooks.get(self._session.db, found.id)) is None:
            raise _not_proved()
        return found, state

    def _admits(self, job: Job, state: HookState, keys: Mapping[str, object], settings: Settings) -> bool:
        """False for a duplicate, which counts towards no limit: a replay cannot crowd out real events."""
        db, now = self._session.db, self._session.now()
        if hooks.has_receipt(db, job.id, keys, now):
            return False
        if job.state == "completed":
            raise HookRefusedError("The job has ended", "Resume it, or remove this webhook.", 410)
        limit, counted = settings.number("hook_rate", EVENTS_PER_MINUTE), _counted(state, now)
        if counted.minute_began_at and counted.minute_events > limit:
            wait = math.ceil((counted.minute_began_at + MINUTE - now).total_seconds())
            fix = "Send it again later, or raise VEILLE_HOOK_RATE."
            raise HookRefusedError(f"The hook takes {limit:,} events a minute", fix, 429, retry_after=wait)
        if findings.count_waiting(db, job.id, "payload") >= MAX_WAITING:
            cause = f"{MAX_WAITING:,} events or parts of events wait for the job, which is the limit"
            raise HookRefusedError(cause, "Send it again once the job has run.", 429, retry_after=60)
        return True

    def _described(self, job: Job, state: HookState) -> Hook:
        path = f"/hooks/{job.id}"
        return Hook(path=path, url=self._base_url() + path, secret=state.secret)

    def _base_url(self) -> str:
        home = self._session.home
        if (public := home.settings().get("public_url")) is None:
            return home.published_url() or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"
        try:
            return options.url(public).rstrip("/")
        except InvalidError as error:
            raise InvalidError(
                "The setting 'public_url' is not a web address", "Write it like https://veille.example."
            ) from error


class _WrongProofs:
    """Counted in memory, so that a stranger writes nothing to the store."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._began_at: datetime | None = None
        self._counts = Counter[str]()

    def add(self, sender: str, now: datetime) -> int:
        """How many seconds the sender is to wait, which is none within the limit."""
        with self._lock:
            if self._began_at is None or abs(now - self._began_at) >= MINUTE:
                self._began_at, self._counts = now, Counter()
            self._counts[sender] += 1
            is_over = self._counts[sender] > WRONG_PROOFS_PER_MINUTE
            return math.ceil((self._began_at + MINUTE - now).total_seconds()) if is_over else 0


def _findings(
    job: Job, secret: str, headers: Mapping[str, str], body: bytes, now: datetime, settings: Settings
) -> list[Finding]:
    """There are none for an event that is to start nothing."""
    if payloads.is_ping(headers):
        return []
    key = secret.removeprefix(signatures.SECRET_PREFIX).rstrip("=") or secret

    def mask(text: str) -> str:
        return without_secrets(text.replace(secret, MASK).replace(key, MASK), job.spec, settings)

    return payloads.findings_from(headers, body, now, mask, job.spec)


def _counted(state: HookState, now: datetime) -> HookState:
    """The hook with one more event in its current minute."""
    if state.minute_began_at and abs(now - state.minute_began_at) < MINUTE:
        return replace(state, minute_events=state.minute_events + 1)
    return replace(state, minute_began_at=now, minute_events=1)


def _not_proved() -> HookRefusedError:
    return HookRefusedError(
        "There is no such hook, or the proof is missing, wrong or more than five minutes old",
        "'veille hook JOB' shows the address and the secret.",
        401,
    )
