"""The names under which veille's own page is served, and the address at which its reader finds it."""

import re
from contextlib import suppress

from veille.errors import InvalidError
from veille.settings import Settings

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def page_address(settings: Settings) -> str | None:
    """`public_url`, if it is only a scheme and a host that the page answers to.

    Under any other name it is a proxy that passes only hooks. A path or a login in it may be a secret.
    """
    found = re.fullmatch(r"(https?://([^/]+))/?", (settings.get("public_url") or "").strip(), re.IGNORECASE)
    with suppress(InvalidError):  # the web server tells of that, and a report must go out all the same
        if found and host_name(found[2]) in (*LOOPBACK, *map(host_name, configured_hosts(settings))):
            return found[1]
    return None


def configured_hosts(settings: Settings) -> list[str]:
    """The setting `web_hosts`: a comma list, or a list in `config.toml`."""
    value = settings.variable("VEILLE_WEB_HOSTS") or settings.config.get("web_hosts", "")
    typed = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    names = typed.replace(",", " ").split()
    if wrong := [name for name in names if not host_name(name)]:
        raise InvalidError(f"The setting 'web_hosts' holds {wrong[0]!r}", "Give names like veille.example.")
    return names


def host_name(authority: str) -> str | None:
    """The name in `name`, `name:port` or `[address]:port`, in lower case."""
    found = re.fullmatch(r"(?:([\w.-]+)|\[([0-9a-f:.]+)\])(?::\d{1,5})?", authority.lower(), re.ASCII)
    return (found[1] or found[2]).removesuffix(".") if found else None
