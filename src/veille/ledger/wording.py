"""An item's words without their style. Whatever is not known to be style counts."""

import re
import unicodedata
from functools import lru_cache

from veille.readers.links import TRACKING_NAMES

_LINK = re.compile(r"https?://(?:[^\s<>()\[\]\"`|，。、；）]|\([^\s()]*\))+", re.IGNORECASE)
_BRACKETED_LINK = re.compile(f"<?{_LINK.pattern}>?", re.IGNORECASE)
_NAMED_BY_HOST = re.compile(r"\[([\w.:-]{1,260})\](?=\(https?://(?:www\.)?\1[/?#)])")  # as a mark's link is
_TRACKING = re.compile(rf"(?:{TRACKING_NAMES})=.*", re.IGNORECASE)
_FULL_WIDTH = re.compile("[\uff01-\uff5e−]")  # and the typographic minus
_TOKEN = re.compile(
    r"(?<![\w-])[-–](?=[$€£¥₩]?\.?\d)"  # a minus, which a hyphen is not
    r"|(?:(?<![\w.])\.)?\d+(?:[.,:]\d+)*"
    r"|[^\W\d_]+(?:-(?![\w-]))?"  # with the sign of "grade A-"
    r"|!=|[^\s*_`\"'‘’“”„«»「」『』【】,.;:!¡()\[\]|\\·•、。…\-‐‑–—\ufe0f\u200b\u200d\ufeff]"
)
# Pictures that give a state are read as words. Those that only ever adorn are ignored.
_STATES = re.compile(
    "[°\u2190-\u21ff\u23e9-\u23fa\u25a0-\u25ff★☆☐-☒⚠⚪⚫⛔✅✓-✘❌❎❓-❗⬆⬇⬛⬜⭐🆗👍👎📈📉🔒🔓🔴🔵🔺🔻🚨🚫🟠-🟫]"
)
_ORNAMENTS = frozenset("🚀📦📰🔥✨🎉📌📢📣🆕💡🔗👉🔹🔸📝🔔")
_PASSIVE = re.compile(r"(.+?) (?:was|were|(has|have) been) (\w+) by (.+)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n| (?=· )")


def wording(text: str) -> str:
    """The same for two texts that differ only in markup, letter case, punctuation, pictures and links."""
    tokens = _TOKEN.findall(without_links(text).casefold())
    return " ".join(token for token in tokens if not _is_picture(token))


def in_the_active(words: str) -> str:
    """Turn the wording "globex was bought by acme" into "acme bought globex"."""
    if " by " in words and len(words) < 300 and (passive := _PASSIVE.fullmatch(words)):
        patient, perfect, verb, agent = passive.groups()
        return " ".join(filter(None, (agent, perfect and "has", verb, patient)))
    return words


def pictures(text: str) -> list[str]:
    """The pictures that `wording` leaves out, though a change of them may mean something."""
    return [sign for sign in text if _is_picture(sign) and sign not in _ORNAMENTS]


def without_links(text: str) -> str:
    if "://" in text:
        text = _BRACKETED_LINK.sub(" ", _NAMED_BY_HOST.sub("", text))
    text = unicodedata.normalize("NFC", text)
    return _FULL_WIDTH.sub(lambda sign: "-" if sign[0] == "−" else chr(ord(sign[0]) - 0xFEE0), text)


def without_link_targets(text: str) -> str:
    """The text with each Markdown link reduced to its label."""
    return re.sub(rf"(?<=\])\({_LINK.pattern}\)", "", text)


def links(text: str) -> frozenset[str]:
    return frozenset(map(address, _LINK.findall(text)))


def address(link: str) -> str:
    """A link without what varies between two mentions of one page."""
    link, _, fragment = link.rstrip(".,;:!?*_'").partition("#")
    page, _, query = link.partition("?")
    host, _, path = page.split("://", 1)[-1].partition("/")
    pairs = sorted(pair for pair in query.split("&") if pair and not _TRACKING.fullmatch(pair))
    anchor = "" if _TRACKING.fullmatch(fragment) else fragment
    return f"{host.lower().removeprefix('www.')}/{path.rstrip('/')}?{'&'.join(pairs)}#{anchor}"


def sentences(text: str) -> list[str]:
    return [each for each in _SENTENCE_END.split(text) if each.strip()]


@lru_cache(32)  # a paragraph is asked about once for each entry of the list under it
def is_short(text: str, words: int) -> bool:
    """Whether it has at most so many words. Where a script has no spaces, two characters make one."""
    plain = without_links(text)
    wide = sum(unicodedata.east_asian_width(sign) == "W" and sign.isalpha() for sign in plain[: words * 20])
    return max(len(re.findall(r"\w\S*", plain)), wide / 2) <= words


def _is_picture(token: str) -> bool:
    return len(token) == 1 and unicodedata.category(token) in ("So", "Sk") and not _STATES.match(token)
