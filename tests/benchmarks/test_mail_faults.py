"""The kill harness for mail in its short form, and proof that it can fail."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.mail import dovecot_program


def harness(*arguments):
    dovecot_program()
    command = [sys.executable, "-m", "benchmarks.faults.mail", "--seed", "1", *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=900)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def test_kills_and_renumberings_lose_and_double_no_mail():
    status, figures = harness("--kills", "15")

    assert (status, figures["lost"], figures["doubled"], figures["old mails told"]) == (0, 0, 0, 0)
    assert figures["mails"] > 0
    assert figures["renumberings"] > 0


def test_it_fails_when_the_cursor_is_committed_before_the_findings():
    status, figures = harness("--kills", "0", "--split", "check")

    assert status == 1
    assert figures["lost"] > 0
