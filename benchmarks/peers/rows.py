"""The table: who is compared with whom, on what work, against which target."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks.peers import ours, theirs
from benchmarks.peers.figures import Target
from benchmarks.peers.world import Kind, Sample, World


@dataclass(frozen=True)
class Side:
    name: str
    prepare: Callable[[World], Iterator[Sample]]


@dataclass(frozen=True)
class Match:
    work: str
    ours: Side
    theirs: Side
    target: Target
    unit: str = "ms"


def _less(times: float) -> Target:
    return Target(f"{times:g} times less", times)


_AHEAD = Target("ahead", 1, tie_meets=False)
_HERMES_RUN = Side("hermes-agent, cold", theirs.hermes_run)
_NONCE = Side("veille", lambda world: ours.check(world, "nonce", world.sizes.nonces))


def _unchanged(work: str, kind: Kind) -> tuple[Match, ...]:
    ways: dict[str, Callable[[World], Iterator[Sample]]] = {
        "`--check-every`, one job": partial(ours.check_between_runs, kind=kind, in_one_job=True),
        "`--check-every`, a job each": partial(ours.check_between_runs, kind=kind, in_one_job=False),
        "a run each": lambda world: ours.check(world, kind, world.sizes.unchanged),
    }
    peer = Side("urlwatch", lambda world: theirs.urlwatch_check(world, kind, world.sizes.unchanged))
    return tuple(
        Match(f"{work}; {way}", Side("veille", own), peer, _less(aim))
        for (way, own), aim in zip(ways.items(), (5, 4, 2.5), strict=True)
    )


def _nonce(peer: str, prepare: Callable[..., Iterator[Sample]], *options: str) -> Match:
    side = Side(peer, lambda world: prepare(world, "nonce", world.sizes.nonces, *options))
    return Match("100 KB page, new nonce", _NONCE, side, _AHEAD)


ROWS: dict[str, tuple[Match, ...]] = {
    "list": (
        Match(
            "`list`, 1,000 jobs",
            Side("veille", ours.listing),
            Side("hermes-agent", theirs.hermes_listing),
            _less(5),
        ),
    ),
    "tick": (
        Match(
            "`tick`, none of 1,000 due",
            Side("veille", ours.idle_tick),
            Side("hermes-agent", theirs.hermes_idle_tick),
            _less(5),
        ),
    ),
    "agent": (
        Match(
            "Agent run, in the daemon",
            Side("veille", ours.warm_run),
            _HERMES_RUN,
            Target("under 1%", 100, tie_meets=False),
        ),
        Match("Agent run, cold", Side("veille, cold", ours.cold_run), _HERMES_RUN, _less(3)),
    ),
    "same": _unchanged("100 KB page, same bytes", "same"),
    "304": _unchanged("100 KB page, 304", "etag"),
    "nonce": (
        _nonce("urlwatch, html2text library", theirs.urlwatch_check, "pyhtml2text"),
        _nonce("urlwatch, html2text by regex", theirs.urlwatch_check, "re"),
        _nonce("changedetection.io", theirs.changedetection_check),
    ),
    "memory": (
        Match(
            "Peak memory, 1,000 pages",
            Side("veille", ours.memory),
            Side("urlwatch", theirs.urlwatch_memory),
            _less(3),
            "MiB",
        ),
    ),
    "lateness": (
        Match(
            "p99 lateness, 10,000 jobs",
            Side("veille", ours.lateness),
            Side("APScheduler", theirs.apscheduler_lateness),
            Target("no worse, under 100 ms", 1, ceiling=100),
        ),
    ),
}
