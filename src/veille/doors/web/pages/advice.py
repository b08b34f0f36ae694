"""Errors advise the command line. This puts their advice in the words of the page."""

import re

from veille.jobs.spec import OPTIONS
from veille.records import Run
from veille.records.incidents import Incident

FLAG = re.compile(r"--[a-z][a-z-]*")
BY_FLAG = {each: name for name, option in OPTIONS.items() for each in option.flag.split("/")}

# What the page can do itself. Advice for which a terminal is needed stays as it is.
_ON_THE_PAGE = {
    r"with 'veille list[^']*'": "under Jobs",
    r"with 'veille outbox'": "under Incidents",
    r"with 'veille trash[^']*'": "in the trash, under Jobs",
    r"with 'veille edit[^']*'": "in the job's form",
    r"with 'veille check[^']*'": "with “Look at the page”, in the job's form",
    r"with `veille run \w+ --sample`": "with “Try a sample”",
    r"with `veille follow .*WORDS`": "under Sources",
    r"'veille memory log'": "the journal",
    r"'veille runs[^']*'": "its runs",
    r"Resume it with --at TIME or --run-now": "Edit it, and give it a later --schedule",
    r"clear it with ''": "empty that field",
    r"use --topic WORDS": "give them as a topic",
    r", or --topic WORDS": " or topics",
    r"(Set (?:it|them) in) (?!the ).*?\.env\.": r"\1 Settings.",
}


def label(name: str) -> str:
    return OPTIONS[name].label or name.replace("_", " ").capitalize()


def detail_label(name: str) -> str:
    """A proposal names a setting as in "monitor_url (new)"."""
    setting, space, rest = name.partition(" ")
    return label(setting) + space + rest if setting in OPTIONS else name.capitalize()


def for_page(message: object) -> str:
    """A refusal or a warning, with places for its commands and the form's labels for its flags."""
    text = str(message)
    for command, place in _ON_THE_PAGE.items():
        text = re.sub(command, place, text)
    return FLAG.sub(lambda flag: f"“{label(BY_FLAG[flag[0]])}”" if flag[0] in BY_FLAG else flag[0], text)


def failure_for_page(failure: Run | Incident) -> str:
    """An error may quote a script's flags. One from preflight, or about a flag of ours, does not."""
    error = failure.error or ""
    is_ours = failure.stage == "preflight" or error.removeprefix(f"{failure.stage}: ").startswith("--")
    return for_page(error) if is_ours else error
