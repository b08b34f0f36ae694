"""Warn about a watch that cannot see a change, or cannot say what it was."""

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

from veille.jobs.source import Source

if TYPE_CHECKING:
    from veille.changes.normalise import ComparableSource

# At the end of the path, or of a value in the query: `/prices.xlsx`, `/export?format=xlsx`.
_OFFICE_FILE = re.compile(r"[.=](xls[xmb]?|doc[xm]?|ppt[xm]?|od[tsp]|epub|zip)(?=$|[?&#])", re.IGNORECASE)
_ONLY_A_DIGEST = (
    "so only its digest is watched: a report says that the file changed, and not how, and saving it again"
    " counts as a change. Watch an export as CSV, text or PDF, or convert it with --monitor-script."
)


def address_warnings(source: Source) -> list[str]:
    """What the address alone tells, before anything is fetched."""
    after_host = unquote(source.url).partition("://")[2].partition("/")[2]
    found = _OFFICE_FILE.search(after_host.partition("#")[0])
    if found and (found[0][0] == "." or found[1].lower() != "doc"):  # `?type=doc` is often a web page
        return [f"veille cannot read .{found[1].lower()} files, {_ONLY_A_DIGEST}"]
    return []


def reading_warnings(read: "ComparableSource", source: Source) -> list[str]:
    """What a reading tells."""
    if read.kind == "binary":
        return address_warnings(source) or [f"veille cannot read this file, {_ONLY_A_DIGEST}"]
    if source.select and all(item.text.endswith(": []") for item in read.items):
        return [
            f"The selector {source.select[0]} finds nothing at present. If it should, correct it:"
            " until it does, no change is seen."
        ]
    # A source may be watched for its values alone, which no rule hides.
    if (source.ignore or source.exclude) and read.ignored and not (read.items or source.values):
        return ["--ignore and --exclude leave nothing of this source. Narrow them, or no change is seen."]
    return []
