"""A figure that its item's sources do not hold is mended by one request, or else marked."""

import pytest

from tests.support.briefing import Desk, article, last_message
from tests.support.model import calls, fails
from tests.support.tables import table

DAY = [
    article("acme", "Acme raises $2 billion", "It has 4,310 employees."),
    article("globex", "Globex is worth $20 billion"),
]
NAMES = "acme", "globex"
ACME, GLOBEX = (f" ([acme.example](https://acme.example/{name}))" for name in NAMES)
WRONG = "## Money\n\n1. Acme raised $20 billion. [^1]\n2. Globex is worth $20bn. [^2]"
MENDED = f"## Money\n\n1. Acme raised $2 billion.{ACME}\n2. Globex is worth $20bn.{GLOBEX}"
MARKED = MENDED.replace(f"$2 billion.{ACME}", f"$20 billion.{ACME} *(not found in the sources: $20 billion)*")


@pytest.fixture
def desk(veille, site, model):
    return Desk(veille, site, "Brief me on deals above $750 million.")


@table(
    "report",
    {
        "as given": "- Acme raised $2 billion. [^1]",
        "rounded, in another language": "- Acme a levé 2 milliards de dollars, avec 4 300 salariés. [^1]",
        "from the prompt": "- Acme's round is above your $750 million. [^1]",
        "under a heading that cites": "## Acme [^1]\n\nIt has 4,310 employees.\n\n## Globex [^2]",
        "in a heading above what cites": "## Acme raises $2 billion\n\nIt is hiring. [^1]",
        "in a line that cites nothing": "The largest is worth $20 billion.\n\n- Acme is hiring. [^1]",
        "in code": "- Acme is hiring. [^1]\n```\nlimit = 9999\n```",
        "in JSON": '{"raised": "$77 billion", "source": "[^1]"}',
        "in a report that cites nothing": "- Acme raised $77 billion.",
    },
)
def test_a_figure_costs_no_further_call_if_it_is(desk, model, report):
    model.script(report)
    run = desk.run(DAY)
    assert (run.model_calls, run.warnings) == (1, ())
    assert "not found" not in run.report


@table(
    "answer",
    {
        "with the line": "<report>\n1. Acme raised $2 billion. [^1]\n</report>",
        "with the whole report": WRONG.replace("$20 billion", "$2 billion"),
        "without its mark and number": "- Acme raised $2 billion.",
        "and changes another line": "1. Acme raised $2 billion. [^1]\n2. Globex is worthless. [^2]",
    },
)
def test_a_wrong_figure_is_mended_if_the_model_answers(desk, model, answer):
    model.script(WRONG, answer)
    run = desk.run(DAY)
    assert (run.report, run.model_calls, run.warnings) == (MENDED, 2, ())
    assert "Acme raises $2 billion" in last_message(model.requests[1])
    assert "Globex" not in model.prompts[1]


@table(
    "answer",
    {
        "insists": WRONG,
        "errs anew": "1. Acme raised $200 billion. [^1]",
        "drops the item": "2. Globex is worth $20bn. [^2]",
        "is silent": "<report></report>",
        "rambles": "I am sorry for the confusion.",
        "fails": fails(500),
    },
)
def test_a_wrong_figure_is_marked_and_kept_if_the_model(desk, model, answer):
    model.script(WRONG, answer)
    run = desk.run(DAY)
    assert (run.report, run.model_calls, run.tally.told) == (MARKED, 2, 2)
    assert "$20 billion" in run.warnings[-1]


def test_a_mended_line_brings_in_no_link(desk, model):
    model.script(WRONG, "1. Acme raised [$2 billion](https://x.test/a). [^1]")
    assert desk.run(DAY).report == MENDED


def test_a_figure_may_come_from_a_page_that_the_model_fetched(veille, site, model, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    desk = Desk(veille, site, f"Brief me, with {site.url('/more')} for detail.")
    site.serve("<p>Its sales are $86 million.</p>", "/more")
    model.script(calls("fetch_url", url=site.url("/more")), "- Acme sells for $86 million. [^1]")
    assert desk.run(DAY).warnings == ()


def test_no_verify_leaves_figures_alone_and_still_makes_links(veille, site, model):
    model.script("- Acme raised $20 billion. [^1]")
    run = Desk(veille, site, no_verify=True).run(DAY)
    assert (run.report, run.model_calls) == (f"- Acme raised $20 billion.{ACME}", 1)


def test_the_mend_of_one_item_never_takes_the_place_of_another(desk, model):
    acme, globex = (
        f"- {name.title()} has raised $77 billion. <https://acme.example/{name}>" for name in NAMES
    )
    model.script(f"{acme}\n{globex}", mended := globex.replace("$77 billion", "money"))
    assert desk.run(DAY).report == f"{acme} *(not found in the sources: $77 billion)*\n{mended}"


def test_a_mend_that_drops_the_link_still_cites(desk, model):
    said = "- Acme, which has thousands of employees, has raised $77 billion from its investors."
    model.script(f"{said} <https://acme.example/acme>", mended := said.replace("77", "2"))
    assert desk.run(DAY).report == mended + ACME
