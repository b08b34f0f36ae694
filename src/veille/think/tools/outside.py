"""Hand outside text to the model. Every tool does so here, which masks, limits and fences the text."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from veille.errors import InvalidError
from veille.jobs.source_list import unpack
from veille.jobs.spec import JobSpec
from veille.redact import MASK, MIN_SECRET_CHARS, body_secrets, is_secret, redact_known
from veille.settings import Settings
from veille.sources.request import body_variables
from veille.text import clean, counted
from veille.think.prompt import fence

MAX_RESULT_CHARS = 16_000

_REFERENCE = re.compile(r"(?:\$\{?|env:)([A-Za-z_]\w*)", re.ASCII)


@dataclass(frozen=True)
class OutsideTextGuard:
    """Prepares a tool's result for the model, and calls `on_text` to note that outside text was read."""

    settings: Settings
    secrets: frozenset[str] = field(repr=False)  # besides those that the settings know
    on_text: Callable[[], None]

    def mask(self, text: str) -> str:
        """Call this before any cut, which could leave half a secret."""
        return _masked(text, self.settings, self.secrets)

    def show(self, text: str) -> str:
        """The start of a text that cannot be asked for again."""
        text = self.mask(text)
        cut = len(text) - MAX_RESULT_CHARS
        note = f"\n{counted(cut, 'more character')} left out." if cut > 0 else ""
        return self._hand_over(text[:MAX_RESULT_CHARS]) + note

    def show_part(self, text: str, part: int) -> str:
        """One part of a long text, counting from 1."""
        parts = split(self.mask(text))
        if not 1 <= part <= len(parts):
            raise InvalidError(f"There is no part {part}", f"It has {counted(len(parts), 'part')}.")
        more = f" Pass part={part + 1} for the next." if part < len(parts) else ""
        note = f"\nPart {part} of {len(parts)}.{more}" if len(parts) > 1 else ""
        return self._hand_over(parts[part - 1]) + note

    def _hand_over(self, text: str) -> str:
        self.on_text()
        return fence(text)


def without_secrets(text: str, spec: JobSpec, settings: Settings) -> str:
    """Text fit for a job's prompt or report: without the home's secrets, or those of its headers."""
    return _masked(text, settings, header_secrets(spec, settings))


def _masked(text: str, settings: Settings, secrets: frozenset[str]) -> str:
    text = redact_known(clean(text), settings)
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def split(text: str) -> list[str]:
    """Cut a text into parts that fit one result, at the end of a line where one is near."""
    parts, start = [], 0
    while (limit := start + MAX_RESULT_CHARS) < len(text):
        end = text.rfind("\n", start + MAX_RESULT_CHARS // 2, limit) + 1 or limit
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def header_variables(spec: JobSpec) -> set[str]:
    """The variables that the job's headers and bodies refer to. They are secrets, whatever their names."""
    names = {name for line in spec.every_header() for name in _REFERENCE.findall(line)}
    names |= {name for body in _bodies(spec) for name in body_variables(body)}
    return names | {name.upper() for name in names}


def header_secrets(spec: JobSpec, settings: Settings) -> frozenset[str]:
    """What the job's headers and bodies hold, in case a page or a file repeats it."""
    lines = (line.partition(":") for line in spec.every_header())
    values = [settings.variable(name) or "" for name in header_variables(spec)]
    values += [secret for body in _bodies(spec) for secret in body_secrets(body)]
    return secrets_in({}, values).union(*(secrets_in({name: value}) for name, _, value in lines))


def _bodies(spec: JobSpec) -> list[str]:
    own = (unpack(each).get("body") for each in spec.sources if '"body"' in each)
    return [body for body in (spec.body, *own) if body]


def secrets_in(fields: Mapping[str, str], others: Iterable[str] = ()) -> frozenset[str]:
    """The secret values among headers or variables, also without a scheme such as "Bearer"."""
    found = set(others)
    for name, value in fields.items():
        if is_secret(name.strip().replace("-", "_"), value):
            found |= {value.strip(), value.strip().rpartition(" ")[2]}
    return frozenset(secret for secret in found if len(secret) >= MIN_SECRET_CHARS)
