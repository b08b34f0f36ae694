"""Send through Apprise, which knows over a hundred services."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import apprise

from veille.deliver import dialects, letter, markup
from veille.deliver.chats import NTFY_BYTES
from veille.deliver.mail import URGENT_HEADERS
from veille.deliver.splitting import parts_of, title, utf16_length
from veille.errors import InvalidError, OutsideError
from veille.records import Message
from veille.util.language import phrase
from veille.util.text import shorten

APPRISE_SECONDS = 60
MIN_PART_CHARS = 100

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "[::1]")
_FOR_PROGRAMS = ("json", "xml", "form")  # these ping nobody, so their text is left as it is
_PUSH_SERVICES = ("ntfy", "gotify", "pover", "prowl", "join")  # these take priority=high
_STATUS = re.compile(r"\berror[=: ]+([45]\d\d)\b")
_TYPES = {
    "report": apprise.NotifyType.INFO,
    "alert": apprise.NotifyType.FAILURE,
    "recovery": apprise.NotifyType.SUCCESS,
}


def load_plugin(url: str) -> Any:
    """The plugin for a URL. Nothing is contacted."""
    scheme = shorten(url.partition("://")[0], 40)
    asset = apprise.AppriseAsset(app_id="veille", app_desc="veille", async_mode=False, http_redirects=False)
    try:
        plugin: Any = apprise.Apprise.instantiate(url, asset=asset)
    except Exception:  # noqa: BLE001 - each plugin parses its own URLs, and its errors may quote them
        plugin = None
    if plugin is None or not plugin.enabled:
        raise InvalidError(
            phrase("This {scheme}:// URL is not a delivery target that Apprise can use here", scheme=scheme),
            phrase("Check its form, and any package that it needs, in Apprise's manual."),
        )
    in_clear = _is_mail(plugin) and plugin.password and plugin.secure_mode == "insecure"
    if in_clear and plugin.smtp_host not in _LOOPBACK:
        raise InvalidError(
            phrase("This {scheme}:// URL would send its password unencrypted", scheme=scheme),
            phrase("Use mailtos://."),
        )
    return plugin


def plugin_for(url: str, message: Message) -> Any:
    """An urgent report gets a high priority, unless the URL names one."""
    plugin = load_plugin(url)
    if not message.urgent or re.search(r"priority=|importance=", url, re.IGNORECASE):
        return plugin
    if _is_mail(plugin):
        plugin.headers.update(URGENT_HEADERS)
    elif _scheme(plugin).startswith(_PUSH_SERVICES):
        return load_plugin(f"{url}{'&' if '?' in url else '?'}priority=high")
    return plugin


def split_for_apprise(plugin: Any, message: Message) -> list[str]:
    if _is_mail(plugin):
        return [letter.html(message)]
    scheme = _scheme(plugin)
    write = dialects.without_pings
    if scheme.startswith(_FOR_PROGRAMS):
        write, message = dialects.plain, replace(message, tally=None)
    in_bytes = scheme.startswith("ntfy")

    def size(part: Sequence[markup.Span]) -> int:
        return len(write(part).encode()) if in_bytes else utf16_length(write(part))

    # Some services count the title in, and Apprise may add markup around it.
    room = plugin.body_maxlen - (utf16_length(title(message)) + 10 if plugin.title_maxlen > 0 else 0)
    limit = NTFY_BYTES if in_bytes else max(room, MIN_PART_CHARS)
    return [write(part) for part in parts_of(message, size, limit, titled=plugin.title_maxlen <= 0)]


def send_by_apprise(plugin: Any, message: Message, part: str) -> None:
    """Blocks until the service has taken the part."""
    heading = dialects.without_pings([markup.Span(title(message))]) if plugin.title_maxlen > 0 else ""
    result = apprise.Apprise(plugin).notify(
        part,
        letter.subject(message) if _is_mail(plugin) else heading,
        apprise.NotifyType.WARNING if message.urgent else _TYPES[message.kind],
        body_format=apprise.NotifyFormat.HTML if _is_mail(plugin) else apprise.NotifyFormat.TEXT,
        timeout=APPRISE_SECONDS,
    )
    if result:
        return
    # Apprise tells why only in its log, whose words may hold any part of the URL.
    found = _STATUS.search(" ".join(entry.message for entry in result.logs()))
    status = int(found[1]) if found else None
    raise OutsideError(
        phrase(
            "Apprise could not send to {service}: it answered {status}",
            service=plugin.service_name,
            status=status,
        )
        if status
        else phrase("Apprise could not send to {service}", service=plugin.service_name),
        phrase("Try the URL with 'apprise -vv -b test URL'."),
        transient=status is None or status in (408, 425, 429) or status >= 500,
    )


def _scheme(plugin: Any) -> str:
    return str(plugin.url(privacy=True)).partition("://")[0]


def _is_mail(plugin: Any) -> bool:
    return _scheme(plugin) in ("mailto", "mailtos")
