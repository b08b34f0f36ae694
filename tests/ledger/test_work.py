"""The ledger's work grows in line with a report. It is counted in lines of Python that are run."""

import asyncio
import json
import sys
import threading
from datetime import UTC, datetime

import pytest

from tests.support.tables import table
from veille.ledger import outline, rules, sifting
from veille.ledger.sieve import Sieve
from veille.records.ledger import Shown

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def lines(form, count, start=0):
    return [form.format(n=number) for number in range(start, start + count)]


def same(*forms):
    def case(count):
        report = [form.format(n=number) for number in range(count) for form in forms]
        return report, report, None

    return case


def many_findings(count):
    old, new = lines("- Host {n} is in good health", count), lines("- Disk {n} is full", count, count)
    return old, old + new, Shown(findings=tuple(lines("Queue {n} of the host is long", count, 2 * count)))


def shown_again(count):
    old, flapping = lines("- Host {n} is in good health", count), tuple(lines("queue {n} ok", count, count))
    return old, old, Shown(added=flapping, removed=flapping)


def one_line_cites_all(count):
    report = ["- The price went up"] * count
    return report, report, Shown(cited=tuple((report[0], each) for each in lines("Price {n}", count)))


def pushed_down(count):
    old, new = lines("Story {n} of the day", count), lines("Late story {n}", count, count)
    return *([f"{at}. {each}" for at, each in enumerate(told, 1)] for told in (old, new + old)), None


@pytest.fixture
def store(veille):
    return veille._session.db, veille.jobs.create("1h", "News?").id


def work(action):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(before)
    return count


def work_of_sifting(veille, earlier, report, shown):
    db, job = veille._session.db, veille.jobs.create("1h", "News?").id
    sifting.remember(db, job, "\n".join(earlier), NOW)

    def sift():
        sieve = Sieve("\n".join(report), sifting.opened(db, job), shown)
        sieve.finish(sieve.sort(compare=False), None, NOW)

    return work(sift)


@table(
    ("case",),
    {
        "one line again and again": (same("- The build of the site has failed"),),
        "two lines in turn": (same("- Site: down", "- Site: up"),),
        "many findings": (many_findings,),
        "many lines that the source shows again": (shown_again,),
        "one line that cites many findings": (one_line_cites_all,),
        "a long ranking that is pushed down": (pushed_down,),
    },
)
def test_three_times_the_report_is_three_times_the_work(veille, case):
    small, large = (work_of_sifting(veille, *case(count)) for count in (150, 450))
    assert large < 3.6 * small


def test_a_line_costs_no_more_for_being_repeated(veille):
    repeated, different = (
        same("- The build of the site has failed"),
        same("- The build of site {n} has failed"),
    )
    assert work_of_sifting(veille, *repeated(300)) < work_of_sifting(veille, *different(300))


def test_lines_that_only_open_like_json_are_not_each_read_to_the_end(monkeypatch):
    given, decode = [], json.JSONDecoder.raw_decode
    monkeypatch.setattr(json.JSONDecoder, "raw_decode", lambda *args: given.append(args[1]) or decode(*args))
    report = "[warn] retrying,\n" * 1000
    outline.parse(report)
    assert sum(map(len, given)) < 3 * len(report)


@pytest.mark.parametrize("indent", [0, 2])
def test_json_of_any_length_is_still_one_block(indent):
    for count in range(1, 40):
        text = json.dumps([{"a": [n, None, "x"], "b": {}} for n in range(count)], indent=indent)
        assert [block.kind for block in outline.parse(f"{text}\n\nDone.")] == ["code", "line"]


def test_the_work_ends_with_the_run(store, monkeypatch):
    looked_up, begun, cancelled = [], threading.Event(), threading.Event()

    def told_as(item, _):
        looked_up.append(item)
        begun.set()
        cancelled.wait(60)
        return []

    async def run():
        task = asyncio.create_task(sifting.sift(*store, "run", "\n".join(lines("- Story {n}", 50)), NOW))
        await asyncio.to_thread(begun.wait, 60)
        task.cancel()
        await asyncio.wait([task])
        cancelled.set()

    monkeypatch.setattr(rules, "told_as", told_as)
    asyncio.run(run())
    assert len(looked_up) == 1
