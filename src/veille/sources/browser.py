"""Find a Chromium, and have it load a page that is built by JavaScript."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from veille.errors import BlockedError
from veille.net import Response
from veille.net.lookup import SourceReach
from veille.settings import Settings
from veille.sources.scripts import child_environment
from veille.util.language import phrase

MAX_BROWSERS = 2

BROWSER_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_browser(settings: Settings) -> str | None:
    """The program to start, or None for Playwright's own. Raises BlockedError if there is neither."""
    if find_spec("playwright") is None:
        raise BlockedError(
            phrase("--render needs Playwright"), phrase("In a clone of veille, run: pip install '.[browser]'")
        )
    path = child_environment(settings)["PATH"]
    if chosen := settings.get("browser"):
        if found := shutil.which(os.path.expanduser(chosen), path=path):  # noqa: PTH111 (it never raises)
            return found
        raise BlockedError(
            phrase("Cannot find the browser {chosen}", chosen=chosen),
            phrase("Correct the setting 'browser'."),
        )
    found = next(filter(None, (shutil.which(name, path=path) for name in BROWSER_PROGRAMS)), None)
    if found or _has_own_browser(settings):
        return found
    raise BlockedError(
        phrase("--render needs Chromium, and there is none on the PATH"),
        phrase("Install it, name it in the setting 'browser', or run `playwright install chromium`."),
    )


async def render(
    url: str, headers: Mapping[str, str], reach: SourceReach, settings: Settings, waits: Sequence[float]
) -> Response:
    """The page as it stands once its scripts have settled. A transient error is retried after each wait."""
    program = find_browser(settings)
    from veille.sources.rendering import load_in_browser

    return await load_in_browser(url, headers, reach, program, child_environment(settings), waits)


def _has_own_browser(settings: Settings) -> bool:
    """Look where Playwright installs browsers: asking it would start its driver, which takes a second."""
    chosen = settings.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    if chosen == "0":  # inside the package
        return True
    caches = settings.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    if sys.platform == "darwin":
        caches = Path.home() / "Library" / "Caches"
    return any(Path(chosen or Path(caches, "ms-playwright")).glob("chromium*"))
