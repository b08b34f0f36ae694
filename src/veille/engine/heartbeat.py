"""Tell an outside service that veille is alive, so that it can notice when veille is not."""

from veille.engine.context import Context, log
from veille.errors import VeilleError

EVERY_SECONDS = 60
TIMEOUT_SECONDS = 10


async def beat(context: Context) -> None:
    try:
        if url := context.home.settings().get("heartbeat_url"):
            (await context.http.request("GET", url, timeout=TIMEOUT_SECONDS)).raise_for_status()
    except VeilleError as error:
        log.warning("The heartbeat failed: %s", context.redact(str(error)))
