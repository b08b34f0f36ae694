"""Keep secrets out of a job file: mask them on the way out, and find them again on the way in."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from veille.errors import InvalidError
from veille.jobs.source_list import SourceEntry
from veille.jobs.spec import SECRETS
from veille.masking.redact import MASK, redact_known, redact_prompt, redact_setting
from veille.masking.restoring import as_list, restored, restored_prompt
from veille.settings import Settings

KEPT = "<kept secret>"  # not `***`, which a prompt in Markdown may well hold

# Headers and bodies name their variables too, but those are read at each fetch, and never stored.
_EXPANDED = {name for name, secret in SECRETS.items() if secret not in ("header", "body")}
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}", re.ASCII)


def masked(name: str, value: Any, settings: Settings) -> Any:
    """A setting's value as a file holds it."""
    return _each_text(name, value, lambda name, text: _masked_text(name, text, settings))


def _masked_text(name: str, text: str, settings: Settings) -> str:
    shown = redact_known(text, settings)
    if name in SECRETS:
        shown = redact_setting(name, shown)
    elif name == "prompt":
        shown = redact_prompt(shown)
    if shown != text:
        shown = shown.replace(MASK, KEPT)
    return _VARIABLE.sub(r"$\g<0>", shown) if name in _EXPANDED else shown


def _each_text(name: str, value: Any, change: Callable[[str, str], str]) -> Any:
    """A source's own settings are treated as the job's of the same name are."""
    if isinstance(value, SourceEntry):
        value = value.as_json()
    if isinstance(value, tuple | list):
        return [_each_text(name, each, change) for each in value]
    if isinstance(value, dict):
        return {key: _each_text(key, each, change) for key, each in value.items()}
    if not isinstance(value, str) or name == "id":
        return value
    return change("monitor_url" if name in ("sources", "url") else name, value)


def unmasked(name: str, value: Any, stored: Any, settings: Settings) -> Any:
    """A file's value with its variables read, and its masks filled from what the job has `stored`."""
    if name == "prompt" and stored and KEPT in value:
        return restored_prompt(value, masked(name, stored, settings), stored, KEPT)
    given, known = value if isinstance(value, list) else [value], as_list(stored)
    if name in SECRETS and any(MASK in str(each) and each not in known for each in given):
        # Copied from `show`: storing it would overwrite the secret with its mask.
        raise InvalidError(
            f"{name}: {MASK} is a masked secret", "Write the whole value, or use `veille export`."
        )
    whole = restored(name, given, masked(name, known, settings), known, KEPT)
    expand = partial(_expanded, settings=settings)
    read = [
        new if KEPT in str(old) else _each_text(name, new, expand)
        for old, new in zip(given, whole, strict=True)
    ]
    return read if isinstance(value, list) else read[0]


def _expanded(name: str, text: str, settings: Settings) -> str:
    def read(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if (value := settings.variable(found[2])) is None:
            raise InvalidError(
                f"{name}: The variable {found[2]} is not set", "Set it in the environment or the home's .env."
            )
        return value

    return _VARIABLE.sub(read, text) if name in _EXPANDED else text
