import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.model import ScriptedModel, fails
from tests.support.tables import table
from veille import Veille
from veille.admin.setup.variables import OF_SERVICES
from veille.deliver.destinations import SERVICES
from veille.errors import InvalidError, StoreError, VeilleError

KEY = "a-key-for-tests-only"


@pytest.fixture
def env(veille):
    veille.home.create()
    return veille.home.path / ".env"


@table(
    ("old", "new"),
    {
        "a new file": (b"", b"GROQ_API_KEY=new\n"),
        "no line end at the end": (b"A=1", b"A=1\nGROQ_API_KEY=new\n"),
        "in its place": (b"# k\n\nGROQ_API_KEY=old\n\nA = '1'\n", b"# k\n\nGROQ_API_KEY=new\n\nA = '1'\n"),
        "export and comment stay": (
            b'export GROQ_API_KEY="o #" # mine\n',
            b"export GROQ_API_KEY=new # mine\n",
        ),
        "a comment right after a quote": (b"GROQ_API_KEY='o'#mine\n", b"GROQ_API_KEY=new #mine\n"),
        "any letter case": (b"groq_api_key = old\n", b"GROQ_API_KEY=new\n"),
        "a second line of that name goes": (
            b"GROQ_API_KEY=a\nB=1\nGROQ_API_KEY=b\n",
            b"GROQ_API_KEY=new\nB=1\n",
        ),
        "BOM and CRLF": (b"\xef\xbb\xbfA=1\r\n", b"\xef\xbb\xbfA=1\r\nGROQ_API_KEY=new\r\n"),
        "bytes that are not UTF-8": (b"# caf\xe9\nGROQ_API_KEY=\n", b"# caf\xe9\nGROQ_API_KEY=new\n"),
        "UTF-16": ("A=é\r\n".encode("utf-16"), "A=é\r\nGROQ_API_KEY=new\r\n".encode("utf-16")),
        "its name in another value": (
            b'A="\nGROQ_API_KEY=x\n"\n',
            b'A="\nGROQ_API_KEY=x\n"\nGROQ_API_KEY=new\n',
        ),
    },
)
def test_the_rest_of_the_file_stays_byte_for_byte(veille, env, old, new):
    env.write_bytes(old)
    veille.setup.set({"GROQ_API_KEY": "new"})
    assert env.read_bytes() == new


def test_any_printable_value_reads_back_and_sets_nothing_else(veille, env):
    env.write_text("A='1'\n")
    chance = random.Random(1)
    for _ in range(100):
        value = "".join(
            chance.choices(["'", '"', "\\", " #", "=", "$A", "${A}", "é", "\\n", "B=1"], k=6)
        ).strip()
        veille.setup.set({"EMAIL_PASSWORD": value})
        assert veille.home.settings().dotenv == {"A": "1", "EMAIL_PASSWORD": value}


@table(
    ("values", "cause"),
    {
        "an unknown name": ({"VEILLE_TOKEN": KEY}, "not a variable"),
        "a name with a line in it": ({f"A={KEY}\nGROQ_API_KEY": "x"}, "not a variable"),
        "a line feed": ({"GROQ_API_KEY": f"{KEY}\nA=1"}, "line break"),
        "a carriage return": ({"EMAIL_PASSWORD": f"{KEY}\rA=1"}, "line break"),
        "a line separator": ({"EMAIL_PASSWORD": f"{KEY}\u2028A=1"}, "line break"),
        "too long": ({"GROQ_API_KEY": KEY * 300}, "too long"),
        "a curly quote in a key": ({"GROQ_API_KEY": f"“{KEY}”"}, "no key has"),
        "a key in place of an address": ({"GROQ_BASE_URL": KEY}, "not a web address"),
        "a chat that cannot exist": ({"TELEGRAM_HOME_CHANNEL": KEY}, "not valid"),
        "a port that is none": ({"EMAIL_SMTP_PORT": "99999"}, "not a port"),
    },
)
def test_one_bad_value_writes_nothing_and_is_not_quoted(veille, env, values, cause):
    env.write_text("A=1\n")
    with pytest.raises(InvalidError, match=cause) as refused:
        veille.setup.set({"XAI_API_KEY": "fine"} | values)
    assert KEY not in str(refused.value)
    assert env.read_text() == "A=1\n"


def test_a_failed_write_leaves_the_old_file_and_no_draft(veille, env, monkeypatch):
    env.write_text("A=1\n")
    before = set(env.parent.iterdir())

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StoreError, match="No space"):
        veille.setup.set({"GROQ_API_KEY": KEY})
    assert env.read_text() == "A=1\n"
    assert set(env.parent.iterdir()) == before


def test_a_linked_file_stays_linked_and_becomes_private(veille, env, tmp_path):
    real = tmp_path / "kept-elsewhere"
    real.write_text("A=1\n")
    env.symlink_to(real)
    veille.setup.set({"GROQ_API_KEY": KEY})
    assert KEY in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o600


