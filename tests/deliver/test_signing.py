"""Outgoing webhooks are signed as Standard Webhooks."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.tables import table
from veille.util.signatures import is_signed, read_key, signed_headers

# The test vector that the reference libraries of Standard Webhooks share.
SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
BODY = b'{"test": 2432232314}'
THEN = datetime.fromtimestamp(1614265330, UTC)
HEADERS = {
    "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
    "webhook-timestamp": "1614265330",
    "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
}
OTHER_SECRET = "whsec_" + "A" * 43


def test_the_published_vector_is_reproduced():
    assert signed_headers([read_key(SECRET)], HEADERS["webhook-id"], BODY, THEN) == HEADERS


@table(
    ("changes", "body", "seconds", "accepted"),
    {
        "as published": ({}, BODY, 0, True),
        "five minutes late": ({}, BODY, 300, True),
        "one of several": ({"webhook-signature": f"v1a,x é {HEADERS['webhook-signature']}"}, BODY, 0, True),
        "too late": ({}, BODY, 301, False),
        "too early": ({}, BODY, -301, False),
        "another body": ({}, BODY + b" ", 0, False),
        "another id": ({"webhook-id": "other"}, BODY, 0, False),
        "no signature": ({"webhook-signature": ""}, BODY, 0, False),
        "a time that is no number": ({"webhook-timestamp": "soon"}, BODY, 0, False),
        "a time that is too long": ({"webhook-timestamp": "9" * 5000}, BODY, 0, False),
    },
)
def test_only_a_fresh_signature_of_this_request_is_accepted(changes, body, seconds, accepted):
    assert is_signed(read_key(SECRET), HEADERS | changes, body, THEN + timedelta(seconds=seconds)) is accepted


@pytest.mark.parametrize("secret", [SECRET, OTHER_SECRET], ids=["the old secret", "the new secret"])
def test_a_webhook_is_signed_with_each_secret(say, hook, monkeypatch, secret):
    monkeypatch.setenv("VEILLE_WEBHOOK_SECRET", f"{SECRET} {OTHER_SECRET}")
    say(hook.url())("héllo")
    (post,) = hook.posts
    assert is_signed(read_key(secret), post.headers, post.body, datetime.now(UTC))
    assert post.headers["webhook-id"] == post.headers["idempotency-key"]


def test_a_secret_that_is_not_base64_blocks_the_run_and_is_not_shown(say, hook, monkeypatch):
    monkeypatch.setenv("VEILLE_WEBHOOK_SECRET", "hunter2!hunter2!hunter2!")
    run = say(hook.url())("hello")
    assert "VEILLE_WEBHOOK_SECRET" in run.error
    assert "hunter2" not in run.error
    assert hook.posts == []
