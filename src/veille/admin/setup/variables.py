"""The variables that can be set without a terminal, by the provider or service that they belong to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from veille.records.setup import Origin
from veille.settings import Settings
from veille.think.providers import CUSTOM, PROVIDERS

# A "url" or a "server" says where the secrets beside it are sent. A "key" goes in a header.
Kind = Literal["text", "url", "server", "key", "secret", "zone"]


@dataclass(frozen=True)
class Known:
    name: str
    label: str
    kind: Kind = "text"
    example: str = ""
    aliases: tuple[str, ...] = ()  # read when `name` is not set

    @property
    def is_secret(self) -> bool:
        return self.kind in ("key", "secret")

    @property
    def is_address(self) -> bool:
        return self.kind in ("url", "server")

    def values(self, settings: Settings) -> Iterator[tuple[Origin, str]]:
        """Each value that it has, the one in use first."""
        for name in (self.name, *self.aliases):
            if value := settings.environ.get(name, "").strip():
                yield "environment", value
            if value := settings.dotenv.get(name, "").strip():
                yield ".env", value
        own = self.name.startswith("VEILLE_") and settings.config.get(
            self.name.removeprefix("VEILLE_").lower()
        )
        if own:
            yield "config.toml", str(own).strip()

    def saved(self, settings: Settings) -> str:
        return next((value for origin, value in self.values(settings) if origin != "environment"), "")


def _of_provider(name: str) -> tuple[Known, ...]:
    first, *others = PROVIDERS[name].prefixes
    url = PROVIDERS[name].url or "http://localhost:8080/v1"
    return (
        Known(f"{first}_API_KEY", "API key", "key", "", tuple(f"{each}_API_KEY" for each in others)),
        Known(f"{first}_BASE_URL", "Base URL", "url", url, tuple(f"{each}_BASE_URL" for each in others)),
    )


def _of_bot(prefix: str, place: Known, url: str) -> tuple[Known, ...]:
    token = Known(f"{prefix}_BOT_TOKEN", "Bot token", "key")
    return token, place, Known(f"{prefix}_BASE_URL", "Base URL", "url", url)


MODEL = Known("VEILLE_MODEL", "Model")
TIMEZONE = Known("VEILLE_TIMEZONE", "Time zone", "zone")
OF_PROVIDERS = {name: _of_provider(name) for name in PROVIDERS}
OF_SERVICES = {
    "telegram": _of_bot(
        "TELEGRAM",
        Known("TELEGRAM_HOME_CHANNEL", "Chat id", example="-1001234567890"),
        "https://api.telegram.org",
    ),
    "discord": _of_bot(
        "DISCORD",
        Known("DISCORD_HOME_CHANNEL", "Channel id", example="123456789012345678"),
        "https://discord.com/api/v10",
    ),
    "slack": _of_bot(
        "SLACK", Known("SLACK_HOME_CHANNEL", "Channel", example="C0123456789"), "https://slack.com/api"
    ),
    "ntfy": (
        Known("NTFY_TOPIC", "Topic", "secret"),  # whoever knows a topic can read it
        Known("NTFY_TOKEN", "Token, or user:password", "secret"),
        Known("NTFY_SERVER_URL", "Server", "url", "https://ntfy.sh"),
    ),
    "email": (
        Known("EMAIL_HOME_ADDRESS", "Send to", example="ada@example.com"),
        Known("EMAIL_ADDRESS", "Send from", example="veille@example.com"),
        Known("EMAIL_SMTP_HOST", "SMTP server", "server", "smtp.example.com"),
        Known("EMAIL_SMTP_PORT", "Port", "server", "587"),
        Known("EMAIL_SMTP_SECURITY", "Encryption: tls or starttls", example="starttls"),
        Known("EMAIL_SMTP_USER", "User", example="The address to send from"),
        Known("EMAIL_PASSWORD", "Password", "secret"),
    ),
}
GROUPS = OF_PROVIDERS | OF_SERVICES
KNOWN = {each.name: each for group in ((MODEL, TIMEZONE), *GROUPS.values()) for each in group}

_LABELS = {
    "openai": "OpenAI",
    "openrouter": "OpenRouter",
    "deepseek": "DeepSeek",
    "xai": "xAI",
    "ntfy": "ntfy",
    CUSTOM: "Your own server",
}


def label_of(group: str) -> str:
    return _LABELS.get(group, group.capitalize())
