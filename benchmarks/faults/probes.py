"""Wrap the product, in the forked daemon only, to tell where it is and to kill it at an exact point.

These are all the inner names that the harness relies on. One that is gone raises at once, and a point
that is no longer reached fails the harness.
"""

import os
import signal
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import partial
from itertools import count
from pkgutil import resolve_name
from typing import Any, TypeVar

from veille.changes.result import CheckResult
from veille.check.round import CheckRound
from veille.records import Message, Run
from veille.records.trash import Trashed
from veille.run.commit import RunWrites
from veille.runtime.context import Context
from veille.store import findings, notes

T = TypeVar("T")

STAGES = ("preflight", "sense", "commit of a check", "think", "sift", "commit", "deliver")
TRASH_POINTS = tuple(
    f"inside the {deed} of a {kind}" for deed in ("removal", "restoring") for kind in ("job", "source")
)
POINTS = (
    "after claim",
    "after preflight",
    "after sense",
    "inside the commit of a run's check",
    "after the commit of a run's check",
    "inside the commit of a check between runs",
    "after the commit of a check between runs",
    "inside the commit of what is urgent",
    "inside the commit of an urgent run",
    "after think",
    "after sift",
    "inside the commit of a run",
    "after the commit of a run",
    "before the memory file is written",
    "after the memory file is written",
    "before sending",
    "after sending",
    *TRASH_POINTS,
)
COMMIT = "veille.run.pipeline:commit"
TAKE_OUT = "veille.store.trash:take_out"
CHECK = "check"  # starts the name of a task that checks between runs

_task: ContextVar[str] = ContextVar("task")


class Probes:
    """Writes a line `TASK STAGE` to `trace` when a run, check or delivery moves on, and `TASK` at its end."""

    def __init__(self, trace: int, fatal: str | None) -> None:
        self._trace, self._fatal = trace, fatal
        self._tasks = count()
        self._between_runs: set[CheckRound] = set()

    def install(self) -> None:
        wrap("veille.run.pipeline:Pipeline.run", self._run)
        wrap("veille.check.round:check_for_change", self._sense)
        wrap("veille.scheduler.checks:Checker._check", self._check_between_runs)
        wrap("veille.check.round:CheckRound._keep", self._keep)
        wrap("veille.check.round:CheckRound._commit", self._commit_check)
        wrap("veille.store.findings:set_urgency", self._set_urgency)
        wrap("veille.run.thinking:Thinker.tell", self._think)
        wrap("veille.ledger.sifting:sift", self._sift)
        wrap(COMMIT, self._commit)
        wrap("veille.runtime.writer:StoreWriter.write", self._write)
        wrap("veille.memory.files:write_if_unchanged", self._write_memory)
        wrap("veille.outbox.courier:Courier._attempt", self._send)
        wrap("veille.store.trash:add", partial(self._trash, "removal"))
        wrap(TAKE_OUT, partial(self._trash, "restoring"))

    def _enter(self, stage: str) -> None:
        os.write(self._trace, f"{_task.get()} {stage}\n".encode())

    def _reach(self, point: str, when: object = True) -> None:
        assert point in POINTS
        if when and point == self._fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    async def _run(self, real: Any, *args: Any, **options: Any) -> Any:
        _task.set(str(next(self._tasks)))
        self._enter("preflight")
        self._reach("after claim")
        try:
            return await real(*args, **options)
        finally:
            self._enter("")

    async def _sense(self, real: Any, *args: Any, **options: Any) -> Any:
        self._reach("after preflight")
        seen = await self._stage("sense", real(*args, **options))
        self._reach("after sense", seen.findings or seen.top)
        return seen

    async def _check_between_runs(self, real: Any, *args: Any, **options: Any) -> Any:
        _task.set(f"{CHECK}{next(self._tasks)}")
        self._between_runs.add(_the(CheckRound, args))
        try:
            return await real(*args, **options)
        finally:
            self._enter("")

    async def _keep(self, real: Any, *args: Any, **options: Any) -> Any:
        if not _the(CheckResult, args).findings:
            return await real(*args, **options)
        is_kept = await self._stage("commit of a check", real(*args, **options))
        self._reach(f"after the commit of {self._whose(args)}", is_kept)
        return is_kept

    def _commit_check(self, real: Any, *args: Any, **options: Any) -> Any:
        added = real(*args, **options)
        checks = _the(CheckRound, args)
        # A twin makes up for what one feed loses, so one of the two kills must meet a source that has none.
        is_telling = checks in self._between_runs or len(checks.sources) == 1
        self._reach(f"inside the commit of {self._whose(args)}", added and is_telling)
        return added

    def _whose(self, args: Iterable[object]) -> str:
        return "a check between runs" if _the(CheckRound, args) in self._between_runs else "a run's check"

    def _set_urgency(self, real: Any, db: Any, ids: Iterable[str], *, is_urgent: bool) -> None:
        real(db, ids := list(ids), is_urgent=is_urgent)
        self._reach("inside the commit of what is urgent", ids and is_urgent)

    async def _think(self, real: Any, *args: Any, **options: Any) -> Any:
        report = await self._stage("think", real(*args, **options))
        self._reach("after think", report.text)
        return report

    async def _stage(self, stage: str, work: Any) -> Any:
        self._enter(stage)
        try:
            return await work
        finally:
            self._enter("commit")  # unless another stage follows at once

    async def _sift(self, real: Any, *args: Any, **options: Any) -> Any:
        self._enter("sift")
        sifted = await real(*args, **options)
        self._reach("after sift")
        self._enter("commit")
        return sifted

    def _commit(self, real: Any, *args: Any, **options: Any) -> Any:
        result = real(*args, **options)
        # As late as can be: everything is written, and the transaction is still open.
        # An urgent run keeps no note, so a kill in one could not show a note that is out of step.
        self._reach("inside the commit of a run", _the(Run, args).report and not result.urgent)
        self._reach("inside the commit of an urgent run", result.urgent and result.report)
        return result

    async def _write(self, real: Any, *args: Any, **options: Any) -> Any:
        result = await real(*args, **options)
        self._reach("after the commit of a run", isinstance(result, Run) and result.report)
        return result

    def _write_memory(self, real: Any, *args: Any, **options: Any) -> Any:
        self._reach("before the memory file is written")
        written = real(*args, **options)
        self._reach("after the memory file is written", written)
        return written

    def _trash(self, deed: str, real: Any, *args: Any) -> None:
        real(*args)
        self._reach(f"inside the {deed} of a {_the(Trashed, args).kind}")

    async def _send(self, real: Any, *args: Any, **options: Any) -> Any:
        is_report = _the(Message, args).kind == "report"
        _task.set(str(next(self._tasks)))
        self._enter("deliver")
        self._reach("before sending", is_report)
        try:
            unrecorded = await real(*args, **options)
            self._reach("after sending", is_report and unrecorded.state == "sent")
            return unrecorded
        finally:
            self._enter("")


