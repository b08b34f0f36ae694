"""Read the entries of RSS, Atom, RDF and JSON feeds."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import reduce
from typing import Any, NamedTuple
from urllib.parse import urljoin

from veille.readers.feed_text import links_in, local_name, markup_of, plain
from veille.readers.items import EntryDetails, Ignored, Item, Reading, cut_long_items
from veille.readers.links import BaseUrl
from veille.readers.records import MAX_RECORD_CHARS, digest, label, passages, within_text_limit
from veille.readers.stamps import normalize_field_name
from veille.util.text import clean, shorten

EMPTY = "The feed has no entries."

_BODIES = frozenset({"description", "summary", "content", "encoded", "contenthtml", "contenttext"})
_NOISY_FIELDS = {
    name: rule
    for rule, names in {
        "entry id": "guid id identifier postid",
        "entry date": "pubdate published updated issued modified created edited "
        "date datepublished datemodified",
        "entry comments": "comments commentrss total statistics starrating",
        "entry picture": "thumbnail image bannerimage credit avatar",
    }.items()
    for name in names.split()
}
_IDS = ("guid", "id", "identifier", "postid")
_DATES = ("published", "pubdate", "datepublished", "issued", "date", "created", "updated", "datemodified")
_SHAPES = frozenset({"polygon", "line", "poslist"})
_ALTERNATE = ("", "alternate", "http://www.iana.org/assignments/relation/alternate")
_ISO_OFFSET = re.compile(r" ?(?:GMT|UTC)?([+-]\d\d):?(\d\d)$")
_WEB = ("http://", "https://")
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_RDF_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"


class FeedEntry(NamedTuple):
    """An entry as the feed has it: its link, and each field's name and markup."""

    link: str
    fields: list[tuple[str, str]]
    file: str = ""  # the address of its enclosure


def read_entries(entries: Iterable[FeedEntry], about: Iterable[tuple[str, str]]) -> Reading:
    """One item for each entry. `about` holds the fields of the feed itself."""
    own = [(name, shorten(clean(text), 200)) for name, text in about if text]
    ignored = [Ignored(f"{label(name)}: {text}", "about the feed") for name, text in own]
    title = " ".join(html.unescape(dict(own).get("title", "")).split())
    entries = list(entries)
    read = [(entry.link, _with_id(_details(entry, ignored), entry.link)) for entry in entries]
    # A query often holds tracking values, which would keep an edited entry from matching its old version.
    pages = Counter(link.partition("?")[0] for link, _ in read)
    ids = Counter(entry.id for _, entry in read)
    read = [(link, entry if ids[entry.id] == 1 else entry._replace(id="")) for link, entry in read]
    items = (
        item
        for (link, entry), inner in zip(read, map(_inner_links, entries), strict=True)
        for item in _items(entry, link, _key(entry.title, link, pages), inner)
    )
    return Reading("feed", cut_long_items(within_text_limit(items)) or [Item(EMPTY)], ignored, True, title)


def read_json_feed(feed: dict[str, Any]) -> Reading:
    """Read a JSON Feed."""
    entries = (
        FeedEntry(
            _json_link(entry),
            [_json_field(*field) for field in entry.items() if field[0] != "url"],
            _json_file(entry),
        )
        for entry in feed["items"]
    )
    return read_entries(entries, ((name, str(value)) for name, value in feed.items() if name != "items"))


def read_xml_feed(root: Any, entries: list[Any], url: str) -> Reading:
    """Read these entry elements of an RSS, Atom or RDF document."""
    channel = root.find("{*}channel")
    about = (
        (local_name(node), node.text or "")
        for node in (root if channel is None else channel)
        if not len(node)
    )
    return read_entries((_xml_entry(entry, url) for entry in entries), about)


def date_of(text: str) -> datetime | None:
    """A date as RSS or Atom writes it, or as a mix of the two. One without a zone is taken as UTC."""
    text = text[:100]
    in_mail = _ISO_OFFSET.sub(r" \1\2", text) if ":" in text else f"{text} 00:00"
    for parse, form in ((datetime.fromisoformat, text), (parsedate_to_datetime, in_mail)):
        with suppress(ValueError, OverflowError):
            moment = parse(form)
            if 1970 <= moment.year < 9000:
                return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _with_id(entry: EntryDetails, link: str) -> EntryDetails:
    """An entry without an id is known by its link and date, so that it stays itself when it is edited."""
    return entry if entry.id or not (link and entry.date) else entry._replace(id=f"{link} {entry.date}")


def _key(title: str, link: str, pages: Counter[str]) -> str:
    page = link.partition("?")[0]
    return page if page and pages[page] == 1 else title


def _json_link(entry: dict[str, Any]) -> str:
    others = (str(entry.get(name)) for name in ("external_url", "id"))
    return _one_word(str(entry.get("url") or next((link for link in others if link.startswith(_WEB)), "")))


def _json_file(entry: dict[str, Any]) -> str:
    files = entry.get("attachments")
    first = files[0] if isinstance(files, list) and files else None
    return BaseUrl("").resolve(str(first.get("url"))) if isinstance(first, dict) else ""


def _inner_links(entry: FeedEntry) -> str:
    """Those in its text, such as "join here"."""
    bodies = [markup for name, markup in entry.fields if normalize_field_name(name) in _BODIES]
    if not (links := [link for markup in bodies for link in links_in(markup)]):
        return ""
    base = BaseUrl("", entry.link)
    return " ".join(dict.fromkeys(filter(None, map(base.resolve, links))))


