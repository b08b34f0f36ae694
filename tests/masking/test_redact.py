from pathlib import Path

import pytest

from tests.support.tables import table
from veille.masking.redact import is_secret, redact, redact_known, redact_url
from veille.settings import Settings

NOTHING = Settings(Path())
FAKE = "Zq7" * 12


def test_values_of_secret_variables_are_masked_wherever_they_are_set():
    settings = Settings(
        Path(),
        environ={"OPENAI_API_KEY": "first-value", "DATABASE_URL": "postgresql://me:p%40ssw0rd-1@db/x"},
        dotenv={"OPENAI_API_KEY": "first-value-and/more"},
        config={"api_key": "from-config"},
    )
    text = "first-value first-value-and/more first-value-and%2Fmore p@ssw0rd-1 from-config"
    assert redact_known(text, settings) == "*** *** *** *** ***"


def test_ordinary_and_very_short_values_are_left_alone():
    environ = {
        "PWD": "/home/someone",
        "VEILLE_API_KEY": "none",
        "KEY_FILE": "/etc/key.pem",
        "AUTHOR": "A. Writer",
    }
    text = "none in /home/someone or /etc/key.pem, by A. Writer"
    assert redact(text, Settings(Path(), environ)) == text


@table(
    "text",
    {
        "password in an address": f"https://me:{FAKE}@example.com/",
        "password with an at sign": f"postgresql://me:a@{FAKE}@db/x",
        "token as the user": f"https://{FAKE}@example.com/repo.git",
        "token in a query": f"https://example.com/?page=2&Access_Token={FAKE}&x=1",
        "signature in a query": f"https://example.com/?X-Amz-Signature={FAKE}",
        "Slack webhook": f"https://hooks.slack.com/services/T1/B1/{FAKE}",
        "Discord webhook": f"https://discord.com/api/webhooks/1/{FAKE}",
        "Telegram bot token": f"https://api.telegram.org/bot123:{FAKE}/sendMessage",
        "bearer header": f"Authorization: Bearer {FAKE}",
        "quoted basic header": f"'authorization': 'Basic {FAKE}'",
        "key in JSON": f'{{"api_key": "{FAKE}"}}',
        "OpenAI key": f"Incorrect key sk-proj-{FAKE}.",
        "GitHub token": f"ghp_{FAKE}",
        "private key": f"-----BEGIN RSA PRIVATE KEY-----\n{FAKE}\n",
    },
)
def test_errors_lose_whatever_looks_like_a_secret_but_reports_keep_it(text):
    assert "Zq7" not in redact(text, NOTHING)
    assert redact_known(text, NOTHING) == text


@pytest.mark.parametrize(
    "text",
    [
        "Send a bearer token.",
        "risk-assessment-for-the-year",
        "max_tokens=100000000",
        "http://localhost:8080/?q=a@b",
    ],
)
def test_ordinary_errors_stay_readable(text):
    assert redact(text, NOTHING) == text


@table(
    ("url", "shown"),
    {
        "ordinary address is kept": ("https://example.com/blog/what-is-new-in-2027?page=2", None),
        "file name is kept": (f"file:{FAKE}.md", None),
        "password and key are masked": (
            "https://me:pw@example.com/a?key=abc&page=2",
            "https://me:***@example.com/a?key=***&page=2",
        ),
        "token in the path is masked": (f"https://example.com/hook/{FAKE}", "https://example.com/hook/***"),
        "UUID in the path is masked": (
            "https://example.com/123e4567-e89b-12d3-a456-426614174000",
            "https://example.com/***",
        ),
    },
)
def test_a_displayed_address_keeps_what_identifies_it(url, shown):
    assert redact_url(url) == (shown or url)


def test_a_variable_is_secret_by_its_name_or_by_its_value():
    assert is_secret("PGPASSWORD", "x")
    assert is_secret("STORE", "redis://:hunter2@cache")
    assert not is_secret("SSH_AUTH_SOCK", "/run/agent")
