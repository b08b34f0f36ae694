"""The installed `veille` command, as a real process."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

VEILLE = str(Path(sys.executable).with_name("veille"))


def wait_until(condition, seconds=60):
    """Return the condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextmanager
def started(*arguments, **options):
    """Run the command in the background, and stop it when the block ends."""
    process = subprocess.Popen([VEILLE, *arguments], stdin=subprocess.DEVNULL, text=True, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.communicate(timeout=30)
        finally:
            process.kill()


def script(home, name, body):
    """Put a script under the home's scripts/, and return its name."""
    (home / "scripts").mkdir(parents=True, exist_ok=True)
    (home / "scripts" / name).write_text(body)
    return name
