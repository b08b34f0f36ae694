"""`Veille().sources.follow`: give a job the best source for each address, and a search for each topic."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from veille.changes.result import digest_of
from veille.check.best_source import BestSource, Scout
from veille.check.round import CheckRound
from veille.editing.new_or_edited import Save, job_or_none, schedule_warnings, with_sources
from veille.errors import InvalidError, VeilleError
from veille.jobs.mailbox_address import is_mailbox
from veille.jobs.options import with_scheme
from veille.jobs.source_list import DEFAULT_SERVICE, SourceEntry, read_entry
from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_url, source_label
from veille.records import Job
from veille.records.following import Followed, Following
from veille.records.imports import Omission
from veille.records.sources import SourceStatus
from veille.runtime.context import Context
from veille.runtime.session import Session
from veille.store import sources
from veille.util.text import shorten

MAX_AT_ONCE = 100  # addresses and searches in one call

Looked = list[BestSource | VeilleError]
Found = Sequence[tuple[SourceEntry, BestSource]]  # what was typed, and where it led


def wanted(
    addresses: Sequence[str], topic: str | Sequence[str] | None, via: Sequence[str], own: Mapping[str, object]
) -> list[SourceEntry]:
    """What was asked for, each as if it were a source just as it was typed."""
    topics = [topic] if isinstance(topic, str) else topic or ()
    if (via and not topics) or not all(map(str.strip, topics)):
        raise InvalidError("There are no words to search for", "Give them with --topic WORDS.")
    for each in addresses:
        try:
            read_entry({"url": each})
        except InvalidError as error:
            if is_mailbox(each.strip()):
                raise
            cause = f"{shorten(redact_url(with_scheme(each)), 60)!r} is not an address"
            raise InvalidError(cause, f"{error.fix} To search for words, use --topic WORDS.") from None
    typed: list[dict[str, object]] = [{"url": each} for each in addresses]
    typed += [{"topic": words, "via": each} for words in topics for each in via or [DEFAULT_SERVICE]]
    if not 0 < len(typed) <= MAX_AT_ONCE:
        fix = f"Give from 1 to {MAX_AT_ONCE} addresses, or --topic WORDS."
        raise InvalidError("That is too much at once" if typed else "There is nothing to follow", fix)
    if len(typed) > 1 and own.get("name"):
        raise InvalidError("--name names one source", "Follow that one by itself.")
    return list({str(entry): entry for entry in (read_entry({**each, **own}) for each in typed)}.values())


def look(session: Session, typed: Sequence[tuple[JobSpec, SourceEntry]], *, is_owners: bool = True) -> Looked:
    """The best source for each entry of a job, or why there is none."""

    async def one(context: Context, spec: JobSpec, entry: SourceEntry) -> BestSource | VeilleError:
        try:
            return await Scout(context, spec, is_owners=is_owners).best_for(entry)
        except VeilleError as error:
            return error

    async def every(context: Context) -> Looked:
        return await asyncio.gather(*(one(context, *each) for each in typed))

    return session.with_engine(None, every) if typed else []


def address_digest(typed: SourceEntry) -> str:
    return digest_of(typed.address.encode())


def note_followed(session: Session, job: Job, found: Found) -> None:
    """Record what led to each of these sources, once the job has it."""
    keys = {each.address: each.key for each in job.spec.all_sources() if not each.via}
    for typed, best in found:
        if key := keys.get(best.entry.address):
            sources.note_followed(session.db, job.id, key, address_digest(typed), best.took)
            sources.note_unvouched(session.db, job.id, [] if best.is_vouched_for else [key])


@dataclass(frozen=True)
class Follow:
    """Following for the job of that name, which is made if it is missing and there is a `schedule`."""

    session: Session
    save: Save
    name: str
    schedule: str | None

    def request(self, entries: Sequence[SourceEntry]) -> tuple[Job | None, dict[str, Any]]:
        """The job, and the settings that give it those of the entries that it lacks."""
        job = job_or_none(self.session, self.name, self.schedule)
        listed = [*job.spec.sources] if job else []
        for entry in entries:
            listed += [] if any(each.place == entry.place for each in listed) else [entry]
        return job, with_sources(job, self.name, self.schedule, listed)

    def look(
        self, typed: Sequence[SourceEntry], *, is_owners: bool, needs_one: bool = True
    ) -> tuple[Found, list[Omission]]:
        """What was found, and what was refused. Nothing is requested that `save` would not store."""
        with self.session.db.rehearsal():
            spec = self.save(*self.request(typed)).spec
        looked = look(self.session, [(spec, each) for each in typed], is_owners=is_owners)
        pairs = list(zip(typed, looked, strict=True))
        errors = [(source_label(each), error) for each, error in pairs if isinstance(error, VeilleError)]
        if needs_one and len(errors) == len(typed):
            (address, first), others = errors[0], "".join(f"\n{each}: {error}" for each, error in errors[1:])
            raise type(first)(f"Cannot follow {address}: {first.cause}", f"{first.fix}{others}".lstrip())
        found = [(each, best) for each, best in pairs if isinstance(best, BestSource)]
        return found, [Omission(address, str(error)) for address, error in errors]

    def store(
        self, found: Found, refused: Sequence[Omission], statuses: Callable[[Job], list[SourceStatus]]
    ) -> Following:
        with self.session.db.transaction():
            before, settings = self.request([best.entry for _, best in found])
            job = self.save(before, settings)
            had = {each.place for each in before.spec.sources} if before else set()
            new = [(typed, best) for typed, best in found if best.entry.place not in had]
            note_followed(self.session, job, new)
        self.session.with_engine(None, partial(_take_snapshots, job=job, found=new))
        shown = dict(zip((each.place for each in job.spec.sources), statuses(job), strict=True))
        followed = (
            Followed(
                asked=source_label(replace(typed, name="")),
                took=best.took,
                source=shown[best.entry.place],
                is_new=best.entry.place not in had,
                title=best.title,
                latest=best.latest,
                terms=best.terms or None,
                warnings=(*best.warnings, *_already_there(typed, best, had)),
            )
            for typed, best in found
        )
        return Following(
            job_id=job.id,
            job_name=job.name,
            is_new_job=before is None,
            followed=tuple(followed),
            refused=tuple(refused),
            warnings=(*job.edit_warnings, *schedule_warnings(before, self.schedule)),
        )


async def _take_snapshots(context: Context, job: Job, found: Found) -> None:
    """From what was just seen, so that all that comes after it is news."""
    answers = {best.entry.place: best.answer for _, best in found}
    checks = CheckRound(context, job, context.home.settings())
    for entry, source in zip(job.spec.sources, checks.sources, strict=True):
        if answer := answers.get(entry.place):
            checks.at_hand[source.key] = answer
    await checks.check(is_due=lambda source, _: source.key in checks.at_hand)
    await context.writer.write(partial(checks.record, alert=False))


def _already_there(typed: SourceEntry, best: BestSource, had: Collection[object]) -> list[str]:
    if best.entry.place in had and (typed.name or typed.options):
        return ["It keeps its name and options. Change them with `veille source JOB edit`."]
    if best.entry.place not in had and typed.place in had:
        return ["The job also watches the page itself. `veille source JOB remove` ends that."]
    return []
