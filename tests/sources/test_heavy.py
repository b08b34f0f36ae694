import asyncio
import gzip
import os
import subprocess
import sys
import time

import pytest

from veille.changes.normalise import compile_ignore
from veille.errors import InvalidError, OutsideError
from veille.sources import heavy
from veille.sources.heavy import (
    HUGE_BYTES,
    MAX_LIGHT_BYTES,
    MAX_READERS,
    call_in_subprocess,
    is_heavy,
    read_in_subprocess,
)

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_helpers():
    heavy.stop_idle_readers()
    yield
    heavy.stop_idle_readers()


async def ended(pid):
    async with asyncio.timeout(30):
        while True:
            try:
                os.kill(pid, 0)
            except ProcessLookupError:
                return True
            await asyncio.sleep(0.01)


async def test_one_helper_serves_call_after_call_and_passes_errors_on():
    pid = await call_in_subprocess(os.getpid)
    with pytest.raises(InvalidError, match="not a regular expression"):
        await call_in_subprocess(compile_ignore, "(")
    assert await call_in_subprocess(os.getpid) == pid != os.getpid()


async def test_a_call_that_times_out_is_killed():
    pid = await call_in_subprocess(os.getpid)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(call_in_subprocess(time.sleep, 600), 0.05)
    assert await ended(pid)


async def test_an_idle_helper_goes(monkeypatch):
    monkeypatch.setattr(heavy, "IDLE_SECONDS", 0.01)
    assert await ended(await call_in_subprocess(os.getpid))


async def test_a_helper_that_dies_fails_one_call_only():
    with pytest.raises(OutsideError, match="died") as caught:
        await call_in_subprocess(os._exit, 1)
    assert caught.value.transient
    assert await call_in_subprocess(len, "next") == 4


async def test_helpers_are_bounded():
    pids = await asyncio.gather(*(read_in_subprocess(1, os.getpid) for _ in range(3 * MAX_READERS)))
    assert len(set(pids)) == MAX_READERS


async def test_huge_sources_hold_up_no_smaller_one():
    huge = [asyncio.create_task(read_in_subprocess(HUGE_BYTES + 1, time.sleep, 600)) for _ in range(5)]
    await asyncio.sleep(0)
    assert await asyncio.wait_for(read_in_subprocess(HUGE_BYTES, len, "small"), 30) == 5
    for task in huge:
        task.cancel()
    await asyncio.wait(huge)


def test_a_script_needs_no_main_guard_and_its_death_ends_a_busy_helper(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import asyncio\n"
        "from veille.sources.heavy import call_in_subprocess\n"
        "print('started', flush=True)\n"
        "asyncio.run(call_in_subprocess(exec, 'print(\"busy\", flush=True)\\nwhile True: pass', {}))\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        assert parent.stderr.readline() == b"busy\n"
        parent.kill()
        # The helper shares standard error, which therefore ends only when it does.
        assert parent.communicate(timeout=30) == (b"started\n", b"")


def test_what_is_large_or_may_unpack_is_heavy():
    assert all(map(is_heavy, [b"x" * (MAX_LIGHT_BYTES + 1), b"\n%PDF-1.7", gzip.compress(b"x")]))
    assert not is_heavy(b"x" * MAX_LIGHT_BYTES)
