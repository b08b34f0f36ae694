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


def fill(count: int, url: str) -> None:
    engine = create_engine(STORE)  # for the filling alone, commits are not flushed
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
    filler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)})
    filler.start(paused=True)
    for n in range(count):
        # By default a job that is a second late is dropped, and could not be measured.
        filler.add_job(fetch, "interval", [f"{url}{n}"], id=str(n), days=1, misfire_grace_time=None)
    filler.shutdown()


fill(int(sys.argv[1]), sys.argv[2])
scheduler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(STORE)})
scheduler.start()
print("ready", flush=True)
for line in sys.stdin:
    scheduler.pause()
    for n, due in enumerate(json.loads(line)):
        scheduler.modify_job(str(n), next_run_time=datetime.fromtimestamp(due, UTC))
    scheduler.resume()
    print(f"aimed at {datetime.now(UTC).timestamp()}", flush=True)
