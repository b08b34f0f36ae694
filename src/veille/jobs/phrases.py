"""Schedules in words: `every 2h`, `weekdays at 9:30`, `last friday of the month at 5pm`.

The text that comes in is in lower case, with single spaces.
"""

import re
from datetime import time, timedelta

from veille.errors import InvalidError
from veille.jobs.durations import parse_duration
from veille.jobs.hours import TIME_OF_DAY, parse_time_of_day
from veille.jobs.rhythms import Cron, EveryDays, Interval, Rhythm

_DAY = timedelta(days=1)
_WEEK = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
# Any three or more first letters name a day, and so does its plural.
_WEEKDAYS = {f"{name}s"[:size]: number for number, name in enumerate(_WEEK) for size in range(3, 11)}
_WEEKDAYS["weds"] = _WEEKDAYS["wed"]
_DAY_SETS = {"weekday": "mon-fri", "workday": "mon-fri", "business day": "mon-fri", "weekend": "sat-sun"}
_NTH = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_ADVERBS = {"hourly": "1h", "daily": "1d", "everyday": "1d", "weekly": "1w"}
_PARTS_OF_DAY = {"morning": "8am", "afternoon": "2pm", "evening": "6pm", "night": "10pm"}
_COUNTS = {"once": 1, "twice": 2, "thrice": 3, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_UNITS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}
# So often in a day, a week or a month, at hours when people read. Any other count is evenly spaced.
_SO_OFTEN = {
    (2, "day"): "daily at 8am and 6pm",
    (3, "day"): "daily at 8am, 1pm and 6pm",
    (2, "week"): "mon and thu at 8am",
    (3, "week"): "mon, wed and fri at 8am",
    (1, "month"): "monthly at 8am",
    (2, "month"): "monthly on the 1st and 15th at 8am",
}

_AND = r"(?: ?, ?(?:and )?| and | ?& ?)"
_TIMES = rf"{TIME_OF_DAY}(?:{_AND}{TIME_OF_DAY})*"
_DAYS_THEN_TIMES = rf"(?P<days>.+?),? (?:at |@ ?)?(?P<times>{_TIMES})"
_TIMES_THEN_DAYS = rf"(?:at )?(?P<times>{_TIMES}),? (?P<days>.+)"
_LENGTH = r"(?:[0-9.]+ ?[a-z]+ ?)+"
_EITHER_HALF = r"(?:[1-9]|1[0-2])(?:[:.][0-9]{2})?"
_PART = f"(?:{'|'.join(_PARTS_OF_DAY)})"
_IN_PARTS = rf"(?:(?P<days>.+?) )??(?:in the |at )?(?P<parts>{_PART}(?:s|ly)?(?:{_AND}{_PART}s?)*)"
_TIMES_PER = r"(once|twice|thrice|\w{1,5}(?= times| ?x))(?: times| ?x)? (?:an? |per |each |every )?(\w+)"
_MONTHLY = r"month(?:ly)? on (?:the )?(.+)|(?:the )?(.+) of (?:the|each|every) month"


def parse_phrase(text: str) -> tuple[Rhythm, ...] | None:
    """The rhythms that a phrase stands for, one for each time of day; None if it is no such phrase."""
    if usual := re.fullmatch("every ([0-9]{1,6}[smhdw])", text):  # needs none of the slow patterns below
        return (Interval(parse_duration(usual[1])),)
    if past := re.fullmatch(r"(?:hourly|every hour) at :?([0-5]?[0-9])", text):
        return (Cron(f"{past[1]} * * * *"),)
    if rhythms := _so_often(text) or _in_parts_of_day(text):
        return rhythms
    # `12h` alone can be a time of day, but in `1d 12h` it is part of the length.
    if re.fullmatch(_LENGTH, _bare(text)) and re.search(" [0-9]+h$", _bare(text)):
        return (Interval(parse_duration(_bare(text))),)
    for pattern in (_DAYS_THEN_TIMES, _TIMES_THEN_DAYS):
        if (match := re.fullmatch(pattern, text)) and (rhythms := _at_times(match["days"], match["times"])):
            return rhythms
    if re.fullmatch(rf"(?:at )?{_TIMES}", text) and not re.fullmatch("[0-9]+h?", text):
        times = text.removeprefix("at ")
        raise InvalidError(f"{text!r} does not say which days", f"Write 'daily at {times}' or 'in 30m'.")
    if _day_fields(_bare(text)):
        raise InvalidError(f"{text!r} has no time of day", f"Add one, as in '{text} at 9am'.")
    length = _length(_bare(text))
    return (Interval(length),) if length else None


