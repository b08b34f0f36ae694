"""Judges for the ledger's question, to script a model with. Each takes a request and gives a reply."""

import json


def question(request):
    """The JSON value that a request asks about."""
    return json.loads(request["messages"][-1]["content"].split("\n")[1])


def is_question(request):
    return request["messages"][-1]["content"].lstrip("`").startswith("json\n")


def naming(*words):
    """A judge that calls an item a repeat if it holds any of these words."""

    def judge(request):
        items = question(request)["items"]
        return json.dumps({"repeats": [each["id"] for each in items if any(w in each["now"] for w in words)]})

    return judge


careful = naming()
credulous = naming("")
