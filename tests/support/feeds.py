"""Small RSS feeds whose entries are numbered."""

import re
from xml.sax.saxutils import escape


def rss(*entries):
    """Each entry maps the names of its elements to their text."""
    items = ("".join(f"<{name}>{escape(text)}</{name}>" for name, text in each.items()) for each in entries)
    body = "".join(f"<item>{item}</item>" for item in items)
    return f"<rss><channel><title>News</title>{body}</channel></rss>"


def entry(number, **fields):
    link = f"https://acme.example/posts/{number}"
    return {"guid": f"post-{number}", "title": f"Story {number} of the week", "link": link} | fields


def feed(*numbers, word="Story"):
    """A feed with these entries, in this order, whose titles `numbers_in` finds."""
    site = f"https://news.example/{word}"
    return rss(*({"title": f"{word} no{n}x", "link": f"{site}/{n}", "guid": f"{word}-{n}"} for n in numbers))


def numbers_in(text):
    """The entries that a prompt or a report names, once for each time that it does."""
    return sorted(int(n) for n in re.findall(r"no(\d+)x", text or ""))