def _so_often(text: str) -> tuple[Rhythm, ...] | None:
    """Read `twice a day`, `4 times an hour` or `twice daily at 9am and 5pm`."""
    if not (found := re.fullmatch(rf"{_TIMES_PER}(?:,? at ({_TIMES}))?", text)):
        return None
    count = int(found[1]) if found[1].isdecimal() else _COUNTS.get(found[1], 0)
    unit, times = _UNITS.get(found[2], found[2]), found[3]
    if times and unit == "day":
        if len(_times(times)) != count:
            raise InvalidError(f"{text!r} does not list that many times", f"Write 'daily at {times}'.")
        return _at_times("day", times)
    if usual := _SO_OFTEN.get((count, unit)):
        return parse_phrase(usual.replace("8am", times or "8am"))
    if times:
        return _at_times(unit, times) if count == 1 else None
    if not count or unit not in ("hour", "day", "week"):
        return None
    return (Interval(parse_duration(f"{parse_duration(f'1 {unit}').total_seconds() // count:.0f}s")),)


def _in_parts_of_day(text: str) -> tuple[Rhythm, ...] | None:
    """Read `every morning`, `nightly` or `weekday mornings and evenings`."""
    if not (found := re.fullmatch(_IN_PARTS, _bare(text))):
        return None
    times = ", ".join(_PARTS_OF_DAY[each] for each in re.findall(_PART, found["parts"]))
    return _at_times("other day" if found["days"] == "other" else found["days"] or "day", times)


def _bare(text: str) -> str:
    return re.sub("^(?:@?every|each|on) ", "", text)


def _length(text: str) -> timedelta | None:
    """Read `2h`, `hour`, `other day`, `half hour` or `daily`."""
    text = _ADVERBS.get(text, text).replace(" and ", " ")
    text = re.sub("^half (?:an? )?", "0.5 ", re.sub("^other ", "2 ", text))
    if text in ("second", "minute", "min", "hour", "day", "week"):
        text = f"1 {text}"
    if re.search("[0-9] ?(?:mo|months?|y|years?)$", text):
        raise InvalidError(
            "Months and years have no fixed length",
            "Write 'monthly on the 1st at 9am', or cron: '0 9 1 */3 *' is every third month.",
        )
    return parse_duration(text) if re.fullmatch(_LENGTH, text) else None


def _at_times(typed_days: str, typed_times: str) -> tuple[Rhythm, ...] | None:
    days = _bare(typed_days)
    if part := re.fullmatch(rf"(?:(.+) )?({_PART})(?:s|ly)?", days):
        typed = re.split(_AND, typed_times)
        if part[2] != "morning" and any(re.fullmatch(_EITHER_HALF, each) for each in typed):
            raise InvalidError(f"{typed_times!r} could be before or after noon", "Add am or pm.")
        days = part[1] or "day"
    if fields := _day_fields(days):
        return tuple(Cron(f"{at.minute} {at.hour} {fields}") for at in _times(typed_times))
    if not (length := _length(days)):
        return None
    if length % _DAY:
        raise InvalidError(
            f"{typed_days!r} is not a whole number of days, so it has no time of day",
            "Leave the time out, or list the times, as in 'daily at 9am and 9pm'.",
        )
    return tuple(EveryDays(length.days, at) for at in _times(typed_times))


def _times(text: str) -> list[time]:
    return sorted({parse_time_of_day(each) for each in re.split(_AND, text)})


def _day_fields(text: str) -> str | None:
    """The last three cron fields for days of the week or of the month."""
    if text in ("month", "monthly"):
        return "1 * *"
    if monthly := re.fullmatch(_MONTHLY, text):
        return _days_of_month(monthly[1] or monthly[2])
    numbers: set[int] = set()
    for part in re.split(_AND, re.sub("^week(?:ly)? on ", "", text)):
        spans = re.sub(" ?[-–] ?| (?:to|through|thru) ", "-", _DAY_SETS.get(part.removesuffix("s"), part))
        for span in re.split("[ /]", spans):
            ends = span.split("-")
            if len(ends) > 2 or any(end not in _WEEKDAYS for end in ends):
                return None
            first, last = _WEEKDAYS[ends[0]], _WEEKDAYS[ends[-1]]
            numbers.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return f"* * {','.join(map(str, sorted(numbers)))}"


def _days_of_month(text: str) -> str | None:
    """Read `1st and 15th`, `last day` or `first monday`."""
    nth, _, weekday = text.partition(" ")
    if weekday in _WEEKDAYS and (nth in _NTH or nth == "last"):
        return f"* * {_WEEKDAYS[weekday]}{'L' if nth == 'last' else f'#{_NTH[nth]}'}"
    days = []
    for part in re.split(_AND, text):
        day = re.sub("^(?:the|day) | day$|(?<=[0-9])(?:st|nd|rd|th)", "", part)
        day = "L" if day == "last" else str(_NTH.get(day, day))
        if not re.fullmatch("L|0?[1-9]|[12][0-9]|3[01]", day):
            return None
        days.append(day)
    return f"{','.join(days)} * *"
