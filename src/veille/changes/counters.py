"""Mask counts of views, likes and the like, which grow while the content stays the same."""

import re

from veille.changes.noise import NoiseRule, any_hint
from veille.readers.items import Ignored

_NUMBER = r"\d[\d,.]{0,12}[km]?"
_NOUNS = (
    r"views?|vues|aufrufe|visitas|stars|forks?|watchers|watching|reactions?|likes?|comments?|commentaires?"
    r"|kommentare?|comentarios?|downloads|pulls|followers?|applicants?|shares(?= [|·•])|upvotes?|retweets?"
)
# A counter stands alone, or between separators. In a sentence or a table's cell a number is a fact.
_START, _END = r"(?:^|(?<=[·•] ))", r"(?=$| [·•])"
_ROUND = re.compile(r"[\d,.]*00|\d|\d[05]|\d50|(?:\d*0|[125])[km]", re.IGNORECASE)
_SOLD_BY_THE_NUMBER = re.compile(r"download|pull|view", re.IGNORECASE)
_RATING = re.compile(r"(?:\d(?:[.,]\d\d?)?|10)")


def _is_counter(match: re.Match[str]) -> bool:
    """False for "500 downloads" in a price plan (a round number) and for a hotel's "4 stars" (a rating)."""
    number = found[0] if (found := re.search(_NUMBER, match[0], re.IGNORECASE)) else ""
    if "viewing" in match[0].lower():
        return True
    if "stars" in match[0].lower():
        return not _RATING.fullmatch(number)
    return not (_SOLD_BY_THE_NUMBER.search(match[0]) and _ROUND.fullmatch(number))


COUNTER_RULES = (
    NoiseRule(
        "counter",
        r"views|visitor|aufrufe|アクセス数|閲覧数|浏览|瀏覽|阅读|点击|조회",
        r"(?:\b(?:visitor (?:number|no\.|#)|post views|seitenaufrufe)|(?:^|(?<=[|·•] ))page views|アクセス数"
        r"|閲覧数|(?:浏览|瀏覽|阅读|点击)(?:次数|次數|量|数)|조회 ?수)"
        r"[ :：]{0,3}(?P<noise>\d[\d,.]*)",
        _is_counter,
    ),
    NoiseRule(
        "counter",
        r"view|looking|helpful|vues|aufr|aufger|sehen|reacted",
        rf"(?P<noise>(?<![\d,.]){_NUMBER}(?: out of \d+)?) (?:(?:views|vues|aufrufe)(?=$| [|·•])"
        r"|(?:people|others) (?:are )?(?:viewing|looking at) this|(?:people )?found this (?:article )?helpful"
        r"|people reacted$|mal aufgerufen|personen sehen sich)",
        _is_counter,
    ),
    NoiseRule("counter", r"役に立", r"(?P<noise>(?<!\d)\d+人中\d+人)がこの記事が役に立"),
    NoiseRule(
        "counter",
        r"view|vues|aufrufe|visitas|star|fork|watch|reaction|like|comm?ent|komm?ent|download|pull|follow"
        r"|applicant|share|upvote|tweet|facebook|👍|👎|❤|🎉|🚀|👀|😄",
        rf"{_START}(?P<noise>{_NUMBER} (?:{_NOUNS})|no comments|(?:{_NOUNS}|star|facebook):? \(?{_NUMBER}\)?"
        rf"|(?:[👍👎❤🎉🚀👀😄]\ufe0f? ?\d+ ?)+){_END}",
        _is_counter,
    ),
)
_ANY_COUNTER_HINT = any_hint(COUNTER_RULES)


def mask_counters(text: str, found: list[Ignored]) -> str:
    """The text without its counters, which are added to `found`."""
    if _ANY_COUNTER_HINT.search(lowered := text.lower()):
        for rule in COUNTER_RULES:
            if rule.hint.search(lowered):
                text = rule.apply(text, found)
    return text
