"""The catalogues are fresh and complete, and a phrase stays English until it meets its reader."""

import pickle
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from string import Formatter

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal

from scripts import catalogue
from veille.errors import InvalidError, OutsideError
from veille.jobs.durations import duration_phrase
from veille.util.language import phrase, read_language, reworded, say, say_plural, speaking, translated

NBSP = "\xa0"


@pytest.fixture(scope="module", params=catalogue.TRANSLATED)
def fresh(request):
    return catalogue.updated(request.param)


def pairs(messages):
    for each in messages:
        if each.id:
            yield from (
                zip(each.id, each.string, strict=True) if each.pluralizable else [(each.id, each.string)]
            )


def placeholders(message):
    """Each with its format, unless that is a date's, which a language may change."""
    fields = Formatter().parse(message)
    return {(name, "%" in spec or spec) for _, name, spec, _ in fields if name is not None}


def test_the_catalogue_is_fresh_and_complete(fresh):
    language, po = str(fresh.locale), catalogue.as_po(fresh)
    assert catalogue.untranslated(fresh) == []
    assert catalogue.path_of(language, "po").read_bytes() == po, "Run scripts/catalogue.py"
    assert catalogue.path_of(language, "mo").read_bytes() == catalogue.as_mo(po), "Run scripts/catalogue.py"


def test_a_translation_has_the_same_placeholders_commands_and_flags(fresh):
    typed = re.compile(r"`[^`]+`|--[a-z-]+|\b[A-Z]+_[A-Z_]+\b")
    for english, other in pairs(fresh):
        assert placeholders(other) == placeholders(english), english
        assert sorted(typed.findall(other)) == sorted(typed.findall(english)), english


@pytest.mark.parametrize("typed", ["fr", "FR", "fr-FR", "fr_CA", " fr_FR.UTF-8 "])
def test_a_code_is_read_in_any_usual_form(typed):
    assert read_language(typed) == "fr"


@pytest.mark.parametrize("typed", ["de", "french", "../fr", "", False])
def test_an_unknown_code_is_refused_with_the_list(typed):
    with pytest.raises(InvalidError, match=r"Choose from en \(English\), fr \(French\)"):
        read_language(typed)


def test_dates_numbers_plurals_and_durations():
    days = [datetime(2027, month, month, 9, 5, tzinfo=UTC) for month in range(1, 13)]
    with speaking("fr"):
        for day in days:
            said = say("That was on {when:%A %Y-%m-%d %H:%M}.", when=day)
            assert said == f"C’était le {format_date(day, 'full', 'fr')} à 09:05."
        lines = [say_plural("{count:,} line", "{count:,} lines", each) for each in (0, 1, 2, 12345)]
        assert lines == ["0 ligne", "1 ligne", "2 lignes", f"{format_decimal(12345, locale='fr')} lignes"]
        assert say("${amount:g}", amount=0.5) == f"0,5{NBSP}$"
        assert translated(duration_phrase(timedelta(hours=26))) == f"1{NBSP}j 2{NBSP}h"
    assert duration_phrase(timedelta(hours=26)) == "1d2h"


def test_an_error_is_english_until_it_is_translated_even_from_another_process():
    with speaking("fr"):
        error = OutsideError(phrase("Cannot find the host {host}", host="{s3cret}"), phrase("Try again."))
        for each in (error, pickle.loads(pickle.dumps(error))):
            masked = reworded(lambda text: text.replace("s3cret", "***"), str(each))
            assert masked == "Cannot find the host {***}. Try again."
            assert translated(masked) == "L’hôte {***} est introuvable. Réessayez."


def test_a_list_and_an_idle_tick_load_no_catalogue(veille):
    veille.jobs.create("1h", "Résume.", language="fr")
    code = (
        "import sys; from veille import Veille; opened = []\n"
        "sys.addaudithook(lambda event, args: event == 'open' and opened.append(str(args[0])))\n"
        "with Veille() as veille: veille.jobs.list(); veille.tick()\n"
        "assert not any(each.endswith('.mo') for each in opened) and 'babel' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
