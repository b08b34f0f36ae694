"""The bytes of a memory file: entries between lines that hold only `§`.

People edit these files, so an entry that is not changed is written back byte for byte.
"""

import codecs
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from veille.errors import InvalidError, StoreError
from veille.settings import read_file
from veille.util.language import phrase
from veille.util.os_errors import reason_for
from veille.util.text import clean, decode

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
        raise InvalidError(phrase("The entry is empty"), phrase("Give the text to remember."))
    if any(line.strip() == SEPARATOR for line in text.split("\n")):
        raise InvalidError(
            phrase("A line with only {separator} separates entries", separator=SEPARATOR),
            phrase("Add one entry at a time."),
        )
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
    # No guess for what veille wrote: an entry that read back as another text would pass for a person's edit.
    with suppress(UnicodeDecodeError):
        return normalize_entry(data.decode())
    # The line end keeps stray bytes in the middle of a file from being taken for the mark of UTF-16.
    return normalize_entry(decode(b"\n" + data))


def read_memory_file(path: Path) -> bytes:
    """The file's bytes. A deleted file is an empty one, but a link to an absent disk is not."""
    if os.path.lexists(path) and not os.path.isfile(path):  # noqa: PTH113 (Path.is_file can raise)
        raise InvalidError(
            phrase("{path} is not a file, or a link to one", path=path), phrase("Repair it or remove it.")
        )
    return read_file(path)


def write_if_unchanged(path: Path, old: bytes, new: bytes) -> bool:
    """Make the file hold `new`, durably. Return False, with nothing written, unless it holds `old`."""
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path = path.resolve()  # a link stays a link
        with open(path, "ab", buffering=0, opener=_open_private) as file:
            if new.startswith(old):
                written = _append_to_file(path, file, old, new)
            else:
                written = _replace_file(path, stat.S_IMODE(os.fstat(file.fileno()).st_mode), old, new)
        flush_folder(path.parent)
    except OSError as error:
        raise StoreError(
            phrase("Cannot write {path}: {reason}", path=path, reason=reason_for(error)),
            phrase("The change is safe in the store, and reaches the file once that can be written."),
        ) from error
    return written


def _append_to_file(path: Path, file: FileIO, old: bytes, new: bytes) -> bool:
    """Appending cannot overwrite what someone else appends, however close in time."""
    if read_memory_file(path) != old:
        return False
    rest = new[len(old) :]
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except OSError:
        file.truncate(len(old))  # half an entry would be taken for a person's edit
        raise
    os.fsync(file.fileno())
    return True


def _replace_file(path: Path, mode: int, old: bytes, new: bytes) -> bool:
    # Writers take turns, so one name is enough, and what a crash left behind is reused.
    spare = path.with_name(f".{path.name}.new")
    try:
        with open(spare, "wb", opener=_open_private) as file:
            file.write(new)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        # Editors take no lock, so a save between this check and the rename is overwritten.
        if read_memory_file(path) != old:
            return False
        spare.replace(path)
    finally:
        spare.unlink(missing_ok=True)
    return True


def flush_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
