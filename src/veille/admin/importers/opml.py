"""Add the feeds of an OPML file to a job. Readers export it as anything but well-formed XML."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from selectolax.lexbor import LexborNode

from veille.editing.new_or_edited import job_or_none, save, schedule_warnings, with_sources
from veille.errors import InvalidError, OutsideError
from veille.jobs import source_list
from veille.jobs.mailbox_address import refuse_mailbox
from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_url
from veille.net import host_of
from veille.records.imports import ImportedFeed, ImportedFeeds, Omission
from veille.runtime.session import Session
from veille.sources.markup import parse_html
from veille.util.text import decode, shorten

MAX_OPML_BYTES = 5 << 20
MAX_TAGS = 20_000
NAME_WIDTH = 100

# An outline's attributes, by their names in lower case and without a namespace.
Outline = Mapping[str, str]

_ROOT = re.compile(r"<(?:\w{1,20}:)?opml[\s>]", re.IGNORECASE)
_END = re.compile(r"</(?:\w{1,20}:)?opml\s*>", re.IGNORECASE)
_TAG = re.compile(r"<(?:((?:\w{1,20}:)?outline)(?=[\s/>])|(?=/?[A-Za-z]))", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s([\w:]{1,40})\s?=\s?(["'])(.{0,4000}?)\2(?=[\s/>])""")
_ENTITY = re.compile(r"&#?\w{1,32};")
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,32};)")
_FEED_SCHEME = re.compile(
    r"(?:feed|itpc|pcast|rss):(?=https?://)|(?:feed|itpc|pcast|rss):(//)", re.IGNORECASE
)
_FIX = "Export the subscriptions from your feed reader as OPML."


def import_opml(
    session: Session, data: bytes, job: str, *, schedule: str | None, dry_run: bool
) -> ImportedFeeds:
    """The feeds that the job already has stay as they are, so a file can be imported again."""
    outlines, skipped = read_outlines(data)
    with session.db.rehearsal() if dry_run else session.db.transaction():
        before = job_or_none(session, job, schedule)
        plan = _Plan(before.spec if before else JobSpec())
        for outline in outlines:
            plan.consider(outline)
        if not (plan.added or plan.kept or plan.skipped):
            raise InvalidError("The file lists no feeds", _FIX)
        settings = with_sources(before, job, schedule, plan.entries)
        found = before if before and not plan.added else save(session, before, settings)
    return ImportedFeeds(
        job_id=found.id,
        job_name=found.name,
        dry_run=dry_run,
        added=tuple(plan.added),
        kept=tuple(plan.kept),
        skipped=(*plan.skipped, *skipped),
        is_new_job=before is None,
        warnings=schedule_warnings(before, schedule),
    )


def read_outlines(data: bytes) -> tuple[list[Outline], list[Omission]]:
    """Every outline, whatever its folder; and what could not be read."""
    if len(data) > MAX_OPML_BYTES:
        raise InvalidError(f"The file is over the limit of {MAX_OPML_BYTES:,} bytes", "Split it.")
    text = decode(data)
    if not _ROOT.search(text):
        raise InvalidError("The file is not OPML", _FIX)
    if text.count("<") > MAX_TAGS:
        raise InvalidError(f"The file is over the limit of {MAX_TAGS:,} tags", "Split it.")
    # An HTML parser forgives what an XML parser would refuse or drop. Each outline is given to it as an
    # element that holds nothing, and every other tag as text, so that no nesting or raw text can hide one.
    flat = _TAG.sub(lambda tag: "<img" if tag[1] else "&lt;", _BARE_AMPERSAND.sub("&amp;", text))
    try:
        nodes = parse_html(flat).css("img")
    except OutsideError as error:
        raise InvalidError(error.cause.replace("on the page", "in the file"), _FIX) from None
    outlines: list[Outline] = [
        {name.rpartition(":")[2].lower(): (value or "").strip() for name, value in _attributes(node).items()}
        for node in nodes
    ]
    cut = Omission("The end of the file", "It is cut short, so feeds may be missing")
    return outlines, [] if _END.search(text) else [cut]


