"""Skills and chaining."""

import pytest

from tests.support.model import calls, fails
from veille import InvalidError, NotFoundError

pytestmark = pytest.mark.both_databases


@pytest.fixture
def skill(home):
    def write(path, text):
        file = home / "skills" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    return write


@pytest.mark.parametrize("name", ["news/digest", "Digest", "short-digest"])
def test_a_skill_is_found_by_path_folder_or_name_however_it_was_saved(veille, model, skill, name):
    skill(
        "news/digest/skill.md",
        "\ufeff\r\n---\r\nname: 'short-digest'\r\n---\r\n\r\nBe brief.\r\n---\r\nAlways.",
    )
    skill("broken/SKILL.md", "---\nname: [\n---\nUnused.")

    veille.runs.now(veille.jobs.create("1h", skills=[name]).id)

    assert model.requests[0]["messages"][0]["content"].endswith(f"# Skill: {name}\nBe brief.\n---\nAlways.")


def test_a_missing_skill_is_refused_at_create_and_blocks_later(veille, model, skill):
    file = skill("digest/SKILL.md", "Be brief.")
    with pytest.raises(NotFoundError, match="Did you mean 'digest'"):
        veille.jobs.create("1h", skills="digset")
    job = veille.jobs.create("1h", skills="digest")
    file.unlink()
    assert veille.runs.now(job.id).status == "blocked"
    assert model.requests == []


def test_skills_are_added_and_removed(veille, skill):
    for name in "abc":
        skill(f"{name}/SKILL.md", "Text.")
    job = veille.jobs.create("1h", "Go.", skills="a,b")
    assert veille.jobs.edit(job.id, add_skills=["c"], remove_skills=["a"]).spec.skills == ("b", "c")
    with pytest.raises(InvalidError, match="no skill 'a'"):
        veille.jobs.edit(job.id, remove_skills=["a"])


def test_the_model_reads_a_skills_own_files_and_no_others(veille, model, skill):
    skill("digest/SKILL.md", "See notes/tone.md.")
    skill("digest/notes/tone.md", "Dry.")
    skill("other/SKILL.md", "Private.")
    model.script(
        *(calls("skill_file", skill="digest", path=p) for p in ("notes/tone.md", "../other/SKILL.md"))
    )

    run = veille.runs.now(veille.jobs.create("1h", skills="digest").id)

    own, other = (call.result for call in veille.runs.transcript(run.id).tool_calls)
    assert own == "Dry."
    assert other.startswith("Error: The skill has no file")


def test_a_chained_job_gets_every_report_that_it_has_not_answered(veille, model):
    source = veille.jobs.create("1h", "Collect.", name="source")
    chained = veille.jobs.create("1h", "Sum up.", context_from="Source")

    def seen_after(*reports, answer="Summary."):
        for report in reports:
            model.script(report)
            veille.runs.now(source.id)
        model.script(answer)
        veille.runs.now(chained.id)
        return [word for word in ("Alpha", "Beta", "Gamma") if word in model.prompts[-1]]

    assert seen_after("Alpha") == ["Alpha"]
    assert seen_after("Beta", answer=fails(500)) == ["Beta"]
    assert seen_after("Gamma") == ["Beta", "Gamma"]
    assert seen_after() == ["Gamma"]

    veille.jobs.remove(source.id)
    assert "--context-from" in veille.runs.now(chained.id).error


def test_context_from_self_is_continuity(veille):
    spec = veille.jobs.create("1h", "Go.", context_from="self").spec
    assert spec.continuity is True
    assert spec.context_from == ()


def test_no_secret_reaches_the_model_by_an_echoed_header_or_a_skills_file(
    veille, model, site, skill, monkeypatch
):
    monkeypatch.setenv("SOME_API_KEY", "private-in-a-file")
    monkeypatch.setenv("SHOP", "private-in-a-header")
    skill("digest/SKILL.md", "See notes.md.")
    skill("digest/notes.md", "The key is private-in-a-file.")
    site.serve("<p>You sent private-in-a-header.</p>")
    model.script(calls("skill_file", skill="digest", path="notes.md"))

    veille.runs.now(
        veille.jobs.create("1h", skills="digest", monitor_url=site.url(), headers="X-Shop: $SHOP").id
    )

    assert all(text in model.prompts[-1] for text in ("You sent ***", "The key is ***"))
