"""A target that has said yes has the message, whatever becomes of the rest of its answer."""

import socket
import threading
from contextlib import suppress

import pytest

from tests.support.tables import table
from veille import net

SHORT = {"Content-Length": 500}


@table(
    ("answer", "hangs_up"),
    {
        "shorter than it says": (b"Content-Length: 500\r\n\r\nok", True),
        "the rest never comes": (b"Content-Length: 500\r\n\r\nok", False),
        "no last chunk": (b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", True),
        "not compressed as it says": (b"Content-Encoding: gzip\r\nContent-Length: 9\r\n\r\nall right", True),
        "over the limit": (b"\r\n" + b"x" * (net.MAX_BODY_BYTES + 1), True),
    },
)
@pytest.mark.parametrize(("status", "state"), [(200, "sent"), (503, "pending"), (404, "failed")])
def test_a_webhook_is_taken_at_its_status(say, monkeypatch, answer, hangs_up, status, state):
    monkeypatch.setattr(net, "SPARE_BODY_SECONDS", 0.2)

    def serve():
        with server.accept()[0] as client, suppress(ConnectionError):
            received = b""
            while not received.endswith(b"}"):
                received += client.recv(65536)
            client.sendall(b"HTTP/1.1 %d X\r\n" % status + answer)
            if not hangs_up:
                client.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        (delivery,) = say(f"http://127.0.0.1:{server.getsockname()[1]}/")("hello").deliveries
    assert delivery.state == state


@table(
    ("target", "body", "state"),
    {
        "Discord": ("discord", '{"id', "sent"),
        "ntfy": ("ntfy", '{"id', "sent"),
        "Telegram, whose status says it all": ("telegram", "", "sent"),
        "Slack, cut after its yes": ("slack", '{"ok": true, "chan', "sent"),
        "Slack, cut before it": ("slack", '{"o', "pending"),
    },
)
def test_a_chat_whose_answer_breaks_off(say, services, target, body, state):
    services.answers[1] = 200, body, SHORT
    assert [each.state for each in say(target)("hello").deliveries] == [state]
    assert services.count == 1
