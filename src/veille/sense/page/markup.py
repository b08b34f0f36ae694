"""A page's markup without what nobody sees, at a tenth of the cost of reading the page.

Two pages with the same such markup say the same. What is left out is listed, so the unknown counts.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_INVISIBLE_ELEMENTS = "script, style, meta, link, input[type=hidden]"
# As the parser writes a page back, a bare < or > can only be markup, except in these elements.
_VERBATIM = "xmp, plaintext"
_COMMENT = re.compile(r"<!--[^<>]*-->")
_UNREAD_ATTRIBUTE = re.compile(
    r" (?:nonce|action|srcset|on[a-z]+|data-(?!(?:target|bs-target|tab)=)[\w-]+)"
    r'="[^"<>]*+"(?=[^<>]{0,2000}+>)'
)


def visible_markup(tree: LexborHTMLParser) -> str:
    """The markup without its invisible parts, or "" if they cannot be removed safely."""
    if tree.css_first(_VERBATIM):
        return ""
    copy = tree.clone()
    for node in copy.css(_INVISIBLE_ELEMENTS):
        node.decompose(recursive=False)
    return _UNREAD_ATTRIBUTE.sub("", _COMMENT.sub("", copy.html or ""))
