"""One job of urlwatch or webchanges in veille's words."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from veille.admin.importers.fields import LenientFields
from veille.admin.importers.urlwatch.filters import FilterChain, read_diff_filters, steps_of
from veille.admin.importers.watches import Watch
from veille.errors import InvalidError
from veille.records.imports import ForeignFile, ForeignJob
from veille.sources.request import FORM

# The fields that are read here, and those that change nothing in veille.
_KNOWN = frozenset(
    """kind name url navigate command use_browser enabled headers cookies method data data_as_json encoding
    filter filters diff_filter diff_filters additions_only index_number ignore_cached no_conditional_request
    is_markdown markdown_padded_tables monospace contextlines""".split()  # noqa: SIM905
)
_OWN_PROXY = "A job has no proxy of its own; set HTTPS_PROXY for all of them"
_NO_ACTIONS = "veille's browser only loads the page"
_DANGERS = {
    **dict.fromkeys(("http_proxy", "https_proxy", "proxy"), _OWN_PROXY),
    **dict.fromkeys(("initialization_url", "initialization_js", "init_script", "user_data_dir"), _NO_ACTIONS),
    "params": "Add them to the job's address",
}
_REASONS = {
    "ssl_no_verify": "veille always checks certificates; name your own authority in SSL_CERT_FILE",
    "max_tries": "veille has its own rules for when a failure is told",
    "deletions_only": "Additions are reported too",
    "compared_versions": "A return to an earlier state is reported too",
}
_JSON_START = re.compile(r'[\s\[]*\{\s*"')
_KINDS = {"url": ("url",), "browser": ("browser",), "command": ("shell", "command")}  # in job_defaults


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What all the jobs of one file share."""

    schedule: str
    defaults: LenientFields
    targets: tuple[str, ...] = field(repr=False)
    snapshots: Mapping[str, str] = field(repr=False)  # by the SHA-1 of a job's address or command
    is_private: bool
    folders: tuple[Path, ...]  # from which urlwatch may have been started, likeliest first


class UrlwatchJobReader:
    def __init__(self, entry: object, around: Surroundings, seen: Counter[str]) -> None:
        """`seen` counts the jobs at each address. Raises `InvalidError` if the entry is no job."""
        own = LenientFields(entry if isinstance(entry, dict) else {}, lambda *_: None)
        url, self._command = own.text("url") or own.text("navigate"), own.text("command")
        if not (url or self._command):
            raise InvalidError("It has no url, navigate or command")
        in_browser = own.text("navigate") or own.switch("use_browser") or own.word("kind") == "browser"
        self._kind = "command" if not url else "browser" if in_browser else "url"
        place = own.text("user_visible_url") or url or self._command
        seen[place] += 1
        self._watch = watch = Watch(f"urlwatch {seen[place]} {place}", own.text("name"), url)
        self._job = LenientFields(_with_defaults(own, around.defaults, self._kind), watch.hold)
        self._around = around
        guid = hashlib.sha1(place.encode(errors="replace"), usedforsecurity=False).hexdigest()
        self._snapshot = around.snapshots.get(guid, "")
        self.scripts: dict[str, ForeignFile] = {}

    def read(self) -> ForeignJob:
        job, watch = self._job, self._watch
        watch.core["schedule"] = self._around.schedule
        if self._kind == "command":
            self._read_command()
        else:
            self._read_request()
        if job.word("kind") not in ("", "url", "browser", "shell", "command"):
            watch.hold("kind", "It is defined in hooks.py, which veille does not run")
        watch.is_json = self._kind == "url" and self._looks_like_json()
        chain = FilterChain(watch, is_text=self._kind == "command")
        chain.read(steps_of(job, "filters" if job.values.get("filters") else "filter"))
        watch.settings["only_added"] = job.switch("additions_only")
        read_diff_filters(watch, [*steps_of(job, "diff_filter"), *steps_of(job, "diff_filters")])
        for target in self._around.targets:
            watch.deliver_to(target)
        for name in (str(name) for name, value in job.values.items() if value and name not in _KNOWN):
            if name in _DANGERS:
                watch.hold(name, _DANGERS[name])
            else:
                watch.lose(name, _REASONS.get(name, "veille has no such setting"))
        return watch.job(is_paused=job.switch("enabled") is False, baseline=self._baseline(chain))

    def _read_command(self) -> None:
        name = f"urlwatch-{self._watch.id}.sh"
        self.scripts[f"scripts/{name}"] = ForeignFile(f"#!/bin/sh\n{self._command}\n".encode(), 0o700)
        self._watch.core["monitor_script"] = name
        # urlwatch runs a command wherever it was started, so only the files that it names show where.
        paths = [
            word for word in re.findall(r"[\w./+-]+", self._command) if word[0] != "/" and word.strip("./")
        ]
        fits = {each: sum(os.path.lexists(each / path) for path in paths) for each in self._around.folders}
        if any(fits.values()):
            self._watch.settings["workdir"] = str(max(fits, key=fits.__getitem__))
        elif any(path.startswith(("./", "../")) for path in paths):
            self._watch.hold("command's folder", "Name the folder that it runs in with --workdir")
        if not self._around.is_private:
            self._watch.hold("command", f"Others can write to the list of jobs, so read scripts/{name} first")

    def _read_request(self) -> None:
        job, watch = self._job, self._watch
        headers = {name.title(): value for name, value in job.pairs("headers").items()}
        if cookies := job.pairs("cookies"):
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        if body := self._body():
            headers.setdefault("Content-Type", "application/json" if job.switch("data_as_json") else FORM)
        watch.send_headers(headers)
        watch.send_body(job.text("method"), body)
        watch.settings |= {"encoding": job.text("encoding"), "render": self._kind == "browser"}

    def _body(self) -> str:
        data = self._job.values.get("data")
        if isinstance(data, dict | list) and self._job.switch("data_as_json"):
            try:
                return json.dumps(data, default=str)
            except (TypeError, RecursionError):
                return self._job.text("data")  # which complains
        if isinstance(data, dict):
            return urlencode(data, doseq=True, errors="replace")
        return self._job.text("data")

    def _looks_like_json(self) -> bool:
        address = self._job.text("url").lower().partition("?")[0]
        return address.endswith(".json") or bool(_JSON_START.match(self._snapshot))

    def _baseline(self, chain: FilterChain) -> str | None:
        if not self._snapshot:
            return None
        if chain.alters_text:
            self._watch.start_afresh("urlwatch kept only the filtered text")
            return None
        return self._watch.sound_copy(self._snapshot)


def _with_defaults(own: LenientFields, defaults: LenientFields, kind: str) -> dict[str, object]:
    """A job's own setting comes before its kind's, and that before the one for all. Headers add up."""
    values: dict[str, object] = {}
    for layer in (*(defaults.table(name).values for name in ("all", *_KINDS[kind])), own.values):
        for name, value in layer.items():
            before = values.get(name)
            if name in ("headers", "cookies") and isinstance(before, dict) and isinstance(value, dict):
                values[name] = before | value
            elif value is not None and not str(name).startswith("_"):  # webchanges' own notes
                values[name] = value
    return values
