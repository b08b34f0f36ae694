"""The bytes of a memory file: entries between lines that hold only `§`.

People edit these files, so an entry that is not changed is written back byte for byte.
"""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from veille.errors import InvalidError
from veille.text import clean, decode

SEPARATOR = "§"

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: None,
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def normalize_entry(text: str) -> str:
    """The form in which entries are stored and compared."""
    return clean(text).replace("\ufeff", "").strip()


def entry_text(text: str) -> str:
    """Text that will read back from a file as exactly one entry."""
    text = normalize_entry(text)
    if not text:
        raise InvalidError("The entry is empty", "Give the text to remember.")
    if any(line.strip() == SEPARATOR for line in text.split("\n")):
        raise InvalidError(f"A line with only {SEPARATOR} separates entries", "Add one entry at a time.")
    return text


def join_entries(entries: Iterable[str]) -> str:
    return f"\n{SEPARATOR}\n".join(entries)


@dataclass(frozen=True)
class _EntryBlock:
    separator: bytes  # the line above it; the first block has none
    body: bytes
    text: str


class MemoryFile:
    """A memory file, taken apart so that it can be put together again."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._bom = next((bom for bom in _BYTE_ORDER_MARKS if data.startswith(bom)), b"")
        self._utf16 = _BYTE_ORDER_MARKS.get(self._bom)
        body = data.removeprefix(self._bom)
        if self._utf16:
            body = body.decode(self._utf16, "replace").encode()
        self._newline = b"\r\n" if b"\r\n" in body else b"\n"
        self._blocks = _split_blocks(body)
        self.entries = list(dict.fromkeys(block.text for block in self._blocks if block.text))

    def edited(self, changed: Mapping[str, str | None], added: Sequence[str]) -> bytes:
        """The file with the `changed` entries reworded in place (None removes one), and `added` below."""
        if not changed and not added:
            return self.data
        blocks = []
        for block in self._blocks:
            if block.text not in changed:
                blocks.append(block)
            elif text := changed[block.text]:
                blocks.append(self._block(text, block.separator))
        for text in added:
            if blocks and not blocks[-1].text:  # a separator, or an empty file, awaits an entry
                blocks.append(self._block(text, blocks.pop().separator))
            else:
                blocks.append(self._block(text, b""))
        return self._assemble(blocks)

    def _block(self, text: str, separator: bytes) -> _EntryBlock:
        return _EntryBlock(separator, f"{text}\n".encode().replace(b"\n", self._newline), text)

    def _assemble(self, blocks: Sequence[_EntryBlock]) -> bytes:
        body = bytearray()
        for index, block in enumerate(blocks):
            for part in (block.separator or SEPARATOR.encode(), block.body) if index else (block.body,):
                if part and body and not body.endswith((b"\n", b"\r")):
                    body += self._newline
                body += part
        return self._bom + (body.decode().encode(self._utf16) if self._utf16 else bytes(body))


def _split_blocks(data: bytes) -> list[_EntryBlock]:
    groups: list[tuple[bytes, list[bytes]]] = [(b"", [])]
    for line in data.splitlines(keepends=True):
        if b"\xa7" in line and _decode_entry(line) == SEPARATOR:  # A7 ends § in UTF-8 and in Windows-1252
            groups.append((line, []))
        else:
            groups[-1][1].append(line)
    return [
        _EntryBlock(separator, body := b"".join(lines), _decode_entry(body)) for separator, lines in groups
    ]


def _decode_entry(data: bytes) -> str:
    # The mark keeps stray bytes in the middle of a file from being taken for the start of UTF-16.
    return normalize_entry(decode(codecs.BOM_UTF8 + data))
