"""A French job's reader gets no English sentence of ours, and a change of language repeats nothing."""

import re

import pytest

from tests.support.briefing import Desk, article
from tests.support.command import script
from tests.support.feeds import rss
from tests.support.model import fails
from tests.support.shops import shop
from veille.errors import InvalidError

pytestmark = pytest.mark.both_databases

ENGLISH = re.compile(
    r"\b(the|is|was|has|of|and|to|it|its|not|cannot|could|since|after|check|read|told|added|changed|now|"
    r"price|in|sense|think|refused|answered|alert|recovery|reminder|bytes|lines?)\b",
    re.IGNORECASE,
)
NOT_PROSE = re.compile(r"`[^`]*`|https?://\S+|--[\w-]+|Not Found")


def french(text):
    """The text with plain spaces, once it is seen to hold no English."""
    assert not ENGLISH.findall(NOT_PROSE.sub("", text)), text
    return text.replace("\xa0", " ")


def texts(hook, path="/"):
    return [each.json["text"] for each in hook.posts if each.path == path]


def kinds(hook):
    return [each.json["kind"] for each in hook.posts]


def wait(veille, clock, **length):
    clock.skip(**length)
    veille.tick()


def test_a_digest_with_a_dead_source(veille, site, hook):
    desk = Desk(veille, site, None, name="Revue", language="FR-fr", deliver=hook.url())
    site.serve(rss(article("port", "Le port ferme")), "/0")
    site.serve("", "/1", status=404)
    report = french(veille.runs.now(desk.job).report)
    assert "Le port ferme" in report
    assert report.endswith(
        f"impossible :\n\n- Outlet 1 : 127.0.0.1:{site.port} a répondu 404 Not Found. Vérifiez l’adresse."
    )
    site.serve(rss(), "/1")
    veille.runs.now(desk.job)
    alert, _, recovery, *_ = map(french, texts(hook))
    assert alert.startswith("« Revue » ne peut pas vérifier 1 de ses 2 sources.")
    assert recovery.startswith("« Revue » peut de nouveau vérifier Outlet 1, après ")


def test_a_page_a_file_and_the_end_of_a_job(veille, site, monkeypatch):
    monkeypatch.setenv("VEILLE_LANGUAGE", "fr_CA")
    job = veille.jobs.create("1h", monitor_url=site.url(), stop_after=1).id
    reports = []
    for body in (b"\x00\x01\x02" * 500, b"\x00\x01\x03" * 600):
        site.serve(body, content_type="application/octet-stream")
        reports.append(french(veille.runs.now(job).report))
    assert reports[0].startswith("Début de la surveillance de ")
    assert "Des changements peuvent passer inaperçus :" in reports[0]
    assert "- Modifié : " in reports[1]
    assert "Cette tâche est terminée : elle devait s’arrêter après 1 rapport." in reports[1]


def test_a_crossing_is_french_for_the_reader_and_english_for_a_model(veille, site):
    when = ["price drops 10%", "in stock"]
    job = veille.jobs.create("1h", monitor_url=site.url(), when=when, language="fr").id
    for page in (shop(400, "OutOfStock"), shop(300), shop(290)):
        site.serve(page)
        veille.findings.collect(job)
    assert "down 25%" in veille.findings.list(job)[0].text
    report = french(veille.runs.now(job).report)
    assert "**prix en baisse de 10 % et en stock**" in report
    assert "en baisse de 25 %" in report
    assert "stock : en stock (auparavant en rupture de stock)" in report
    assert "C’était le " in report


def test_an_alert_its_reminder_and_its_recovery(veille, site, hook, clock):
    job = veille.jobs.create(
        "1h", name="Port", monitor_url=site.url(), language="fr", failure_deliver=hook.url()
    )
    site.serve("", status=404)
    wait(veille, clock, hours=1)
    wait(veille, clock, days=3)
    site.serve("<p>Le port est ouvert.</p>")
    wait(veille, clock, hours=1)
    alert, reminder, recovery = map(french, texts(hook))
    assert alert.startswith("« Port » est en échec.\n\n127.0.0.1")
    assert reminder.startswith("Rappel : « Port » est en échec.")
    assert recovery == "« Port » fonctionne de nouveau, après 3 j 1 h et 2 échecs."
    assert "answered 404" in veille.runs.list(job.id)[-1].error


