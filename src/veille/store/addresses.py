"""What a job's list of shown addresses takes from the past."""

from collections.abc import Sequence
from hashlib import sha256

from veille.records import Job
from veille.store import jobs
from veille.store.database import Database, marks

MAX_FETCHED = 200  # for each job; the latest are kept
MAX_REPORTS = 2_000


def fetched(db: Database, job_id: str) -> list[str]:
    return [each for (each,) in db.all("SELECT address FROM fetched_addresses WHERE job_id = ?", job_id)]


def add_fetched(db: Database, job_id: str, addresses: Sequence[str]) -> None:
    rows = [(job_id, each) for each in dict.fromkeys(addresses)]
    db.execute_many("DELETE FROM fetched_addresses WHERE job_id = ? AND address = ?", rows)
    db.execute_many("INSERT INTO fetched_addresses (job_id, address) VALUES (?, ?)", rows)
    own = "FROM fetched_addresses WHERE job_id = ?"
    edge = f"SELECT position {own} ORDER BY position DESC LIMIT 1 OFFSET ?"
    db.execute(f"DELETE {own} AND position <= ({edge})", job_id, job_id, MAX_FETCHED)


def add_mail_links(db: Database, digests: Sequence[str]) -> None:
    if digests:
        sql = "INSERT INTO mail_links (digest) VALUES (?) ON CONFLICT DO NOTHING"
        db.execute_many(sql, [(each,) for each in digests])


def has_mail_link(db: Database, digest: str) -> bool:
    return bool(db.value("SELECT 1 FROM mail_links WHERE digest = ?", digest))


def checked_reports(db: Database, job_ids: Sequence[str] = ()) -> list[str]:
    """The latest reports of these jobs, or of all, whose links count as shown; newest first."""
    whose = f"AND job_id IN ({marks(len(job_ids))})" if job_ids else ""
    sql = f"SELECT report FROM runs WHERE status = 'reported' AND has_unchecked_links IS NULL {whose}"
    return [
        each or "" for (each,) in db.all(f"{sql} ORDER BY started_at DESC LIMIT ?", *job_ids, MAX_REPORTS)
    ]


def mark_unchecked(db: Database, run_id: str) -> None:
    db.execute("UPDATE runs SET has_unchecked_links = 1 WHERE id = ?", run_id)


def set_prompt_author(db: Database, job: Job, *, is_agent: bool) -> None:
    db.execute("UPDATE jobs SET agents_prompt = ? WHERE id = ?", _hash(job) if is_agent else None, job.id)


def has_agents_prompt(db: Database, job: Job) -> bool:
    """Any other prompt is the owner's, by whichever door it came. `job` is as a run has claimed it."""
    if not (job.spec.prompt and (stored := db.value("SELECT agents_prompt FROM jobs WHERE id = ?", job.id))):
        return False
    now = jobs.get(db, job.id)  # an agent must not clear its name by a second edit, during the run
    return stored == _hash(job) or now is None or now.spec.prompt != job.spec.prompt


def _hash(job: Job) -> str:
    return sha256((job.spec.prompt or "").encode()).hexdigest()