def _attributes(node: LexborNode) -> dict[str, str | None]:
    """Quotes and tags in a description end an outline too early. Its other attributes then follow as text."""
    rest = node.next.text() if node.next and node.next.is_text_node else ""
    late = {name: value for name, _, value in _ATTRIBUTE.findall(rest)} if "xmlurl" in rest.lower() else {}
    return node.attributes | late


class _Plan:
    """The job's list of sources as it grows, and what became of each outline."""

    def __init__(self, spec: JobSpec) -> None:
        self.entries = [*spec.sources]
        self.added: list[ImportedFeed] = []
        self.kept: list[ImportedFeed] = []
        self.skipped: list[Omission] = []
        self._had = {each.address for each in spec.sources}
        self._seen: set[str] = set()
        self._names = {each.name.casefold() for each in spec.sources if each.name}
        self._unset = {"select": [], "exclude": [], **source_list.feed_options(spec)}

    def consider(self, outline: Outline) -> None:
        url, title = _address(outline), _title(outline)
        label = title or shorten(redact_url(url or outline.get("htmlurl", "")), NAME_WIDTH) or "An outline"
        if not url:
            if outline.get("htmlurl") or outline.get("url") or _is_typed_feed(outline):  # else a folder
                self.skipped.append(Omission(label, "It has no feed address"))
        elif url in self._seen:
            pass  # one feed may stand in several folders
        elif url in self._had:
            self._seen.add(url)
            self.kept.append(ImportedFeed(label, redact_url(url)))
        elif _is_on(outline, "disabled") or _is_on(outline, "iscomment"):
            self.skipped.append(Omission(label, "It is turned off in the reader"))
        else:
            self._seen.add(url)
            self._add(outline, url, title, label)

    def _add(self, outline: Outline, url: str, title: str, label: str) -> None:
        name = next(each for each in _names_for(title, url) if each.casefold() not in self._names)
        try:
            refuse_mailbox(url)
            self.entries.append(
                source_list.read_entry({"url": url, "name": name, **self._unset, **_options(outline)})
            )
        except InvalidError as error:
            self.skipped.append(Omission(label, error.cause.removeprefix("url: ")))
            return
        if len(self.entries) > source_list.MAX_SOURCES:
            raise InvalidError(
                f"The job would be over the limit of {source_list.MAX_SOURCES:,} sources",
                "Split the file between several jobs.",
            )
        self._names |= {name.casefold()} - {""}
        self.added.append(ImportedFeed(name or label, redact_url(url)))
        for rules, flag in (("blocklistrules", "--skip"), ("keeplistrules", "--match")):
            if outline.get(rules):
                reason = f"A pattern is not carried over; give its words with {flag}"
                self.skipped.append(Omission(f"{label}: its filter", reason))


def _is_typed_feed(outline: Outline) -> bool:
    return outline.get("type", "").lower() in ("rss", "atom")


def _address(outline: Outline) -> str:
    address = outline.get("xmlurl") or (outline.get("url", "") if _is_typed_feed(outline) else "")
    if scheme := _FEED_SCHEME.match(address):
        address = ("http://" if scheme[1] else "") + address[scheme.end() :]
    return address.replace("&amp;", "&")  # some readers escape twice


def _title(outline: Outline) -> str:
    """Empty where the reader put the address in its place, since that may hold a secret."""
    title = outline.get("title") or outline.get("text", "")
    title = _ENTITY.sub(lambda entity: html.unescape(entity[0]), title)
    return "" if re.match(r"\w+://", title) else shorten(title, NAME_WIDTH)


def _names_for(title: str, url: str) -> Iterator[str]:
    """Names to try in turn. Many feeds are called "Blog"."""
    yield title
    yield f"{title} ({shorten(host_of(url), 60)})"
    yield from (f"{title} ({number})" for number in count(2))


def _options(outline: Outline) -> dict[str, bool | Sequence[str]]:
    """The settings that Miniflux exports with a feed."""
    options: dict[str, bool | Sequence[str]] = {}
    if _is_on(outline, "crawler"):
        options["follow_links"] = True
    # A file may come from anyone, and a header can name a variable.
    if (agent := outline.get("useragent")) and "env:" not in agent:
        options["headers"] = [f"User-Agent: {agent.replace('$', '$$')}"]
    return options


def _is_on(outline: Outline, name: str) -> bool:
    return outline.get(name, "").lower() in ("true", "1")