def test_writers_at_once_lose_nothing(veille, env):
    names = [f"{each}_API_KEY" for each in ("GROQ", "XAI", "OPENAI", "MISTRAL", "TOGETHER", "DEEPSEEK")]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: Veille().setup.set({name: KEY}), names))
    assert veille.home.settings().dotenv.keys() == set(names)


def test_it_says_what_the_environment_overrides(veille, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "from-outside")
    assert veille.setup.set({"GROQ_API_KEY": KEY, "XAI_API_KEY": KEY}) == ["GROQ_API_KEY"]


def test_no_secret_can_be_read_back(veille):
    veille.setup.set({"GROQ_API_KEY": KEY, "NTFY_TOPIC": KEY, "XAI_BASE_URL": "https://me:pw@x.test/v1"})
    shown = repr([veille.setup.providers(), veille.setup.services(), veille.setup.model()])
    assert KEY not in shown
    assert ":pw@" not in shown


def test_an_address_that_is_left_masked_keeps_its_password(veille):
    veille.setup.set({"XAI_BASE_URL": "https://me:pw@x.test/v1", "XAI_API_KEY": KEY})
    veille.setup.set({"XAI_BASE_URL": "https://me:***@x.test/v1"})
    assert veille.home.settings().variable("XAI_BASE_URL") == "https://me:pw@x.test/v1"


@table(
    ("stored", "typed"),
    {
        "a provider": ("GROQ_API_KEY=k", {"GROQ_BASE_URL": "https://new.test"}),
        "under its other name": ("GOOGLE_API_KEY=k", {"GEMINI_BASE_URL": "https://new.test"}),
        "a server of one's own": ("VEILLE_API_KEY=k", {"VEILLE_BASE_URL": "https://new.test"}),
        "back to the default": ("GROQ_API_KEY=k\nGROQ_BASE_URL=https://old.test", {"GROQ_BASE_URL": None}),
        "a bot": ("TELEGRAM_BOT_TOKEN=k", {"TELEGRAM_BASE_URL": "https://new.test"}),
        "a topic": ("NTFY_TOPIC=k", {"NTFY_SERVER_URL": "https://new.test"}),
        "a mail server": ("EMAIL_PASSWORD=k", {"EMAIL_SMTP_HOST": "new.test"}),
        "a mail port": ("EMAIL_PASSWORD=k", {"EMAIL_SMTP_PORT": "2525"}),
    },
)
def test_a_stored_secret_does_not_follow_a_new_address(veille, env, stored, typed):
    env.write_text(stored)
    with pytest.raises(InvalidError, match="Type it again"):
        veille.setup.set(typed)
    assert env.read_text() == stored


@table(("key",), {"typed again": (KEY,), "removed": (None,)})
def test_a_new_address_is_taken_with_its_key(veille, key):
    veille.setup.set({"GROQ_API_KEY": KEY})
    veille.setup.set({"GROQ_BASE_URL": "https://new.test", "GROQ_API_KEY": key})
    assert veille.home.settings().variable("GROQ_BASE_URL") == "https://new.test"


def test_a_key_of_the_environment_or_the_config_does_not_follow_either(veille, env, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    with pytest.raises(InvalidError, match="set in the environment"):
        veille.setup.set({"GROQ_BASE_URL": "https://new.test", "GROQ_API_KEY": "another"})
    env.with_name("config.toml").write_text(f'api_key = "{KEY}"')
    with pytest.raises(InvalidError, match=r"set in config\.toml"):
        veille.setup.set({"VEILLE_BASE_URL": "https://new.test", "VEILLE_API_KEY": None})


def test_choosing_a_provider_leaves_a_server_of_ones_own(veille):
    veille.setup.set_model("custom", "llama3:8b", {"VEILLE_BASE_URL": "http://own.test/v1"})
    assert veille.setup.model().value == "custom:llama3:8b"
    veille.setup.set_model("groq", "llama", {"GROQ_API_KEY": KEY})
    assert veille.setup.model().value == "groq:llama"


def test_a_failed_test_gives_the_reason_without_even_a_short_secret(veille):
    with ScriptedModel() as server:
        server.script(fails(400, "We do not know hunt3r or t0pic"), "OK")
        veille.setup.set({"NTFY_TOPIC": "t0pic"})
        veille.setup.set_model("custom", "any", {"VEILLE_BASE_URL": server.url, "VEILLE_API_KEY": "hunt3r"})
        with pytest.raises(VeilleError, match=r"We do not know \[key\] or \*\*\*"):
            veille.setup.test_model()
        veille.setup.test_model()


def test_a_service_is_tested_with_a_message(veille, hook):
    veille.setup.set({"NTFY_SERVER_URL": hook.url(), "NTFY_TOPIC": "my-topic"})
    veille.setup.test_service("ntfy")
    assert b"This is a test" in hook.posts[0].body


def test_every_service_can_be_set_up():
    assert OF_SERVICES.keys() == SERVICES.keys()
