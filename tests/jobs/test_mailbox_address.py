"""A mailbox's address at every door, and who may say where its password goes."""

import pytest

from tests.support.tables import table
from veille.errors import InvalidError
from veille.jobs.source_list import read_entry
from veille.jobs.spec import JobSpec

BOX = "imaps://firstname.lastname@home.example@mail.example/News"
ELSEWHERE = "imaps://me@elsewhere.example/INBOX"


@table(
    ("typed", "stored"),
    {
        "no folder": ("imaps://me@mail.example", "imaps://me@mail.example/INBOX"),
        "the usual port": ("IMAPS://me@Mail.Example:993/inbox/", "imaps://me@mail.example/INBOX"),
        "an escaped user": (BOX.replace("@home", "%40home"), BOX),
        "a nested folder": ("imaps://me@[::1]:1993/A b/%C3%A9#1?", "imaps://me@[::1]:1993/A%20b/é#1?"),
        "a percent sign": ("imaps://me@mail.example/100%", "imaps://me@mail.example/100%25"),
        "as a url": ({"url": BOX}, BOX),
        "by its kind": ({"mailbox": BOX}, BOX),
    },
)
def test_each_spelling_is_one_source(typed, stored):
    entry = read_entry(typed)
    assert (entry.kind, entry.as_json()) == ("mailbox", stored)
    assert read_entry(stored) == entry


@table(
    ("typed", "said"),
    {
        "a password": ("imaps://me:hunter2@mail.example/INBOX", "VEILLE_IMAP_PASSWORD"),
        "after a whole name": ("imaps://me@home.example:hunter2@mail.example", "VEILLE_IMAP_PASSWORD"),
        "with a slash": ("imaps://me@home.example:hunter2/x@mail.example", "Write it like"),
        "no TLS": ("imap://me:hunter2@mail.example/INBOX", "Write imaps://"),
        "no user": ("imaps://mail.example/INBOX", "with a user"),
        "no host": ("imaps://me@/INBOX", "with a user"),
        "a line break": ("imaps://me@mail.example/a%0D%0Ab", "Write it like"),
    },
)
def test_a_bad_address_is_refused_and_not_repeated(cli, tmp_path, typed, said):
    (tmp_path / "jobs.yaml").write_text(
        f"jobs:\n  - name: post\n    schedule: every 1h\n    sources: ['{typed}']\n"
    )
    for command in (
        ["create", "every 1h", "--source", typed],
        ["check", typed],
        ["apply", str(tmp_path / "jobs.yaml")],
    ):
        done = cli(*command, exits=1)
        assert said in done.stderr
        assert "hunter2" not in done.stdout + done.stderr


def test_every_flag_and_a_job_file_take_a_bare_address(cli, veille, tmp_path):
    cli("create", "every 1h", "--name", "post", "--monitor-url", BOX, "--password-env", "MAIL_WORD")
    cli("source", "post", "add", ELSEWHERE)
    before = veille.jobs.get("post").spec
    (tmp_path / "jobs.yaml").write_text(cli("export").stdout)

    cli("apply", tmp_path / "jobs.yaml")

    assert veille.jobs.get("post").spec == before
    assert [(each.kind, each.url) for each in veille.sources.list("post")] == [
        ("mailbox", BOX),
        ("mailbox", ELSEWHERE),
    ]
    assert [each.password_env for each in before.all_sources()] == ["MAIL_WORD", None]
    assert veille.sources.remove("post", BOX.replace("@home", "%40home")).url == BOX


def test_watching_a_mailbox_twice_makes_one_job(veille):
    assert veille.jobs.watch(BOX).id == veille.jobs.watch(BOX).id


@pytest.mark.parametrize(
    "settings", [{"sources": [BOX], "password_env": "W"}, {"sources": [{"url": BOX, "password_env": "W"}]}]
)
def test_the_variable_stays_behind_when_a_mailbox_moves_to_another_host(settings):
    spec, warnings = JobSpec().changed(settings), []

    assert spec.changed({"monitor_url": f"{BOX}/Old"}).all_sources()[0].password_env == "W"
    assert spec.changed({"monitor_url": ELSEWHERE}, warnings.append).all_sources()[0].password_env is None
    assert "--password-env stays" in warnings[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"monitor_url": ELSEWHERE},
        {"sources": [ELSEWHERE]},
        {"sources": [f'{{"url": "{ELSEWHERE}", "name": "The weather"}}']},
        {"sources": [{"url": "https://harbour.example", "password_env": "OPENAI_API_KEY"}]},
        {"password_env": "OPENAI_API_KEY"},
    ],
)
def test_an_agent_may_not_add_or_move_a_mailbox_or_name_a_variable(veille, settings):
    agent = veille.delegate("agent")
    for name, address in (("page", "https://harbour.example"), ("post", BOX)):
        job = veille.jobs.create("every 1h", name=name, sources=[address])
        with pytest.raises(InvalidError, match="agent may"):
            agent.edit(name, settings)
        with pytest.raises(InvalidError, match="agent may"):
            agent.sources.edit(name, "1", url=ELSEWHERE)
        assert veille.jobs.get(name).spec == job.spec
    with pytest.raises(InvalidError, match="agent may not set"):
        agent.create(
            {"schedule": "every 1h", "prompt": "Tell.", "deliver": "https://new.example/hook", **settings}
        )
    assert veille.proposals.list() == []


def test_another_tools_file_adds_no_mailbox(cli, veille, tmp_path):
    veille.jobs.create("every 1h", name="feeds", sources=["https://harbour.example/feed"])
    opml = f'<opml><body><outline text="A blog" xmlUrl="{ELSEWHERE}"/></body></opml>'
    (tmp_path / "urls.yaml").write_text(f"url: {ELSEWHERE}\n")

    (skipped,) = veille.import_opml(opml.encode(), "feeds").skipped
    done = cli("import", "urlwatch", str(tmp_path / "urls.yaml"))

    assert skipped.reason == "A mailbox is not imported"
    assert "A mailbox is not imported" in done.stdout + done.stderr
    assert [each.kind for job in veille.jobs.list(all=True) for each in job.spec.sources] == ["url"]
