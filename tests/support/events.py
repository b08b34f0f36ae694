"""Sign an event as each kind of sender documents it, without veille's own code."""

import base64
import hashlib
import hmac
import time


def github(secret, body, delivery="1", event="release"):
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {
        "X-Hub-Signature-256": f"sha256={signature}",
        "X-GitHub-Delivery": delivery,
        "X-GitHub-Event": event,
    }


def gitlab(secret, body, delivery="1"):
    return {"X-Gitlab-Token": secret, "Idempotency-Key": delivery, "X-Gitlab-Event": "Push Hook"}


def standard(secret, body, delivery="1", *, prefix="webhook", age=0):
    sent = str(int(time.time()) - age)
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = base64.b64encode(hmac.digest(key, f"{delivery}.{sent}.".encode() + body, "sha256")).decode()
    return {f"{prefix}-id": delivery, f"{prefix}-timestamp": sent, f"{prefix}-signature": f"v1,{signature}"}


def svix(secret, body, delivery="1"):
    return standard(secret, body, delivery, prefix="svix")


def bearer(secret, body=b"", delivery=None):
    return {"Authorization": f"Bearer {secret}"} | ({"Idempotency-Key": delivery} if delivery else {})


def release(tag, action="published"):
    """In the shape of GitHub's event, with a few of its hundreds of fields."""
    api = "https://api.github.com/repos/acme/kettle"
    ada = {"login": "ada", "id": 7, "node_id": "U_kgDO", "html_url": "https://github.com/ada"}
    return {
        "action": action,
        "release": {
            "url": f"{api}/releases/1",
            "html_url": f"https://github.com/acme/kettle/releases/tag/{tag}",
            "id": 1,
            "author": ada,
            "tag_name": tag,
            "draft": False,
            "published_at": "2030-01-01T09:00:00Z",
            "assets": [],
            "body": "Boils faster.\r\nWhistles less.",
        },
        "repository": {"full_name": "acme/kettle", "html_url": "https://github.com/acme/kettle", "url": api},
        "sender": ada,
    }
