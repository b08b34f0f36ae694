"""Build a job from a page watcher's settings. The readers of urlwatch and changedetection.io share this.

Where veille would only report more than the other program, the difference is listed. Where it could miss
a change, send another request or report a part that was never wanted, the job is paused as well.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from cssselect import HTMLTranslator, SelectorError
from cssselect.parser import Function
from cssselect.xpath import XPathExpr

from veille.jobs.spec import MAX_NAME
from veille.masking.redact import redact_url
from veille.readers.html.selection import is_selector
from veille.records.imports import ForeignJob, Omission
from veille.util.text import clean, shorten

LABEL_WIDTH = 50
MAX_WATCHES = 10_000

_VITAL = ("select", "exclude", "ignore", "match", "skip", "values", "when", "method", "body", "headers")
_NAMES_VARIABLE = re.compile(r"(?<![^\s=])env:[A-Za-z_]")
_OTHER_CHARSET = re.compile(r"(?:charset|encoding)=[\"']?(?!utf-?8)\w", re.IGNORECASE)
_MISREAD = re.compile("[\ufffd\x80-\x9f]|[ÂÃ][\xa0-\xbf]")
_JSON_STEP = re.compile(
    r"""\.(?P<word>[^\W\d][\w-]*)|\.?(?P<index>\[(?:-?\d+|\*?)\])|(?P<all>\.\*)"""
    r"""|\.?\[(?P<mark>["'])(?P<quoted>[^"'\\]+)(?P=mark)\]|\."(?P<dotted>[^"\\]+)\""""
)


class Watch:
    """The settings of one job, gathered while its foreign ones are read."""

    def __init__(self, foreign_id: str, name: str, url: str) -> None:
        self.foreign_id = foreign_id
        self.id = hashlib.sha256(foreign_id.encode(errors="replace")).hexdigest()[:12]
        called = shorten(name or redact_url(url), LABEL_WIDTH)
        self.label = f"job {self.id} ({called})" if called else f"job {self.id}"
        self.core: dict[str, object] = {"monitor_url": url}
        self.settings: dict[str, object] = {"name": shorten(name, MAX_NAME)}
        self.lists: dict[str, list[str]] = defaultdict(list)
        self.is_json = False
        self._lost: dict[str, str] = {}
        self._danger: str | None = None

    def lose(self, what: str, why: str) -> None:
        self._lost[shorten(clean(what), LABEL_WIDTH)] = why

    def hold(self, what: str, why: str) -> None:
        """Lose something that the job must not run without."""
        self.lose(what, why)
        self._danger = self._danger or f"its {shorten(clean(what), LABEL_WIDTH)} could not be carried over"

    def send_headers(self, headers: Mapping[str, str]) -> None:
        """A later header replaces an earlier one. No value may come to name one of veille's variables."""
        for name, value in {name.title(): value for name, value in headers.items()}.items():
            if _NAMES_VARIABLE.search(value):
                self.hold(f"header {name}", "veille would take its 'env:' for a variable")
            else:
                self.lists["headers"].append(f"{name}: {value.replace('$', '$$')}")

    def send_body(self, method: str, body: str) -> None:
        self.settings["body"] = re.sub(r"\$(?=\{[A-Za-z_]\w*\})", "$$", body)
        self.settings["method"] = "" if method.upper() == ("POST" if body else "GET") else method

    def select_json(self, what: str, path: str) -> None:
        """`path` is jq, or JSONPath after its `$`."""
        self.is_json = True
        if (expression := jmespath_of(path)) is None:
            self.hold(what, "It is more than a plain path; write it in JMESPath for --select")
        elif expression:
            self.lists["select"].append(expression)

    def drop_lines(self, what: str, pattern: str, flags: str = "") -> None:
        self._ignore_lines(what, f"^.*(?:{pattern}).*", flags)

    def keep_lines(self, what: str, pattern: str, flags: str = "") -> None:
        if "\\n" in pattern or "s" in flags or "(?s" in pattern:
            self.hold(what, "It spans lines, and veille compares line by line")
        else:
            self._ignore_lines(what, f"^(?!.*(?:{pattern})).*", flags)

    def _ignore_lines(self, what: str, pattern: str, flags: str) -> None:
        if self.is_json:
            self.hold(what, "veille compares JSON by record, not by line; use --select or --exclude")
        else:
            self.lists["ignore"].append(f"(?{flags}){pattern}" if flags else pattern)

    def deliver_to(self, url: str) -> None:
        address, mark, query = url.partition("?")
        self.lists["deliver"].append(address.replace(",", "%2C") + mark + query)  # a comma parts targets

    def sound_copy(self, page: str) -> str | None:
        """The other program's copy of the page, unless it would differ from the page itself."""
        if _MISREAD.search(page) or (not page.isascii() and _OTHER_CHARSET.search(page[:2048])):
            self.start_afresh("Its encoding may have been misread")
            return None
        return page

    def start_afresh(self, why: str) -> None:
        self.lose("last snapshot", f"{why}; the first run starts afresh")

    def job(self, *, is_paused: bool, baseline: str | None, anchor: datetime | None = None) -> ForeignJob:
        for name in ("select", "exclude") if not self.is_json else ():
            if name in self.lists:
                self.lists[name] = list(map(_selector_of, self.lists[name]))
        # A condition can only be checked after the value that it names.
        names = sorted(self.lists, key=lambda name: name == "when")
        return ForeignJob(
            id=self.id,
            foreign_id=self.foreign_id,
            label=self.label,
            core=self.core,
            extras=self.settings,
            lists={name: tuple(self.lists[name]) for name in names},
            vital=_VITAL,
            state="paused" if is_paused else "scheduled",
            danger=self._danger,
            anchor=anchor,
            baseline=baseline,
            omissions=tuple(Omission(f"{self.label}: {what}", why) for what, why in self._lost.items()),
        )


class _ToXPath(HTMLTranslator):
    def xpath_contains_function(self, xpath: XPathExpr, function: Function) -> XPathExpr:
        """In any letter case, as urlwatch has it."""
        text = "".join(str(each.value) for each in function.arguments)
        upper, lower = self.xpath_literal(text.upper()), self.xpath_literal(text.lower())
        return xpath.add_condition(f"contains(translate(., {upper}, {lower}), {lower})")


def _selector_of(css: str) -> str:
    """Python's CSS libraries know more than a browser does, such as `:contains()`. XPath can say the same."""
    try:
        return css if is_selector(css) else _ToXPath().css_to_xpath(css.replace(":-soup-", ":"), prefix="//")
    except (SelectorError, RecursionError):
        return css


def literal(text: str) -> str:
    """A pattern for this very text."""
    return re.escape(text).replace("\\ ", " ")


def jmespath_of(path: str) -> str | None:
    """A plain path of jq or JSONPath, such as `.items[].name`. Empty for the whole, None if it is more."""
    rest = re.sub(r"\s*\|\s*(?=\.)", "", path.strip())
    expression, at = "", 0
    while at < len(rest) and rest != ".":
        if not (step := _JSON_STEP.match(rest, at)):
            return None
        if name := step["word"] or step["quoted"] or step["dotted"]:
            expression += "." + (name if name.isascii() and name.isidentifier() else json.dumps(name))
        else:
            expression += step["index"] or step["all"]
        at = step.end()
    return expression.removeprefix(".")
