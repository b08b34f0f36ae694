"""--after: jobs that start one another must not form a cycle, or they would never stop."""

from collections.abc import Callable

from veille.errors import InvalidError
from veille.records import Job

MAX_NAMED = 10


def check_no_cycle(job: Job, find: Callable[[str], Job | None]) -> None:
    """`find` gives each other job by its id, as it will be."""
    chain, last = {job.id: job.name}, job
    while last.spec.after != job.id:
        earlier = find(last.spec.after) if last.spec.after else None
        if earlier is None or earlier.id in chain:  # a cycle of others is refused with one of them
            return
        chain[earlier.id], last = earlier.name, earlier
    names = [repr(name) for name in chain.values()]
    shown = names if len(names) <= MAX_NAMED else [*names[:MAX_NAMED], "…"]
    raise InvalidError(
        f"--after: That makes a cycle: {' after '.join([*shown, names[0]])}",
        "Give one of these jobs a schedule or a hook in place of --after.",
    )
