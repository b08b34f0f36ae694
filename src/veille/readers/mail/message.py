"""Open a mail's MIME parts. However broken it is, something of it is read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from email.message import Message as Part
from email.parser import BytesHeaderParser
from email.utils import parseaddr

from veille.readers.mail.lines import Line, html_lines, plain_lines
from veille.util.text import clean, decode, shorten

MAX_HEADER_CHARS = 2_000
MAX_DEPTH = 20  # of parts within parts
_LIST_HEADERS = ("List-Unsubscribe", "List-Help", "List-Subscribe")
_IN_BRACKETS = re.compile(r"<([^<>]+)>")
_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n|\Z")


@dataclass
class Message:
    sender: str
    subject: str
    date: str
    list_links: list[str]  # by which its headers say that one leaves or manages the list
    lines: list[Line] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # all in its markup and its headers, also of pictures
    files: list[str] = field(default_factory=list)

    @property
    def sender_name(self) -> str:
        return parseaddr(self.sender.replace("(", "").replace(")", ""))[0] or self.sender


def parse_message(raw: bytes) -> Message:
    split = _END_OF_HEADERS.search(raw)
    assert split, "the end always matches"
    head = BytesHeaderParser().parsebytes(raw[: split.start()])
    listed = _IN_BRACKETS.findall("".join("".join(_header(head, name).split()) for name in _LIST_HEADERS))
    message = Message(
        sender=shorten(_header(head, "From"), 200) or "an unknown sender",
        subject=shorten(_header(head, "Subject"), 300) or "(no subject)",
        date=_header(head, "Date"),
        list_links=listed,
        links=[*listed],
    )
    try:
        for part in _shown_parts(message_from_bytes(raw)):
            _add(part, message)
    except Exception:  # noqa: BLE001 - or one odd mail would fail every check, and hold back all later ones
        message.lines = plain_lines(f"(This mail is malformed. It says:)\n{decode(raw[split.end() :])}")
    return message


def _header(part: Part, name: str) -> str:
    """Read as free text, since the parser of addresses drops what it finds wrong."""
    value = next((value for key, value in part.raw_items() if key.lower() == name.lower()), "")
    return _decoded(decode(value.encode("ascii", "surrogateescape")))


def _decoded(header: str) -> str:
    text = clean(header[:MAX_HEADER_CHARS]).replace("\n", "")
    try:
        return clean(str(policy.default.header_factory("Subject", text))).strip()
    except ValueError:  # an encoded word that makes no text
        return text


def _shown_parts(part: Part, depth: int = 0) -> Iterator[Part]:
    """Of alternatives, the last that has text: the plain one is often only a stub."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if not part.is_multipart():
        yield part
        return
    inner = [list(_shown_parts(each, depth + 1)) for each in part.get_payload() if isinstance(each, Part)]
    if part.get_content_subtype() == "alternative":
        inner = [parts for parts in inner if any(map(_has_words, parts))][-1:] or inner[-1:]
    for parts in inner:
        yield from parts


def _has_words(part: Part) -> bool:
    if part.get_content_type() == "text/html":
        return any(not line.is_hidden for line in html_lines(_text(part))[0])
    return part.get_content_type() == "text/plain" and bool(_text(part).strip())


def _add(part: Part, message: Message) -> None:
    kind = part.get_content_type()
    # A multipart whose boundary is missing has its text in one piece.
    is_text = kind in ("text/html", "text/plain") or kind.startswith("multipart/")
    if not is_text or part.get_content_disposition() == "attachment":
        if not (kind.startswith("image/") and part["Content-ID"]):  # which is a part of the layout
            message.files.append(_decoded(part.get_filename() or kind))
    elif kind == "text/html":
        lines, links = html_lines(_text(part))
        message.lines += lines
        message.links += links
    else:
        message.lines += plain_lines(_text(part))


def _text(part: Part) -> str:
    data = part.get_payload(decode=True)
    kind = f"{part.get_content_type()}; charset={part.get_content_charset('')}"
    return decode(data, kind) if isinstance(data, bytes) else ""
