"""`Veille().archive`: search every report and finding."""

from functools import partial

from veille.archive import search as searching
from veille.archive.periods import When
from veille.masking.redact import redact_known
from veille.records.archive import HitKind, Results
from veille.runtime.session import Session


class Archive:
    def __init__(self, session: Session) -> None:
        self._session = session

    def search(
        self,
        words: str,
        *,
        job: str | None = None,
        since: When = None,
        until: When = None,
        kind: HitKind | None = None,
        limit: int = 20,
        before: int | None = None,
    ) -> Results:
        """The reports and findings that hold all the words, newest first.

        If more match, the result's `next` is the `before` of the next page.
        """
        session = self._session
        scope = searching.scope_of(session, job, since, until, kind, before)
        mask = partial(redact_known, settings=session.home.settings())
        return searching.search(session.db, words, scope, limit, mask)
