"""Translate the lines that veille puts in a source's place, such as "The feed has no entries."

They are stored and compared in English, or a change of language would be a change of the source.
"""

import re

from veille.util.language import ENGLISH, phrase, say, spoken, translated

_WHOLE_LINES = {
    each: each
    for each in (
        phrase("The feed has no entries."),
        phrase("The folder has no mail."),
        phrase("(no subject)"),
        phrase("(an empty event)"),
    )
}
_BINARY = re.compile(r"A binary file of ([0-9,]{1,15}) bytes, SHA-256 (\w+)")


def for_the_reader(line: str) -> str:
    if spoken() == ENGLISH:
        return line
    if found := _BINARY.fullmatch(line):
        size = int("0" + found[1].replace(",", ""))
        return say("A binary file of {size:,} bytes, SHA-256 {digest}", size=size, digest=found[2])
    return translated(_WHOLE_LINES.get(line, line))
