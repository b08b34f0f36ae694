"""A digest of a page's markup without what nobody sees, at a tenth of the cost of reading the page.

Two pages with one fingerprint say the same. What is left out is listed, so the unknown always counts.
"""

from __future__ import annotations

import hashlib
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_UNSEEN = "script, style, meta, link, input[type=hidden]"
# As the parser writes a page back, a bare < or > can only be markup, except in these elements.
_VERBATIM = "xmp, plaintext"
_COMMENT = re.compile(r"<!--[^<>]*-->")
_UNREAD_ATTRIBUTE = re.compile(
    r" (?:nonce|action|srcset|on[a-z]+|data-(?!(?:target|bs-target|tab)=)[\w-]+)"
    r'="[^"<>]*+"(?=[^<>]{0,2000}+>)'
)


def fingerprint(tree: LexborHTMLParser, url: str) -> str:
    """Empty if the page has none."""
    if tree.css_first(_VERBATIM):
        return ""
    copy = tree.clone()
    for node in copy.css(_UNSEEN):
        node.decompose(recursive=False)
    markup = _UNREAD_ATTRIBUTE.sub("", _COMMENT.sub("", copy.html or ""))
    return hashlib.sha256(f"{url}\n{markup}".encode()).hexdigest()
