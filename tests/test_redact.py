from pathlib import Path

import pytest

from veille.redact import is_secret, redact, redact_known, redact_url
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


@pytest.mark.parametrize(
    "text",
    [
        f"https://me:{FAKE}@example.com/",
        f"postgresql://me:a@{FAKE}@db/x",
        f"https://{FAKE}@example.com/repo.git",
        f"https://example.com/?page=2&Access_Token={FAKE}&x=1",
        f"https://example.com/?X-Amz-Signature={FAKE}",
        f"https://hooks.slack.com/services/T1/B1/{FAKE}",
        f"https://discord.com/api/webhooks/1/{FAKE}",
        f"https://api.telegram.org/bot123:{FAKE}/sendMessage",
        f"Authorization: Bearer {FAKE}",
        f"'authorization': 'Basic {FAKE}'",
        f'{{"api_key": "{FAKE}"}}',
        f"Incorrect key sk-proj-{FAKE}.",
        f"ghp_{FAKE}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{FAKE}\n",
    ],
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


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://example.com/blog/what-is-new-in-2027?page=2", None),
        (f"file:{FAKE}.md", None),
        ("https://me:pw@example.com/a?key=abc&page=2", "https://me:***@example.com/a?key=***&page=2"),
        (f"https://example.com/hook/{FAKE}", "https://example.com/hook/***"),
        ("https://example.com/123e4567-e89b-12d3-a456-426614174000", "https://example.com/***"),
    ],
)
def test_a_displayed_address_keeps_what_identifies_it(url, shown):
    assert redact_url(url) == (shown or url)


def test_a_variable_is_secret_by_its_name_or_by_its_value():
    assert is_secret("PGPASSWORD", "x")
    assert is_secret("STORE", "redis://:hunter2@cache")
    assert not is_secret("SSH_AUTH_SOCK", "/run/agent")
