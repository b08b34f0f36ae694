"""Tables of cases whose rows have names, so that a failure says which rule broke."""

import pytest


def table(columns, rows):
    """Like `parametrize`, but `rows` is a dict from the rule that a row shows to the row."""
    return pytest.mark.parametrize(columns, list(rows.values()), ids=list(rows))
