"""A sample: a run on the newest entries that a job's sources hold now. Only its cost is stored."""

from dataclasses import replace

from veille.check import waiting
from veille.check.round import CheckRound
from veille.deliver.targets import LOCAL
from veille.errors import BlockedError
from veille.health.preflight import as_one, blocking_errors
from veille.jobs.source import Source
from veille.ledger.sifting import Sifted
from veille.masking.redact import source_label
from veille.records import Job, Run
from veille.records.findings import Excerpt, Finding, News, Report
from veille.records.runs import OnStage
from veille.report.fates import tally_of
from veille.report.pieces import next_lines
from veille.run.claims import Claim
from veille.run.pipeline import SHARE_FOR_TELLING, Outcome, Pipeline
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.retrievers import RETRIEVERS
from veille.store import findings, jobs, runs
from veille.think.tools.grants import TOOLS_THAT_RUN_NOTHING, granted_names
from veille.util.text import counted

MAX_EACH = 10  # entries of one source
MAX_ENTRIES = 200  # of all sources together, but each gives at least one
MAX_PAGES, PAGES_CHARS = 20, 30_000  # of the sources without entries: how many, and their tops together


class SamplePipeline(Pipeline):
    """The steps of a run, with its own news, no program started, and no commit."""

    def __init__(self, context: Context, job: Job, on_stage: OnStage | None = None) -> None:
        run = Run(id="", job_id=job.id, started_at=context.now())
        super().__init__(context, Claim(_for_sample(job), run), on_stage)
        self._real = job.spec

    def _enter(self, stage: str) -> None:
        if stage not in ("sift", "commit"):
            super()._enter(stage)

    async def _preflight(self, settings: Settings) -> None:
        self._enter("preflight")
        real = self._real
        scripts = [each.address for each in real.all_sources() if _is_script(each)]
        has_other_input = len(scripts) < len(real.sources) or real.context_from
        if (real.script and not real.uses_model) or ((real.script or scripts) and not has_other_input):
            raise BlockedError(
                "A sample starts no script, and this job's report depends on one",
                f"Try the job with `veille run {self._job.id}`.",
            )
        if found := blocking_errors(self._context.db, self._job, settings, self._context.now()):
            raise as_one(found)
        unused = [f"the script {each}" for each in filter(None, (real.script, *scripts))]
        unused += (f"the tool {each}" for each in granted_names(real) if each not in TOOLS_THAT_RUN_NOTHING)
        if unused:
            self._warnings += (f"A sample changes nothing, so it went without {', '.join(unused)}.",)

    async def _news(self, settings: Settings) -> News | None:
        self._enter("sense")
        checks = self._checks = CheckRound(self._context, self._job, settings, dry=True)
        await checks.check(
            seconds=self._deadline.seconds_left() * (1 - SHARE_FOR_TELLING),
            is_due=lambda source, _: not _is_script(source),
            newest=min(max(MAX_ENTRIES // max(len(checks.sources), 1), 1), MAX_EACH),
        )
        held = [(each, checks.held[each]) for each in checks.sources if checks.held and each in checks.held]
        entries = {_identity(each): each for _, seen in held for each in seen.findings}
        tops = [
            replace(seen.top, source=source_label(source), reason="sample")
            for source, seen in held
            if seen.top and seen.top.lines and not seen.findings
        ]
        news = News(
            findings=[*entries.values(), *self._arrivals()],
            excerpts=self._bounded(tops),
            unchecked=checks.unchecked,
            sources=len(checks.sources),
        )
        if not news.findings and (error := checks.total_failure):
            raise error
        return None if checks.is_unchanged(news) else news

    def _arrivals(self) -> list[Finding]:
        """The last report of each job that this one reads, and the latest events of its hook."""
        db, spec = self._context.db, self._spec
        others = filter(None, (jobs.get(db, each) for each in spec.context_from if spec.uses_model))
        reports = [
            waiting.report_finding(job, run)
            for job in others
            for run in waiting.as_read_by(db, self._job, runs.reported(db, job.id, 1))
        ]
        events = [each for each in findings.latest(db, self._job.id, MAX_ENTRIES) if each.kind == "payload"]
        return [*reports, *(replace(each, read_chars=0, is_called_back=False) for each in events[-MAX_EACH:])]

    def _bounded(self, tops: list[Excerpt]) -> list[Excerpt]:
        taken = tops[:MAX_PAGES]
        if len(taken) < len(tops):
            self._warnings += (f"The sample has only the first {MAX_PAGES} of {len(tops):,} pages.",)
        return [next_lines(each, PAGES_CHARS // len(taken))[0] for each in taken]

    async def _account(self, draft: Report, sifted: Sifted | None, news: News, output: str | None) -> Outcome:
        """What did not fit waits for no later run."""
        if draft.waiting:
            self._warnings += (f"The sample leaves out {counted(draft.waiting, 'finding')}.",)
        return await super()._account(replace(draft, waiting=0), sifted, news, output)

    async def _commit(self, outcome: Outcome) -> Run:
        return replace(self._ended_run(outcome), tally=tally_of(outcome.writes.fates))


def _for_sample(job: Job) -> Job:
    """Earlier reports and the ledger would hide what was told. Programs may change things."""
    tools = tuple(each for each in granted_names(job.spec) if each in TOOLS_THAT_RUN_NOTHING)
    spec = replace(job.spec, continuity=False, ledger=None, urgent=None, urgent_match=())
    return replace(job, spec=replace(spec, script=None, tools=tools, deliver=(LOCAL,)))


def _is_script(source: Source) -> bool:
    return RETRIEVERS[source.kind].runs_a_program


def _identity(finding: Finding) -> object:
    """An entry that two feeds hold counts once."""
    return (finding.link, finding.title) if finding.link and finding.title else finding.id
