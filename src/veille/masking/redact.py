"""Keep secrets out of errors, logs, prompts and reports."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from veille.jobs.mailbox_address import is_mailbox
from veille.jobs.source import Source
from veille.jobs.source_list import SHORTHAND, SourceEntry
from veille.jobs.spec import SECRETS, JobSpec
from veille.settings import Settings
from veille.util.language import reworded
from veille.util.text import is_web

MASK = "***"
MIN_SECRET_CHARS = 8  # masking a shorter value, such as "true" or "ollama", would garble ordinary text

_SECRET_NAME = re.compile(
    r"(?:KEYS?|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|WEBHOOK|COOKIE)(?:_|$)"
    r"|(?:^|_)(?:PASS|PAT|AUTH|AUTHORIZATION|DSN|JWT)$|_PWD$",
    re.IGNORECASE,
)
# These say where a secret is or what it is called, and are not the secret.
_POINTER_NAME = re.compile(r"_(?:FILE|PATH|DIR|NAME|TYPE)$|^GIT_CONFIG_KEY_", re.IGNORECASE)

# Each pattern keeps its group 1 and masks the rest. Repeats are anchored or bounded, to stay linear.
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,256}:)([^\s/?#]{1,1024})(?=@)")
_URL_TOKEN_AS_USER = re.compile(r"(://)[^\s/:@]{16,1024}(?=@)")
_QUERY_TOKEN = re.compile(
    # A short code is a country's or a product's, and the key to sort by is a column.
    r"(?!.(?:code|session)=[^\s&#\"'<>]{1,7}(?![^\s&#\"'<>])|.(?:sort|order|group)[_.-]?key=)"
    r"([?&;#](?:[\w.-]{0,40}(?:key|token|secret|password|passwd|signature|credential|auth)"
    r"|sig|code|pass|pwd|jwt|session|authorization)=)[^\s&#\"'<>]+",
    re.IGNORECASE,
)
_WEBHOOK_PATH = re.compile(
    r"(hooks\.slack\.com/\w+/|/api/(?:v\d+/)?webhooks?/|/webhookb2/|hooks\.zapier\.com/hooks/|/with/key/"
    r"|hc-ping\.com/|ntfy\.sh/|/bot(?=\d+:))[^\s?#\"'<>]+",
    re.IGNORECASE,
)
_AUTHORIZATION = re.compile(
    r"(\bbearer |\bauthorization[\"']?[:=] ?[\"']?(?:basic|token|bot) )"
    r"(?![a-z]{1,15}\b(?![-.]\w))[\w.~+/=-]+",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(
    r"((?:api[_-]?key|[_-]token|secret|password)[\"']?(?:=|: ?| = )[\"']?)[^\s&\"',;]{8,}", re.IGNORECASE
)
_BODY_SECRET = re.compile(
    r"((?:api[_-]?key|(?<!page)(?<!page_)token|secret|password|passwd|\bkey|\bpass|\bpwd)"
    r"(?:\\?\"?\s{0,8}:\s{0,8}\\?\"|=))(?!\$\{)[^\"&\\\n]+",
    re.IGNORECASE,
)
_KEY_SHAPE = re.compile(
    r"()(?<![\w-])(?:(?:sk|xai|glpat|xox[a-z])-[\w-]{16,}|(?:gh[pousr]|github_pat|hf|gsk|[sr]k_live)_\w{16,}"
    r"|AIza[\w-]{30,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|\d{8,12}:[\w-]{35})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=]*"
)
_IN_URLS = (_URL_PASSWORD, _URL_TOKEN_AS_USER, _QUERY_TOKEN, _WEBHOOK_PATH, _KEY_SHAPE)
_IN_TEXT = (*_IN_URLS, _AUTHORIZATION, _ASSIGNMENT)
_RANDOM_WORD = re.compile(r"()(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20,}")
_WORD_AS_KEY = re.compile(
    r".(?!.*(?:api|access|auth|secret))[\w.-]*(?:key|code)=[a-z_-]{1,15}", re.IGNORECASE
)
_NAMES_VARIABLE = re.compile(r"(?:^|[\s=])(?:\$\{?|env:)[A-Za-z_]\w*\}?$")
_ADDRESS = re.compile(r"://[^\s\"'<>]+")
_UUID = re.compile(r"()[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SAYS_PRIVATE = re.compile(r"(?<![a-z])(?:private|secret|token|key|auth)s?(?![a-z])", re.IGNORECASE)
# An address up to the end of its host, its path, and the rest.
_PARTS = re.compile(r"(.*?://[^/?#]*|)([^?#]*)(.*)", re.DOTALL)


def redact(text: str, settings: Settings) -> str:
    """For errors and logs: mask the known secrets, and whatever looks like one."""
    return reworded(lambda each: _mask(redact_known(each, settings), *_IN_TEXT), text)


def redact_known(text: str, settings: Settings) -> str:
    """For prompts and reports: mask only the user's own secrets, since a guess could hide real news."""
    for secret in sorted(known_secrets(settings), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def redact_url(url: str) -> str:
    """An address fit for display. A long random word after its host may be all that guards it."""
    if "://" not in url:
        return url
    if is_mailbox(url):  # its user is a name, however long
        return _mask(url, _URL_PASSWORD)
    site, path, rest = _parts(_mask(url, *_IN_URLS))
    return site + _mask(path + rest, _RANDOM_WORD, _UUID)


def redact_webhook(url: str) -> str:
    """Some services give each webhook a random host name, and nothing else guards it."""
    return _mask(redact_url(url), _RANDOM_WORD, _UUID) if "://" in url else url


def working_link(url: str, published: Iterable[str] = ()) -> str:
    """The address, or else one that its page gives as its own, if it holds no secret. It may be empty.

    A word that only looks random is none there.
    """
    if redact_url(url) == url:
        return url
    site = _parts(url)[0].rpartition("/")[2].rpartition("@")[2]
    own = (each for each in published if is_web(each) and _parts(each)[0].partition("://")[2] == site)
    unnamed = (each for each in own if not _found(each, *_IN_URLS))
    return next((each for each in unnamed if redact_url(each) == each or not _SAYS_PRIVATE.search(each)), "")


def address_tag(url: str) -> str:
    """What follows a masked address in a name, to tell it from others that are masked alike."""
    site, path, rest = _parts(url)
    own = re.sub("://.*@", "://", site) + path + rest  # without a password, which may be easy to guess
    is_masked = redact_url(own) != own
    return f" ({hashlib.sha256(own.encode(errors='replace')).hexdigest()[:6]})" if is_masked else ""


def address_masker(url: str) -> Callable[[str], str] | None:
    """Masks what `redact_url` hides of an address, where a page repeats it. None if it hides nothing.

    A word that only looks random is no secret in the source's links to its other pages.
    """
    _, path, rest = _parts(url)
    named, guessed = _found(url, *_IN_URLS), _found(path + rest, _RANDOM_WORD, _UUID)
    mask_all, mask_named = _masker(named + guessed), _masker(named) or str
    if not (mask_all and guessed) or _SAYS_PRIVATE.search(path + rest):
        return mask_all
    itself = re.compile(re.escape(unquote(path).rstrip("/")) + r"/?(?![\w/~-]|\.\w)")

    def mask(piece: str) -> str:
        is_published = _ADDRESS.match(piece) and not (
            itself.search(unquote(piece)) or _found(piece, *_IN_URLS)
        )
        return piece if is_published else mask_all(piece)

    def mask_text(text: str) -> str:
        if mask_all(text) == text:
            return text
        return "".join(map(mask, re.split(f"({_ADDRESS.pattern})", mask_named(text))))

    return mask_text


def _parts(url: str) -> tuple[str, ...]:
    found = _PARTS.match(url)
    assert found
    return found.groups()


def redact_prompt(prompt: str) -> str:
    """A job's prompt fit for display: without what a log would hide of it, or of an address in it."""
    return without_prompt_secrets(prompt, prompt)


def without_prompt_secrets(text: str, prompt: str | None) -> str:
    """A text that quotes a job's prompt, fit for display. Nothing else in it is guessed at."""
    if not prompt:
        return text
    addresses = " ".join(_ADDRESS.findall(prompt))
    mask = _masker(_found(prompt, *_IN_TEXT) + _found(addresses, _RANDOM_WORD, _UUID))
    return mask(text) if mask else text


def _found(text: str, *patterns: re.Pattern[str]) -> list[re.Match[str]]:
    return [match for pattern in patterns for match in pattern.finditer(text)]


def _masker(matches: list[re.Match[str]]) -> Callable[[str], str] | None:
    hidden: dict[str, str] = {}
    for match in matches:
        lead = match[1] or ""
        secret = match[0][len(lead) :]
        # "abc" of "?key=abc" and "price" of "?field_key=price" are words, and mean no more elsewhere.
        is_word = len(secret) < MIN_SECRET_CHARS or _WORD_AS_KEY.fullmatch(match[0])
        lead = lead.lstrip("?&;#") if is_word else ""
        for form in (secret, unquote(secret), quote(unquote(secret), safe="", errors="replace")):
            hidden[lead + form] = lead + MASK
    if not hidden:
        return None
    any_hidden = re.compile("|".join(map(re.escape, sorted(hidden, key=len, reverse=True))))
    return lambda text: any_hidden.sub(lambda found: hidden[found[0]], text)


def redact_target(target: str) -> str:
    """A target fit for display. Any part of an Apprise URL may be a secret, and so is an ntfy topic."""
    scheme, separator, _ = target.partition("://")
    if scheme.lower() in ("http", "https"):
        return redact_webhook(target)
    if separator and not target.startswith("file:"):
        return f"{scheme}://{MASK}"
    if target.startswith("ntfy:"):
        return f"ntfy:{target.removeprefix('ntfy:')[:2]}{MASK}"
    return target


def redact_header(header: str) -> str:
    """A header fit for display. One that names a variable holds no secret itself."""
    name, _, value = header.partition(": ")
    holds_secret = is_secret(name.replace("-", "_"), value) and not _NAMES_VARIABLE.search(value)
    return f"{name}: {MASK}" if holds_secret else header


def redact_source(entry: SourceEntry) -> SourceEntry:
    """An entry of a job's sources, fit for display."""
    own = {
        name: redact_setting(name, each) for name, each in entry.options.items() if name in SECRETS and each
    }
    return SourceEntry.of({**entry.settings(), **own, entry.kind: redact_url(entry.address), "id": entry.id})


def source_label(source: Source | SourceEntry) -> str:
    """What a source is called in prompts, reports and alerts."""
    if source.name or source.via:
        return source.name or f"{source.address} ({source.via})"
    return redact_url(source.address) + (address_tag(source.address) if source.kind == "url" else "")


_MASKERS: dict[str, Callable[[Any], Any]] = {
    "whole": lambda _: MASK,
    "url": redact_url,
    "header": redact_header,
    "body": lambda body: _mask(body, _BODY_SECRET, _KEY_SHAPE),
    "target": redact_target,
    "source": redact_source,
}


def redact_setting(name: str, value: Any) -> Any:
    """The value of one of the `SECRETS`, or an entry of it, fit for display."""
    mask = _MASKERS[SECRETS[name]]
    return tuple(map(mask, value)) if isinstance(value, list | tuple) else mask(value)


def redact_spec(spec: JobSpec) -> JobSpec:
    """A job's settings fit for display."""
    names = SECRETS.keys() - SHORTHAND
    shown = {name: redact_setting(name, value) for name in names if (value := getattr(spec, name))}
    shown |= {"prompt": spec.prompt and redact_prompt(spec.prompt)}
    return spec if shown.items() <= vars(spec).items() else replace(spec, **shown)


def body_secrets(body: str) -> list[str]:
    """The values that a request's body gives to fields that are named like secrets."""
    return [found[0].removeprefix(found[1]) for found in _BODY_SECRET.finditer(body)]


def is_secret(name: str, value: str) -> bool:
    """Whether a variable is named like a secret, or holds something that looks like one."""
    return _has_secret_name(name) or any(pattern.search(value) for pattern in _IN_URLS)


def _has_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _POINTER_NAME.search(name)


def known_secrets(settings: Settings) -> set[str]:
    found = {str(value) for name, value in settings.config.items() if _has_secret_name(name)}
    for name, value in (*settings.environ.items(), *settings.dotenv.items()):
        if _has_secret_name(name):
            found.add(value.strip())
        if "@" in value and (match := _URL_PASSWORD.search(value)):
            found |= {match[2], unquote(match[2])}
    found = {secret for secret in found if len(secret) >= MIN_SECRET_CHARS}
    return found | {quote(secret, safe="", errors="replace") for secret in found}


def _mask(text: str, *patterns: re.Pattern[str]) -> str:
    for pattern in patterns:
        text = pattern.sub(rf"\g<1>{MASK}", text)
    return text
