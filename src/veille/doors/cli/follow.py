"""`veille follow`: add an address, a topic or a mailbox to a job."""

from typing import Any

import click

from veille import Veille
from veille.doors.cli.common import NO_DAEMON, Command, emit, print_error, spinner, warn
from veille.doors.cli.display import line
from veille.doors.cli.flags import given, setting_flags
from veille.records.following import Followed, Following


@click.command(
    cls=Command,
    examples="""
        veille follow brief github.com/astral-sh/uv https://blog.example --schedule 'every day at 7:00'
        veille follow brief --topic 'sodium-ion batteries' --via news --via arxiv
        veille follow brief imaps://me@mail.example/Newsletters
    """,
)
@click.argument("job")
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@click.option(
    "--topic",
    multiple=True,
    metavar="WORDS",
    help="Follow a standing search for these words. May be repeated.",
)
@click.option(
    "--via",
    multiple=True,
    metavar="SERVICE",
    help="Where to search: news (the default), hn, arxiv, reddit, searxng, or one of config.toml."
    " May be repeated.",
)
@click.option(
    "--schedule", metavar="SCHEDULE", help="Make the job, with this schedule, if it does not exist."
)
@click.option("--name", metavar="NAME", help="What reports call the source. Default: its own title.")
@setting_flags("match", "skip", "whole_words", "follow_links", "password_env")
@click.pass_context
def follow(
    ctx: click.Context,
    /,
    job: str,
    addresses: tuple[str, ...],
    topic: tuple[str, ...],
    via: tuple[str, ...],
    schedule: str | None,
    **flags: Any,
) -> None:
    """Follow addresses, a topic or a mailbox.

    Of each address, veille takes the feed if there is one, and else the page. One that does not answer is
    refused, and the others are added.
    """
    with Veille() as veille:
        with spinner("Looking"):
            done = veille.sources.follow(
                job, *addresses, topic=topic, via=via, schedule=schedule, **given(flags)
            )
        emit(done, lambda: _following_text(done))
        warn(*(f"{each.asked}: {said}" for each in done.followed for said in each.warnings), *done.warnings)
        warn(*veille.jobs.warnings(veille.jobs.get(done.job_id)))
        warn(*[NO_DAEMON] if done.is_new_job and not veille.daemon_running() else ())
    for each in done.refused:
        print_error(f"Cannot follow {each.what}: {each.reason}")
    ctx.exit(1 if done.refused else 0)


def _following_text(done: Following) -> str:
    made = [f"Created job {done.job_id}: {line(done.job_name)}"] if done.is_new_job else []
    step = f"What appears from now on is news. `veille run {done.job_id} --sample` shows a report now."
    return "\n\n".join([*made, *map(_followed_text, done.followed), step])


def _followed_text(each: Followed) -> str:
    what = each.source.url or each.asked
    lines = [f"{'Following' if each.is_new else 'Already following'} the {each.took} {line(what)}"]
    lines += [f"  {line(each.title)}"] if each.title and each.took == "feed" else []
    lines += [f"  - {line(title)}" for title in each.latest]
    if each.took == "page":
        lines.append("  There is no feed to use, so changes to the page itself are told.")
    elif not (each.latest or each.warnings):
        lines.append("  It has no entries yet.")
    if each.took == "feed" and what != each.asked:
        lines.append(f"  To watch {line(each.asked)} itself, use `veille source JOB add`.")
    return "\n".join([*lines, *([f"  {each.terms}"] if each.terms else [])])
