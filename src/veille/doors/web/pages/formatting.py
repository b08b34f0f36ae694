"""The templates' filters: times, amounts and statuses in words, and a report as HTML that runs nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from html import unescape
from itertools import accumulate

from markdown_it.token import Token
from markupsafe import Markup

from veille.archive.excerpts import Matcher
from veille.archive.search import MAX_QUERY_CHARS
from veille.deliver.markup import MarkdownParser
from veille.deliver.top_story import top_story
from veille.jobs.durations import format_duration
from veille.jobs.spec import JobSpec
from veille.records import Run
from veille.records.usage import Usage
from veille.util.text import counted
from veille.util.words import terms_of

MEANINGS = {
    "running": "This run is under way.",
    "reported": "It had something to tell you.",
    "silent": "There was nothing to say, or only repeats.",
    "unchanged": "The monitor saw no change to tell of, so no model was called.",
    "blocked": "It could not start, and nothing was spent.",
    "failed": "It failed. Nothing is lost: the next run sees the same change.",
    "interrupted": "Its process died. Nothing is lost: the next run sees the same change.",
    "missed": "Its time passed while veille was not running.",
}
_STARTERS = {
    "hook": "by its hook",
    "after": "by another job's report",
    "retry": "as a retry",
    "urgent": "by urgent news",
}
_UNITS = (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1)))
_NOUNS = {noun[0]: noun for noun in ("second", "minute", "hour", "day", "week")}
_INTERVAL = re.compile(r"(?:every )?([0-9]+)([smhdw])")

TOP_HEADING = 3  # those above are the page's own
_LINK = {"rel": "noopener noreferrer nofollow", "target": "_blank"}
# The kinds of token, with their levels, after which a report can be cut.
_ITEMS = {("paragraph_open", 0), ("fence", 0), ("blockquote_open", 0), ("list_item_open", 1), ("tr_open", 2)}
_NOT_TEXT = re.compile(r"(<textarea.*?</textarea>|<button.*?</button>|<h2.*?</h2>|<[^>]*>)", re.DOTALL)


def day(time: datetime, now: datetime) -> str:
    """Write "today" or "Fri 25 Dec", by the clocks of `now`."""
    local = time.astimezone(now.tzinfo)
    if near := {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((local.date() - now.date()).days):
        return near
    return f"{local:%a} {local.day} {local:%b}" + (f" {local.year}" if local.year != now.year else "")


def moment(time: datetime, now: datetime) -> str:
    return f"{day(time, now)} {time.astimezone(now.tzinfo):%H:%M}"


def zoned(time: datetime, now: datetime) -> str:
    return f"{moment(time, now)} {time.astimezone(now.tzinfo).tzname()}"


def distance(time: datetime, now: datetime) -> str:
    """Write "in 3 hours" or "2 days ago"."""
    seconds = time.timestamp() - now.timestamp()  # two times of one zone would subtract as on a wall clock
    gap = timedelta(seconds=abs(seconds))
    for noun, unit in _UNITS:
        if gap >= unit * 0.99:
            count = round(gap / unit)
            length = f"{count:,} {noun}{'s' * (count != 1)}"
            return f"in {length}" if seconds > 0 else f"{length} ago"
    return "within a minute" if seconds > 0 else "just now"


def zone_name(zone: object) -> str:
    return str(zone).replace("Etc/UTC", "UTC").replace("_", " ")


def schedule_text(spec: JobSpec) -> str:
    """Write "every 6 hours", or "every day at 08:00 (Europe/Paris)". A plain interval needs no zone."""
    if not (interval := _INTERVAL.fullmatch(spec.schedule)):
        return f"{spec.schedule} ({zone_name(spec.timezone)})" if spec.has_slots else "no schedule"
    count, noun = int(interval[1]), _NOUNS[interval[2]]
    return f"every {noun if count == 1 else counted(count, noun)}"


def took(length: timedelta) -> str:
    seconds = max(length.total_seconds(), 0)
    return f"{seconds:.1f}s" if seconds < 60 else format_duration(length, units=2)


def dollars(amount: float | None) -> str:
    """A run often costs less than a cent, which must not read as free."""
    if amount is None:
        return "unknown"
    return f"${max(amount, 0.0001):.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def spent(usage: Usage) -> str:
    is_partial = usage.unpriced_calls and usage.cost_usd is not None
    return f"at least {dollars(usage.cost_usd)}" if is_partial else dollars(usage.cost_usd)


def started(run: Run) -> str:
    if run.triggered_by:
        is_also_retry = run.retries and run.triggered_by != "retry"
        return _STARTERS[run.triggered_by] + (", as a retry" if is_also_retry else "")
    return "by hand" if run.is_by_hand else "on schedule"


def setting_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "\n".join(value) if isinstance(value, list | tuple) else str(value)


def gist(run: Run) -> str:
    """What a run had to say, in one line."""
    if run.report:
        return top_story(run.report)
    repeats = len(run.suppressed) or run.tally.repeats
    return f"{counted(repeats, 'repeat')} left out" if repeats else ""


def clipped(text: str, width: int) -> str:
    """The start of a report, up to the end of an item. Empty if its first line alone is far too long."""
    if len(text) <= width:
        return text
    lines = text[: 3 * width].split("\n")[:-1] if text[3 * width :] else text.split("\n")
    sizes = list(accumulate(len(line) + 1 for line in lines))
    ends = [
        token.map[1]
        for token in MarkdownParser("table").parse(text[: 4 * width])
        if token.map and token.map[1] <= len(lines) and (token.type, token.level) in _ITEMS
    ]
    ends = ends or list(range(1, len(lines) + 1))
    fitting = [end for end in ends if sizes[end - 1] <= width]
    return "\n".join(lines[: max(fitting or ends[:1], default=0)]).rstrip()


def markdown(text: str, after_lines: Mapping[int, Markup] | None = None) -> Markup:
    """`after_lines` is HTML of our own, to follow some lines of the text."""
    parser = MarkdownParser("table")
    tokens = parser.read_for_html(text)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + TOP_HEADING - 1, 6)}"
        # The content security policy forbids the style attribute that aligns a column.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs |= _LINK  # so that no site is told where it was followed from
    if after_lines:
        _insert(tokens, after_lines)
    return Markup(parser.as_html(tokens))  # HTML is off in the parser


def with_marks(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    html, done = Markup(), 0
    for start, end in spans:
        html += Markup('{}<mark class="found">{}</mark>').format(text[done:start], text[start:end])
        done = end
    return html + text[done:]


def searched(html: Markup, query: str, anchor: str = "") -> Markup:
    """HTML of our own, with the words of a search marked in its text. The first mark has the id `anchor`."""
    if not (terms := terms_of(query[:MAX_QUERY_CHARS])):
        return html
    matcher, pieces = Matcher(terms), _NOT_TEXT.split(str(html))
    pieces[::2] = [str(with_marks(text, matcher.spans(text))) for text in map(unescape, pieces[::2])]
    marked, mark = "".join(pieces), '<mark class="found"'
    return Markup(marked.replace(mark, f'{mark} id="{anchor}"', 1) if anchor else marked)


def _insert(tokens: Sequence[Token], after_lines: Mapping[int, Markup]) -> None:
    ends: dict[int, tuple[list[Token], int]] = {}  # where each line ends: of a table's row, in its last cell
    for token in tokens:
        if token.children and token.map:
            depths = accumulate(child.nesting for child in token.children)
            breaks = [
                (at, depth) for at, depth in enumerate(depths) if token.children[at].type.endswith("break")
            ]
            for line, (at, depth) in enumerate(breaks, start=token.map[0]):
                if not depth:  # never inside a link
                    ends[line] = token.children, at
            ends[token.map[1] - 1] = token.children, len(token.children)
    for line in sorted(ends.keys() & after_lines.keys(), reverse=True):
        children, at = ends[line]
        children.insert(at, Token("html_inline", "", 0, content=str(after_lines[line])))
