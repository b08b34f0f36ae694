"""Read mails as a feed's entries: one for each mail, or for each story of a newsletter."""

import textwrap
from collections.abc import Iterator
from datetime import UTC, datetime

from veille.readers.feeds import date_of
from veille.readers.items import MAX_ITEM_CHARS, EntryDetails, Ignored, Item, Reading
from veille.readers.mail.footer import footer_lines
from veille.readers.mail.message import Message, parse_message
from veille.readers.mail.stories import Story, stories_in
from veille.records.findings import MAIL_ID
from veille.sources.mails import MAX_MAIL_BYTES, Mail, unpack_mails
from veille.util.text import shorten

EMPTY = "The folder has no mail."
MAX_TEXT_CHARS = 100_000  # of one finding
MAX_LINKS_CHARS = 2_000  # of those in its text; a link that counts its clicks takes several hundred
SUMMARY_CHARS = 600


def read_mails(body: bytes, *, exact: bool) -> Reading:
    """If `exact`, each mail is one entry, with all its text."""
    items: list[Item] = []
    ignored: list[Ignored] = []
    links: list[str] = []
    for mail in unpack_mails(body):
        message = parse_message(mail.raw.encode("latin-1"))
        links += (f"<{each}>" for each in message.links)
        links += (message.subject, *(line.text for line in message.lines))
        lines = message.lines
        if not exact and (seen := [line for line in lines if not line.is_hidden]):
            footer = footer_lines(seen, message.list_links)
            ignored += (Ignored(line.text, "hidden in the mail") for line in lines if line.is_hidden)
            ignored += (Ignored(seen[at].text, "the mail's footer") for at in sorted(footer))
            lines = [line for at, line in enumerate(seen) if at not in footer]
        stories = [Story(message.subject, "", lines)] if exact else stories_in(lines, message.subject)
        for number, story in enumerate(stories):
            items += _items(mail, message, story, number)
    return Reading("feed", items or [Item(EMPTY)], ignored, ages_out=True, mail_links=links)


def _items(mail: Mail, message: Message, story: Story, number: int) -> Iterator[Item]:
    details = [f"from: {message.sender}"]
    details += [f"subject: {message.subject}"] if story.title != message.subject else []
    details += [f"attached: {shorten(', '.join(message.files), 500)}"] if message.files else []
    details += [f"only its first {MAX_MAIL_BYTES >> 20} MB were read"] if mail.is_cut else []
    text = _with_links(story)
    if len(text) > MAX_TEXT_CHARS:
        text = text[:MAX_TEXT_CHARS]
        details.append(f"only its first {MAX_TEXT_CHARS:,} characters are shown")
    words = " ".join(line.text for line in story.lines) or "; ".join(details[1:])
    entry = EntryDetails(
        id=f"{MAIL_ID}{mail.id}/{number}",
        title=story.title,
        body=f"({'; '.join(details)})\n{text}".strip(),
        date=(date_of(message.date) or datetime.fromtimestamp(mail.received, UTC)).isoformat(),
        words=shorten(f"{message.sender_name}: {words}".removesuffix(": "), SUMMARY_CHARS),
        details="; ".join(details),
        is_new=mail.is_new,
    )
    pieces = textwrap.wrap(f"{entry.title} — {entry.body}", MAX_ITEM_CHARS, break_on_hyphens=False)
    for at, piece in enumerate(pieces):
        yield Item(piece, link=story.link, key="" if at else entry.id, entry=entry)


def _with_links(story: Story) -> str:
    """Each line with its links after it, for as long as there is room for those."""
    room, shown, lines = MAX_LINKS_CHARS, {story.link}, []
    for line in story.lines:
        lines.append(line.text)
        for link in line.links:
            if link not in shown and link not in line.text and len(link) <= room:
                lines[-1] += f" <{link}>"
                room -= len(link)
                shown.add(link)
    return "\n".join(lines)
