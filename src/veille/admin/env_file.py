"""Change variables in a `.env` file, and leave every other byte of it as it is."""

import codecs
import io
import re
from collections.abc import Mapping

_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}
_ASSIGNMENT = re.compile(
    r"(?P<blank>\s*)(?P<export>export[ \t]+)?[^=#\s]+"
    r"""(?:[ \t]*=(?:[ \t]*'(?:\\.|[^'\\])*'|[ \t]*"(?:\\.|[^"\\])*"|[^\r\n]*?))?"""
    r"(?P<comment>(?:[ \t]+|(?<=['\"]))#[^\r\n]*)?[ \t]*(?P<end>\r\n|\n|\r|)",
    re.DOTALL,
)


def with_values(data: bytes, values: Mapping[str, str | None]) -> bytes:
    """The file with each variable set on its own line, else at the end. None removes its line."""
    from dotenv.parser import parse_stream

    mark, encoding = next(each for each in _ENCODINGS.items() if data.startswith(each[0]))
    errors = (
        "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    )  # stray bytes come back as they were
    old = data[len(mark) :].decode(encoding, errors)
    unwritten, parts = dict(values), []
    for binding in parse_stream(io.StringIO(old)):
        name, text = (binding.key or "").upper(), binding.original.string
        if name in values and (line := _ASSIGNMENT.fullmatch(text)):
            text = line["blank"]
            if value := unwritten.pop(name, None):  # a second line of that name would override the first
                comment = re.sub("^#", " #", line["comment"] or "")
                text += f"{line['export'] or ''}{name}={_quoted(value)}{comment}{line['end']}"
        parts.append(text)
    new, end = "".join(parts), "\r\n" if "\r\n" in old else "\n"
    added = "".join(f"{name}={_quoted(value)}{end}" for name, value in unwritten.items() if value)
    if added and new and not new.endswith(("\n", "\r")):
        new += end
    return mark + (new + added).encode(encoding, errors)


def _quoted(value: str) -> str:
    if all(character.isalnum() or character in "_-.,:/@+=" for character in value):
        return value
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
