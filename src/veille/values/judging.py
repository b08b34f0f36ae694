"""Decide whether a source's conditions hold, and whether that is news. Nothing here reads or writes."""

import json
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import NamedTuple, Self

from veille.jobs.conditions import STOCK_TESTS, TEXT_TESTS, TRENDS, Condition, parse_condition, selectors_of
from veille.jobs.source import Source
from veille.util.language import Phrase, phrase, say, translated
from veille.util.text import fold, labelled
from veille.values.value import IN_STOCK, Value, stock_of, word

_ORDERS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_VALUE_FIELDS = ("values", "before", "told")

Values = Mapping[str, Value]


class Facts(NamedTuple):
    """What one reading of a source gave."""

    values: Values
    phrases: Sequence[str] = ()  # those of `contains` and `lacks` that its text has
    link: str = ""  # the address that the page publishes, where the source's own is masked


@dataclass(frozen=True, kw_only=True)
class ValueState:
    """Where a source's values and conditions stand. It is stored with the source's snapshot."""

    selectors: Mapping[str, str] = field(default_factory=dict)
    when: Sequence[str] = ()
    values: Values = field(default_factory=dict)
    phrases: Sequence[str] = ()
    link: str = ""
    before: Values = field(default_factory=dict)  # while a change awaits --confirm: the values before it
    told: Values = field(default_factory=dict)  # the last that were reported, or else the first
    is_armed: bool = True  # False from a crossing until the conditions stop holding
    times_seen: int = 0  # of a crossing, or of the way back, that awaits --confirm
    awaiting: Mapping[str, int] = field(default_factory=dict)  # without conditions: the same, for each value

    def pack(self) -> str:
        values = {field: getattr(self, field) for field in _VALUE_FIELDS}
        return json.dumps(vars(self) | values, default=str)

    @classmethod
    def unpack(cls, stored: str) -> Self:
        fields = json.loads(stored or "{}")
        for each in fields.keys() & _VALUE_FIELDS:
            fields[each] = {
                name: Value(text, None if number is None else Decimal(number), *rest)
                for name, (text, number, *rest) in fields[each].items()
            }
        return cls(**fields)


class Verdict(NamedTuple):
    state: ValueState
    changed: dict[str, tuple[Value | None, Value]]  # by name: what it was, and what it is
    holds: list[bool]  # for each condition
    crossing: list[str] | None  # a line for each value, if the conditions have just come to hold
    confirmed: Sequence[tuple[str, Value, Value]] = ()  # without conditions: the changes that are to be told


def judge(last: ValueState, facts: Facts, source: Source) -> Verdict:
    selectors = selectors_of(source.values, source.when)
    conditions = [parse_condition(each) for each in source.when]
    last = _still_true(last, selectors, source.when)
    now = facts.values
    told = {name: _base(last.told.get(name), value) for name, value in now.items()}
    holds = [_holds(each, facts, told) for each in conditions]
    changed = {
        name: (last.values.get(name), value)
        for name, value in now.items()
        if name not in last.values or not value.is_same(last.values[name])
    }
    state = replace(
        last,
        values=now,
        phrases=facts.phrases,
        link=facts.link,
        told=told,
        before={},
        times_seen=0,
        awaiting={},
    )
    if not conditions:
        return _with_confirmed(Verdict(state, changed, holds, None), last, source.confirm)
    if all(holds) != last.is_armed:  # they neither come to hold nor stop holding
        return Verdict(state, changed, holds, None)
    before = last.before if last.times_seen else last.values
    if last.times_seen + 1 < source.confirm:
        return Verdict(replace(state, before=before, times_seen=last.times_seen + 1), changed, holds, None)
    if not last.is_armed:
        return Verdict(replace(state, is_armed=True), changed, holds, None)
    trends = {each.name for each in conditions if each.test in TRENDS}
    lines = [
        _line(name, value, told[name] if name in trends else before.get(name), is_trend=name in trends)
        for name, value in now.items()
    ]
    # A drop is measured from what was told, so once it is told it no longer holds.
    return Verdict(replace(state, told=now, is_armed=bool(trends)), changed, holds, lines)


