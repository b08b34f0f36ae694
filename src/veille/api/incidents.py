"""`Veille().incidents`: what is broken, and what was."""

import builtins
from dataclasses import replace
from typing import get_args

from veille.api.session import Session, one_by_id
from veille.jobs import options
from veille.records.incidents import Incident, IncidentState
from veille.store import incidents

STATES = get_args(IncidentState)


class Incidents:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, state: str = "open") -> builtins.list[Incident]:
        """The incidents that are "open", "acknowledged" or "resolved", or "all"; the latest first."""
        state = options.Choice(*STATES, "all")(state)
        return incidents.in_states(self._session.db, *(STATES if state == "all" else [state]))

    def ack(self, incident: str) -> Incident:
        """Stop the reminders for this one fault. Another fault still alerts, and recovery is still told."""
        db = self._session.db
        with db.transaction():
            found = one_by_id("incident", incident, lambda start: incidents.matching(db, start))
            after = replace(found, state="acknowledged") if found.state == "open" else found
            incidents.save(db, after)
        return after
