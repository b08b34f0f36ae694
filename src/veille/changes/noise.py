"""Mask text that changes while the content does not, such as "Updated 5 minutes ago".

Each rule needs a cue in the words nearby: a date by itself is never noise.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from veille.readers.items import Ignored, Item
from veille.readers.links import TRACKING

MASK = "…"
BUILD_ID = "build id"
LOOK_BACK_CHARS = 40
MAX_STAMP_CHARS = 100  # a longer text is prose, where "ten years ago" is a fact

# Whole names and their short forms: "25 listings" and "3 outages" only start like a month.
_MONTH = (
    r"(?:jan(?:uar[yi]?|v(?:ier)?|eiro)?|ene(?:ro)?|gen(?:naio)?|sty(?:cz\w{2,3})?"
    r"|feb(?:r(?:uar[yi]?|ero)?|braio)?|f[eé]v(?:r(?:ier)?|ereiro)?|lut(?:y|ego)?"
    r"|mar(?:ch|s|[zç]o|ca|zec|ts)?|märz?|maa(?:rt)?|a[pbv]r(?:ile?)?|kwi(?:e\w{3,4})?"
    r"|ma[yi]o?|mag(?:gio)?|mei|maja?|jun(?:[ei]|[ih]o)?|juin|giu(?:gno)?|cze(?:rw\w{2,3})?"
    r"|jul(?:[yi]|[ih]o)?|juil(?:l|let)?|lug(?:lio)?|lip(?:ca|iec)?|aug(?:ust(?:us|i)?)?|août?|ago(?:sto)?"
    r"|sie(?:rp\w{3})?|(?:sept?|sett?|nov|d[eéi]c|dez)(?:i?emb(?:er|r[eo]))?|wrz(?:e\w{4})?"
    r"|(?:o[ckt]t|out)(?:[ou]b(?:er|r[eo]))?|paź\w{0,9}|lis(?:topada?)?|gru(?:d\w{3,4})?"
    r"|(?:янв|фев|мар|апр|ма[йя]|июн|июл|авг|сен|окт|ноя|дек)[^\W\d]{0,7})(?![^\W\d])\.?"
)
_YEAR = r"(?:19|20)\d\d"
_WEEKDAY = (
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|(?:lun|mar|mercre|jeu|vendre|same)di"
    r"|dimanche|(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch|lunes|martes|miércoles|jueves|viernes|sábado"
    r"|domingo)\b\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th|er|\.)?"
_DATE = (
    r"(?:(?:\d{4} ?[年년] ?)?\d\d? ?[月월] ?\d\d? ?[日일]"
    r"|(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?/\d\d?/\d{2,4}|\d\d?[-.] ?\d\d?[-.] ?\d{4}|\d\d[-.]\d\d[-.]\d\d"
    rf"|{_DAY}[ -](?:de |of )?{_MONTH}(?:,?[ -](?:de )?{_YEAR})?|{_MONTH} {_YEAR}"
    rf"|{_MONTH} {_DAY}(?![\d:])(?:,? {_YEAR})?)(?!\d))"
)
_ZONE_NAME = r"(?:z|utc|gmt|(?-i:[A-Z]{1,3}[SD]T|[ECMPW]E?T))\b"
_CLOCK = (
    r"(?:\d\d?(?:[:h時时]\d\d分?(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\b\.?)?| ?[ap]\.?m\b\.?)"
    r"(?: ?(?:uhr|hrs|h)\b)?"
    rf"(?: ?\(?{_ZONE_NAME}\)?)?(?: ?[+-][01]\d:?(?:00|30|45))?(?: {_YEAR}\b)?)"
)
_SHORT = r"s|m|h|d|w|mo|secs?|mins?|hrs?"
_UNIT = (
    r"(?:second|minut|hour|day|week|month|year|heure|jour|semaine|mois|sekund|stunde|tag|woche|monat|jahr"
    r"|segundo|hora|d[ií]a|semana|mes|mês|año|ano|giorn|settiman|dag|maand|jaar|godzin|dni|tygod|miesi"
    r"|секунд|минут|час|дн|недел|месяц)[^\W\d]{0,3}"
    rf"|ans?|or[ae]|ann[oi]|uur|weken|yrs?|y|{_SHORT}"
)
_COUNT = (
    r"(?:\d{1,4} ?|(?:an?|one|two|three|a few|several|une?|quelques|eine[mr]|wenigen|un[ao]s?|uma?|een) )"
)
_ROUGHLY = r"(?:(?:about|over|almost|less than|more than|environ|plus d[e'’]|etwa|über|más de) ?)?"
_SPAN = rf"{_ROUGHLY}(?:{_COUNT}(?:{_UNIT})\b\.?(?:,? (?:and )?(?=\d))?){{1,4}}"
_AGO = (
    rf"(?:\b{_SPAN} (?:ago|fa|geleden|temu|atrás|назад)(?![^\W\d])|\b(?:il y a|vor|hace|há) {_SPAN}"
    r"|\d{1,4} ?(?:秒|分钟?|分鐘|時間|小时|小時|日|天|週間|周|[かヶ个]月|초|분|시간|일) ?[前전]"
    r"(?!まで|から|より|까지|부터)"  # "until 3 days before" is a term, and no age
    r"|\b(?:just now|moments ago|à l['’]instant|gerade eben)\b)"
)
_NEAR = (
    r"(?:today|yesterday|(?:this|last) (?:week|month|year)|aujourd['’]hui|hier|heute|gestern|hoy|ayer|oggi"
    r"|ieri|hoje|ontem|vandaag|gisteren|dzisiaj|wczoraj|сегодня|вчера)\b"
)
_PART = rf"(?:{_AGO}|{_DATE}|{_CLOCK}|{_WEEKDAY}|{_NEAR}|1\d{{9}}(?:\d{{3}})?\b)"
_MOMENT = rf"{_PART}(?:(?:[ ,@(t–-]|\b(?:at|à|um|a las|alle|às|om|o|в) ){{0,4}}{_PART}\)?){{0,4}}"
_TICKING = (
    r"(?:\d+ ?d(?:ays?)?,? )?(?:\d\d?:\d\d:\d\d|\d+ ?h(?:ou)?r?s?,? (?:and )?\d+ ?m(?:in(?:ute)?s?)?"
    r"(?:,? \d+ ?s(?:ec(?:ond)?s?)?)?)\b"
)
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
    r"|zaktualizowano|uppdaterad|обновлено|последнее обновление)|更新(?:日時|日期|时间|時間|日|于)?|업데이트)"
)
_DATA_WORDS = (
    r"\b(?:data|information|reported|current|accurate|correct|figures|status|conditions|rates|prices|close)"
)
_PLANNED = re.compile(
    r"\b(?:will|be|next|effective|due|scheduled|planned|deadline|valid|appl(?:y|ies)|sera|prochaine|wird"
    r"|nächste|próxima|será|prossimo|volgende|następna)\b[^.|]*$|\bnew $|次回|下次",
    re.IGNORECASE,
)
_ZONE = re.compile(r"(?:server|local) ", re.IGNORECASE)
_EVENT = re.compile(
    r"(?:\d|\d ?[ap]\.?m\.?)[ (]*$"
    r"|\b(?:start|begin|end|clos|open|depart|arriv|kick|expir|launch)\w*[^.|]{0,12}$",
    re.IGNORECASE,
)
_RESCHEDULED = re.compile(r"\w (?:date|time) $|\b(?:departure|arrival|eta|delivery) $", re.IGNORECASE)
_NEW_TIME = re.compile(r"updated (?:date|time)\b", re.IGNORECASE)
_RESTATED = re.compile(rf"\(|(?<![a-z]){_ZONE_NAME}", re.IGNORECASE)
_RELEASE = re.compile(r"v?\d+\.\d.*|\d{1,6}\.?", re.IGNORECASE)
_GOES_ON = re.compile(
    r" (?!(?:by|at|in|on|and|from|via|with|for|every|local|eastern|pacific|utc|gmt)\b)[a-z]{2}"
)
_THRESHOLD = re.compile(r"\b(?:than|over|under|least|most|up to) \d+ (?:hour|day|week|month)", re.IGNORECASE)
_QUIET_DAY = re.compile(
    r"no (?:incidents|downtime|notices|maintenance) (?:reported|recorded)[a-z ]{0,12}\.?", re.I
)
_YEARS = re.compile(r"year|\bans?$|jahr|año|\bann?[oi]|jaar", re.IGNORECASE)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_BARE_CUE = re.compile(rf"{_UPDATED}{_JOIN}", re.IGNORECASE)


def _is_past(match: re.Match[str]) -> bool:
    start = match.start()
    return not _PLANNED.search(match.string[max(start - LOOK_BACK_CHARS, 0) : start])


def _stamp_end(match: re.Match[str]) -> int:
    """Where a timestamp ends. A second date or time is news, unless it repeats the first in another zone."""
    start, end = match.span("noise")
    for part in (_DATE, _CLOCK):
        found = list(re.compile(part, re.IGNORECASE).finditer(match.string, start, end))
        if len(found) > 1 and not _RESTATED.search(match.string, found[0].end(), end):
            end = found[1].start()
    return end


def _is_stamp(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - LOOK_BACK_CHARS, 0) : match.start()]
    # "Exam date updated: 3 May", "Updated time: 10:45" and "Updated: 3 May is the last day" give the new one.
    is_news = _RESCHEDULED.search(before) or _NEW_TIME.match(match[0])
    is_news = is_news or _GOES_ON.match(match.string, _stamp_end(match))
    if is_news and match[0].lower().startswith("updated") and not before.lower().endswith("last "):
        return False
    # In "starts at 02:00 server time on 3 May", the cue only names a time zone.
    return _is_past(match) and not (_ZONE.match(match[0]) and _EVENT.search(before))


def _is_age(match: re.Match[str]) -> bool:
    is_prose = len(match.string) > MAX_STAMP_CHARS or match.string.endswith(".")
    # "Orders placed more than 30 days ago" states a rule.
    is_rule = _THRESHOLD.search(match.string, max(match.start() - len("least "), 0), match.end())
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
        r"|stand|aggiorn|bijgew|gewijz|uppdat|обновл|更新|업데이트",
        rf"{_UPDATED}(?P<noise>{_JOIN}{_MOMENT}{_EDITOR})",
        _is_stamp,
        _stamp_end,
    ),
    NoiseRule(
        "as-of time",
        r"as of|as at",
        rf"(?:{_DATA_WORDS}\W{{1,3}}as (?:of|at)|(?:^|[(|] ?)as (?:of|at)(?={_JOIN}{_MOMENT}[ .]*(?:$|[)|]))"
        rf"|\bas (?:of|at)(?=.{{0,40}}\d:\d\d))(?P<noise>{_JOIN}{_MOMENT})(?!.{{0,80}}\bwill\b)",
        _is_past,
        _stamp_end,
    ),
    NoiseRule("as-of time", r"現在|时点|時点", rf"(?P<noise>(?:{_DATE} ?)?{_CLOCK}) ?(?:現在|时点|時点)"),
    NoiseRule("issue time", r"issued", rf"^issued(?=.{{0,40}}\d:\d\d)(?P<noise>{_JOIN}{_MOMENT})\.?$"),
    NoiseRule(
        "countdown",
        r"order in|order within|ends in|starts in|closes in|expires in|left|remaining",
        r"(?:\b(?:order (?:within|in the next)|(?:ends|starts|closes|expires) in):? "
        r"|^(?=.*(?:left|remaining)$))"
        rf"(?P<noise>{_TICKING})(?!.*\.$)",
    ),
    NoiseRule(
        "captcha",
        r"\+ ?\d",
        r"\b(?:what is|combien font|was ist|cuánto es|captcha:?) (?P<noise>\d\d? ?\+ ?\d\d?) ?[?=]",
    ),
    NoiseRule(
        "relative time",
        r"ago(?![a-z])| fa\b|geleden|temu|atrás|назад|il y a|vor |hace |há |前|전"
        r"|just now|instant|gerade|yesterday",
        rf"(?P<noise>{_AGO}|(?:^|(?<=[|·•] ))yesterday(?=$| [|·•]))",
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
        BUILD_ID,
        r"build|deploy",
        r"\b(?:(?:build|deploy(?:ment)?)[ _-]?id|build hash"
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
    text = " ".join((text if text.isascii() else _INVISIBLE.sub("", text)).split())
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
        if (
            at
            and _QUIET_DAY.fullmatch(item.text)
            and re.fullmatch(_MOMENT, items[at - 1].text, re.IGNORECASE)
        ):
            quiet |= {at - 1, at}
            found.append(Ignored(f"{items[at - 1].text}: {item.text}", "quiet day"))
    return [item for at, item in enumerate(items) if at not in quiet] if quiet else items


def is_time_of(label: str, text: str) -> bool:
    """Whether `text` is only a time, and `label`, the item before it, is like "Last updated:"."""
    if len(label) > LOOK_BACK_CHARS or not _BARE_CUE.fullmatch(label) or _NEW_TIME.match(label):
        return False
    moment = re.fullmatch(f"(?P<noise>{_MOMENT})", text, re.IGNORECASE)
    return bool(moment and _stamp_end(moment) == len(text))
