"""One watch of changedetection.io in veille's words, with what its tags and the global settings add."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase

from veille.admin.importers.changedetection import conditions
from veille.admin.importers.changedetection.snapshots import SavedSnapshot, SnapshotHistory
from veille.admin.importers.fields import LenientFields
from veille.admin.importers.foreign_files import SourceFiles
from veille.admin.importers.watches import Watch, literal
from veille.jobs.durations import MAX_DAYS, format_duration
from veille.records.imports import ForeignJob

TEXT, RESTOCK = "text_json_diff", "restock_diff"
DEFAULT_SECONDS = 3 * 3600

_SECONDS = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 1440
_LAST_EPOCH = 2**32
_TEMPLATE = re.compile(r"\{\{|\{%")
_OWN_SCHEMES = re.compile(r"(?:get|post|put|delete|patch|head)s?://", re.IGNORECASE)
_NO_MODEL = "No model is called until you give the job a --prompt"
_NO_ACTIONS = "veille's browser only loads the page"
_OWN_WORDING = "veille words its own reports"
_REASONS = {
    "check_unique_lines": "A line that was seen long ago is reported when it returns",
    "ignore_status_codes": "An error status fails the check",
    "llm_intent": _NO_MODEL,
    "llm_change_summary": _NO_MODEL,
    "notification_title": _OWN_WORDING,
    "notification_body": _OWN_WORDING,
    "notification_screenshot": "veille takes no pictures",
    "webdriver_delay": "veille waits until the page has settled",
    "link_to_open": "Reports link to the watched address",
}


@dataclass(frozen=True, kw_only=True)
class Datastore:
    """What all the watches share."""

    files: SourceFiles
    settings: LenientFields
    tags: Mapping[str, Mapping[str, object]] = field(repr=False)
    history: SnapshotHistory


class WatchReader:
    def __init__(self, uuid: str, values: Mapping[str, object], store: Datastore) -> None:
        self._uuid, self._store = uuid, store
        own = LenientFields(values, lambda *_: None)
        self._url = own.text("url")
        name = own.text("title") or own.text("page_title")
        self._watch = watch = Watch(f"changedetection {uuid}", name, self._url.removeprefix("source:"))
        self._own = LenientFields(values, watch.hold)
        self._application, self._requests = map(store.settings.table, ("application", "requests"))
        self._tags = self._find_tags()
        self._processor = own.word("processor") or TEXT
        self._content_type = own.word("content-type") or own.word("content_type")
        self._snapshots = store.history.snapshots(uuid, self._processor)

    def read(self) -> ForeignJob:
        own, watch = self._own, self._watch
        self._read_schedule()
        self._read_request()
        self._read_targets()
        if self._processor == TEXT:
            self._read_filters()
            self._read_kinds_of_change()
            self._read_conditions()
        elif self._processor == RESTOCK:
            conditions.read_restock(watch, self._restock_settings(), own.table("restock"))
        else:
            watch.hold("processor", "veille compares text and values, and no pictures")
        for name, reason in _REASONS.items():
            if any(each.values.get(name) for each in (own, *self._tags)):
                watch.lose(name, reason)
        checked = own.text("last_checked").partition(".")[0]
        epoch = int(checked[:20]) if checked.isdecimal() else 0
        return watch.job(
            is_paused=bool(own.switch("paused") or self._application.switch("all_paused")),
            baseline=self._baseline(),
            anchor=datetime.fromtimestamp(epoch, UTC) if 0 < epoch < _LAST_EPOCH else None,
        )

    def _find_tags(self) -> list[LenientFields]:
        named, url = self._own.lines("tags"), self._url.lower()
        found = []
        for uuid, values in self._store.tags.items():
            tag = LenientFields(values, self._watch.hold)
            pattern = tag.text("url_match_pattern").lower()
            fits = fnmatchcase(url, pattern) if re.search(r"[*?\[]", pattern) else pattern and pattern in url
            if uuid in named or fits:
                found.append(tag)
        return found

    def _with_tags(self, name: str) -> list[str]:
        return [line for each in (self._own, *self._tags) for line in each.lines(name)]

    def _read_schedule(self) -> None:
        own_seconds = _seconds(self._own.table("time_between_check"))
        own_seconds = own_seconds or 60 * (self._own.count("minutes_between_check") or 0)
        uses_default = self._own.switch("time_between_check_use_default")
        seconds = _seconds(self._requests.table("time_between_check")) or DEFAULT_SECONDS
        if own_seconds and not uses_default:
            seconds = own_seconds
        period = timedelta(seconds=min(seconds, MAX_DAYS * _SECONDS["days"]))
        self._watch.core["schedule"] = f"every {format_duration(period)}"
        limit = (self._requests if uses_default else self._own).table("time_schedule_limit")
        if limit.switch("enabled"):
            self._read_hours(limit)

    def _read_hours(self, limit: LenientFields) -> None:
        watch = self._watch
        days = [day for day in map(limit.table, _DAYS) if day.switch("enabled")]
        windows = set(map(_window, days))
        if not days:
            watch.hold("time_schedule_limit", "It allows no day")
        elif len(windows) > 1:
            watch.lose("time_schedule_limit", "Its days have different hours, so the job runs at all hours")
        elif len(days) < len(_DAYS):
            watch.lose("time_schedule_limit", "The job runs on every day; for fewer, give a cron --schedule")
        if len(windows) == 1:
            usual = self._application.text("scheduler_timezone_default") or self._application.text("timezone")
            watch.settings["timezone"] = limit.text("timezone") or usual or "UTC"
            watch.settings["active_hours"] = windows.pop()

    def _read_request(self) -> None:
        own, watch = self._own, self._watch
        headers, body = self._headers(), own.text("body")
        watch.send_headers(headers)
        method = own.text("method") or "GET"
        watch.send_body(method, "" if method.upper() == "GET" else body)
        if any(map(_TEMPLATE.search, (self._url, body, *headers.values()))):
            watch.hold("template", "veille does not fill in Jinja; write the request out")
        backend = own.word("fetch_backend")
        if backend in ("", "system"):
            backend = self._application.word("fetch_backend")
        watch.settings["render"] = in_browser = backend not in ("", "html_requests")
        if in_browser and _has_actions(own.values.get("browser_steps")):
            watch.hold("browser_steps", _NO_ACTIONS)
        if in_browser and own.text("webdriver_js_execute_code"):
            watch.hold("webdriver_js_execute_code", _NO_ACTIONS)
        if (own.text("proxy") or self._requests.text("proxy")) not in ("", "no-proxy"):
            watch.hold("proxy", "A job has no proxy of its own; set HTTPS_PROXY for all of them")

    def _headers(self) -> dict[str, str]:
        """In the order in which they replace each other."""
        headers = self._own.pairs("headers") | self._store.settings.pairs("headers")
        titles = (re.sub(r"[\W_]", "", tag.text("title")).lower()[:200] for tag in self._tags)
        for name in ("headers.txt", f"{self._uuid}/headers.txt", *(f"headers-{each}.txt" for each in titles)):
            for line in (self._store.files.text(name) or "").split("\n"):
                header, colon, value = line.strip().partition(":")
                if colon and not header.startswith("#"):
                    headers[header.strip()] = value.strip()
        return headers

    def _read_targets(self) -> None:
        if self._own.switch("notification_muted") or self._application.switch("all_muted"):
            self._watch.lose("notification_urls", "It is muted, so its reports stay in the inbox")
            return
        heard = [tag for tag in self._tags if not tag.switch("notification_muted")]
        choices = (each.lines("notification_urls") for each in (self._own, *heard, self._application))
        for number, url in enumerate(next(filter(None, choices), ()), 1):
            if url.startswith("#"):
                continue
            if _TEMPLATE.search(url) or _OWN_SCHEMES.match(url) or "://" not in url:
                self._watch.lose(
                    f"notification URL {number}",
                    "Only changedetection.io understands it; give a webhook's address to --deliver",
                )
            else:
                self._watch.deliver_to(url)

    def _read_filters(self) -> None:
        own, watch = self._own, self._watch
        watch.is_json = "json" in self._content_type
        if self._url.startswith("source:"):
            watch.hold("source: prefix", "veille compares a page's text, not its markup; see --exact")
        for selector in (*self._with_tags("include_filters"), *own.lines("css_filter")):
            language, _, path = selector.partition(":")
            if language in ("json", "jq", "jqraw"):
                watch.select_json(f"{language} filter", _json_path(language, path.strip()))
            else:
                watch.lists["select"].append(_selector(selector))
        everywhere = self._application.lines("global_subtractive_selectors")
        if not watch.is_json:
            watch.lists["exclude"] += map(_selector, (*self._with_tags("subtractive_selectors"), *everywhere))
        for text in (*self._with_tags("ignore_text"), *self._application.lines("global_ignore_text")):
            watch.drop_lines("ignore_text", *_pattern(text))
        for name in ("extract_lines_containing", "extract_text"):
            if patterns := [_pattern(text) for text in self._with_tags(name)]:
                flags = "".join(sorted({flag for _, flags in patterns for flag in flags}))
                if name == "extract_text":
                    watch.lose(name, "The whole of each line that matches is compared")
                watch.keep_lines(name, "|".join(pattern for pattern, _ in patterns), flags)

    def _read_kinds_of_change(self) -> None:
        own, watch = self._own, self._watch
        added, removed, replaced = (
            own.switch(f"filter_text_{each}") is not False for each in ("added", "removed", "replaced")
        )
        watch.settings["only_added"] = not removed and (added or replaced)
        for name, counts in (("filter_text_added", added), ("filter_text_replaced", replaced)):
            if not counts:
                watch.lose(name, "These changes are reported too")

    def _read_conditions(self) -> None:
        wanted, unwanted = map(self._with_tags, ("trigger_text", "text_should_not_be_present"))
        conditions.read_triggers(self._watch, wanted, unwanted)
        conditions.read_rules(self._watch, self._own)
        if self._snapshots and self._watch.lists["when"]:
            last = self._store.history.text(self._uuid, self._snapshots[-1])
            conditions.hold_if_always_true(self._watch, last)

    def _restock_settings(self) -> LenientFields:
        owner = next((tag for tag in self._tags if tag.switch("overrides_watch")), self._own)
        names = ("processor_config_restock_diff", "restock_diff", "restock_settings")
        return owner.table(next((name for name in names if owner.values.get(name)), names[0]))

    def _baseline(self) -> str | None:
        if not (snapshot := self._last_told()):
            return None
        if "pdf" in self._content_type or self._url.lower().partition("?")[0].endswith(".pdf"):
            self._watch.start_afresh("It is not the PDF itself")
            return None
        return self._store.history.page(self._uuid, snapshot, self._watch)

    def _last_told(self) -> SavedSnapshot | None:
        """A change whose notification failed is still news."""
        told = self._snapshots[:-1] if self._own.values.get("last_notification_error") else self._snapshots
        return told[-1] if told else None


def _seconds(period: LenientFields) -> int:
    return sum((period.count(unit) or 0) * size for unit, size in _SECONDS.items())


def _window(day: LenientFields) -> str:
    """A day's hours as --active-hours takes them. Empty for the whole day."""
    start, minutes = day.text("start_time") or "00:00", _seconds(day.table("duration")) // 60
    if not 0 < minutes < _DAY_MINUTES:
        return ""
    if not (clock := re.fullmatch(r"(\d\d?):(\d\d)(?::00)?", start)):
        return start  # which is refused, with its reason
    hour, minute = divmod((int(clock[1]) * 60 + int(clock[2]) + minutes) % _DAY_MINUTES, 60)
    return f"{start}-{hour:02}:{minute:02}"


def _has_actions(steps: object) -> bool:
    idle = (None, "", "Choose one", "Goto site")
    return isinstance(steps, list) and any(
        isinstance(step, dict) and step.get("operation") not in idle for step in steps
    )


def _json_path(language: str, path: str) -> str:
    """A JSONPath starts with `$`, or with its first field."""
    return f".{path}" if language == "json" and path[:1].isalpha() else path.removeprefix("$")


def _selector(typed: str) -> str:
    return re.sub(r"^xpath1?:", "", typed).strip()


def _pattern(text: str) -> tuple[str, str]:
    """A regular expression and its flags, for a text in any letter case or for a `/pattern/`."""
    found = conditions.REGEX.fullmatch(text)
    return (found[1], found[2] or "i") if found else (literal(text), "i")
