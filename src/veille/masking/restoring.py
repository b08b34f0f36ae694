"""Put a secret back when its mask returns, from a form, a request or a job file. A mask is never stored."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from veille.errors import InvalidError
from veille.jobs.options import Kept
from veille.masking.redact import MASK


def restored(
    setting: str, given: Sequence[Any], shown: Sequence[Any], stored: Sequence[Any], mask: str = MASK
) -> list[Any]:
    """`given`, with the stored value for each entry that holds `mask`. `shown` is how `stored` was shown.

    Only an entry that is still as it was shown gets its secret back, so no edit can send it elsewhere.
    """
    behind = defaultdict[str, list[Any]](list)
    for each, real in zip(shown, stored, strict=True):
        behind[_text(each)].append(Kept(real) if isinstance(real, str) else real)
    texts = list(map(_text, given))
    for text, times in Counter(texts).items():
        # Of two entries that look the same, there is no telling which one was removed.
        if mask in text and times != len(behind[text]):
            raise not_stored(setting, mask, has_value=bool(stored))
    return [behind[text].pop(0) if mask in text else each for each, text in zip(given, texts, strict=True)]


def restored_prompt(given: str, shown: str, stored: str, mask: str = MASK) -> str:
    """The owner may edit the words around a prompt's secrets: the secrets go back in, in their order."""
    if given == shown:
        return stored
    if mask not in given or (mask == MASK and shown == stored):  # stars are then Markdown
        return given
    around, edited = shown.split(mask), given.split(mask)
    found = re.fullmatch("(.+?)".join(map(re.escape, around)), stored, re.DOTALL)
    if not found or len(around) != len(edited):
        raise not_stored("prompt", mask, has_value=True)
    return "".join(part + secret for part, secret in zip(edited, (*found.groups(), ""), strict=True))


def not_stored(setting: str, mask: str, *, has_value: bool) -> InvalidError:
    why = (
        "it does not match a masked value of the job"
        if has_value
        else "there is none behind the masked value"
    )
    return InvalidError(
        f"{setting}: {mask} stands for a secret, but {why}",
        "Leave it as it was shown, or give the whole value.",
    )


def as_list(value: object) -> Sequence[Any]:
    """A setting's entries, whether it is a list or not."""
    return value if isinstance(value, list | tuple) else [value] if value else []


def _text(entry: object) -> str:
    return entry if isinstance(entry, str) else json.dumps(entry, sort_keys=True, default=str)
