"""--match also looks at the headings above a change."""

import json

from tests.support.tables import table
from tests.support.versions import reports

PAGE = "<html><h1>Plans</h1><h2>Basic</h2><p>It costs $B.</p><h2>Enterprise</h2>{}<p>It costs $E.</p>"
PLANS = {"basic": [{"id": "a", "price": "$B"}], "enterprise": [{"id": "b", "price": "$E"}]}


def priced(text, basic, enterprise):
    return text.replace("$B", f"${basic}").replace("$E", f"${enterprise}")


@table(
    ("text", "content_type"),
    {
        "a heading": (PAGE.format(""), "text/html"),
        "a heading further up": (PAGE.format("<h3>Monthly</h3><p>For large teams.</p>"), "text/html"),
        "Markdown": ("## Basic\nIt costs $B.\n## Enterprise\nIt costs $E.\n", "text/plain"),
        "the list that a record is in": (json.dumps(PLANS), "application/json"),
    },
)
def test_a_change_under_the_matching_heading_is_told_and_no_other(veille, site, text, content_type):
    bodies = priced(text, 10, 90), priced(text, 12, 90), priced(text, 14, 95)
    other, own = reports(veille, site, *bodies, content_type=content_type, match="enterprise")
    assert other is None
    assert "$95" in own
    assert "$14" not in own


def test_a_first_look_keeps_what_stands_under_the_heading(veille, site, model):
    site.serve(priced(PAGE.format(""), 10, 90))
    model.script("Noted.")
    veille.runs.now(veille.jobs.create("1d", "Tell me.", monitor_url=site.url(), match="enterprise").id)
    assert "$90" in str(model.requests[0])
    assert "$10" not in str(model.requests[0])


def test_a_word_in_the_pages_title_does_not_skip_the_page(veille, site):
    page = PAGE.format("")
    [report] = reports(veille, site, priced(page, 10, 90), priced(page, 10, 95), skip="plans")
    assert "$95" in report


@table("corner", {"named": "<th>Per user</th>", "empty": "<td></td>"})
def test_the_header_of_a_table_is_a_heading_of_its_changed_rows(veille, site, corner):
    page = (
        f"<table><tr>{corner}<th>Team<th>Enterprise<tr><th>Monthly<td>$5<td>$E</table>"
        "<table><tr><td>Stickers<td>$B</table>"
    )
    bodies = priced(page, 10, 90), priced(page, 12, 90), priced(page, 14, 95)
    other, own = reports(veille, site, *bodies, match="enterprise")
    assert other is None
    assert "$95" in own
    assert "$14" not in own
