"""Kill the daemon while mail arrives and its folder is numbered afresh, and count each mail in the reports.

    python -m benchmarks.faults.mail --kills 300 --seed 1

It needs Dovecot. The status is 1 if a mail was lost or doubled.
"""

import argparse
import json
import os
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import Any

from benchmarks import dovecot
from benchmarks.faults import daemon, world
from benchmarks.faults.rounds import LONGEST_PAUSE, OUTSIDE
from benchmarks.stores import forget_own_settings, fresh_store
from veille import Veille

JOB, USER, FOLDER = "oak", "reader", "News"
OLD_MAILS = 20
MOST_STEPS = 20
RENUMBERING_RATE = 0.15  # of kills are followed by one
POINTS = (
    "after sense",
    "inside the commit of a run's check",
    "after the commit of a run's check",
    "inside the commit of a run",
    "after the commit of a run",
)


class Sender:
    """Its mails are numbered from 1. Those of number 0 were there before the job."""

    def __init__(self, client: Any, seed: int) -> None:
        self._client, self._random, self.sent = client, Random(seed), 0
        client.create_folder(FOLDER)
        for number in range(OLD_MAILS):
            self._append(0, f"old{number}")

    def _append(self, number: int, name: str) -> None:
        head = f"From: news@releases.example\r\nSubject: A release\r\nMessage-ID: <{name}@releases.example>"
        self._client.append(FOLDER, f"{head}\r\n\r\n{world.change(JOB, number)}\r\n")

    @contextmanager
    def sending(self) -> Iterator[None]:
        stop = threading.Event()

        def send() -> None:
            while not stop.wait(self._random.uniform(0.02, 0.2)):
                self.sent += 1
                self._append(self.sent, str(self.sent))

        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def renumber(self) -> None:
        """The same mails in a new folder of the same name, less the first, so that every UID moves."""
        client = self._client
        client.create_folder("Next")
        client.select_folder(FOLDER)
        uids = client.search()
        client.copy(uids[1:] if len(uids) > self.sent else uids, "Next")
        client.unselect_folder()
        client.delete_folder(FOLDER)
        client.rename_folder("Next", FOLDER)


def measure(server: dovecot.Dovecot, kills: int, seed: int, split: str | None) -> dict[str, int]:
    random, counts = Random(seed), Counter[str]()
    with (
        fresh_store(None) as store,
        world.running([JOB], str(seed)) as outside,
        server.client(USER) as client,
    ):
        sender, setup = Sender(client, seed), daemon.Setup(store, f"{outside.url}/v1", time.time(), split)
        with Veille(store.home, clock=setup.now) as veille:
            veille.jobs.create("every 5s", name=JOB, sources=[server.address(USER, FOLDER)])
            veille.runs.now(JOB)
        for point in (*POINTS, *[None] * kills):
            with sender.sending(), daemon.started(setup, point) as life:
                if point is None:
                    life.follow(random.randint(1, MOST_STEPS))
                    time.sleep(random.uniform(0, LONGEST_PAUSE))
                stages = life.end(None if point else signal.SIGKILL)
            counts["kills at exact points" if point else "random kills"] += 1
            counts["random kills inside a run or a check"] += bool(not point and stages - OUTSIDE)
            if random.random() < RENUMBERING_RATE:
                sender.renumber()
                counts["renumberings"] += 1
        with daemon.started(setup) as life:
            since = setup.now().timestamp() * 1e6
            calm = f"SELECT 1 FROM runs WHERE status = 'unchanged' AND started_at > {since:.0f}"
            while life.listen():
                with store.reading() as query:
                    if query(calm):
                        break
            life.end(signal.SIGTERM)
        with store.reading() as query:
            reports = query("SELECT report FROM runs WHERE status = 'reported' ORDER BY started_at")
    # The first report is the first look.
    told = Counter(number for (report,) in reports[1:] for number in world.numbers(report))
    return {
        **counts,
        "mails": sender.sent,
        "lost": sum(number not in told for number in range(1, sender.sent + 1)),
        "doubled": sum(times > 1 for number, times in told.items() if number),
        "old mails told": told[0],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=300, help="how many kills at random moments")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--split", choices=["check"], help="commit the cursor before the findings; must fail")
    given = parser.parse_args()
    forget_own_settings()
    if not (program := dovecot.find_dovecot()):
        parser.error("Dovecot is not installed. On Debian, its package is dovecot-imapd.")
    with dovecot.running(program) as server:
        os.environ.update(SSL_CERT_FILE=server.certificate, VEILLE_IMAP_PASSWORD=dovecot.PASSWORD)
        figures = measure(server, given.kills, given.seed, given.split)
    print(json.dumps(figures, indent=2))
    return int(any(figures[name] for name in ("lost", "doubled", "old mails told")))


if __name__ == "__main__":
    sys.exit(main())
