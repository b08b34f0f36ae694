"""`Veille().values`: the history of the values that a job follows, and its conditions."""

import builtins
import csv
import io
import re
from dataclasses import replace

from veille.masking.redact import source_label
from veille.records import MAX_LIMIT, bounded_limit
from veille.records.values import ConditionStatus, RecordedValue
from veille.runtime.session import Session
from veille.store import sources, values
from veille.values.judging import ValueState, holding


class Values:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(
        self, job: str, *, name: str | None = None, limit: int = MAX_LIMIT
    ) -> builtins.list[RecordedValue]:
        """The latest `limit` changes of all values or of one, oldest first."""
        limit = bounded_limit(limit)
        found = self._session.job(job)
        labels = {each.key: source_label(each) for each in found.spec.all_sources()}
        recorded = values.latest(self._session.db, found.id, name and name.lower(), limit)
        states = self._states(found.id) if recorded else {}
        units = {(key, name): each.unit for key in states for name, each in states[key].values.items()}
        return [
            replace(
                each,
                source=labels.get(each.source_key, each.source),
                unit=units.get((each.source_key, each.name), ""),
            )
            for each in recorded
        ]

    def conditions(self, job: str) -> builtins.list[ConditionStatus]:
        """Each source's conditions, and whether they held at its last check. Nothing is fetched."""
        found = self._session.job(job)
        watched = [each for each in found.spec.all_sources() if each.when]
        states = self._states(found.id) if watched else {}
        statuses = []
        for source in watched:
            holds = holding(states.get(source.key) or ValueState(), source)
            for at, condition in enumerate(source.when):
                statuses.append(
                    ConditionStatus(source_label(source), condition, holds[at] if holds else None)
                )
        return statuses

    def csv(self, job: str, *, name: str | None = None, limit: int = MAX_LIMIT) -> str:
        """The same as CSV, in which a spreadsheet takes no text for a formula, a number or a date."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(("at", "source", "name", "value"))
        for each in self.list(job, name=name, limit=limit):
            at = each.at.isoformat(timespec="seconds")
            writer.writerow((at, *map(_cell, (each.source, each.name, each.value))))
        return text.getvalue()

    def _states(self, job_id: str) -> dict[str, ValueState]:
        stored = sources.of_job(self._session.db, job_id)
        return {
            key: ValueState.unpack(each.snapshot.value_state) for key, each in stored.items() if each.snapshot
        }


def _cell(value: float | str | None) -> float | str | None:
    """An apostrophe is how spreadsheets mark text. What starts with a letter needs none."""
    if not isinstance(value, str):
        return value
    text = f"'{value}" if value and not value[0].isalpha() else value
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
    return re.sub(r';(?=[\s"]*[-=+@])', ";'", text)
