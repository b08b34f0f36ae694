"""Keep secrets out of a job file: mask them on the way out, and find them again on the way in."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from veille.errors import InvalidError
from veille.jobs import source_list
from veille.jobs.spec import SECRETS
from veille.redact import MASK, redact_known, redact_setting
from veille.settings import Settings

KEPT = "<kept secret>"  # not `***`, which a prompt in Markdown may well hold

# Headers and bodies name their variables too, but those are read at each fetch, and never stored.
_EXPANDED = {name for name, secret in SECRETS.items() if secret not in ("header", "body")}
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}", re.ASCII)


def masked(name: str, value: Any, settings: Settings) -> Any:
    """A setting's value as a file holds it."""
    if isinstance(value, tuple | list):
        return [masked(name, each, settings) for each in value]
    if not isinstance(value, str) or name == "id":
        return value
    if name == "sources" and value.startswith("{"):
        return _each_setting(value, masked, settings)
    shown = redact_known(value, settings)
    if name in SECRETS:
        shown = redact_setting(name, shown)
    if shown != value:
        shown = shown.replace(MASK, KEPT)
    return _VARIABLE.sub(r"$\g<0>", shown) if name in _EXPANDED else shown


def unmasked(name: str, value: Any, stored: Any, settings: Settings) -> Any:
    """A file's value with its variables read, and its masks filled from what the job has `stored`."""
    if isinstance(value, list):
        return _filled(name, value, stored or (), settings)
    if not isinstance(value, str):
        return value
    if name == "prompt" and stored and KEPT in value:
        return _filled_prompt(value, stored, settings)
    return _filled(name, [value], [stored] if stored else [], settings)[0]


def _filled(name: str, texts: list[str], stored: Sequence[str], settings: Settings) -> list[str]:
    """Only a value that is still as exported gets its secret back: no edit may send it to another host."""
    behind: dict[str, list[str]] = {}
    if any(KEPT in text for text in texts):
        for each in stored:
            behind.setdefault(masked(name, each, settings), []).append(each)
    for text in texts:
        if KEPT in text and texts.count(text) != len(behind.get(text, ())):
            raise _not_stored(name, bool(stored))
        if MASK in text and name in SECRETS and text not in stored:
            # Copied from `show`: storing it would overwrite the secret with its mask.
            raise InvalidError(
                f"{name}: {MASK} is a masked secret", "Write the whole value, or use `veille export`."
            )
    return [behind[text].pop(0) if KEPT in text else _expanded(name, text, settings) for text in texts]


def _filled_prompt(text: str, stored: str, settings: Settings) -> str:
    """The words around a prompt's secrets may be edited: the secrets go back in, in their order."""
    around, edited = masked("prompt", stored, settings).split(KEPT), text.split(KEPT)
    found = re.fullmatch("(.+?)".join(map(re.escape, around)), stored, re.DOTALL)
    if not found or len(around) != len(edited):
        raise _not_stored("prompt", True)
    return "".join(part + secret for part, secret in zip(edited, (*found.groups(), ""), strict=True))


def _expanded(name: str, text: str, settings: Settings) -> str:
    def read(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if (value := settings.variable(found[2])) is None:
            raise InvalidError(
                f"{name}: The variable {found[2]} is not set", "Set it in the environment or the home's .env."
            )
        return value

    if name == "sources" and text.startswith("{"):
        return _each_setting(text, _expanded_value, settings)
    return _VARIABLE.sub(read, text) if name in _EXPANDED else text


def _expanded_value(name: str, value: Any, settings: Settings) -> Any:
    if isinstance(value, list):
        return [_expanded_value(name, each, settings) for each in value]
    return _expanded(name, value, settings) if isinstance(value, str) else value


def _each_setting(entry: str, change: Callable[[str, Any, Settings], Any], settings: Settings) -> str:
    """A source's own settings are treated as the job's of the same name are."""
    try:
        values = source_list.unpack(entry)
    except (ValueError, RecursionError):
        return entry  # its reader refuses it
    if not values.keys() <= set(source_list.KEYS):
        return entry
    names = {key: "monitor_url" if key == "url" else key for key in values}
    return source_list.pack({key: change(names[key], value, settings) for key, value in values.items()})


def _not_stored(name: str, has_value: bool) -> InvalidError:
    why = "it does not match what the job has stored" if has_value else "there is none stored to keep"
    variable = ", or ${NAME} with NAME set in .env" if name in SECRETS else ""
    return InvalidError(f"{name}: {KEPT} stands for a secret, but {why}", f"Write the whole value{variable}.")
