"""`Veille().incidents`: what is broken, and what was."""

import builtins
from dataclasses import replace
from typing import get_args

from veille.api.session import MAX_CANDIDATES, Session
from veille.errors import InvalidError, NotFoundError
from veille.jobs import options
from veille.records.incidents import Incident, IncidentState
from veille.store import incidents
from veille.text import clean, shorten

STATES = get_args(IncidentState)


class Incidents:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, state: str = "open") -> builtins.list[Incident]:
        """The incidents that are "open", "acknowledged" or "resolved", or "all"; the latest first."""
        state = options.choice(*STATES, "all")(state)
        return incidents.in_states(self._session.db, *(STATES if state == "all" else [state]))

    def ack(self, incident: str) -> Incident:
        """Stop the reminders for this one fault. Another fault still alerts, and recovery is still told."""
        db, typed = self._session.db, clean(incident).strip().lower()
        with db.transaction():
            found = incidents.matching(db, typed) if typed else []
            if not found:
                raise NotFoundError(
                    f"There is no incident {shorten(typed, 80)!r}", "See them with 'veille incidents'."
                )
            if len(found) > 1:
                candidates = ", ".join(each.id for each in found[:MAX_CANDIDATES])
                raise InvalidError(
                    f"{typed!r} matches several incidents: {candidates}", "Give more of the id."
                )
            after = replace(found[0], state="acknowledged") if found[0].state == "open" else found[0]
            incidents.save(db, after)
        return after
