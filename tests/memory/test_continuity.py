from veille.memory.continuity import MAX_CHARACTERS, recent
from veille.records import Run


def shown(*newest_first):
    return [
        run.report for run in recent([Run(id="", job_id="", started_at=None, report=r) for r in newest_first])
    ]


def test_older_reports_give_way_to_the_budget():
    assert shown("new", "middle", "x" * MAX_CHARACTERS, "old") == ["middle", "new"]


def test_the_newest_report_is_shown_however_long():
    (report,) = shown("x" * MAX_CHARACTERS * 2, "old")
    assert report == "x" * MAX_CHARACTERS + "\n[the rest is left out]"
