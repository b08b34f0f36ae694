"""Patterns for dates, times of day and ages, in the main languages. Match them without regard to case."""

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
DATE = (
    r"(?:(?:\d{4} ?[年년] ?)?\d\d? ?[月월] ?\d\d? ?[日일]"
    r"|(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?/\d\d?/\d{2,4}|\d\d?[-.] ?\d\d?[-.] ?\d{4}|\d\d[-.]\d\d[-.]\d\d"
    rf"|{_DAY}[ -](?:de |of )?{_MONTH}(?:,?[ -](?:de )?{_YEAR})?|{_MONTH} {_YEAR}"
    rf"|{_MONTH} {_DAY}(?![\d:])(?:,? {_YEAR})?)(?!\d))"
)
ZONE_NAME = r"(?:z|utc|gmt|(?-i:[A-Z]{1,3}[SD]T|[ECMPW]E?T))\b"
CLOCK = (
    r"(?:\d\d?(?:[:h時时]\d\d分?(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\b\.?)?| ?[ap]\.?m\b\.?)"
    r"(?: ?(?:uhr|hrs|h)\b)?"
    rf"(?: ?\(?{ZONE_NAME}\)?)?(?: ?[+-][01]\d:?(?:00|30|45))?(?: {_YEAR}\b)?)"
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
# "Il y a 2 heures d'attente" is a wait, and "vor 2 Tagen bezahlen" a term: an age ends its phrase.
_ENDS_PHRASE = (
    r"(?!(?:\.? |(?<= ))(?:\d+ )?"
    r"(?!(?:par|dans|sur|von|in|um|por|en|em|via|\w+iert|ge\w+(?:t|en)|ver\w+t|bearbeitet"
    r"|erstellt|hinzugefügt)\b)(?-i:[a-zà-ÿ]))"
)
HAN = r"[\u3040-\u30ff\u3400-\u9fff]"  # with kana: scripts in which a space ends a phrase
CJK = r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_CJK_POSTED = r"(?:更新|投稿|公開|发布|發佈|發布|发表|發表|编辑|回复|작성|게시|수정|업데이트)"
# 前 and 전 also mean "before": "5月3日前" is a deadline, and "出発の30分前" a term. An age stands by itself.
_CJK_AGO = (
    rf"(?:(?<![\d.~〜-])(?<!{CJK})(?<![月월時时点시] )|(?<=更新|投稿|公開|发布|发表|[布表新]于))"
    r"\d{1,4} ?(?:秒|分钟?|分鐘|時間|小时|小時|日|天|週間|周|[かヶ个]月|초|분|시간|일) ?[前전]"
    rf"(?:(?![^\W\d]| [\uac00-\ud7af])|(?=[にへ에]? ?{_CJK_POSTED}))"
)
AGO = (
    rf"(?:\b{_SPAN} (?:ago|fa|geleden|temu|atrás|назад)(?![^\W\d])"
    rf"|\b(?:il y a|vor|hace|há) (?>{_SPAN}){_ENDS_PHRASE}|{_CJK_AGO}"
    r"|\b(?:just now|moments ago|à l['’]instant|gerade eben)\b)"
)
YESTERDAY = r"(?:yesterday|gestern|ayer|ieri|ontem|gisteren|wczoraj|вчера|昨日|昨天|어제)"
POSTED = r"(?:(?<=posted )|(?<=released )|(?<=published )|(?<=edited )|(?<=committed ))"
_NEAR = (
    r"(?:today|yesterday|(?:this|last) (?:week|month|year)|aujourd['’]hui|hier|heute|gestern|hoy|ayer|oggi"
    r"|ieri|hoje|ontem|vandaag|gisteren|dzisiaj|wczoraj|сегодня|вчера)\b"
)
_PART = rf"(?:{AGO}|{DATE}|{CLOCK}|{_WEEKDAY}|{_NEAR}|1\d{{9}}(?:\d{{3}})?\b)"
MOMENT = rf"{_PART}(?:(?:[ ,@(t–-]|\b(?:at|à|um|a las|alle|às|om|o|в) ){{0,4}}{_PART}\)?){{0,4}}"
TICKING = (
    r"(?:\d+ ?d(?:ays?)?,? )?(?:\d\d?:\d\d:\d\d|\d+ ?h(?:ou)?r?s?,? (?:and )?\d+ ?m(?:in(?:ute)?s?)?"
    r"(?:,? \d+ ?s(?:ec(?:ond)?s?)?)?)\b"
)
