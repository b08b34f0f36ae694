"""Tell which shown address a model meant by one that it miswrote. Addresses are given as their keys."""

import re
from collections.abc import Iterable

MIN_SLUG_WORDS = 3
MIN_HEADLINE_WORDS = 4
MAX_TYPOS = 2

_ID = re.compile(r"[0-9]{5}")
_DIGITS = re.compile(r"[0-9]+")
_WORDS = re.compile(r"[^\W_]+")
_FILE_ENDING = re.compile(r"\.[a-z]{3,5}")


def meant_by(key: str, shown: Iterable[str]) -> str | None:
    """The one shown key that this is a near miss of. None if there are none, or several."""
    site, path, query = _parts(key)
    if not path:  # the front page is no article
        return None
    near = []
    for each in shown:
        if each.startswith(f"{site}/"):
            _, own_path, own_query = _parts(each)
            if own_path == path:
                is_near = query <= own_query or _only_adds_trivia(query, own_query, path)
            else:
                is_near = query <= own_query and (_is_cut_from(path, own_path) or _has_typo(path, own_path))
            near += [each] if is_near else []
    return near[0] if len(near) == 1 else None


def _parts(key: str) -> tuple[str, str, set[str]]:
    """Its site, its path and the parameters of its query, in lower case."""
    address, _, query = key.lower().partition("?")
    site, _, path = address.partition("/")
    return site, path, set(filter(None, query.split("&")))


def _only_adds_trivia(query: set[str], own: set[str], path: str) -> bool:
    """Where the path names no article, as in `/item?id=7`, a number in the query may name one."""
    return own < query and (_names_article(path) or not _DIGITS.search("".join(query - own)))


def _names_article(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(_ID.search(name)) or len(_WORDS.findall(name)) >= MIN_SLUG_WORDS


def _is_cut_from(path: str, whole: str) -> bool:
    """Never inside a number, and never back to a section."""
    if not whole.startswith(path):
        return False
    lost = whole[len(path) :]
    if "/" in lost:  # /12345/its-title
        return lost.rfind("/") == 0 and bool(_ID.search(path.rpartition("/")[2]))
    words = _WORDS.findall(path.rpartition("/")[2])
    if re.match(r"[-_][^\W\d]", lost) and sum(map(str.isalpha, words)) < MIN_HEADLINE_WORDS:
        return bool(_ID.fullmatch("".join(words)[-5:]))  # /phone-17-pro is not /phone-17-pro-max
    is_in_number = path[-1].isdigit() and bool(re.match(r"[.-]?[0-9]", lost))
    return not is_in_number and bool(_names_article(path) or _FILE_ENDING.fullmatch(lost))


def _has_typo(path: str, right: str) -> bool:
    """In a slug's words or hyphens. Other digits make another article, and so does "iraq" for "iran"."""
    from rapidfuzz.distance import OSA

    if OSA.distance(path, right, score_cutoff=MAX_TYPOS) > MAX_TYPOS:
        return False
    words, right_words = _WORDS.findall(path), _WORDS.findall(right)
    has_slug = any(len(_WORDS.findall(part)) >= MIN_SLUG_WORDS for part in right.split("/"))
    if not has_slug or _DIGITS.findall(path) != _DIGITS.findall(right):
        return False
    if len(words) != len(right_words):
        return "".join(words) == "".join(right_words)

    def is_slip(word: str, meant: str) -> bool:
        shortest = 5 if len(word) == len(meant) and sorted(word) != sorted(meant) else 4
        return meant.isalpha() and len(meant) >= shortest and OSA.distance(word, meant) == 1

    return all(word == meant or is_slip(word, meant) for word, meant in zip(words, right_words, strict=True))
