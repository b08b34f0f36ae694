"""POST a message to a web address."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime

from veille.deliver.destinations import Webhook
from veille.errors import OutsideError
from veille.net import Http, Response
from veille.records import Message, to_json
from veille.util.language import phrase
from veille.util.signatures import signed_headers

WEBHOOK_SECONDS = 30


async def send_webhook(hook: Webhook, message: Message, http: Http) -> None:
    fields = ("kind", "job_id", "job_name", "run_id", "text", "tally", "urgent")
    body = json.dumps({name: to_json(getattr(message, name)) for name in fields})
    headers = {"Content-Type": "application/json", "Idempotency-Key": message.id}
    if hook.keys:
        headers |= signed_headers(hook.keys, message.id, body.encode(), datetime.now(UTC))
    (await post(http, hook.url, body, headers)).raise_for_status()


async def post(http: Http, url: str, body: str, headers: Mapping[str, str]) -> Response:
    response = await http.request(
        "POST",
        url,
        headers=headers,
        body=body.encode(),
        timeout=WEBHOOK_SECONDS,
        follow_redirects=False,  # a redirect turns a POST into a GET, which would pass for delivered
        needs_body=False,
    )
    if 300 <= response.status < 400:
        raise OutsideError(
            phrase("The target redirects (HTTP {status})", status=response.status),
            phrase("Give its final address."),
        )
    return response