def _split_run(real: Any, *args: Any, **options: Any) -> Any:
    """A bug that the harness must catch: findings are taken and notes kept in a transaction apart."""
    db, run, writes = _the(Context, args).db, _the(Run, args), _the(RunWrites, args)
    if writes.news and writes.notepad:
        findings.take(db, writes.fates, run.id, run.started_at)
        notes.write(db, run.job_id, writes.notepad.changes)
        _commit_halfway(db)
    return real(*args, **options)


def _split_after(real: Any, *args: Any, **options: Any) -> Any:
    """Others: a snapshot is committed before its findings, or a thing leaves the trash before it is back."""
    result = real(*args, **options)
    _commit_halfway(args[0])
    return result


def _commit_halfway(db: Any) -> None:
    db._commit()
    # The writer goes on to release its savepoint and commit, so it needs both back.
    db._begin(True)
    db.execute("SAVEPOINT level1")


SPLITS = {
    "check": ("veille.store.sources:save", _split_after),
    "run": (COMMIT, _split_run),
    "trash": (TAKE_OUT, _split_after),
}


def wrap(name: str, wrapper: Callable[..., Any]) -> None:
    """Send calls of `module:function` or `module:Class.method` to `wrapper`, with the real one first."""
    module, _, path = name.partition(":")
    holder, _, attribute = path.rpartition(".")
    call = partial(wrapper, resolve_name(name))
    setattr(resolve_name(f"{module}:{holder}"), attribute, lambda *args, **options: call(*args, **options))


def _the(kind: type[T], args: Iterable[object]) -> T:
    """An argument found by its type, so that a change of signature does not matter."""
    (found,) = (each for each in args if isinstance(each, kind))
    return found
