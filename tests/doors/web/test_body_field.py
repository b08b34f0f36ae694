from veille.doors.web.pages import fields
from veille.jobs.spec import JobSpec


def test_a_body_of_several_lines_is_edited_around_its_hidden_secret():
    spec = JobSpec(body='{\n  "token": "open-sesame",\n  "q": "tea"\n}')
    shown = fields.texts(spec)["body"]
    assert "open-sesame" not in shown
    assert fields.FIELDS["body"].widget == "lines"
    assert fields.changes({"body": shown.replace("tea", "jam")}, spec) == {
        "body": spec.body.replace("tea", "jam")
    }
