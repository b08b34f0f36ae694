"""`follow: ADDRESS` in a job file: find its source once, and keep to that at every later apply."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from veille.check.best_source import BestSource, as_feed
from veille.editing.follow import Found, address_digest, look
from veille.editing.job_files.entries import FOLLOW, JobEntry
from veille.errors import InvalidError
from veille.jobs.options import with_scheme
from veille.jobs.source_list import KINDS, SourceEntry, read_entry
from veille.jobs.source_options import SOURCE_OPTIONS
from veille.jobs.spec import JobSpec
from veille.masking.files import unmasked
from veille.masking.redact import source_label
from veille.net import same_origin
from veille.runtime.session import Session
from veille.store import jobs, sources


def resolve_followed(session: Session, entries: Sequence[JobEntry]) -> Found:
    """Put the best source in the place of each address to follow. Only new ones are requested."""
    places = [
        (entry, at, *_asked(session, entry, given))
        for entry in entries
        for at, given in enumerate(entry.values.get("sources", ()))
        if isinstance(given, dict) and FOLLOW in given
    ]
    known = [_known(session, spec, typed) for _, _, spec, typed in places]
    looked = iter(look(session, [place[2:] for place, best in zip(places, known, strict=True) if not best]))
    found = []
    for (entry, at, _, typed), earlier in zip(places, known, strict=True):
        if not isinstance(best := earlier or next(looked), BestSource):
            with entry.about("sources"):
                raise InvalidError(f"Cannot follow {source_label(typed)}: {best.cause}", best.fix)
        # The file's variables are read after this, and no page may name one.
        entry.values["sources"][at] = replace(
            best.entry, address=best.entry.address.replace("${", "$${")
        ).settings()
        found.append((typed, best))
    return found


def _asked(session: Session, entry: JobEntry, given: dict[str, Any]) -> tuple[JobSpec, SourceEntry]:
    with entry.about("sources"):
        if given.keys() & KINDS:
            raise InvalidError(f"A source with {FOLLOW} has no other address", "Start each source with '- '.")
        spec = JobSpec().changed(
            {name: each for name, each in entry.values.items() if name in SOURCE_OPTIONS}
        )
        address = unmasked("monitor_url", given[FOLLOW], None, session.home.settings())
        typed = read_entry({key: each for key, each in given.items() if key != FOLLOW} | {"url": address})
    # The job's headers go to the origin of its first source alone.
    first = entry.values["sources"][0]
    home = first.get("url") or first.get(FOLLOW, "") if isinstance(first, dict) else first
    is_home = first is given or same_origin(with_scheme(str(home)), typed.address)
    return spec if is_home else replace(spec, sources=(SourceEntry("script", ""),)), typed


def _known(session: Session, spec: JobSpec, typed: SourceEntry) -> BestSource | None:
    for job_id, key, is_feed in sources.followed(session.db, address_digest(typed)):
        job = jobs.get(session.db, job_id)
        for source in job.spec.all_sources() if job else ():
            if source.key == key:
                is_vouched_for = not sources.get(session.db, job_id, key).is_unvouched
                entry = (
                    as_feed(spec, typed, source.address)
                    if is_feed
                    else replace(typed, address=source.address)
                )
                return BestSource(
                    entry=entry, took="feed" if is_feed else "page", is_vouched_for=is_vouched_for
                )
    return None
