"""Errors advise the command line. This puts their advice in the words of the page."""

import re

from veille.jobs.spec import OPTIONS

FLAG = re.compile(r"--[a-z][a-z-]*")
BY_FLAG = {each: name for name, option in OPTIONS.items() for each in option.flag.split("/")}

# What the page can do itself. Advice for which a terminal is needed stays as it is.
_ON_THE_PAGE = {
    r"with 'veille list[^']*'": "under Jobs",
    r"with 'veille outbox'": "under Incidents",
    r"with 'veille edit[^']*'": "in the job's form",
    r"with 'veille check[^']*'": "with “Look at the page”, in the job's form",
    r"'veille memory log'": "the journal",
    r"'veille runs[^']*'": "its runs",
    r"Resume it with --at TIME or --run-now": "Edit it, and give it a later --schedule",
    r"clear it with ''": "empty that field",
}
# A run's error may quote a script, whose flags are not ours. These errors quote none.
_OWN_WORDS = re.compile(r"preflight: |(?:sense: )?--")


def label(name: str) -> str:
    return OPTIONS[name].label or name.replace("_", " ").capitalize()


def for_page(message: object) -> str:
    """A refusal or a warning, with places for its commands and the form's labels for its flags."""
    text = str(message)
    for command, place in _ON_THE_PAGE.items():
        text = re.sub(command, place, text)
    return FLAG.sub(lambda flag: f"“{label(BY_FLAG[flag[0]])}”" if flag[0] in BY_FLAG else flag[0], text)


def failure_for_page(error: str) -> str:
    return for_page(error) if _OWN_WORDS.match(error) else error
