"""`Veille().feedback`: what the reader wants of a job, and repeats that were news after all."""

import builtins
from dataclasses import replace
from typing import get_args

from veille.deliver.targets import messages_for
from veille.errors import InvalidError, NotFoundError
from veille.ledger import items, outline, sifting
from veille.ledger.wording import links
from veille.masking.redact import redact_known
from veille.records.archive import Feedback, FeedbackKind, RatedItem, SentRepeat
from veille.runtime.session import Session
from veille.store import feedback, inbox, outbox, runs, search
from veille.util.text import clean, counted, shorten

# Every run pays for all of a job's feedback, so it is bounded. Nothing is dropped to make room.
MAX_ENTRIES = 50
MAX_WISH_CHARS = 500
MAX_ITEM_CHARS = 300  # a longer item is known by its start
MAX_RATED_ITEMS = 200  # of one report


class Feedbacks:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, job: str) -> builtins.list[Feedback]:
        """Oldest first."""
        return feedback.of_job(self._session.db, self._session.job(job).id)

    def add(self, job: str, text: str, *, kind: FeedbackKind = "wish") -> Feedback:
        """A wish is an instruction to the job's model. With "less" or "more", the text is only an example.

        The same text is kept once, and "more" of an item replaces "less" of it.
        """
        if kind not in get_args(FeedbackKind):
            raise InvalidError(f"{kind!r} is not a kind of feedback", "Give 'wish', 'less' or 'more'.")
        db, text = self._session.db, self._kept_text(text, kind)
        with db.transaction():
            job_id = self._session.job(job).id
            known = feedback.of_job(db, job_id)
            same = [each for each in known if each.text == text and (each.kind == "wish") == (kind == "wish")]
            if same and same[0].kind == kind:
                return same[0]
            if same:
                feedback.delete(db, same[0].id)
            elif len(known) >= MAX_ENTRIES:
                raise InvalidError(
                    f"The job has {MAX_ENTRIES} pieces of feedback, which is the limit",
                    "Remove some, or put what they have in common into one sentence.",
                )
            return feedback.add(db, job_id, kind, text, self._session.now())

    def remove(self, job: str, id: int | str) -> Feedback:
        with self._session.db.transaction():
            for each in self.list(job):
                if str(each.id) == str(id).strip():
                    feedback.delete(self._session.db, each.id)
                    return each
        raise NotFoundError(
            f"The job has no feedback {shorten(clean(str(id)), 40)!r}", "See it with 'veille feedback JOB'."
        )

    def items(self, run: str) -> builtins.list[RatedItem]:
        """The first 200 items of a report, each with the feedback that it has."""
        found = self._session.run(run)
        report, settings = found.report or "", self._session.home.settings()
        rated = {each.text: each for each in self.list(found.job_id) if each.kind != "wish"}
        result = []
        for item in items.find(report, outline.parse(report))[:MAX_RATED_ITEMS]:
            # With a heading that it has to itself, which may be all that names its subject.
            said = item.written if item.written.startswith("#") else item.text
            text = shorten(redact_known(said, settings), MAX_ITEM_CHARS)
            last_line = item.blocks[-1].lines.stop - 1
            result.append(
                RatedItem(
                    text=text,
                    last_line=last_line,
                    feedback=rated.get(text),
                    has_link=bool(links(item.written)),
                )
            )
        return result

    def send_repeat(self, run: str, number: int) -> SentRepeat:
        """Send what a run left out as a repeat. `number` is its place in `suppressed`, from 1.

        It joins the run's report, and goes to the job's targets: once, however often it is asked for.
        """
        session, db = self._session, self._session.db
        settings, now = session.home.settings(), session.now()
        with db.transaction():
            found = session.run(run)
            if not 1 <= number <= len(found.suppressed):
                left_out = counted(len(found.suppressed), "repeat")
                raise NotFoundError(f"The run has no repeat {number}", f"It left out {left_out}.")
            job, text = session.job(found.job_id), found.suppressed[number - 1].text
            if not feedback.note_sent_repeat(db, found.id, number):
                return SentRepeat(text=text, messages=0)
            to, shown = job.spec.deliver, redact_known(text, settings)
            messages = messages_for(job, to, "report", shown, run_id=found.id, now=now, settings=settings)
            for message in messages:
                outbox.add(db, message)
            report = "\n\n---\n\n".join(filter(None, (found.report, shown)))
            runs.set_report(db, told := replace(found, status="reported", report=report))
            search.replace_report(db, told)
            inbox.mark_unread(db, told)
            sifting.remember(db, job.id, text, now, found.id)
        if messages:
            from veille.outbox.courier import Courier

            session.with_engine("retry", lambda context: Courier(context, revives=False).drain())
        return SentRepeat(text=text, messages=len(messages))

    def sent_repeats(self, run: str) -> set[int]:
        """The numbers of a run's repeats that were sent after all."""
        return feedback.sent_repeats(self._session.db, self._session.run(run).id)

    def _kept_text(self, text: str, kind: FeedbackKind) -> str:
        line = " ".join(redact_known(clean(text), self._session.home.settings()).split())
        if not line:
            raise InvalidError("The feedback is empty", "Write a sentence, such as 'Leave out funding news'.")
        if kind == "wish" and len(line) > MAX_WISH_CHARS:
            raise InvalidError(
                f"The feedback is over the limit of {MAX_WISH_CHARS} characters",
                "Shorten it, or put it in the job's prompt.",
            )
        return line if kind == "wish" else shorten(line, MAX_ITEM_CHARS)
