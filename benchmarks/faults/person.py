"""Somebody who keeps removing a job and a source while the daemon works, and putting them back."""

import time
from random import Random

from veille import Veille

REMOVED_JOB = "birch"
LOSES_ITS_SOURCE = "fir"
LONGEST_STAY = 0.1  # seconds in the trash
LONGEST_PEACE = 0.2  # seconds between two removals


def restore_all(veille: Veille) -> None:
    for item in veille.trash.list():
        veille.trash.restore(item.id)


def meddle(seed: str) -> None:
    """Runs as a thread of the daemon's process, so that each kill ends it too, wherever it is."""
    random = Random(seed)
    with Veille() as veille:
        while True:
            restore_all(veille)
            time.sleep(random.uniform(0, LONGEST_PEACE))
            if random.random() < 1 / 2:
                veille.jobs.remove(REMOVED_JOB)
            else:
                veille.sources.remove(LOSES_ITS_SOURCE, "1")
            time.sleep(random.uniform(0, LONGEST_STAY))
