"""Whatever is done to a file, its reader gives a result or a refusal of veille's own."""

import random
from contextlib import suppress

import pytest

from tests.readers.test_calendar import BOTH
from tests.readers.test_pdf import TERMS, drawn, lines
from tests.support.documents import read
from tests.support.tables import table
from veille.editing.job_files.entries import read_entries
from veille.errors import InvalidError, OutsideError
from veille.ledger import outline

ROUNDS = 300
# fmt: off
PIECES = [
    *"\n\r\t ,;:|\"'\\#*-[]{}&!%<>=`?\0\x0c\x85\xa0\u2028\ufeff²٣é😀",
    "\n\n", "\n  ", '"""', "```", "---\n", "<<: ", "\\U99999999", "\\ud800", "9" * 5000,
    "sep=", "%YAML 1.1\n", "BEGIN:VEVENT\n", "END:VEVENT\n", "[[jobs]]\n",
]
# fmt: on
SHEET = 'Prices,May 2026\n\nname,price,note\nTea,"4,50 €",hot\nJam,5,\n"Big\nbun",$1 299.00,n/a\n'
REPORT = (
    "# Today\n\n**World**\n- Rain in Oslo [more](https://example.org/a)\n"
    "  Why it matters: roads\n  1. North\n\n"
    "Prices\n======\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```\ncode\n```\n"
    "> Said:\nTea\nPrice: $4\n---\nSources: x\n"
)


def mangled(text, rounds=ROUNDS):
    """Copies with a few stretches cut out, repeated, moved or replaced. They are the same on every run."""
    chance = random.Random(0)
    for _ in range(rounds):
        copy = text
        for _ in range(chance.randint(1, 4)):
            start, other = chance.randint(0, len(copy)), chance.randint(0, len(copy))
            end = start + chance.choice((0, 1, 1, 3, 20, len(copy)))
            put = chance.choice(
                ("", copy[start:end] * 3, copy[other : other + 12], *chance.sample(PIECES, 3))
            )
            copy = copy[:start] + put + copy[end:]
        yield copy


def readings(copies, *arguments, **options):
    found = []
    for copy in copies:
        with suppress(OutsideError):
            found.append(read(copy, *arguments, **options))
    return found


@table(
    ("sample", "content_type", "select", "kind"),
    {
        "a table": (SHEET, "text/csv", (), "csv"),
        "a table that is not declared": (SHEET, "text/plain", (), "csv"),
        "a filtered table": (SHEET, "", ("sort_by([?price > `4`], &price)",), "csv"),
        "a calendar": (BOTH.decode(), "", (), "calendar"),
        "a filtered calendar": (BOTH.decode(), "", ("[?start > '2026']",), "calendar"),
    },
)
def test_a_mangled_document_is_read_as_lines_of_text_or_refused(sample, content_type, select, kind):
    found = readings(mangled(sample), content_type, select=select)
    assert kind in {reading.kind for reading in found}
    assert not [item for reading in found for item in reading.items if "\n" in item.text]


def test_a_pdf_whose_drawing_is_mangled_is_read_or_refused():
    content = "q 1 0 0 1 5 5 cm /X Do " + lines(TERMS[:40] + "\n4") + lines("Tea\nJam", x=300) + "Q"
    assert "pdf" in {reading.kind for reading in readings(map(drawn, mangled(content, 100)))}


@table(
    "sample",
    {
        "YAML": 'jobs:\n- &a {name: a, schedule: 1h}\n- <<: *a\n  name: "b\\n"\n  prompt: |\n    Hi\n'
        "  repeat: 3\n  skills: [x]\n  sources:\n  - url: https://example.org\n    select: [p]\n",
        "JSON": '{"jobs": [{"name": "a", "schedule": "1h", "repeat": 3, "skills": ["x"], "render": true}]}',
        "TOML": '[[jobs]]\nname = "a"\nschedule = "1h"\nrepeat = 3\nprompt = """Hi"""\nskills = ["x"]\n',
    },
)
def test_a_mangled_job_file_is_read_or_refused_with_a_fix(sample):
    refusals = []
    for copy in mangled(sample):
        try:
            read_entries(copy)
        except InvalidError as error:
            refusals.append(error)
    assert 0 < len(refusals) < ROUNDS
    assert not [error for error in refusals if not error.fix]


def test_an_escape_that_names_no_character_is_refused_at_its_line():
    with pytest.raises(InvalidError, match="out of range") as caught:
        read_entries('jobs:\n- name: "C:\\U99999999"')
    assert caught.value.line == 2


def test_each_line_of_a_mangled_report_with_words_is_in_one_block():
    for copy in mangled(REPORT):
        held = [at for root in outline.parse(copy) for block in root.walk() for at in block.lines]
        worded = [at for at, line in enumerate(outline.split(copy)) if any(map(str.isalnum, line))]
        assert [at for at in held if at in worded] == worded, copy
