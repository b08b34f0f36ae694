"""A watch's history: the filtered text of each change, and the raw page of the last two."""

import re
from contextlib import suppress
from typing import NamedTuple

import brotli  # type: ignore[import-untyped]

from veille.admin.importers.foreign_files import MAX_FILE_BYTES, SourceFiles
from veille.admin.importers.watches import Watch
from veille.util.text import decode

MAX_KEPT_CHARS = 200_000_000  # of all the pages of one import

_FEED = re.compile(r"<(?:rss|feed|rdf:RDF)\b")


class SavedSnapshot(NamedTuple):
    epoch: str
    name: str


class SnapshotHistory:
    def __init__(self, files: SourceFiles, *, is_old: bool) -> None:
        self._files, self._is_old = files, is_old
        self._kept = 0

    def snapshots(self, uuid: str, processor: str) -> list[SavedSnapshot]:
        """Oldest first. The index may hold paths of another machine, so only their last part is used."""
        read = self._files.text
        index = read(f"{uuid}/history-{processor}.txt") or read(f"{uuid}/history.txt") or ""
        rows = (line.strip().partition(",") for line in index.split("\n"))
        return [
            SavedSnapshot(epoch, re.split(r"[/\\]", path)[-1]) for epoch, _, path in rows if epoch.isdecimal()
        ]

    def text(self, uuid: str, snapshot: SavedSnapshot) -> str | None:
        name = f"{uuid}/{snapshot.name.removesuffix('.br')}"
        return self._unpacked(f"{name}.br") or self._unpacked(name)

    def page(self, uuid: str, snapshot: SavedSnapshot, watch: Watch) -> str | None:
        """The raw page, if veille can compare the live one with it."""
        name = f"{uuid}/{snapshot.epoch}.html"
        page = self._unpacked(f"{name}.br") or self._unpacked(name)
        if not page:
            watch.start_afresh("Only its filtered text was kept")
        elif self._is_old and _FEED.search(page[:2048]):
            watch.start_afresh("This version rewrote a feed before it kept it")
        elif self._kept + len(page) > MAX_KEPT_CHARS:
            watch.start_afresh(f"The pages are over the limit of {MAX_KEPT_CHARS:,} characters")
        else:
            self._kept += len(page)
            return watch.sound_copy(page)
        return None

    def _unpacked(self, name: str) -> str | None:
        if not (file := self._files.file(name)):
            return None
        data = file.data
        if name.endswith(".br"):
            unpacker, is_whole = brotli.Decompressor(), False
            with suppress(brotli.error):
                data = unpacker.process(data, output_buffer_limit=MAX_FILE_BYTES)
                is_whole = unpacker.is_finished()
            if not is_whole or len(data) > MAX_FILE_BYTES:
                self._files.omit(name, f"It is damaged, or unpacks to over {MAX_FILE_BYTES:,} bytes")
                return None
        return decode(data)
