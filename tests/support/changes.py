"""What a check has to tell, in the words that a model or a reader would get."""

from datetime import UTC, datetime

from veille.records.findings import News
from veille.report import listing
from veille.report.digest import write_digest


class Change:
    def __init__(self, result):
        self.first, self.edits = result.is_first, result.findings
        self._news = News(findings=result.findings, excerpts=[] if result.findings else [result.top])

    def for_model(self):
        return listing.for_model(self._news, UTC)

    def digest(self):
        return write_digest(self._news, UTC).text


def change_in(result):
    """None if the check gives no reason to run."""
    return Change(result) if result.findings or result.top else None


def change_after(parsed, comparison):
    return change_in(parsed.result(comparison, datetime(2030, 1, 1, tzinfo=UTC)))
