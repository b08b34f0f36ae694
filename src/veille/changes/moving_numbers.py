"""What the figures that moved in a text may be: counts, a clock, or an age that has become a date."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from veille.changes.moments import AGO, CJK, CLOCK, DATE, MOMENT, YESTERDAY
from veille.readers.items import Item
from veille.readers.vocabulary import has_price_or_trouble, is_measure, word_count

CLOCK_MINUTES = 5  # a page may be so much older than its check
ZONE_MINUTES = 15  # time zones differ by a multiple of this
MAX_BYLINE_WORDS = 8  # in a longer phrase, a number is a fact
STEM_LETTERS = 5  # a noun's ending changes with its number
ATTENTION = "attention"  # stands for each noun that is known to count it

_FIGURE = re.compile(r"\b(?=[a-f]*\d)[0-9a-f][0-9a-f-]{6,}\b|[-+−]?\d+(?:[.,]\d+)*")
_WORD = r"[^\W\d_]++"
_COUNT = re.compile(
    rf"(?:(?<![^\W\d_])(?P<before>{_WORD})(?: ?[:：] ?| ?[(（]|(?<={CJK}) ?))?"
    r"(?<![\d#№+−])(?<!\d[.,:/-])(?<![a-z-])(?P<count>\d{1,3}(?:[.,' ]\d{3}){1,4}|\d{1,12})"
    rf"(?![.,:/-]?\d|[.%°])(?(before)|(?: ?(?P<after>{_WORD}))?)",
    re.IGNORECASE,
)
_ATTENTION = re.compile(r"[ck]omm?ent(?:s|a(?:ire|r|rio)[se]?)?|views?|vues|aufrufe|likes?|repl(?:y|ies)")
_UNIT = re.compile(rf" ?({_WORD}(?![:：])|[^\w\s,;|·•#()（）])")
_PHRASE_END = re.compile(r"(?<=[\n|·•。])|(?<=[.!?] )")
_PUNCTUATION = re.compile(r"[\s,;·•()（）]+")
_TIME = re.compile(r"(?<![\d:.])(\d\d?)[:.h時时](\d\d)(?:[:分]\d\d(?:[.,]\d+)?)?(?!\.?\d)")
_DAY = re.compile(rf"{DATE}|\b\d\d?\D{{3,15}}20\d\d\b", re.IGNORECASE)  # whatever its month is called
_AGE = re.compile(rf"{AGO}|{YESTERDAY}", re.IGNORECASE)
_WHEN = re.compile(rf"{DATE}|{CLOCK}|{AGO}|{YESTERDAY}", re.IGNORECASE)


def without_figures(text: str) -> str:
    return _FIGURE.sub("#", text)


def counts_in(text: str) -> tuple[str, dict[str, list[int]]]:
    """The text without the whole numbers that may count something, and those by the stem of their noun.

    A figure in a sentence, or beside a unit or a currency, stays in the text. A bare one has the stem "".
    """
    counts = defaultdict(list)

    def take(found: re.Match[str]) -> str:
        if not _is_count(found):
            return found[0]
        noun = (found["before"] or found["after"] or "").lower()
        stem = ATTENTION if _ATTENTION.fullmatch(noun) else noun.removesuffix("s")[:STEM_LETTERS]
        counts[stem].append(int(re.sub(r"\D", "", found["count"])))
        return " "

    rest = "".join(_COUNT.sub(take, phrase) for phrase in _PHRASE_END.split(text))
    return _PUNCTUATION.sub(" ", rest).strip(), counts


def _is_count(found: re.Match[str]) -> bool:
    phrase, noun = found.string, found["before"] or found["after"] or ""
    start, end = found.span("count")
    is_sentence = word_count(phrase) > MAX_BYLINE_WORDS or phrase.rstrip().endswith((".", "!", "?", "。"))
    is_name = not noun and phrase[max(start - 2, 0) : start].strip().isalpha()  # as "Episode 12" is
    if is_name or (is_sentence and ":" not in found[0]) or is_measure(noun):
        return False
    unit = _UNIT.match(phrase, end)
    if (unit and is_measure(unit[1])) or has_price_or_trouble(phrase[max(start - 5, 0) : end + 5]):
        return False
    dates = re.findall(DATE, phrase[max(start - 20, 0) : end + 20], re.IGNORECASE)
    return not any(found["count"] in re.findall(r"\d+", date) for date in dates)


def byline_nouns(line: str) -> set[str]:
    """The nouns of the counts in a line that also has a time, an age or a known count."""
    nouns = set(counts_in(line)[1]) - {""}
    return nouns if nouns and (ATTENTION in nouns or _WHEN.search(line)) else set()


def is_dated(card: Item) -> bool:
    return bool((card.card and card.card.date) or _WHEN.search(card.text))


def has_age(card: Item) -> bool:
    return bool(_AGE.search(card.text))


def may_have_aged(old: str, new: str) -> bool:
    """Of two wordings of one moment, in any language. A date does not age, and an age gains no remark."""
    is_remark = set(old.split()) < set(new.split()) and not _TIME.fullmatch(old)
    return not (is_remark or _DAY.search(old)) and _may_be_same_moment(old, new)


def _may_be_same_moment(old: str, new: str) -> bool:
    """False if both give a date, or both a time of day, and those differ."""
    pairs = ([set(re.findall(part, text, re.IGNORECASE)) for text in (old, new)] for part in (CLOCK, DATE))
    return not any(was and now and not was <= now for was, now in pairs) and not has_price_or_trouble(new)


def without_age(old: str, new: str, now: datetime | None) -> tuple[str, str]:
    """Both without their ages, and without the date or the time that an age has become."""
    has_turned = len(_AGE.findall(old)) != len(_AGE.findall(new))
    if now and not has_turned and _TIME.search(old) and not _DAY.search(old) and (day := _DAY.search(new)):
        # "11:42" becomes a date once that day is over.
        has_turned = any(each.day in _numbers(day[0]) for each in _days_around(now - timedelta(days=1)))
    is_same = has_turned and _may_be_same_moment(old, new)
    ages = re.compile(rf"{MOMENT}|{YESTERDAY}", re.IGNORECASE) if is_same else _AGE
    return ages.sub(" ", old), ages.sub(" ", new)


def clock_offset(old: str, new: str, now: datetime) -> int | None:
    """How far ahead of `now` the text is, in minutes, if all that moved in it is the time or today's date."""
    now, offset = now.astimezone(UTC), 0
    moved = [b for a, b in zip(_TIME.finditer(old), _TIME.finditer(new), strict=False) if a[0] != b[0]]
    if moved:
        ahead = int(moved[0][1]) * 60 + int(moved[0][2]) - now.hour * 60 - now.minute
        offset = round(ahead / ZONE_MINUTES) * ZONE_MINUTES
        if len(moved) > 1 or not -CLOCK_MINUTES <= ahead - offset <= 1:
            return None
    old, new = _TIME.sub("", old), _TIME.sub("", new)
    days = [b for a, b in zip(_DAY.findall(old), _DAY.findall(new), strict=False) if a != b]
    is_today = all(any(each.day in _numbers(day) for each in _days_around(now)) for day in days)
    return offset % (12 * 60) if is_today and _DAY.sub("", old) == _DAY.sub("", new) else None


def _days_around(now: datetime) -> list[datetime]:
    """The same moment in the first and the last time zone."""
    return [now.astimezone(UTC) + timedelta(hours=hours) for hours in (-12, 0, 14)]


def _numbers(text: str) -> set[int]:
    return set(map(int, re.findall(r"\d{1,4}", text)))
