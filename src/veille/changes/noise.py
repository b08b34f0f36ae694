"""Mask text that changes while the content does not, such as "Updated 5 minutes ago".

Each rule needs a cue in the words nearby: a date by itself is never noise.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from veille.changes.moments import AGO, CJK, CLOCK, DATE, HAN, MOMENT, POSTED, TICKING, YESTERDAY, ZONE_NAME
from veille.readers.items import Ignored, Item
from veille.readers.links import TRACKING

MASK = "…"
LOOK_BACK_CHARS = 40
MAX_STAMP_CHARS = 100  # a longer text is prose, where "ten years ago" is a fact

_ID = r"[ :=#|\"]{1,4}(?P<noise>(?=[\w+/=.-]{0,60}\d)[\w+/=.-]{4,})"
_EDITOR = r"(?: by [^\W\d][\w.@-]*(?: (?-i:[A-Z])[\w.-]*){0,2}$)?"
_JOIN = r"(?:[ :：|=*\"(–-]|\b(?:on|at|as of|date|time|le|am|um|el|il|em|op|à)\b){0,8}"
_UPDATED = (
    r"(?:\b(?:updated|refreshed|generated|rendered|retrieved|fetched|cached"
    r"|page (?:built|loaded|created)"
    r"|last[ -]?(?:updated?|modified|checked|check|refresh|reviewed|edited|synced|sync|built|polled)"
    r"|checked at"
    r"|(?:date|page) modified|(?:current|server|local) (?:date and time|time|date)|today is"
    r"|data timestamp|(?:fecha y )?hora (?:oficial|actual)|heure actuelle|serverzeit"
    r"|mise? à jour|actualisée?|générée?|dernière modification|aktualisiert|aktualisierung|zuletzt geändert"
    r"|letzte änderung|stand(?=:| vom| \d)(?: vom)?|generiert|actualizad[oa]|actualización|generad[oa]"
    r"|aggiornat[oa]|aggiornamento|atualizad[oa]|atualização|bijgewerkt|laatst gewijzigd|aktualizacja"
    r"|zaktualizowano|uppdaterad|обновлено|последнее обновление)|更新(?:日時|日期|时间|時間|日|于)?|업데이트"
    r"|当前时间|當前時間|現在時刻|현재 ?시[간각])"
)
_DATA_WORDS = (
    r"\b(?:data|information|reported|current|accurate|correct|figures|status|conditions|rates|prices|close)"
)
_PLANNED = re.compile(
    r"\b(?:will|be|next|effective|due|scheduled|planned|deadline|valid|appl(?:y|ies)|sera|prochaine|wird"
    r"|nächstes?|prochain|próxim[oa]|será|prossim[oa]|sarà|volgende|wordt|następna|będzie|nästa|будет"
    r"|следующее)\b[^.|]*$|\bnew $|次回|下次|预计|予定|将于?$|다음|예정",
    re.IGNORECASE,
)
_ZONE = re.compile(r"(?:server|local) ", re.IGNORECASE)
_NAMES_NOTHING = re.compile(r"(?:^|[|·•]|\bcurrent|\bthe|\byour)\W*$", re.IGNORECASE)
# These cues say that something was changed, which need not be the page.
_CHANGED = re.compile(
    r"updated|mise? à jour|a[ck]?tuali|aggiorna|bijgew|zaktual|uppdat|обновлено|stand|更新|업데", re.I
)
_SUBJECT = re.compile(rf"(?!{HAN})[^\W\d] $|{CJK}$")
_THE_PAGE = re.compile(
    r"(?:\b(?:last|page|site|data|content|information|list|article|post|story|document|policy|terms|status"
    r"|forecast|conditions|prices|rates|results|feed|map|report|table|figures|was|were|been|and|of"
    r"|dernière|données|été|de|d[ai]|zuletzt|letzte|seite|daten|wurde|[úu]ltim[oa]|vez|p[áa]gina|datos|dados"
    r"|dati|laatste?|ostatni[ao]|strona|senast|sidan|данные|раз) "
    r"|(?:最終|最后|最後|最近|最新|上次|ページ|页面|頁面|情報|データ|数据|資料|信息|최종|마지막|최근) ?)$",
    re.IGNORECASE,
)
_APPOINTMENT = re.compile(
    r"\w (?:date|time) $|\b(?:departure|arrival|eta|delivery|kick-?off|start|deadline|départ|arrivée|horaire"
    r"|abfahrt|ankunft|termin|beginn|anstoß|anpfiff|uhrzeit|salida|llegada|hora|partenza|orario|vertrek) $",
    re.IGNORECASE,
)
_SAYS_WHEN = re.compile(r"\W*(?:on|at|as of|le|am|um|el|il|em|op|à|vom)\b", re.IGNORECASE)
_TERM = re.compile(r"截止|期限|締切|締め切り|受付|集合|报名|出発|開[始演]|开[始演]|마감|기한|출발|시작")
_FORESEEN = re.compile(r" ?[(（]?(?:予定|预计|예정|(?:planned|expected|estimated)\))", re.IGNORECASE)
_NEW_TIME = re.compile(r"updated (?:date|time)\b", re.IGNORECASE)
_RESTATED = re.compile(rf"\(|(?<![a-z]){ZONE_NAME}", re.IGNORECASE)
_RELEASE = re.compile(r"v?\d+\.\d.*|\d{1,6}\.?", re.IGNORECASE)
_GOES_ON = re.compile(
    r" (?!(?:by|at|in|on|and|from|via|with|for|every|local|eastern|pacific|utc|gmt|par|heure|von|durch|uhr"
    r"|por|horas?|hs|da|ore|door|uur|przez|av|kl|godz|года?|мск)\b)[a-zà-ÿа-я]{2}|前|まで|から|起|截止|까지|부터"
)
_THRESHOLD = re.compile(r"\b(?:than|over|under|least|most|up to) \d+ (?:hour|day|week|month)", re.IGNORECASE)
_QUIET_DAY = re.compile(
    r"no (?:incidents|downtime|notices|maintenance) (?:reported|recorded)[a-z ]{0,12}\.?", re.I
)
_YEARS = re.compile(r"year|\bans?$|jahr|año|\bann?[oi]|jaar", re.IGNORECASE)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_BARE_CUE = re.compile(rf"{_UPDATED}{_JOIN}", re.IGNORECASE)


def _is_past(match: re.Match[str]) -> bool:
    start = match.start()
    return not _PLANNED.search(match.string[max(start - LOOK_BACK_CHARS, 0) : start])


def _stamp_end(match: re.Match[str]) -> int:
    """Where a timestamp ends. A second date or time is news, unless it repeats the first in another zone."""
    start, end = match.span("noise")
    for part in (DATE, CLOCK):
        found = list(re.compile(part, re.IGNORECASE).finditer(match.string, start, end))
        if len(found) > 1 and not _RESTATED.search(match.string, found[0].end(), end):
            end = found[1].start()
    return end


def _gives_new_time(match: re.Match[str], before: str) -> bool:
    """True for "Kick-off updated: 15:00", "Updated time: 10:45" and "Updated: 3 May is the last day"."""
    if not _CHANGED.match(match[0]) or before.lower().endswith("last "):
        return False
    if (
        _APPOINTMENT.search(before)
        or _NEW_TIME.match(match[0])
        or _GOES_ON.match(match.string, _stamp_end(match))
    ):
        return True
    # A capital starts a phrase of its own, as in "By Ana Lima Updated 10:41".
    has_subject = _SUBJECT.search(before) and not (match[0][0].isupper() or _THE_PAGE.search(before))
    is_past = _SAYS_WHEN.match(match["noise"]) or re.search(AGO, match["noise"], re.IGNORECASE)
    return bool(has_subject and not is_past)


def _is_stamp(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - LOOK_BACK_CHARS, 0) : match.start()]
    if _gives_new_time(match, before) or _FORESEEN.match(match.string, _stamp_end(match)):
        return False
    # In "Boarding, local time 14:30", the cue only names a time zone.
    return _is_past(match) and not (_ZONE.match(match[0]) and not _NAMES_NOTHING.search(before))


def _is_age(match: re.Match[str]) -> bool:
    is_prose = len(match.string) > MAX_STAMP_CHARS or match.string.endswith(".")
    # "Orders placed more than 30 days ago" states a rule.
    is_rule = _THRESHOLD.search(match.string, max(match.start() - len("least "), 0), match.end())
    if _TERM.search(match.string, max(match.start() - len("截止时间： "), 0), match.start()):
        return False
    goes_on = match.string[match.end() : match.end() + 2].strip().isalpha()
    return not ((is_prose and _YEARS.search(match[0])) or (is_rule and (is_prose or goes_on)))


@dataclass(frozen=True)
class NoiseRule:
    """Masks the group `noise` of its pattern. The pattern is tried only on texts that hold a hint."""

    name: str
    hints: str  # plain alternatives, each of which starts with one fixed character
    source: str
    holds: Callable[[re.Match[str]], bool] = bool
    end: Callable[[re.Match[str]], int] | None = None  # for noise that may stop short of its group

    @cached_property
    def hint(self) -> re.Pattern[str]:
        return re.compile(self.hints)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source, re.IGNORECASE)

    def apply(self, text: str, found: list[Ignored]) -> str:
        def replace(match: re.Match[str]) -> str:
            if not self.holds(match):
                return match[0]
            end = self.end(match) if self.end else match.end("noise")
            found.append(Ignored(text[match.start() : end] if self.end else match[0], self.name))
            return text[match.start() : match.start("noise")] + MASK + text[end : match.end()]

        return self.pattern.sub(replace, text)


def any_hint(rules: Sequence[NoiseRule]) -> re.Pattern[str]:
    """All the hints in one pattern. Grouped by their first letter, they are found several times faster."""
    endings = defaultdict(list)
    for hint in "|".join(rule.hints for rule in rules).split("|"):
        start = 2 if hint.startswith("\\") else 1
        endings[hint[:start]].append(hint[start:])
    return re.compile("|".join(f"{first}(?:{'|'.join(rest)})" for first, rest in endings.items()))


RULES = (
    NoiseRule(
        "update time",
        r"updat|last|refresh|gener|render|retriev|fetch|cach|page |check|modif|time|date|today is|jour|généré"
        r"|hora |heure|serverzeit|tuali|änder"
        r"|stand|aggiorn|bijgew|gewijz|uppdat|обновл|更新|업데이트|当前时|當前時|現在時|현재",
        rf"{_UPDATED}(?P<noise>{_JOIN}{MOMENT}{_EDITOR})",
        _is_stamp,
        _stamp_end,
    ),
    NoiseRule(
        "as-of time",
        r"as of|as at",
        rf"(?:{_DATA_WORDS}\W{{1,3}}as (?:of|at)|(?:^|[(|] ?)as (?:of|at)(?={_JOIN}{MOMENT}[ .]*(?:$|[)|]))"
        rf"|\bas (?:of|at)(?=.{{0,40}}\d:\d\d))(?P<noise>{_JOIN}{MOMENT})(?!.{{0,80}}\bwill\b)",
        _is_past,
        _stamp_end,
    ),
    NoiseRule("as-of time", r"現在|时点|時点", rf"(?P<noise>(?:{DATE} ?)?{CLOCK}) ?(?:現在|时点|時点)"),
    NoiseRule("issue time", r"issued", rf"^issued(?=.{{0,40}}\d:\d\d)(?P<noise>{_JOIN}{MOMENT})\.?$"),
    NoiseRule(
        "countdown",
        r"order in|order within|ends in|starts in|closes in|expires in|left|remaining",
        r"(?:\b(?:order (?:within|in the next)|(?:ends|starts|closes|expires) in):? "
        r"|^(?=.*(?:left|remaining)$))"
        rf"(?P<noise>{TICKING})(?:(?!.*\.$)|(?= (?:for|to get|and get) ))",
    ),
    NoiseRule(
        "countdown",
        r"refresh|reload",
        r"\b(?:page (?:will )?(?:refresh|reload)(?:e?s)?|refreshing|reloading|next refresh) in:? "
        r"(?P<noise>\d+ ?(?:seconds?|secs?|s)|\d\d?:\d\d)\b",
    ),
    NoiseRule(
        "captcha",
        r"\+ ?\d",
        r"\b(?:what is|combien font|was ist|cuánto es|captcha:?) (?P<noise>\d\d? ?\+ ?\d\d?) ?[?=]",
    ),
    NoiseRule(
        "relative time",
        r"ago(?![a-z])| fa\b|geleden|temu|atrás|назад|il y a|vor |hace |há |前|전"
        r"|just now|instant|gerade|yesterday|gestern|ayer|ieri|ontem|gisteren|wczoraj|вчера|昨|어제"
        r"|last |today",
        rf"(?P<noise>{AGO}|(?:(?:^|(?<=[|·•] )|(?<=。)){YESTERDAY}"
        rf"|{POSTED}(?:today|yesterday|last (?:week|month|year)))(?=$| [|·•]))",
        _is_age,
    ),
    NoiseRule(
        "copyright year",
        r"©|\(c\)|copyright",
        r"(?:©|\(c\)(?= ?\d{4})|copyright)[ ©]{0,3}(?P<noise>(?:19|20)\d\d(?: ?[-–] ?\d{2,4})?)\b",
    ),
    NoiseRule(
        "request id",
        r"id\b|nonce|token|csrf|served by",
        r"\b(?:(?:request|ray|trace|correlation|session|visitor)[ _-]?id|nonce"
        rf"|(?:csrf|xsrf)(?:[ _-]?token)?|served by(?=:? [\w.]+-)){_ID}",
    ),
    NoiseRule(
        "build id",
        r"buil|deploy",
        r"\b(?:(?:build|deploy(?:ment)?)[ _-]?id|build hash|built from commit"
        rf"|build(?=[ :#]{{1,3}}(?=\d*[a-f])[0-9a-f]{{7,40}}\b)){_ID}",
        lambda match: not _RELEASE.fullmatch(match["noise"]),
    ),
    NoiseRule(
        "render time",
        r"generated|rendered|loaded|served|took",
        r"\b(?:(?:generated|rendered|(?:page|results?) (?:loaded|served)) in|(?:page|query|search) took"
        rf"|generated ?{MASK} in) "
        r"(?P<noise>\d[\d.,]* ?(?:ms|s|secs?|(?:milli)?seconds?)(?: with \d+ queries)?)\b",
    ),
)
_ANY_HINT = any_hint(RULES)


def mask(text: str, found: list[Ignored]) -> str:
    """The text as it is compared. What was masked is added to `found`."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).translate(_STRAIGHT_QUOTES)
    text = " ".join(text.split())
    if "=" in text and (tracked := TRACKING.findall(text)):
        found += (Ignored(each, "tracking parameter") for each in tracked)
        text = re.sub(r"[?&](?=\s|$)", "", TRACKING.sub("", text))
    lowered = text.lower()
    if _ANY_HINT.search(lowered):
        for rule in RULES:
            if rule.hint.search(lowered):
                text = rule.apply(text, found)
    return text


def without_quiet_days(items: Sequence[Item], found: list[Ignored]) -> Sequence[Item]:
    """Drop each date over "No incidents reported": a status page gains one such day and loses one, daily."""
    quiet: set[int] = set()
    for at, item in enumerate(items):
        if at and _QUIET_DAY.fullmatch(item.text) and re.fullmatch(MOMENT, items[at - 1].text, re.IGNORECASE):
            quiet |= {at - 1, at}
            found.append(Ignored(f"{items[at - 1].text}: {item.text}", "quiet day"))
    return [item for at, item in enumerate(items) if at not in quiet] if quiet else items


def is_time_of(label: str, text: str) -> bool:
    """Whether `text` is only a time, and `label`, the item before it, is like "Last updated:"."""
    if len(label) > LOOK_BACK_CHARS or not _BARE_CUE.fullmatch(label) or _NEW_TIME.match(label):
        return False
    moment = re.fullmatch(f"(?P<noise>{MOMENT})", text, re.IGNORECASE)
    return bool(moment and _stamp_end(moment) == len(text))
