"""Fill a run's list of shown addresses with what its model is given."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from veille.addresses.shown import OWNER, ShownAddresses
from veille.masking.job_secrets import masker_for
from veille.masking.redact import source_label
from veille.records import Job
from veille.records.findings import Finding, News
from veille.run.briefing import Briefing
from veille.settings import Settings
from veille.store import addresses, feedback
from veille.store.database import Database
from veille.think.skills import load_skill


def list_for(db: Database, job: Job, is_exposed: Callable[[], bool]) -> ShownAddresses:
    reports = partial(addresses.checked_reports, db, [job.id, *job.spec.context_from])
    shown = ShownAddresses(is_exposed, job.spec.fetch, reports, partial(addresses.has_mail_link, db))
    shown.add_sources(job.spec.all_sources())
    for address in addresses.fetched(db, job.id):
        shown.add(address, depth=0)
    return shown


def add_briefing(
    shown: ShownAddresses, db: Database, job: Job, briefing: Briefing, settings: Settings
) -> None:
    """The addresses in the owner's words. A prompt that an agent wrote is outside text."""
    mask, is_agents = masker_for(job.spec, settings).text, addresses.has_agents_prompt(db, job)
    if is_agents:
        briefing.exposure.mark()
    shown.add_instructions(mask(job.spec.prompt or ""), by=() if is_agents else [OWNER])
    texts = [load_skill(name, settings.home).body for name in job.spec.skills]
    texts += [each.text for each in feedback.of_job(db, job.id) if each.kind == "wish"]
    texts += briefing.notepad.owners_texts()
    texts += briefing.memory.owners_texts() if briefing.memory else []
    shown.add_instructions(mask("\n".join(texts)))


def add_news(shown: ShownAddresses, job: Job, news: News) -> None:
    """Each link with the source that gave it."""
    sources = job.spec.all_sources()
    labels = Counter(map(source_label, sources))
    ids = {label: [each.id] for each in sources if labels[label := source_label(each)] == 1}
    for excerpt in news.excerpts:
        shown.add_text("\n".join(excerpt.lines), ids.get(excerpt.source, ()))
    for finding in news.findings:
        if finding.kind != "report":  # a model's text, of which only the checked links count
            _add_finding(shown, finding)


def _add_finding(shown: ShownAddresses, finding: Finding) -> None:
    by = [finding.source_id] if finding.source_id else []
    for link in filter(None, (finding.link, finding.old_link, finding.source_link)):
        shown.add(link, by)
    texts = (finding.section, finding.title, finding.text, finding.old_title, finding.old_text)
    shown.add_text("\n".join(filter(None, (*texts, finding.before, finding.after))), by)
    shown.add_text(finding.page)  # it may be anybody's
