"""Look up where a target leads today. A destination holds secrets, so it is never stored or shown."""

import os
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from veille.errors import BlockedError, InvalidError
from veille.jobs import options
from veille.settings import Settings
from veille.util.language import joined, phrase, phrase_plural
from veille.util.signatures import read_key
from veille.util.text import is_web, labelled, shorten

FILE = "file:"
SMTP_PORT = 587
SMTP_TLS_PORT = 465

_ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+"
_SLACK_HOOK = re.compile(r"https://hooks\.slack(?:-gov)?\.com/services/", re.IGNORECASE)
_DISCORD_HOOK = re.compile(r"https://(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks/", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Webhook:
    url: str
    keys: tuple[bytes, ...] = ()  # to sign with


@dataclass(frozen=True, repr=False)
class ChatChannel:
    service: str
    url: str
    place: str | None = None  # the chat, channel or topic; an incoming webhook knows its own
    authorization: str | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class Mailbox:
    host: str
    port: int
    security: str  # "tls" from the first byte, "starttls", or empty for STARTTLS if it is offered
    sender: str
    recipient: str
    user: str
    password: str | None


@dataclass(frozen=True, repr=False)
class AppriseUrl:
    url: str


Destination = Path | Webhook | ChatChannel | Mailbox | AppriseUrl


def resolve(target: str, settings: Settings) -> Destination:
    """Raises `BlockedError` or `InvalidError` when something that the target needs is missing or wrong."""
    if is_name(target):
        return _resolve_literal(_named(target, settings), settings)
    return _resolve_literal(target, settings)


def is_name(target: str) -> bool:
    return ":" not in target and target.lower() not in SERVICES


def named_targets(settings: Settings) -> dict[str, object]:
    """The `[targets]` table of config.toml."""
    return {name.lower(): value for name, value in settings.table("targets").items()}


def service_and_place(target: str) -> tuple[str, str | None] | None:
    """The halves of a target such as `slack:C012`. `slack://...` is not one: it is Apprise's."""
    service, _, place = target.partition(":")
    service, place = service.strip().lower(), place.strip()
    if service not in SERVICES or place.startswith("//"):
        return None
    return service, _checked_address(
        service, place, phrase("The {service} target", service=service)
    ) if place else None


def file_path(target: str, folder: Path) -> Path:
    if not (path := target[len(FILE) :].strip().removeprefix("//")):
        raise InvalidError(phrase("The target 'file:' has no path"), phrase("Write it like file:news.md."))
    return folder / os.path.expanduser(path)  # noqa: PTH111 - tolerates an unknown ~user


def unknown_target(target: str) -> InvalidError:
    head, colon, _ = target.partition(":")  # the rest may be a secret
    return InvalidError(
        phrase("{head!r} is not a delivery target", head=shorten(head, 40) + colon),
        phrase(
            "Give local, file:PATH, a webhook or Apprise URL, {names}, all, or a name from [targets] in"
            " config.toml.",
            names=", ".join(SERVICES),
        ),
    )


def _named(name: str, settings: Settings) -> str:
    if (value := named_targets(settings).get(name.lower())) is None:
        raise unknown_target(name)
    if not isinstance(value, str) or is_name(value.strip()):
        raise InvalidError(
            phrase("'{name}' under [targets] in config.toml must be one URL, file or service", name=name),
            phrase('Write it like {name} = "https://example.com/hook".', name=name),
        )
    return value.strip()


def _resolve_literal(target: str, settings: Settings) -> Destination:
    if target.lower().startswith(FILE):
        return file_path(target, settings.home)
    if is_web(target):
        return _web(options.url(target), settings)
    if found := service_and_place(target):
        service, place = found
        return SERVICES[service].find(_ServiceVariables(service, settings), place)
    if "://" in target:
        return AppriseUrl(target)
    raise unknown_target(target)


def _web(url: str, settings: Settings) -> Destination:
    def under(variable: str, path: str) -> bool:
        base = settings.variable(variable)
        return base is not None and url.startswith(base.rstrip("/") + path)

    if _SLACK_HOOK.match(url) or under("SLACK_BASE_URL", "/services/"):
        return ChatChannel("slack", url)
    # Discord also takes other services' formats, at addresses that end in their names.
    if _DISCORD_HOOK.match(url) or under("DISCORD_BASE_URL", "/webhooks/"):
        return ChatChannel("discord", re.sub(r"/(?:slack|github)/?(?=\?|$)", "", url))
    return Webhook(url, _signing_keys(settings))


def _signing_keys(settings: Settings) -> tuple[bytes, ...]:
    try:
        return tuple(map(read_key, (settings.get("webhook_secret") or "").split()))
    except InvalidError as error:
        raise InvalidError(labelled("VEILLE_WEBHOOK_SECRET", error.cause), error.fix) from None


def _checked_address(service: str, place: str, subject: str) -> str:
    _, pattern, example = SERVICES[service]
    if not re.fullmatch(pattern, place, re.ASCII):
        raise InvalidError(
            phrase("{subject} is not valid", subject=subject),
            phrase("Write its address like {example}.", example=example),
        )
    return place


@dataclass(frozen=True)
class _ServiceVariables:
    service: str
    settings: Settings

    def need(self, *variables: str | None) -> None:
        """Name all that are missing at once."""
        if missing := [name for name in variables if name and not self.settings.variable(name)]:
            raise BlockedError(
                phrase(
                    "The {service} target needs {names}",
                    service=self.service,
                    names=joined(phrase(" and "), missing),
                ),
                phrase_plural(
                    "Set it in {path}.", "Set them in {path}.", len(missing), path=self.settings.home / ".env"
                ),
            )

    def __getitem__(self, name: str) -> str:
        return self.settings.variable(name) or ""

    def place(self, name: str) -> str:
        return _checked_address(self.service, self[name], name)

    def base(self, name: str, default: str) -> str:
        try:
            return options.url(self[name] or default).rstrip("/")
        except InvalidError:
            raise InvalidError(
                phrase("{name} is not a web address", name=name),
                phrase("Write it like {example}.", example=default),
            ) from None


def _resolve_telegram(given: _ServiceVariables, place: str | None) -> ChatChannel:
    given.need("TELEGRAM_BOT_TOKEN", None if place else "TELEGRAM_HOME_CHANNEL")
    url = _telegram_url(given, "sendMessage")
    return ChatChannel("telegram", url, place or given.place("TELEGRAM_HOME_CHANNEL"))


def telegram_bot(settings: Settings) -> ChatChannel:
    """Where the messages that people send to the bot are asked for."""
    given = _ServiceVariables("telegram", settings)
    given.need("TELEGRAM_BOT_TOKEN")
    return ChatChannel("telegram", _telegram_url(given, "getUpdates"))


def telegram_bot_id(chat: ChatChannel) -> int:
    """The number that a bot's token starts with. It is the bot's id as a user, and no secret."""
    return int(found[1]) if (found := re.search(r"/bot([0-9]{1,18}):[^/]*/\w+$", chat.url)) else 0


def _telegram_url(given: _ServiceVariables, method: str) -> str:
    base = given.base("TELEGRAM_BASE_URL", "https://api.telegram.org")
    return f"{base}/bot{quote(given['TELEGRAM_BOT_TOKEN'], safe=':')}/{method}"


def _resolve_discord(given: _ServiceVariables, place: str | None) -> ChatChannel:
    given.need("DISCORD_BOT_TOKEN", None if place else "DISCORD_HOME_CHANNEL")
    base = given.base("DISCORD_BASE_URL", "https://discord.com/api/v10")
    channel = place or given.place("DISCORD_HOME_CHANNEL")
    return ChatChannel(
        "discord", f"{base}/channels/{channel}/messages", channel, f"Bot {given['DISCORD_BOT_TOKEN']}"
    )


def _resolve_slack(given: _ServiceVariables, place: str | None) -> ChatChannel:
    given.need("SLACK_BOT_TOKEN", None if place else "SLACK_HOME_CHANNEL")
    url = f"{given.base('SLACK_BASE_URL', 'https://slack.com/api')}/chat.postMessage"
    token = given["SLACK_BOT_TOKEN"].partition(",")[0].strip()  # of a list, one for each workspace
    return ChatChannel("slack", url, place or given.place("SLACK_HOME_CHANNEL"), f"Bearer {token}")


def _resolve_ntfy(given: _ServiceVariables, place: str | None) -> ChatChannel:
    given.need(None if place else "NTFY_TOPIC")
    topic = place or given.place("NTFY_TOPIC")
    url = f"{given.base('NTFY_SERVER_URL', 'https://ntfy.sh')}/{topic}"
    if ":" in (token := given["NTFY_TOKEN"]):  # user:password
        return ChatChannel("ntfy", url, topic, f"Basic {b64encode(token.encode()).decode()}")
    return ChatChannel("ntfy", url, topic, f"Bearer {token}" if token else None)


def _resolve_email(given: _ServiceVariables, place: str | None) -> Mailbox:
    given.need("EMAIL_ADDRESS", "EMAIL_SMTP_HOST", None if place else "EMAIL_HOME_ADDRESS")
    port = given["EMAIL_SMTP_PORT"] or str(SMTP_PORT)
    if not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise InvalidError(
            phrase("EMAIL_SMTP_PORT is not a port"), phrase("Give a number such as 587 or 465.")
        )
    security = given["EMAIL_SMTP_SECURITY"].lower()
    if security not in ("", "tls", "starttls"):
        raise InvalidError(
            phrase("EMAIL_SMTP_SECURITY is not valid"), phrase("Give tls or starttls, or leave it out.")
        )
    return Mailbox(
        host=given["EMAIL_SMTP_HOST"],
        port=int(port),
        security=security or ("tls" if int(port) == SMTP_TLS_PORT else ""),
        sender=given.place("EMAIL_ADDRESS"),
        recipient=place or given.place("EMAIL_HOME_ADDRESS"),
        user=given["EMAIL_SMTP_USER"] or given["EMAIL_ADDRESS"],
        password=given["EMAIL_PASSWORD"] or None,
    )


class DeliveryService(NamedTuple):
    find: Callable[[_ServiceVariables, str | None], Destination]
    place: str  # the pattern of what may follow its name and a colon
    example: str


SERVICES = {
    "telegram": DeliveryService(_resolve_telegram, r"(?:-?\d{1,20}|@\w+)(?::\d{1,18})?", "-1001234567890"),
    "discord": DeliveryService(_resolve_discord, r"\d{1,20}", "123456789012345678"),
    "slack": DeliveryService(_resolve_slack, r"[#@]?[^\s:/]+", "C0123456789"),
    "email": DeliveryService(_resolve_email, _ADDRESS, "ada@example.com"),
    "ntfy": DeliveryService(_resolve_ntfy, r"[\w-]{1,64}", "my-topic"),
}