def _one_word(link: str) -> str:
    """Spaces separate an item's links."""
    return "%20".join(clean(link).split())


def _json_field(name: str, value: Any) -> tuple[str, str]:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return clean(name), clean(text if name == "content_html" else html.escape(text))


def _xml_entry(entry: Any, url: str) -> FeedEntry:
    link = next(filter(None, map(_one_word, _xml_links(entry, url))), "")
    files = (
        _resolved(node.get("url") or node.get("href") or "", node, url)
        for node in entry.iterchildren("{*}enclosure", "{*}link", "{*}content")
        if (node.get("url") or node.get("rel") == "enclosure")
        and not node.get("type", "").startswith("image")
    )
    return FeedEntry(link, list(_xml_fields(entry)), next(filter(None, map(_one_word, files)), ""))


def _xml_links(entry: Any, url: str) -> Iterator[str]:
    """Where an entry may lead, best first: its page, its content, then an id that is an address."""
    links = [node for node in entry.iterchildren("{*}link") if node.get("rel", "").lower() in _ALTERNATE]
    for node in sorted(links, key=lambda node: "html" not in node.get("type", "html")):
        yield _resolved(node.get("href") or node.text or "", node, url)
    for node in entry.iterchildren("{*}content"):
        yield _resolved(node.get("src", ""), node, url)
    ids = [
        node.text or ""
        for node in entry.iterchildren("{*}guid", "{*}id")
        if not any(name.lower() == "ispermalink" and value.lower() != "true" for name, value in node.items())
    ]
    yield from (each for each in (*ids, entry.get(_RDF_ABOUT, "")) if each.strip().startswith(_WEB))


def _resolved(link: str, node: Any, url: str) -> str:
    """A relative link starts from each `xml:base` above it, and the outermost of those from the feed."""
    if (link := link.strip()) and not link.startswith(_WEB):
        bases = [each.get(_XML_BASE, "") for each in (node, *node.iterancestors())]
        with suppress(ValueError):
            return reduce(urljoin, [*reversed(bases), link], url)
    return link


def _is_borrowed(node: Any) -> bool:
    """The title of an attachment, or of the feed that an entry came from, is not the entry's own."""
    return local_name(node) in ("source", "group") or "/mrss" in node.tag or "itunes.com" in node.tag


def _xml_fields(parent: Any) -> Iterator[tuple[str, str]]:
    for node in sorted(parent, key=_is_borrowed):
        name = local_name(node)
        if address := node.get("url") or (node.get("rel") == "enclosure" and node.get("href")):
            # The host and the query of a file are often signed afresh for each request.
            is_file = name in ("enclosure", "link") and not node.get("type", "").startswith("image")
            yield ("file", address.partition("?")[0].rpartition("/")[2]) if is_file else ("image", address)
            yield from _xml_fields(node)
        elif name in _BODIES or name == "title":
            yield name, markup_of(node)
        elif len(node) and name not in _NOISY_FIELDS:
            yield from ((name if inner == "name" else inner, text) for inner, text in _xml_fields(node))
        elif name in ("date", "total") and "purl.org" not in node.tag:
            # Only Dublin Core's date and the count of replies are noise; an event's date is content.
            yield f"{name} given", node.text or ""
        elif name != "link":
            attributes = " ".join(value for _, value in sorted(node.items()))
            yield name, (node.text or "").strip() or node.get("term") or attributes


def _details(entry: FeedEntry, ignored: list[Ignored]) -> EntryDetails:
    fields = {normalize_field_name(name): text.strip() for name, text in reversed(entry.fields)}

    def first_of(names: Iterable[str]) -> str:
        return clean(next(filter(None, map(fields.get, names)), ""))

    title, words, details = _content(entry, ignored)
    body = " ".join(filter(None, [words, details and f"({details})"]))
    title = title or ("" if body else entry.link)
    return EntryDetails(label(first_of(_IDS)), title, body, first_of(_DATES), words, details, entry.file)


def _content(entry: FeedEntry, ignored: list[Ignored]) -> tuple[str, str, str]:
    """The entry's title, its own words, and its other fields."""
    title, bodies, details = "", [], set()
    for name, markup in entry.fields:
        word = normalize_field_name(name)
        if not (text := plain(markup)):
            continue
        if rule := _NOISY_FIELDS.get(word):
            ignored.append(Ignored(f"{name}: {text[:200]}", rule))
        elif word == "title" and not title:
            title = text
        elif word in _BODIES:
            bodies.append(text)
        else:
            details.add(f"{label(name)}: {digest(text) if word in _SHAPES else text}")
    longest = max(bodies, key=len, default="")
    others = [body for body in dict.fromkeys(bodies) if not longest.startswith(body.rstrip(".…[] "))]
    return title, " ".join(filter(None, [*others, longest])), "; ".join(sorted(details))


def _items(entry: EntryDetails, link: str, key: str, inner_links: str) -> Iterator[Item]:
    title, body = entry.title, entry.body
    text = " — ".join(filter(None, (title, body)))
    if len(text) <= MAX_RECORD_CHARS:
        if text:
            yield Item(text, "", link, key, inner_links=inner_links, entry=entry)
        return
    # Removals from a feed are not reported, so the count is what shows that a sentence was deleted.
    pieces, name = list(passages(body)), label(title or link, 60)
    yield Item(f"{title} — in {len(pieces)} parts", "", link, key, inner_links=inner_links, entry=entry)
    yield from (Item(f"{name} — {piece}", "", link, entry=entry) for piece in pieces)
