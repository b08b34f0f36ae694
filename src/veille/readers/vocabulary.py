"""Words that mark a price or a status. Text that holds one is never ignored as page furniture."""

import re

MAX_VALUE_CHARS = 60

_CURRENCY = r"[$€£¥₹₩₽₺₪฿円元]|\b(?:usd|eur|gbp|chf|cad|aud|jpy|cny|inr|brl|pln|sek|nok|dkk|kr|zł|kč)\b"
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

_PRICE = re.compile(rf"(?:{_CURRENCY})\s?\d|\d\s?(?:{_CURRENCY})", re.IGNORECASE)
_ALARM = re.compile(rf"\b(?:{_TROUBLE}|deadline|postponed|recall(?:ed)?)\b", re.IGNORECASE)
_STATE = re.compile(rf"\d|{_CURRENCY}|\b(?:{_STATUS})\b|[✓✔✗✘✅❌⚠🔴🟠🟡🟢]", re.IGNORECASE)
_VALUE = re.compile(rf"(?:[\W\d]|{_CURRENCY}|(?:{_STATUS}|{_UNITS})(?![^\W\d]))++", re.IGNORECASE)


def has_price(text: str) -> bool:
    return bool(_PRICE.search(text))


def has_price_or_trouble(text: str) -> bool:
    """Whether it names a price or some trouble, which counts even in a menu or a footer."""
    return bool(_PRICE.search(text) or _ALARM.search(text))


def has_number_or_status(text: str) -> bool:
    """Whether it holds a number or a word of status."""
    return bool(_STATE.search(text))


def is_plain_title(text: str) -> bool:
    """Whether it is a title without markup, like "Closed today:", "CLOSED" or "[closed]"."""
    if not 0 < len(text) <= 2 * MAX_VALUE_CHARS:
        return False
    is_word = not any(map(str.isdigit, text)) and any(map(str.isalpha, text))
    is_marked = text.endswith((":", "：")) or text[0] + text[-1] in ("[]", "==", "**")
    return is_marked or (is_word and (text.isupper() or is_value(text)))


def is_value(text: str) -> bool:
    """Whether it is a bare value, like "$10 a month" or "Sold out", that means little without a label."""
    return len(text) <= MAX_VALUE_CHARS and (text[:1].isdigit() or bool(_VALUE.fullmatch(text)))
