"""Words that mark a price, a measure or a status. They only ever keep a text from being taken for noise."""

import re

MAX_VALUE_CHARS = 60
MIN_HEADLINE_WORDS = 4
MIN_TITLE_WORDS = 3  # as "Ferry pier reopens" has

_CURRENCY = (
    r"[$€£¥￥₹₩₽₺₪฿₴₫₱₦円元원]|\b(?:usd|eur|gbp|chf|cad|aud|jpy|cny|inr|brl|pln|sek|nok|dkk|kr|zł|kč)\b"
)
_TROUBLE = (
    r"outages?|degraded|disrupt\w+|incidents?|maintenance|unavailable|offline|down|suspended|delay\w*"
    r"|interrupt\w+|closures?|evacuat\w+|emergency|diverted"
    r"|closed|cancell?ed|sold out|out of stock|fail\w*|panne|indisponible|fermée?|épuisée?|störung|wartung"
    r"|geschlossen|ausverkauft|cerrad[oa]|agotad[oa]|chius[oa]|esaurit[oa]|fechad[oa]|esgotad[oa]|storing"
    r"|gesloten|uitverkocht|awaria"
)
_STATUS = (
    rf"{_TROUBLE}|up|ok|yes|no|not|none|on|off|true|false|open\w*|online|operational|available|in stock|stock"
    r"|(?:in)?active|(?:en|dis)abled|(?:un)?healthy|(?:un)?supported|included|pending|approved|rejected|pass\w*"
    r"|resolved|ongoing|investigating|running|stopped|paused|normal|low|moderate|high|critical|full|free"
    r"|red|amber|yellow|green|warning|alert|error|beta|deprecated|waitlist|soon|status"
    r"|oui|non|ouverte?|disponible|gratuit|ja|nein|nicht|offen|geöffnet|verfügbar|lieferbar|sí|abiert[oa]"
    r"|apert[oa]|disponibile|sim|não|abert[oa]|disponível|nee|niet|beschikbaar|tak|nie|dostępn\w+|да|нет"
)
_UNITS = (
    r"price|from|only|now|per|an?|each|mo|month(?:ly)?|yr|year(?:ly)?|day|hour|user|seat|partial|major|minor"
    r"|performance|version|v|[kmgt]i?b|ms|k[gm]|[ap]m|prix|par|mois|preis|ab|monat|precio|mes"
)

# Those that are too long to be taken for the symbol of a unit, by their stems.
_MEASURES = (
    r"euro|dol+ar|dólar|pound|pence|cent|fran[ck]|k[ro]o?r?[ou]n|forint|z[lł]ot|peso|rea(?:l|is)$|rup|lir[ae]"
    r"|yuan|руб|грив|грн|лев|тенге|dinar|dirham|ri[ny]|shekel|baht|đồng|cost|pri[cxsj]|pre[icçz]|[cц][eе][nн]"
    r"|hinta|fiyat|harga|(?:kilo|[mc][ei][ln][lt]i|zenti)?(?:m[eè]t(?:er|r)|lit(?:er|r)|gram)|kilo|mile|feet"
    r"|inch|ton|degr|grad|pe?r[oc]|knot|watt|volt|acre|he[ck]tar|метр|level|pegel|nive|height|depth|temp"
    r"|sto[ck]|lager|left|seat|version|score|goal|case|death|dead|injur|affect|customer"
    r"|[万千]?[円元원]|[米度個个台席円点位級级]|[厘毫公][米里斤]|メートル|センチ|キロ|.*(?:価|价|價|가격|在庫|库存|残|水位)"
)
_WIDE = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")  # scripts without spaces between words
# These are tried on text in lower case, which is several times quicker than ignoring case.
_MEASURE = re.compile(rf"{_MEASURES}|(?:{_STATUS}|[^\W\d\u3040-\ud7af]{{1,3}})$")
_PRICE = re.compile(rf"(?:{_CURRENCY})\s?\d|\d\s?(?:{_CURRENCY})")
_ALARM = re.compile(rf"\b(?:{_TROUBLE}|deadline|postponed|recall(?:ed)?)\b")
_STATE = re.compile(rf"\d|{_CURRENCY}|\b(?:{_STATUS})\b|[✓✔✗✘✅❌⚠🔴🟠🟡🟢]")
_VALUE = re.compile(rf"(?:[\W\d]|{_CURRENCY}|(?:{_STATUS}|{_UNITS})(?![^\W\d]))++")


def has_price(text: str) -> bool:
    return bool(_PRICE.search(text.lower()))


def has_trouble(text: str) -> bool:
    return bool(_ALARM.search(text.lower()))


def has_price_or_trouble(text: str) -> bool:
    """Whether it names a price or some trouble, which counts even in a menu or a footer."""
    return bool(_PRICE.search(text.lower()) or _ALARM.search(text.lower()))


def has_number_or_status(text: str) -> bool:
    """Whether it holds a number or a word of status."""
    return bool(_STATE.search(text.lower()))


def is_measure(word: str) -> bool:
    """Whether a figure beside this word is a price, a measurement or a stock. A short word may be a unit."""
    return bool(_MEASURE.match(word.lower()))


def word_count(text: str) -> int:
    """In a script without spaces, a word is taken to have two and a half characters."""
    return text.count(" ") + 1 if text.isascii() else text.count(" ") + 1 + len(_WIDE.findall(text)) * 2 // 5


def is_title(text: str) -> bool:
    """Whether it is longer than most names of teams, places and products."""
    return word_count(text) >= MIN_TITLE_WORDS


def is_headline(text: str) -> bool:
    """Whether it is too long for a menu's entry, a tag or a name."""
    return word_count(text) >= MIN_HEADLINE_WORDS


def is_plain_title(text: str) -> bool:
    """Whether it is a title without markup, like "Closed today:", "CLOSED" or "[closed]"."""
    if not 0 < len(text) <= 2 * MAX_VALUE_CHARS:
        return False
    is_word = not any(map(str.isdigit, text)) and any(map(str.isalpha, text))
    is_marked = text.endswith((":", "：")) or text[0] + text[-1] in ("[]", "==", "**")
    return is_marked or (is_word and (text.isupper() or is_value(text)))


def is_value(text: str) -> bool:
    """Whether it is a bare value, like "$10 a month" or "Sold out", that means little without a label."""
    return len(text) <= MAX_VALUE_CHARS and (text[:1].isdigit() or bool(_VALUE.fullmatch(text.lower())))
