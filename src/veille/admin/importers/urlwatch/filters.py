"""The filters of urlwatch and webchanges as --select, --exclude, --ignore, --match and --skip."""

import json
import re
from collections.abc import Iterable

from veille.admin.importers.fields import LenientFields
from veille.admin.importers.watches import Watch, literal

Step = tuple[str, LenientFields]  # a filter's name and its options

_MAIN = "main"  # stands for the name of the option that may be given alone
_TO_TEXT = ("html2text", "pdf2text", "pypdf", "csv2text", "ical2text")
_OF_JSON = ("format-json", "jsontoyaml")
_COSMETIC = (
    *("strip", "striplines", "strip_each_line", "beautify", "pretty-xml", "format-xml", "absolute_links"),
    *("sort", "reverse", "remove-duplicate-lines", "remove_duplicates", "remove_repeated", "sha1sum"),
)
_ELEMENTS = ("element-by-id", "element-by-class", "element-by-style", "element-by-tag")
_KEEP, _DROP = ("grep", "keep_lines_containing"), ("grepi", "delete_lines_containing")
_ADDED_LINES = ("^+", r"^\+", "^[+]", "^[@+]", "^[+@]", r"^[@\+]", r"^[\+@]")
_PLAIN_WORDS = re.compile(r"\w[\w ]*")


def steps_of(job: LenientFields, field: str) -> list[Step]:
    """Filters are a list of names and one-key maps, or in the old form `name:argument,name`."""
    listed = job.values.get(field) or []
    if isinstance(listed, str):
        listed = [dict([each.strip().partition(":")[::2]]) for each in listed.split(",") if each.strip()]
    steps = []
    for each in listed if isinstance(listed, list) else [listed]:
        for name, given in each.items() if isinstance(each, dict) else [(each, None)]:
            options = given if isinstance(given, dict) else {_MAIN: given}
            steps.append((str(name).strip().lower(), LenientFields(options, job.complain)))
    return steps


class FilterChain:
    """Follows the filters in their order, since each works on what the one before has left."""

    def __init__(self, watch: Watch, *, is_text: bool) -> None:
        self._watch, self._is_text = watch, is_text
        self.alters_text = False

    def read(self, steps: Iterable[Step]) -> None:
        for name, options in steps:
            self.alters_text |= name != "format-json" or self._is_text
            self._step(f"filter {name}", name, options)

    def _step(self, what: str, name: str, options: LenientFields) -> None:
        watch = self._watch
        if name in _TO_TEXT:
            self._is_text = True
        elif name in _OF_JSON:
            watch.is_json = True
        elif name in ("css", "xpath"):
            self._select_with_options(what, options)
        elif name in _ELEMENTS:
            self._select(what, _element(name.removeprefix("element-by-"), options))
        elif name == "jq" and not watch.lists["select"]:
            watch.select_json(what, _argument(options, "query"))
        elif name in _DROP:
            watch.drop_lines(what, _line_pattern(name, options))
        elif name in (*_KEEP, "re.findall"):
            self._keep(what, name, options)
        elif name == "re.sub" and "\\" not in options.text("repl"):  # a fixed text hides what it replaces
            watch.lists["ignore"].append(_argument(options, "pattern"))
        elif name not in _COSMETIC:
            watch.hold(what, "veille has no such filter; a --monitor-script can do its work")

    def _select_with_options(self, what: str, options: LenientFields) -> None:
        self._select(what, _argument(options, "selector", "path"))
        if excluded := options.text("exclude"):
            self._watch.lists["exclude"].append(" ".join(excluded.split()))
        if options.values.get("namespaces"):
            self._watch.hold(what, "Write its selector for --select without namespaces")
        for name in ("skip", "maxitems"):
            if options.values.get(name):
                self._watch.lose(f"{what}, {name}", "All that the selector finds is watched")

    def _select(self, what: str, selector: str) -> None:
        selected, selector = self._watch.lists["select"], selector.replace("\n", " ")
        if not selector:
            self._watch.hold(what, "It names no element")
        elif not selected:
            selected.append(selector)
        elif re.search("[,/]", selected[0] + selector):
            self._watch.hold(what, "It selects within a selection; write one --select for both")
        else:
            selected[0] += f" {selector}"

    def _keep(self, what: str, name: str, options: LenientFields) -> None:
        if not (self._is_text or self._watch.is_json):
            self._watch.hold(what, "It may search the page's markup, and veille compares its text")
        elif name == "re.findall":
            self._watch.lose(what, "The whole of each line that matches is compared")
            self._watch.keep_lines(what, _argument(options, "pattern"))
        else:
            self._watch.keep_lines(what, _line_pattern(name, options))


def read_diff_filters(watch: Watch, steps: Iterable[Step]) -> None:
    """These work on the difference, so without one the job only reports more."""
    for name, options in steps:
        pattern = _line_pattern(name, options)
        if (name in _KEEP and pattern in _ADDED_LINES) or (name in _DROP and pattern in ("^-", "^[-]")):
            watch.settings["only_added"] = True
        elif name in (*_KEEP, *_DROP) and _PLAIN_WORDS.fullmatch(pattern):
            watch.lists["match" if name in _KEEP else "skip"].append(pattern)
        elif name not in _COSMETIC:
            watch.lose(f"diff filter {name}", "The whole change is reported")


def _argument(options: LenientFields, *names: str) -> str:
    return next(filter(None, map(options.text, (*names, _MAIN))), "")


def _line_pattern(name: str, options: LenientFields) -> str:
    if name.startswith("grep"):
        return _argument(options, "re")
    return options.text("re") or literal(_argument(options, "text"))


def _element(attribute: str, options: LenientFields) -> str:
    value = _argument(options, attribute)
    if attribute == "tag" or not value:
        return value
    if attribute == "id" and re.fullmatch(r"[A-Za-z][\w-]*", value):
        return f"#{value}"
    return f"[{attribute}={json.dumps(value, ensure_ascii=False)}]"
