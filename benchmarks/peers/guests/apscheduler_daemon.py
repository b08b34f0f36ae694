# mypy: disable-error-code="import-not-found, import-untyped"
"""`apscheduler_daemon.py COUNT URL`, in that peer's environment: daily jobs that fetch URL + their id.

Each line of input is a JSON list of times, at which the first jobs fall due.
"""

import json
import sys
from datetime import UTC, datetime
from urllib.request import urlopen

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import create_engine, event

STORE = "sqlite:///jobs.sqlite"


def fetch(url: str) -> None:
    with urlopen(url) as response:
        response.read()


# Jobs are written through a second, paused scheduler, which saves time by not flushing its commits.
engine = create_engine(STORE)
event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
editor = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)})
editor.start(paused=True)
for n in range(int(sys.argv[1])):
    # By default a job that is a second late is dropped, and could not be measured.
    editor.add_job(fetch, "interval", [f"{sys.argv[2]}{n}"], id=str(n), days=1, misfire_grace_time=None)

scheduler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(STORE)})
scheduler.start()
print("ready", flush=True)
for line in sys.stdin:
    for n, due in enumerate(json.loads(line)):
        editor.modify_job(str(n), next_run_time=datetime.fromtimestamp(due, UTC))
    print(f"aimed at {datetime.now(UTC).timestamp()}", flush=True)
    scheduler.wakeup()
