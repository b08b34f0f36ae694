"""Read the fields of an event that comes as a form. No I/O."""

import json
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl

from python_multipart.multipart import Field, File, FormParser, parse_options_header

from veille.errors import HookRefusedError
from veille.records.hooks import MAX_EVENT_BYTES
from veille.util.text import UTF16_MARKS, counted, decode, is_json_document

MAX_FIELDS = 1_000

_ENCODED = re.compile(r"[\w.%\[\]+-]+=\S*")
_MEDIA = re.compile(r"(?:image|audio|video)/|application/(?:pdf|zip|gzip)", re.IGNORECASE)


def body_as_text(body: bytes, content_type: str) -> str:
    """A form as JSON, a picture as its type and size, and any other body as it is."""
    kind, options = parse_options_header(content_type.encode(errors="replace"))
    if kind.lower() == b"multipart/form-data":
        return _as_json(_parts(body, options.get(b"boundary", b"")))
    if _MEDIA.match(content_type):
        return f"({decode(kind)}, {counted(len(body), 'byte')})"
    text = decode(body).strip()
    # `curl -d` calls any text a form.
    is_form = kind.lower() == b"application/x-www-form-urlencoded" and _ENCODED.fullmatch(text)
    return _as_json(parse_qsl(text, keep_blank_values=True)) if is_form else text


def _as_json(pairs: Iterable[tuple[str, str]]) -> str:
    """A field that holds JSON is read as that. GitHub's form has the whole event in `payload`."""
    form: dict[str, list[str]] = {}
    for name, value in pairs:
        form.setdefault(name, []).append(value)
    fields = {name: ", ".join(values) for name, values in form.items()}
    if list(fields) == ["payload"]:
        return fields["payload"]
    written = (
        f"{json.dumps(name)}: {value if is_json_document(value) else json.dumps(value)}"
        for name, value in fields.items()
    )
    return f"{{{', '.join(written)}}}"


def _parts(body: bytes, boundary: bytes) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    ended: list[bool] = []

    def add_field(field: Field) -> None:
        pairs.append((decode(field.field_name or b""), decode(field.value or b"", field.content_type or "")))

    def add_file(file: File) -> None:
        file.file_object.seek(0)
        data = file.file_object.read()
        is_binary = _MEDIA.match(file.content_type or "") or (b"\0" in data and data[:2] not in UTF16_MARKS)
        named = f"{decode(file.file_name or b'')} ({counted(len(data), 'byte')})"
        pairs.append((decode(file.field_name or b""), named if is_binary else decode(data)))

    limits = dict.fromkeys(("MAX_MEMORY_FILE_SIZE", "MAX_FIELD_SIZE"), MAX_EVENT_BYTES)
    try:
        FormParser(
            "multipart/form-data",
            add_field,
            add_file,
            lambda: ended.append(True),
            boundary,
            config=limits | {"MAX_FIELDS": MAX_FIELDS},
        ).write(body)
    except ValueError:
        ended.clear()
    if not ended:
        raise HookRefusedError(
            f"The multipart form is malformed, is cut short or has over {MAX_FIELDS:,} fields",
            "Name its boundary in the Content-Type, and end the body with it.",
        )
    return pairs
