"""The run that a chat is about: its report and its findings, handed to the model as outside text."""

from collections.abc import Callable
from typing import Literal

from veille.addresses.shown import ShownAddresses
from veille.masking.job_secrets import masker_for
from veille.records import Run
from veille.records.findings import FATE_WORDS, Finding, News
from veille.report import listing
from veille.run.shown_addresses import add_news
from veille.runtime.session import Session
from veille.store import findings, runs
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import OutsideTextGuard
from veille.util.text import counted, local_time

MAX_FINDINGS = 5_000


class Subject:
    def __init__(
        self, session: Session, run: Run, on_outside_text: Callable[[], None], addresses: ShownAddresses
    ) -> None:
        self._session, self._run = session, run
        self._job, settings = session.job(run.job_id), session.home.settings()
        self._guard = OutsideTextGuard(masker_for(self._job.spec, settings).text, on_outside_text)
        self._texts = {"report": run.report or run.error or "", "findings": self._findings(addresses)}
        addresses.add_job(self._job.spec)

    def opening(self) -> str:
        """What the conversation begins with. Of a long text it holds the first part."""
        run, job = self._run, self._job
        started = local_time(run.started_at, self._session.zone())
        lines = [f"I will ask about run {run.id} of job {job.id} ({job.name}): {started}, {run.status}."]
        lines += [run.tally.line] if run.tally.line else []
        titles = {"report": "Its report" if run.report else "Its error", "findings": "Its findings"}
        for name, text in self._texts.items():
            if text:
                lines += [f"{titles[name]}:", self._guard.show_part(text, 1)]
        return "\n\n".join(lines)

    def tools(self) -> list[Tool]:
        def read_more(what: Literal["report", "findings"], part: int) -> str:
            """Read a further part of the report or the findings that this conversation began with."""
            return self._guard.show_part(self._texts[what], part)

        return [read_more]

    def _findings(self, addresses: ShownAddresses) -> str:
        db = self._session.db
        found = findings.taken_by(db, self._run, MAX_FINDINGS + 1)
        if not found:  # a first look has none, and nor has a run from before findings were stored
            diff = runs.transcript(db, self._run.id).diff or ""
            addresses.add_text(diff)
            return diff
        shown = found[:MAX_FINDINGS]
        add_news(addresses, self._job, News(findings=shown))
        texts = []
        for fate, words in FATE_WORDS.items():
            if alike := [each for each in shown if each.fate == fate]:
                texts += [
                    f"These were {words}:",
                    listing.for_model(News(findings=alike), self._session.zone()),
                ]
                texts += [_whole(each) for each in alike if each.kind in listing.WHOLE_KINDS]
        if len(found) > MAX_FINDINGS:
            texts.append(f"Only the first {counted(MAX_FINDINGS, 'finding')} are listed.")
        return "\n\n".join(filter(None, texts))


def _whole(finding: Finding) -> str:
    lines = f"A {finding.kind} from {finding.source}:", finding.title, finding.link, finding.text
    return "\n".join(filter(None, lines))
