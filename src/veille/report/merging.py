"""Tell a merged report from a remark such as "I have merged the reports.", by what it keeps of the parts."""

from collections.abc import Sequence

from veille.think.marks import MARKS, marks_in
from veille.util.words import words_of

STEM_CHARS = 3  # so that a word counts in any of its forms
MIN_SHARE_FROM_PARTS = 1 / 2  # of the merge's words
MIN_SHARE_OF_A_PART = 1 / 4  # a job may ask for a short report, and a merge may choose


def is_merge_of(parts: Sequence[str], merged: str) -> bool:
    """Whether it is made of the parts' words, has enough of them, and cites what most parts cite."""
    stems, links = _stems_and_links(merged)
    stems_of_parts, links_of_parts = zip(*map(_stems_and_links, parts), strict=True)
    kept = len(stems & set().union(*stems_of_parts))
    linked = [each for each in links_of_parts if each]
    return (
        kept >= len(stems) * MIN_SHARE_FROM_PARTS
        and kept >= max(map(len, stems_of_parts)) * MIN_SHARE_OF_A_PART
        and (not linked or sum(bool(each & links) for each in linked) > len(linked) / 2)
    )


def _stems_and_links(text: str) -> tuple[set[str], set[str]]:
    from veille.deliver.markup import BARE_LINK  # with Markdown, which an unchanged check does without

    words = words_of(MARKS.sub(" ", BARE_LINK.sub(" ", text)))
    links = {*BARE_LINK.findall(text), *map(str, marks_in(text))}
    return {word[:STEM_CHARS] if word.isalpha() else word for word in words}, links