def test_an_error_from_a_child_process(veille, site, hook):
    site.serve("[" + '{"a": 1},' * 100_000, content_type="application/json")
    job = veille.jobs.create(
        "1h", monitor_url=site.url(), name="Gros", language="fr", failure_deliver=hook.url()
    )
    veille.runs.now(job.id)
    assert "Le JSON est tronqué" in french(texts(hook)[0])


def test_a_failed_script_and_a_failed_model(veille, hook, model, home):
    model.script(fails(401, "Clé refusée"))
    for settings in ({"script": script(home, "echec.sh", "exit 3"), "no_agent": True}, {"prompt": "Résume."}):
        veille.runs.now(
            veille.jobs.create(
                "1h", name=f"T{len(settings)}", language="fr", deliver=hook.url(), **settings
            ).id
        )
    by_script, by_model = map(french, texts(hook))
    assert "s’est terminé avec le code 3" in by_script
    assert "a répondu HTTP 401" in by_model


def test_jobs_of_two_languages_share_an_outage(veille, site, hook, clock):
    with type(site)() as closed:
        address = closed.url()
    for language in ("en", "fr"):
        veille.jobs.create(
            "1h", name=language, monitor_url=address, language=language, deliver=hook.url(f"/{language}")
        )
    wait(veille, clock, hours=1)
    wait(veille, clock, hours=1)
    assert "connection refused" in texts(hook, "/en")[0]
    assert "connexion refusée" in french(texts(hook, "/fr")[0])


def test_a_change_of_language_repeats_no_alert(veille, site, hook, clock):
    job = veille.jobs.create("1h", monitor_url=site.url(), failure_deliver=hook.url()).id
    site.serve("", status=404)
    for language in ("en", "fr", "en"):
        veille.jobs.edit(job, language=language)
        wait(veille, clock, hours=1)
    assert kinds(hook) == ["alert"]
    assert [each.count for each in veille.incidents.list()] == [3]


def test_a_french_alert_that_is_overtaken_is_not_sent(veille, site, hook, clock):
    veille.jobs.create("1h", monitor_url=site.url(), language="fr", failure_deliver=hook.url())
    site.serve("", status=404)
    hook.post_status = 503
    wait(veille, clock, hours=1)
    assert kinds(hook) == ["alert"]
    site.serve("<p>Le port est ouvert.</p>")
    wait(veille, clock, hours=1)
    assert [each.kind for each in veille.outbox.list()] == ["recovery"]


def test_a_title_a_tally_and_a_marked_figure(veille, site, hook, model, monkeypatch):
    monkeypatch.setenv("DISCORD_BASE_URL", hook.url("/api"))
    desk = Desk(
        veille,
        site,
        "Résume.",
        name="Revue",
        language="fr",
        deliver=hook.url("/api/webhooks/1"),
        continuity=True,
    )
    day = [article("acme", "Acme lève 2 milliards"), article("meteo", "Il pleut")]
    model.script(*["- Acme lève 27 milliards. [^1]"] * 2)
    desk.run(day)
    sent = french(hook.posts[0].json["content"])
    assert "introuvable dans les sources : 27 milliards" in sent
    assert sent.endswith("2 nouveautés lues : 1 signalée, 1 écartée.")
    assert "Write the report in French, unless" in model.requests[0]["messages"][0]["content"]
    assert "not found in the sources" in veille.ledger.list(desk.job)[0].text  # the same in any language

    model.script(fails(401, "Clé refusée"))
    desk.run([article("globex", "Globex ferme")])
    assert french(hook.posts[-1].json["content"]).startswith("**Alerte : Revue**")


def test_an_unknown_language(veille, site, monkeypatch):
    with pytest.raises(InvalidError, match=r"--language: .*'de'.*fr \(French\)"):
        veille.jobs.create("1h", monitor_url=site.url(), language="de")
    monkeypatch.setenv("VEILLE_LANGUAGE", "de")
    site.serve("<p>The harbour is open.</p>")
    run = veille.runs.now(veille.jobs.create("1h", monitor_url=site.url()).id)
    assert run.report.startswith("Now watching")
    assert "VEILLE_LANGUAGE" in run.warnings[0]
