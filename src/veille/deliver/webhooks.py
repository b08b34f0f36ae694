"""POST a message to a web address."""

import json
from collections.abc import Mapping

from veille.errors import OutsideError
from veille.net import Http, Response
from veille.records import Message

WEBHOOK_SECONDS = 30


async def send_webhook(url: str, message: Message, http: Http) -> None:
    body = {name: getattr(message, name) for name in ("kind", "job_id", "job_name", "run_id", "text")}
    headers = {"Content-Type": "application/json", "Idempotency-Key": message.id}
    (await post(http, url, json.dumps(body), headers)).raise_for_status()


async def post(http: Http, url: str, body: str, headers: Mapping[str, str]) -> Response:
    response = await http.request(
        "POST",
        url,
        headers=headers,
        body=body.encode(),
        timeout=WEBHOOK_SECONDS,
        follow_redirects=False,  # a redirect turns a POST into a GET, which would pass for delivered
    )
    if 300 <= response.status < 400:
        raise OutsideError(f"The target redirects (HTTP {response.status})", "Give its final address.")
    return response
