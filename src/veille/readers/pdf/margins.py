"""Take out of a PDF's text what belongs to the paper: page numbers, running heads, the date of printing."""

import re
from collections import Counter
from collections.abc import Sequence

from veille.readers.items import Ignored
from veille.readers.pdf.drawing import Line

MAX_MARGIN_CHARS = 300

_PAGE = r"(?:page|seite|página|pagina) \d+(?: ?(?:of|/|sur|von|de|di|van) ?\d+)?"
_PAGE_ALONE = re.compile(_PAGE, re.IGNORECASE)
_PAGE_AT_AN_END = re.compile(rf"^{_PAGE}\b[ |·•–-]*|[ |·•–-]*\b{_PAGE}$", re.IGNORECASE)
_NUMBER_AT_AN_END = re.compile(r"^(?:- )?(\d{1,4})(?: ?/ ?\d+| -)?(?: |$)| (\d{1,4})(?:/\d+)?$")
_MONTH = (
    r"(?:jan|ene|gen|f[eé][bv]|m[aä]r|a[pbv]r|ma[iyg]|ju[nli]|giu|lug|a[uo][gû]|ago|se[pt]|o[ckt]t|nov"
    r"|d[eéi][cz])[a-zéû]{0,6}\.?"
)
_DATE = (
    rf"(?:\w+(?:day|tag|di),? )?(?:\d{{1,4}}[-./]\d\d?[-./]\d{{1,4}}"
    rf"|(?:\d\d?(?:st|nd|rd|th|er|\.)?[ -](?:de )?{_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?)"
    r"(?:,?[ -](?:de )?\d{4})?)"
)
_CLOCK = r"\d\d?[:h]\d\d(?::\d\d)?(?: ?[ap]m)?(?: ?(?-i:[A-Z]{1,4}|Uhr))?"
# "Printed on 3 May" ends a line. "Tickets printed on 3 May are void" is no stamp.
_PRINT_STAMP = re.compile(
    r"(?:^|(?<= )(?=(?-i:[A-Z])))(?:(?:date )?printed|print date|generated|downloaded|exported|imprimé|généré"
    rf"|gedruckt|druckdatum|impreso|stampato)(?: on| at| le| am| el| il)? ?:? {_DATE}"
    rf"(?:(?:,? (?:at |à |um )?|T){_CLOCK})?\.?$",
    re.IGNORECASE,
)


def without_margins(pages: Sequence[Sequence[Line]]) -> tuple[list[Line], list[str], list[Ignored]]:
    """The lines of the body, each running head once, and what is ignored."""
    ignored: list[Ignored] = []
    stripped = [[_without_stamps(line, ignored) for line in lines] for lines in pages]
    numberings = Counter(
        _numbering(line, number) for number, lines in enumerate(stripped, 1) for line in lines
    )
    lines = []
    for number, page in enumerate(stripped, 1):
        for line in page:
            numbering = _numbering(line, number)
            if numbering and (numberings[numbering] > 1 or numbering == ("", 0)):
                ignored.append(Ignored(line.text, "page number"))
                line = line._replace(text=numbering[0])
            if line.text:
                lines.append(line)
    places = Counter((line.text, line.height) for line in lines if line.in_margin)
    heads = dict.fromkeys(text for (text, _), count in places.items() if count > 1)
    return [line for line in lines if not (line.in_margin and line.text in heads)], list(heads), ignored


def _without_stamps(line: Line, ignored: list[Ignored]) -> Line:
    text = line.text
    if len(text) > MAX_MARGIN_CHARS:
        return line
    if found := _PAGE_AT_AN_END.search(text) if line.in_margin else _PAGE_ALONE.fullmatch(text):
        ignored.append(Ignored(found[0].strip(), "page number"))
        text = text[: found.start()] + text[found.end() :]
    if found := _PRINT_STAMP.search(text):
        ignored.append(Ignored(found[0], "date of printing"))
        text = text[: found.start()].rstrip(" |·•–-")
    return line._replace(text=text)


def _numbering(line: Line, page: int) -> tuple[str, int] | None:
    """For a line in a margin with a number at one end: its other text, and how far ahead the number is."""
    found = line.in_margin and _NUMBER_AT_AN_END.search(line.text)
    if not found:
        return None
    return line.text[: found.start()] + line.text[found.end() :], int(found[1] or found[2]) - page
