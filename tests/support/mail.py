"""Mails, and an account on a real Dovecot to put them in."""

import os
from email.message import EmailMessage
from email.utils import make_msgid
from secrets import token_hex

import pytest

from benchmarks.dovecot import PASSWORD, find_dovecot

SENDER = "Harbour News <news@harbour.example>"


def dovecot_program():
    give_up = pytest.fail if os.environ.get("VEILLE_TEST_DOVECOT") else pytest.skip
    return find_dovecot() or give_up("Dovecot is not installed")


def mail(subject="Ferry times", text="The ferry leaves at nine.", *, html=None, **headers):
    """A header that is None is left out."""
    message = EmailMessage()
    usual = {"From": SENDER, "Subject": subject, "Message_ID": make_msgid(domain="harbour.example")}
    for name, value in (usual | {"Date": "Tue, 01 Dec 2026 09:00:00 +0100"} | headers).items():
        if value is not None:
            message[name.replace("_", "-")] = value
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    return message.as_bytes()


class Account:
    def __init__(self, server, monkeypatch):
        self.server, self.user = server, f"reader.number.{token_hex(4)}@home.example"
        self.client, self.address = server.client(self.user), server.address(self.user)
        monkeypatch.setenv("SSL_CERT_FILE", server.certificate)
        monkeypatch.setenv("VEILLE_IMAP_PASSWORD", PASSWORD)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.shutdown()

    def put(self, *mails, folder="INBOX", received=None):
        for each in mails:
            self.client.append(folder, each, msg_time=received)

    def folder(self, name):
        self.client.create_folder(name)
        return self.server.address(self.user, name)

    def make_anew(self, name):
        """Empty, and with another UIDVALIDITY."""
        before = self.client.folder_status(name)[b"UIDVALIDITY"]
        self.client.delete_folder(name)
        self.client.create_folder(name)
        assert self.client.folder_status(name)[b"UIDVALIDITY"] != before
