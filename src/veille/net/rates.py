"""The least time between two requests, for the hosts that are known to ask for one."""

from datetime import timedelta

# Each name covers the hosts under it, and they share its rate.
_SECONDS = {"export.arxiv.org": 3, "reddit.com": 60, "hn.algolia.com": 0.36, "news.google.com": 1}


def rate_of(host: str) -> tuple[str, timedelta]:
    """The name under which requests to a host are counted, and the time between them, if any."""
    host = host.lower()
    for name, seconds in _SECONDS.items():
        if host == name or host.endswith(f".{name}"):
            return name, timedelta(seconds=seconds)
    return host, timedelta()
