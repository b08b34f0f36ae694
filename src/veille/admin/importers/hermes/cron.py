"""Rewrite a cron expression of hermes so that it fires here at the same times."""

import re


def same_times(expression: str) -> str:
    """hermes reads cron with croniter, which differs from Debian's cron in the two day fields.

    If both are set it fires on either, even where one starts with `*`: `0 9 */2 * 1` is odd days and
    Mondays. And its week ends on Saturday, so `1/2` does not reach the Sunday that is numbered 7.
    """
    fields = expression.split()
    if len(fields) != 5:
        return expression
    fields[4] = re.sub(r"(?<![\w-])([0-5])/", r"\1-6/", fields[4])
    if not {"*", "?"} & {fields[2], fields[4]}:
        fields[2] = re.sub(r"^\*/", "1-31/", fields[2])
        fields[4] = re.sub(r"^\*/", "0-6/", fields[4])
    return " ".join(fields)
