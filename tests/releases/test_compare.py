"""The comparison lets additions pass, and names whatever else has changed."""

import click
import pytest

from tests.releases.compare import breaks, differences
from tests.releases.names import parameters, routes, signature
from tests.releases.tour import fields
from tests.support.tables import table


def released(job, limit=20, *, force=False): ...


def command(*parts):
    return parameters(click.Command("runs", params=list(parts)))


def route(schema, required=False):
    query = {"name": "state", "in": "query", "required": required, "schema": schema}
    return routes({"paths": {"/runs": {"get": {"parameters": [query]}}}})["GET /runs"]


JOB, RUN = click.Argument(["job"]), click.Argument(["run"])
LIMIT = click.Option(["-n", "--limit"], default=20)
METHOD, COMMAND = signature(released), command(JOB, RUN, LIMIT)
ROUTE, ANSWER = route({"enum": ["open", "all"]}), fields([{"id": "a", "cost": 1, "error": None}])


@table(
    ("before", "after"),
    {
        "an optional argument": (METHOD, signature(lambda job, limit=20, since=None, *, force=False: 0)),
        "a default for what was required": (METHOD, signature(lambda job=None, limit=20, *, force=False: 0)),
        "a flag": (COMMAND, command(JOB, RUN, LIMIT, click.Option(["--since"]))),
        "a choice": (ROUTE, route({"enum": ["open", "all", "new"]})),
        "a field, and a value for a null": (ANSWER, fields([{"id": "a", "cost": 0.5, "error": "", "by": 1}])),
    },
)
def test_an_addition_passes(before, after):
    assert breaks({"runs": before}, {"runs": after, "search": {}}) == []


@table(
    ("before", "after", "said"),
    {
        "renamed argument": (METHOD, signature(lambda job, count=20, *, force=False: 0), "limit is gone"),
        "other default": (METHOD, signature(lambda job, limit=9, *, force=False: 0), "default from 20 to 9"),
        "keyword only": (METHOD, signature(lambda job, *, limit=20, force=False: 0), "position from 2"),
        "required": (METHOD, signature(lambda job, limit=20, *, by, force=False: 0), "by is now required"),
        "lost short flag": (COMMAND, command(JOB, RUN, click.Option(["--limit"], default=20)), "-n is gone"),
        "reordered positionals": (COMMAND, command(RUN, JOB, LIMIT), "JOB has changed its position"),
        "lost choice": (ROUTE, route({"enum": ["open"]}), "?state has lost ['all']"),
        "required query": (ROUTE, route({}, required=True), "?state is now required"),
        "lost field": (ANSWER, fields([{"id": "a", "cost": 1}]), "[].error is gone"),
        "other type": (ANSWER, fields([{"id": 1, "cost": 1, "error": None}]), "[].id has lost ['string']"),
    },
)
def test_a_break_is_named(before, after, said):
    assert said in breaks({"runs": before}, {"runs": after})[0]


def test_a_thing_that_is_gone_is_named():
    assert breaks({"veille ls": {}}, {}) == ["veille ls is gone"]


@pytest.mark.parametrize("now", [[], [{}], [{"id": "b"}]], ids=["lost record", "lost field", "other value"])
def test_a_stored_value_that_differs_is_named(now):
    assert differences({"runs": [{"id": "a"}]}, {"runs": now}, "home")[0].startswith("home.runs")
