"""Find the report when a model writes it beside a note, and ends with "Saved." or with nothing.

Text beside a note is a draft, unless it is only an aside about the model's own work. Where that is in
doubt the text counts, since a needless line costs less than a lost report.
"""

import re

from veille.think.reply import is_silent

MAX_ASIDE_CHARS = 200
MAX_ACKNOWLEDGEMENT_WORDS = 6

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？])|\n")
_WORD = re.compile(r"[\u2e80-\ud7ff]{1,3}|[^\W\u2e80-\ud7ff]+")
_OPENING = r"^\W*(?:(?:ok|okay|alright|good|great|done|now|first|next|so|and)\W+)*"
_PLAN = re.compile(
    rf"""
    {_OPENING}(?:let\ me|let's|I'll|I\ will|I'm\ going\ to|I\ am\ going\ to|I\ need\ to|I\ should)\b
    .*\b(?:sav|note|jot|record|stor|updat|remember|writ|keep|set|mark|log|track|add|persist|check|look|do\b)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_KEPT = r"(?:sav|not|stor|record|updat|remember|logg)"
_BOOKKEEPING = re.compile(
    rf"""
    {_OPENING}I(?:'ve|'m|\ have|\ am)?\ (?:also\ |now\ |just\ )?{_KEPT}(?:ed|ing)\b
    | {_OPENING}{_KEPT}(?:ed|ing)\ (?:the|this|that|these|it|my|a\ note|state|current|for)\b
    | {_OPENING}(?:{_KEPT}(?:ed|ing)\b.*\b(?:notepad|memory|notes?|next\ (?:run|time)))\W*$
    | {_OPENING}(?:the\ |my\ )?(?:notepad|notes?|memory|state)\ (?:is\ |was\ |has\ been\ |now\ )*{_KEPT}ed\b
    | \b(?:is|was|been)\ (?:saved|noted|stored)(?:\ for\ .*)?\W*$
    | \b{_KEPT}ed\b.*\b(?:in|to)\ (?:the|my)\ notepad\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SAVED_ABROAD = re.compile(
    "enregistré|sauvegardé|noté|gespeichert|notiert|guardad|anotad|salvat|salvo|opgeslagen|zapisan|сохран"
    "|保存|记录|記録|저장",
    re.IGNORECASE,
)
_FACT = re.compile(r"\d|://")
# These make an aside only of a sentence that has no figure in it.
_NO_NEWS = re.compile(
    rf"""
    {_OPENING}(?:ok|okay|(?:all\ )?(?:done|set)|{_KEPT}(?:ed|ing)(?:\ successfully)?|got\ it)\W*$
    | {_OPENING}(?:there\ (?:is|are)\ )?(?:nothing\ (?:new|else|more|further|to|(?:has\ )?changed)
        | no\ (?:\w+\ )?(?:changes?|news|updates?)|no\ new)\b(?!.*\b(?:but|except|although)\b)
    | \b(?:report|summary)\b.*\babove\W*$ | \bsee\ above\b
    | \bje\ (?:vais|note|l?'?enregistre|sauvegarde)\b | \bich\ (?:speichere|notiere|merke)\b
    | \b(?:voy\ a|déjame|vou)\ (?:guardar|anotar|salvar) | 我来|让我|保存します|記録します
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Drafts:
    """What the model has written in turns that only stored something."""

    def __init__(self) -> None:
        self.text = ""
        self.said_silent = False
        self._was_planning = False

    def add(self, answer: str) -> None:
        if is_silent(answer):
            self.said_silent = True
        elif _has_news(answer) and not (self.text and _is_acknowledgement(answer)):
            self._was_planning = any(_PLAN.search(sentence) for sentence in _sentences(answer))
            answer = _without_closing_aside(answer)
            self.text = answer if _repeats(answer, self.text) else _joined(self.text, answer)

    def final(self, last: str) -> str:
        """The model's answer, given the text of its last turn."""
        if not self.text:
            return "[SILENT]" if self.said_silent and not _has_news(last) else last
        if is_silent(last) or not _has_news(last):
            return self.text
        if _is_acknowledgement(last) and not _is_acknowledgement(self.text):
            return self.text
        return last if self._is_replaced_by(last) else _joined(self.text, last)

    def _is_replaced_by(self, last: str) -> bool:
        """Whether the last text is a report in its own right, and no postscript."""
        if _FACT.search(self.text) and not _FACT.search(last):
            return False
        return len(last) * 2 >= len(self.text) or (self._was_planning and bool(_FACT.search(last)))


def _sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text.replace("’", "'")) if _WORD.search(each)]


def _has_news(text: str) -> bool:
    return not all(_is_aside(sentence) for sentence in _sentences(text))


def _is_aside(sentence: str) -> bool:
    if len(sentence) > MAX_ASIDE_CHARS or "://" in sentence or re.search(r": \w", sentence):
        return False
    return _is_about_own_work(sentence) or bool(_NO_NEWS.search(sentence) and not _FACT.search(sentence))


def _is_about_own_work(sentence: str) -> bool:
    return bool(_PLAN.search(sentence) or _BOOKKEEPING.search(sentence))


def _is_acknowledgement(text: str) -> bool:
    """One word, as "Saved." is in any language, or a few of which one is known to mean that."""
    most = MAX_ACKNOWLEDGEMENT_WORDS if _SAVED_ABROAD.search(text) else 1
    return len(_WORD.findall(text)) <= most and not _FACT.search(text)


def _without_closing_aside(text: str) -> str:
    last = _sentences(text)[-1]
    if _is_aside(last) and _is_about_own_work(last) and not _FACT.search(last):
        return text[: text.replace("’", "'").rindex(last)].rstrip()
    return text


def _repeats(text: str, earlier: str) -> bool:
    """Whether `text` has every word of `earlier`."""
    return set(_WORD.findall(earlier.casefold())) <= set(_WORD.findall(text.casefold()))


def _joined(first: str, second: str) -> str:
    return first if _repeats(first, second) else f"{first}\n\n{second}"
