"""Part a paragraph into the statements that it makes, and say which of them need no other."""

import re

from veille.recall.ledger import framing, vocabulary
from veille.recall.ledger.claims import EVENTS, MAX_ITEM_CHARS, STATUS, Claim, claim
from veille.recall.ledger.words import meanings

MIN_TERMS = 3

# A stop after a capital, a day's number or an abbreviation ends no sentence.
_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\.[a-z]\.)(?<!\b(?:Mr|Ms|Dr|St|No|vs|ca)\.)(?<!\b(?:Mrs|Inc|Ltd)\.)"
    r"(?<!\b(?:am|om) \d\.)(?<!\b(?:am|om) \d\d\.)\s+(?=\S)|(?<=[。！？])\s*(?=\S)"
)
_JOINT = re.compile(r"[,;]? (?:and|while|et|und|y|oraz|и) |[,;] |[，；]")
_LEANING, _CONNECTIVES = (frozenset(each.split()) for each in (vocabulary.LEANING, vocabulary.CONNECTIVES))
_COMMON = STATUS | EVENTS | meanings(f"{vocabulary.FIELDS} {vocabulary.ANY_SUBJECT} {vocabulary.CHATTER}")
_DEEDS = (EVENTS | meanings("increase decrease")) - meanings("say")  # a remark is about what came before


def split(text: str) -> list[str]:
    """The sentences. One that is brief or points back stays with the one before it."""
    if len(text) > MAX_ITEM_CHARS:
        return [text]
    parts: list[str] = []
    for sentence in _END.split(text):
        if parts and (_is_open(parts[-1]) or _leans(claim(sentence))):
            parts[-1] = join([parts[-1], sentence])
        else:
            parts.append(sentence)
    return parts


def join(sentences: list[str]) -> str:
    return "".join(each if each.endswith(tuple("。！？")) else f"{each} " for each in sentences).rstrip()


def clauses(sentence: str) -> list[str]:
    """The statements that "and" or commas have strung together, if each needs no other."""
    parts = _JOINT.split(sentence) if len(sentence) <= MAX_ITEM_CHARS else []
    return parts if parts[1:] and all(is_complete(claim(part)) for part in parts) else [sentence]


def is_complete(sentence: Claim) -> bool:
    """Whether it opens with who did what, as "Acme cut prices" does and "Delivery is free" does not."""
    words = [word for word in sentence.words if word.text not in _CONNECTIVES]
    if len(sentence.terms) < MIN_TERMS or _leans(sentence):
        return False
    first = words[0]
    if not first.meaning:
        return (
            words[1].is_name and words[1].text.upper() not in sentence.text
        )  # "The Pro plan", not "The API"
    if first.meaning in _COMMON or first.text.endswith(("ed", "ing", "ers")):
        return False
    deeds = (word for word in words[1:4] if word.meaning)
    return any(word.meaning in _DEEDS or word.text.endswith("ed") for word in deeds)


def _leans(sentence: Claim) -> bool:
    if sentence.literal or sentence.text[0].islower():
        return True
    if framing.is_idle(sentence) and sentence.words[0].text not in ("it", "they"):
        return False
    points_back = any(word.text in _LEANING for word in sentence.words[:2])
    return points_back or len(sentence.terms) < 2 or framing.is_field(sentence)


def _is_open(text: str) -> bool:
    """Whether a bracket, a quotation or some markup runs on past its end."""
    unpaired = any(text.count(mark) % 2 for mark in ("**", "*", "`", '"', "~~"))
    return unpaired or any(
        text.count(left) > text.count(right) for left, right in ("()", "[]", "“”", "«»", "「」")
    )
