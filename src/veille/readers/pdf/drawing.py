"""Follow what a page draws: its lines of text with their places, and its pictures."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdf
from pypdf import mult
from pypdf.generic import DictionaryObject, StreamObject

from veille.readers.records import over_limit
from veille.util.language import phrase
from veille.util.text import clean

MAX_CONTENT_BYTES = 20_000_000
MAX_OPERATIONS = 1_000_000
MAX_STRINGS_PER_PAGE = 20_000
MIN_OUTLINE_CURVES = 100  # fewer are borders and bullets; more may be letters drawn as shapes
MARGIN_SHARE = 0.1

_IDENTITY = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "‐": "-"})
_PATH_OPERATORS = frozenset({b"m", b"l", b"c", b"v", b"y", b"re"})


class Line(NamedTuple):
    text: str
    across: float  # where it starts, in the direction of its writing
    height: float  # of its baseline
    size: float
    in_margin: bool  # at the top or the bottom of the page
    is_row: bool = False  # it was put together from the cells of a table


@dataclass
class DrawnPage:
    lines: list[Line] = field(default_factory=list)  # in the order of their drawing
    pictures: list[str] = field(default_factory=list)  # digests
    picture_share: float = 0.0  # of the page's area
    outlines: str = ""  # a digest of its shapes, if there are many
    unread: list[str] = field(default_factory=list)  # digests of parts whose text pypdf cannot give


class Allowance:
    """The work that one document may take."""

    def __init__(self) -> None:
        self._operations = self._bytes = 0
        self._digests: dict[bytes, str] = {}

    def digest(self, data: bytes) -> str:
        """One picture may be drawn any number of times, and is hashed once."""
        if data not in self._digests:
            self._digests[data] = hashlib.sha256(data).hexdigest()[:16]
        return self._digests[data]

    def spend_content(self, data: bytes) -> None:
        self._bytes += len(data)
        if self._bytes > MAX_CONTENT_BYTES:
            raise over_limit(phrase("{limit:,} bytes of page content", limit=MAX_CONTENT_BYTES))
        if _count_strings(data) > MAX_STRINGS_PER_PAGE:
            raise over_limit(phrase("{limit:,} pieces of text on a page", limit=MAX_STRINGS_PER_PAGE))

    def spend_operation(self) -> None:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise over_limit(phrase("{limit:,} drawing operations", limit=MAX_OPERATIONS))


class _Form(NamedTuple):
    """The page, or a form object that is being drawn on it."""

    holder: DictionaryObject
    matrix: list[float]


class PageReader:
    def __init__(self, page: pypdf.PageObject, allowance: Allowance) -> None:
        self._page, self._allowance, self._box = page, allowance, page.mediabox
        self._drawn = DrawnPage()
        self._forms = [_Form(page, _IDENTITY)]
        self._next_form: _Form | None = None
        self._start: Line | None = None
        self._pieces: list[str] = []
        self._shapes, self._curves = hashlib.sha256(), 0
        self._error: Exception | None = None

    def read(self) -> DrawnPage:
        self._page.extract_text(
            visitor_operand_before=self._before, visitor_operand_after=self._after, visitor_text=self._write
        )
        self._end_line()
        if self._curves >= MIN_OUTLINE_CURVES:
            self._drawn.outlines = self._shapes.hexdigest()[:16]
        return self._drawn

    def _before(self, operator: bytes, operands: Any, matrix: list[float], _: object) -> None:
        if self._next_form:  # only now, since the text before a form is handed over after its operator
            self._forms.append(self._next_form)
            self._next_form = None
        try:
            self._allowance.spend_operation()
            if operator in _PATH_OPERATORS:
                self._shapes.update(repr(operands).encode())
                self._curves += operator == b"c"
            elif operator == b"INLINE IMAGE":
                self._add_picture(operands["data"], matrix)
            elif operator == b"Do" and operands:
                self._draw_object(operands[0], matrix)
        except Exception as error:
            self._error = self._error or error
            raise

    def _after(self, operator: bytes, operands: Any, *_: object) -> None:
        # pypdf drops any error inside a form object, and the form's text with it.
        if self._error:
            raise self._error
        if operator == b"Do" and operands:
            skipped, self._next_form = self._next_form, None
            if skipped is None:
                self._forms.pop()
            elif isinstance(form := skipped.holder, StreamObject) and _count_strings(form.get_data()):
                self._drawn.unread.append(self._allowance.digest(form.get_data()))

    def _draw_object(self, name: str, matrix: list[float]) -> None:
        outer = self._forms[-1]
        drawn = lookup(outer.holder, "/Resources", "/XObject", name)
        self._next_form = _Form(DictionaryObject(), outer.matrix)
        if not isinstance(drawn, StreamObject):
            return
        if lookup(drawn, "/Subtype") == "/Image":
            self._add_picture(StreamObject.get_data(drawn), matrix)  # as it is stored, not unpacked
        else:
            self._allowance.spend_content(drawn.get_data())
            own = [float(number) for number in lookup(drawn, "/Matrix") or _IDENTITY]
            self._next_form = _Form(drawn, mult(mult(own, matrix), outer.matrix))

    def _add_picture(self, data: bytes, matrix: list[float]) -> None:
        a, b, c, d, *_ = mult(matrix, self._forms[-1].matrix)
        self._drawn.picture_share += abs(a * d - b * c) / (abs(self._box.width * self._box.height) or 1)
        self._drawn.pictures.append(self._allowance.digest(data))

    def _write(
        self, text: str, matrix: list[float], text_matrix: list[float], _: object, size: float
    ) -> None:
        for at, piece in enumerate(text.split("\n")):
            if at:
                self._end_line()
            if self._start is None and piece.strip():
                self._start = self._place(mult(mult(text_matrix, matrix), self._forms[-1].matrix), size)
            self._pieces.append(piece)

    def _place(self, matrix: Sequence[float], size: float) -> Line:
        a, b, c, d, x, y = matrix
        scale = math.hypot(a, b) or 1
        edge = min(y - self._box.bottom, self._box.top - y)
        in_margin = not b and 0 <= edge < MARGIN_SHARE * self._box.height
        return Line("", (a * x + b * y) / scale, (a * y - b * x) / scale, size * math.hypot(c, d), in_margin)

    def _end_line(self) -> None:
        text = "".join(self._pieces).strip().translate(_LIGATURES)
        text = text[:-1] + "-" if text.endswith("\xad") else text
        if self._start and (text := " ".join(clean(text.replace("\xad", "")).split())):
            self._drawn.lines.append(self._start._replace(text=text))
        self._start, self._pieces = None, []


def lookup(holder: Any, *names: str) -> Any:
    """The value at the end of these keys, with references followed, or None."""
    for name in names:
        if not isinstance(holder, DictionaryObject) or name not in holder:
            return None
        holder = holder[name]
    return holder


def _count_strings(content: bytes) -> int:
    return content.count(b"Tj") + content.count(b"TJ")