def _with_confirmed(verdict: Verdict, last: ValueState, confirm: int) -> Verdict:
    """A value's change counts once it has differed from the old one at `confirm` checks in a row."""
    before, awaiting, confirmed = {}, {}, []
    for name, value in verdict.state.values.items():
        was = last.before.get(name) or last.values.get(name)
        if was is None or was.is_same(value):
            continue
        if (times := last.awaiting.get(name, 0) + 1) < confirm:
            before[name], awaiting[name] = was, times
        else:
            confirmed.append((name, was, value))
    state = replace(verdict.state, before=before, awaiting=awaiting)
    return verdict._replace(state=state, confirmed=confirmed)


def holding(last: ValueState, source: Source) -> list[bool] | None:
    """Whether each condition holds by what the last check read. None if that check read for other ones."""
    if list(last.when) != sorted(source.when) or last.selectors != selectors_of(source.values, source.when):
        return None
    return judge(last, Facts(last.values, last.phrases), source).holds


def _still_true(last: ValueState, selectors: Mapping[str, str], when: Sequence[str]) -> ValueState:
    """After an edit, new conditions start armed, and a value with a new selector has no past."""
    moved = {name for name, selector in selectors.items() if last.selectors.get(name) != selector}
    if sorted(when) != last.when or moved & {parse_condition(each).name for each in when}:
        last = replace(last, is_armed=True, times_seen=0, before={}, awaiting={})
    values, told, before = (
        {k: v for k, v in each.items() if k not in moved} for each in (last.values, last.told, last.before)
    )
    return replace(last, selectors=selectors, when=sorted(when), values=values, told=told, before=before)


def _base(told: Value | None, now: Value) -> Value:
    """What a drop or a rise is measured from. A price in another currency starts afresh."""
    if told is None or told.number is None:
        return now
    return told if now.number is None or told.currency == now.currency else now


def _holds(condition: Condition, facts: Facts, told: Values) -> bool:
    test, wanted = condition.test, condition.number
    if test in TEXT_TESTS:
        return (condition.text in facts.phrases) == (test == "contains")
    value = facts.values[condition.name]
    if test in STOCK_TESTS:
        return (stock_of(value.words) == IN_STOCK) == (test == IN_STOCK)
    if value.plain is None:
        return False
    if value.number is None or wanted is None:
        return (fold(value.words) == fold(" ".join(condition.text.split()))) == (test == "=")
    if test in TRENDS:
        base = told[condition.name].number or Decimal(0)
        moved = value.number - base if test == "rises" else base - value.number
        return moved > 0 and moved * 100 >= abs(base) * wanted
    return (
        _ORDERS[test](value.number, wanted) if test in _ORDERS else (value.number == wanted) == (test == "=")
    )


def _line(name: str, value: Value, was: Value | None, *, is_trend: bool) -> str:
    now = value_line(name, value)
    if was is None or was.is_same(value):
        return now
    if is_trend and was.number and value.number is not None:
        share = (value.number - was.number) / abs(was.number)
        values = {"now": now, "was": was.phrase, "percent": f"{abs(share) * 100:.0f}"}
        if share > 0:
            return phrase("{now} (was {was}, up {percent}%)", **values)
        return phrase("{now} (was {was}, down {percent}%)", **values)
    return phrase("{now} (was {was})", now=now, was=was.phrase)


def value_line(name: str, value: Value) -> str:
    return labelled(word(name), value.phrase)


def condition_phrase(typed: str) -> str:
    """A condition is typed in English, and shown so to an English reader."""
    return Phrase(typed, partial(_said, parse_condition(typed)))


def _said(condition: Condition) -> str:
    if condition.test in STOCK_TESTS:
        return word(condition.test)
    name, percent, text = word(condition.name), float(condition.number or 0), condition.text
    return {
        "contains": say("contains “{text}”", text=text),
        "lacks": say("lacks “{text}”", text=text),
        "drops": say("{name} drops {percent:g}%", name=name, percent=percent),
        "rises": say("{name} rises {percent:g}%", name=name, percent=percent),
    }.get(condition.test, f"{translated(name)} {condition.test} {text}")
