"""Jobs whose reports and findings a test dictates."""

from tests.support.command import script
from veille.records.findings import Finding
from veille.store import findings


class Author:
    """A job without a model, which reports whatever it is told to."""

    def __init__(self, veille, name="news", **settings):
        self._veille = veille
        self._text = veille.home.path / f"{name}.txt"
        printing = script(veille.home.path, f"{name}.sh", f"cat '{self._text}'")
        self.id = veille.jobs.create("1h", name=name, script=printing, no_agent=True, **settings).id

    def reports(self, text):
        self._text.write_text(text)
        return self._veille.runs.now(self.id)

    def finds(self, text="", **fields):
        return finds(self._veille, self.id, text, **fields)


def finds(veille, job_id, text="", **fields):
    finding = Finding(**{"source": "shop", "kind": "added", "text": text, "seen_at": veille.now()} | fields)
    with veille._session.db.transaction():
        findings.add(veille._session.db, job_id, finding)
    return finding
