"""The list of shown addresses of one run or chat.

A page can talk a model into putting what it knows in an address. So a model that has read outside text may
only choose among the addresses that it was shown, and what is then used is the shown one, not its spelling.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote_plus

from veille.addresses.mail_links import link_digest, page_digest
from veille.addresses.near_misses import meant_by
from veille.addresses.spelling import addresses_in, is_under, key_of, whole, without_login
from veille.addresses.unlinking import links_in, unlinked
from veille.errors import InvalidError
from veille.jobs.source import Source
from veille.jobs.spec import ANY, JobSpec
from veille.masking.redact import redact_url
from veille.records.archive import Hit
from veille.util.language import phrase
from veille.util.text import is_web

MAX_DEPTH = 5
MAX_PAGES = 30
MAX_NEAR_MISSES = 100  # looked for in one text, since each is compared with every shown address
OWNER = "owner"  # among those who showed an address; a source is there by its id

TAKEN_OUT = (
    "Links that the model was not shown were taken out of its text. A job can allow more with --fetch."
)
MENDED = "Links that the model miswrote were mended to the addresses that it was shown."
_CARRY_ON = phrase("Go on with what you have, and say in your report what you could not read.")


class NotShownError(InvalidError):
    """It does not quote the address, since an alert may quote it."""

    def __init__(self) -> None:
        super().__init__(
            phrase("The address was not fetched, because it was not shown to this run"),
            phrase(
                "After reading outside text, a run fetches only addresses from its prompt, its sources and"
                " its tools' results, and those that the user allows with --fetch."
            )
            + " "
            + _CARRY_ON,
        )


@dataclass(frozen=True)
class Shown:
    address: str
    by: frozenset[str] = frozenset()  # only those whose word lets a source's headers go with it
    depth: int = 1  # in links from an address that the job itself names


class ShownAddresses:
    """`prefixes` are those of --fetch. `reports` gives the earlier ones whose links passed this check.

    Those are read only for an address that is not on the list otherwise. `is_in_mail` says whether a
    digest is that of a mail's link.
    """

    def __init__(
        self,
        is_exposed: Callable[[], bool],
        prefixes: Sequence[str] = (),
        reports: Callable[[], Iterable[str]] = tuple,
        is_in_mail: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self._is_in_mail = is_in_mail
        self._vouchers = {OWNER}  # what one of these has shown may be fetched, though a mail has it too
        self.mail_links: set[str] = set()  # the digests of those that the store lacks, as in a sample
        self._is_exposed, self._prefixes, self._load_reports = is_exposed, prefixes, reports
        self._shown: dict[str, dict[str, Shown]] = {}  # by key, then by spelling
        self._unread_reports: list[tuple[str, str]] | None = None  # each in lower case too
        self._written = ""  # what the model has handed to tools that might hand it back
        self._chooses_freely = False
        self.pages_fetched = 0
        self.freely_fetched: list[str] = []  # for the job's later runs
        self.has_hidden_results = False  # a provider has searched, and does not say what it found

    def add(self, address: str, by: Iterable[str] = (), depth: int = 1) -> None:
        spellings = self._shown.setdefault(key_of(address), {})
        known = spellings.get(address) or Shown(address, depth=depth)
        spellings[address] = Shown(address, known.by.union(by), min(known.depth, depth))

    def add_text(self, text: str, by: Iterable[str] = ()) -> None:
        for address in addresses_in(text):
            self.add(address, by)

    def add_instructions(self, text: str, by: Iterable[str] = (OWNER,)) -> None:
        """In a prompt, a skill or the owner's memory, `example.com` is an address too."""
        for address in addresses_in(text, names=True):
            self.add(address, by, depth=0)

    def add_sources(self, sources: Iterable[Source]) -> None:
        """As a model is shown them, so that no secret in one can reach a report."""
        for source in sources:
            self._vouchers.update(() if source.is_mailbox else [source.id])
            for address in addresses_in(f"<{redact_url(without_login(source.url))}>"):
                self.add(address, [source.id], depth=0)

    def add_job(self, spec: JobSpec) -> None:
        """For a chat that speaks of the job."""
        self.add_sources(spec.all_sources())
        self.add_instructions(spec.prompt or "", by=())

    def add_hits(self, hits: Iterable[Hit]) -> None:
        """A hit with neither a title nor a link may be another job's report, which is a model's text."""
        for hit in hits:
            if hit.kind == "finding" and (hit.title or hit.link):
                self.add_text(f"{hit.excerpt} <{hit.link or ''}>")

    def add_result(self, arguments: Iterable[object], result: str) -> None:
        """What a tool returned, less what only echoes this call or an earlier one."""
        if not self._chooses_freely:
            self._written += _plain("\n".join(map(str, [*arguments, ""])))
        for address in addresses_in(result):
            if not _echoes(address, self._written):
                self.add(address)

    def add_page(self, page: Shown, text: str, by: Iterable[str]) -> None:
        """The links of a page that was fetched, less those that only echo the request."""
        was_shown = page.address in self._shown.get(key_of(page.address), ())
        asked = "" if was_shown else _plain(page.address.split("/", 3)[-1])
        for address in addresses_in(text):
            if not _echoes(address, asked):
                self.add(address, by, page.depth + 1)

    def begin_turn(self) -> None:
        """Call when the model has answered: it chose all the calls of one turn before it saw any result."""
        self._chooses_freely = not self._is_exposed()

    def to_fetch(self, address: str) -> Shown:
        """What to request for the address that the model gave. Raises InvalidError if nothing may be."""
        if self.pages_fetched >= MAX_PAGES and not self._is_lifted:
            raise InvalidError(phrase("A run fetches at most {limit:,} pages", limit=MAX_PAGES), _CARRY_ON)
        shown = self._find(whole(address))
        if shown and not is_web(address):
            address = shown.address
        if self._is_mails_alone(whole(address), shown):
            raise InvalidError(
                phrase("A link from a mail is never fetched: it may unsubscribe the reader"), _CARRY_ON
            )
        if self._chooses_freely or self._is_lifted or self._is_under_prefix(address):
            shown = replace(shown, address=address) if shown else Shown(address, depth=0)
        elif shown is None:
            raise NotShownError
        elif shown.depth > MAX_DEPTH:
            raise InvalidError(phrase("A run goes at most {limit} links deep", limit=MAX_DEPTH), _CARRY_ON)
        if self._chooses_freely and is_web(address):  # also if it fails: the site may be up tomorrow
            self.freely_fetched.append(address)
            self.add(address, depth=0)
        self.pages_fetched += 1
        return shown

    def checked(self, text: str, warn: Callable[[str], None] = lambda _: None) -> str:
        """A model's text as it may be delivered."""
        if self._is_lifted or self.has_hidden_results or not self._is_exposed():
            return text
        answers: dict[str, str | None] = {}
        misses: dict[str, str | None] = {}

        def resolve(address: str) -> str | None:
            if address not in answers:
                shown = Shown(address) if self._is_under_prefix(address) else self._find(address)
                answers[address] = without_login(shown.address) if shown else None
            return answers[address]

        def mend(address: str) -> str | None:
            if address not in misses:
                misses[address] = self._meant_by(address) if len(misses) < MAX_NEAR_MISSES else None
            return misses[address]

        if (new := unlinked(text, resolve, mend)) == text:
            return text
        if None in misses.values():
            warn(TAKEN_OUT)
        respelled = {address for address, shown in (answers | misses).items() if shown and shown != address}
        if respelled and respelled.difference(links_in(new)):
            warn(MENDED)
        return new

    def forget_reports(self) -> None:
        """There may be new ones."""
        self._unread_reports = None

    @property
    def _is_lifted(self) -> bool:
        return ANY in self._prefixes

    def _is_mails_alone(self, address: str, shown: Shown | None) -> bool:
        """A model may have made an address that it was not shown out of a mail's, by changing its query."""
        spellings = self._shown[key_of(shown.address)].values() if shown else ()
        if any(each.by & self._vouchers for each in spellings):
            return False
        digest = link_digest(address) if shown else page_digest(address)
        return digest in self.mail_links or self._is_in_mail(digest)

    def _is_under_prefix(self, address: str) -> bool:
        return any(is_under(address, prefix) for prefix in self._prefixes)

    def _find(self, address: str) -> Shown | None:
        """The shown spelling that is most like this one."""
        if (key := key_of(address)) not in self._shown:
            self._read_reports(key)
        if not (spellings := self._shown.get(key)):
            return None
        fragment = address.partition("#")[2]

        def likeness(shown: Shown) -> tuple[bool, ...]:
            own = shown.address.partition("#")[2]
            same_site = shown.address.split("/")[:3] == address.lower().split("/")[:3]
            return shown.address == address, own == fragment, not own, same_site

        return max(spellings.values(), key=likeness)

    def _meant_by(self, address: str) -> str | None:
        key = meant_by(key_of(address), self._shown) if is_web(address) else None
        shown = self._find(next(iter(self._shown[key])).partition("#")[0]) if key else None
        return without_login(shown.address) if shown else None

    def _read_reports(self, key: str) -> None:
        """Reading a report takes time, so only those are read that hold the key's longest word."""
        if self._unread_reports is None:
            self._unread_reports = [(report, report.lower()) for report in self._load_reports()]
        word = max(re.findall("[a-z0-9]+", key.lower()), key=len, default="")
        unread = []
        for report, lowered in self._unread_reports:
            if key in self._shown or word not in lowered:
                unread.append((report, lowered))
                continue
            for address in links_in(report):
                self.add(address)
        self._unread_reports = unread


def _plain(text: str) -> str:
    return unquote_plus(text).lower()


def _echoes(address: str, written: str) -> bool:
    """Whether the model wrote it, or something that it is the start of: a result may be cut."""
    rest = _plain(address.partition("://")[2] if is_web(address) else address).rstrip("/")
    is_site_alone = is_web(address) and "/" not in rest  # as a search for site:example.com returns
    return (f"//{rest}" if is_site_alone else rest) in written
