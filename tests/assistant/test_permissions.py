import pytest

from tests.support.command import script
from veille import InvalidError

pytestmark = pytest.mark.both_databases


PLAIN = {"schedule": "every 1h", "prompt": "Any news?"}
POWERS = [
    {"script": "a.sh"},
    {"monitor_script": "a.sh"},
    {"interpreter": "sh"},
    {"workdir": "."},
    {"tools": ["shell"]},
    {"tools": "web_search, Terminal"},
    {"tools": ["files"]},
    {"tools": ["some_server"]},
    {"deliver": "local, FILE:news.md"},
    {"failure_deliver": ["file://news.md"]},
    {"deliver": ["syslog://"]},
    {"headers": ["X-Key: $NAME"]},
    {"headers": ["X-Key: a${NAME}"]},
    {"headers": ["X-Key: env:NAME"]},
]


@pytest.fixture
def agent(veille, home):
    script(home, "a.sh", "echo hello")
    return veille.delegate("test")


@pytest.mark.parametrize("power", POWERS, ids=str)
def test_a_power_is_refused_on_a_new_job_and_on_an_old_one(veille, agent, power):
    job = agent.create(PLAIN)
    with pytest.raises(InvalidError, match=r"may not set.*--allow-scripts"):
        agent.create(PLAIN | power)
    with pytest.raises(InvalidError, match="may not set"):
        agent.edit(job.id, power)
    assert [each.spec for each in veille.jobs.list()] == [job.spec]


@pytest.mark.parametrize(
    "change", [{"prompt": "Other"}, {"deliver": "telegram"}, {"script": "b.sh"}, {"memory": "off"}], ids=str
)
def test_a_job_with_powers_cannot_be_aimed_anew(veille, agent, change):
    job = veille.jobs.create(**PLAIN, script="a.sh")
    with pytest.raises(InvalidError, match="only its name and timing"):
        agent.edit(job.id, change)
    assert veille.jobs.get(job.id).spec == job.spec


def test_a_job_with_powers_can_be_retimed_but_not_given_notes(veille, agent):
    job = veille.jobs.create(**PLAIN, script="a.sh")
    assert agent.edit(job.id, {"schedule": "every 2h", "prompt": PLAIN["prompt"]}).spec.schedule == "every 2h"
    with pytest.raises(InvalidError, match="only its name and timing"):
        agent.set_note(job.id, "next", "Do something else")


def test_a_header_does_not_follow_the_job_to_another_address(veille, agent, site, hook, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    job = veille.jobs.create("every 1h", monitor_url=site.url(), headers=["Authorization: Bearer abc123"])
    with pytest.raises(InvalidError, match="Clear headers"):
        agent.edit(job.id, {"monitor_url": hook.url()})
    assert agent.edit(job.id, {"monitor_url": hook.url(), "headers": None}).spec.headers == ()


def test_a_masked_value_is_not_stored_over_the_real_one(veille, agent):
    job = veille.jobs.create(**PLAIN, deliver="ntfy:my-topic")
    with pytest.raises(InvalidError, match="stands for a secret"):
        agent.edit(job.id, {"deliver": ["ntfy:my***"]})


def test_arguments_of_the_api_are_not_settings(agent):
    with pytest.raises(InvalidError, match="no setting 'add_skills'"):
        agent.create(PLAIN | {"add_skills": ["a"]})


def test_the_setting_allows_powers_and_must_be_clear(veille, agent, home):
    (home / "config.toml").write_text("allow_scripts = true")
    assert veille.delegate("test").create(PLAIN | {"script": "a.sh"}).spec.script == "a.sh"
    (home / "config.toml").write_text('allow_scripts = "never"')
    with pytest.raises(InvalidError, match="true or false"):
        veille.delegate("test")
