"""Find the secrets that a job sends, and take them and the home's out of what comes back."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from veille.jobs.spec import JobSpec
from veille.masking.redact import MASK, MIN_SECRET_CHARS, body_secrets, is_secret, known_secrets, redact
from veille.settings import Settings
from veille.util.language import reworded
from veille.util.text import clean

T = TypeVar("T")

# Only with braces: GraphQL's own variables are written $name.
BODY_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}", re.ASCII)
_REFERENCE = re.compile(r"(?:\$\{?|env:)([A-Za-z_]\w*)", re.ASCII)
_NOT_TEXT = ("id", "source_id", "source_key", "kind", "reason", "entry_digest")


class Masker:
    """Masks the home's secrets and `others`. Make one for many texts: finding the secrets is slow."""

    def __init__(self, settings: Settings, others: Iterable[str] = ()) -> None:
        self._settings, self._others = settings, others

    @cached_property
    def _secrets(self) -> list[str]:
        return sorted(known_secrets(self._settings).union(self._others), key=len, reverse=True)

    def text(self, text: str) -> str:
        """Call this before any cut, which could leave half a secret."""
        return reworded(self._masked, text)

    def _masked(self, text: str) -> str:
        text = clean(text)
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def error(self, text: str) -> str:
        """An error also loses whatever looks like a secret."""
        return redact(self.text(text), self._settings)

    def record(self, record: T) -> T:
        """A finding, an excerpt or a value, with every text in it masked."""
        own = {name: self.within(each) for name, each in vars(record).items() if name not in _NOT_TEXT}
        return replace(record, **own)  # type: ignore[type-var]

    def within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(name): self.within(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.within, value))
        return self.text(value) if value and isinstance(value, str) else value


def masker_for(spec: JobSpec, settings: Settings) -> Masker:
    return Masker(settings, header_secrets(spec, settings))


def without_secrets(text: str, spec: JobSpec, settings: Settings) -> str:
    """Text fit for a job's prompt or report: without the home's secrets, or those of its headers."""
    return masker_for(spec, settings).text(text)


def header_variables(spec: JobSpec) -> set[str]:
    """The variables of the job's headers, bodies and mailboxes. They are secrets, whatever their names."""
    names = {name for line in spec.every_header() for name in _REFERENCE.findall(line)}
    names |= {
        name for body in _bodies(spec) for is_plain, name in BODY_VARIABLE.findall(body) if not is_plain
    }
    names.update(
        filter(None, [spec.password_env, *(each.options.get("password_env") for each in spec.sources)])
    )
    return names | {name.upper() for name in names}


def header_secrets(spec: JobSpec, settings: Settings) -> frozenset[str]:
    """What the job's headers and bodies hold, in case a page or a file repeats it."""
    lines = (line.partition(":") for line in spec.every_header())
    values = [settings.variable(name) or "" for name in header_variables(spec)]
    values += [secret for body in _bodies(spec) for secret in body_secrets(body)]
    return secrets_in({}, values).union(*(secrets_in({name: value}) for name, _, value in lines))


def _bodies(spec: JobSpec) -> list[str]:
    return list(filter(None, [spec.body, *(each.options.get("body") for each in spec.sources)]))


def secrets_in(fields: Mapping[str, str], others: Iterable[str] = ()) -> frozenset[str]:
    """The secret values among headers or variables, also without a scheme such as "Bearer"."""
    found = set(others)
    for name, value in fields.items():
        if is_secret(name.strip().replace("-", "_"), value):
            found |= {value.strip(), value.strip().rpartition(" ")[2]}
    return frozenset(secret for secret in found if len(secret) >= MIN_SECRET_CHARS)
