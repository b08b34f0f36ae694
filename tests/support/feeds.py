"""Small feeds whose entries are numbered."""

import re


def feed(*numbers, word="Story"):
    """An RSS feed with these entries, in this order."""
    items = (
        f"<item><title>{word} no{n}x</title><link>https://news.example/{word}/{n}</link>"
        f"<guid>{word}-{n}</guid></item>"
        for n in numbers
    )
    return f"<rss><channel><title>News</title>{''.join(items)}</channel></rss>"


def numbers_in(text):
    """The entries that a prompt or a report names, once for each time that it does."""
    return sorted(int(n) for n in re.findall(r"no(\d+)x", text or ""))
