import pytest

from veille.errors import NotFoundError
from veille.think.skills import load_skill, skill_tools


@pytest.mark.parametrize("hidden", [".env", ".git/config"])
def test_a_skills_hidden_files_never_reach_the_model(tmp_path, hidden):
    folder = tmp_path / ".veille" / "skills" / "digest"
    (folder / ".git").mkdir(parents=True)
    for name, text in {"SKILL.md": "See tone.md.", "tone.md": "Dry.", hidden: "TOKEN=swordfish"}.items():
        (folder / name).write_text(text)
    [skill_file] = skill_tools([load_skill("digest", tmp_path / ".veille")])

    assert skill_file("digest", "./tone.md") == "Dry."
    with pytest.raises(NotFoundError):
        skill_file("digest", hidden)
