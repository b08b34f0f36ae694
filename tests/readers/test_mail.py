"""What is read of a mail: its text, its stories, and what is left out on which evidence."""

import random
from email.message import EmailMessage

import pytest

from tests.support.mail import SENDER, mail
from tests.support.tables import table
from veille.readers.mail import read_mails
from veille.sources.mails import Mail, pack_mails

TEXT = "Der Hafen wird im Frühjahr ausgebaggert, und die Fähre legt so lange am Nordkai an."
BODY = f"<p>{TEXT}</p><p>Sie fährt wie bisher.</p>"
LEAVE = '<a href="https://harbour.example/u/7">Abmelden</a>'
NAMES = ["Die neue Fähre ist getauft", "Der Markt zieht um zum Kai", "Das Museum öffnet wieder"]


def read(raw, *, exact=False):
    """The title, the link and the text of each entry."""
    reading = read_mails(pack_mails([Mail("1", 0, True, False, raw.decode("latin-1"))]).body, exact=exact)
    entries = dict.fromkeys((item.entry, item.link) for item in reading.items)
    return [(entry.title, link, entry.body.partition("\n")[2]) for entry, link in entries]


@table(
    ("before", "after"),
    {
        "a preview that is not displayed": (
            '<div style="DISPLAY: none !important">Vorschau&zwnj; &#847;</div>',
            "",
        ),
        "one without height": ('<span style="max-height:0;overflow:hidden">Vorschau</span>', ""),
        "one hidden by a class": ('<style>.v{font-size:1px}</style><p class="v">Vorschau</p>', ""),
        "a footer element": ("", "<footer>Kaistraße 1</footer>"),
        "small print with a link": ("", f'<p style="font-size:11px">{LEAVE}<br>Kaistraße 1</p>'),
        "the link that the headers name": (
            "",
            '<p>Genug? <a href="https://harbour.example/out">Hier</a></p>',
        ),
    },
)
def test_what_is_left_out(before, after):
    html = f"{before}<table><tr><td><table><tr><td>{BODY}</td></tr></table></td></tr></table>{after}"
    raw = mail("Hafen", "Bitte HTML ansehen.", html=html, List_Unsubscribe="<https://harbour.example/out>")

    assert read(raw) == [("Hafen", "", f"{TEXT}\nSie fährt wie bisher.")]
    assert len(read(raw, exact=True)[0][2]) > len(read(raw)[0][2])


@table(
    ("html", "kept"),
    {
        "a word is no evidence": (f"{BODY}<p>Unsubscribe from the old list by Friday.</p>", "by Friday"),
        "small print without a link": (f"{BODY}<small>Gilt bis Montag.</small>", "bis Montag"),
        "long footnotes": (f"{BODY}<p style='font-size:12px'>{TEXT * 20} {LEAVE}</p>", "Abmelden"),
        "a text under a large title": (
            f"<h1>Preis</h1><p style='font-size:13px'>Nun 20 € {LEAVE}</p>",
            "20 €",
        ),
        "hidden on some screens": (f"<style>@media (width<9em){{p{{display:none}}}}</style>{BODY}Ende", TEXT),
        "type that is set again": (
            f"<div style='font-size:0'><p style='font-size:15px'>Ja</p></div>{BODY}",
            "Ja",
        ),
        "a table in such a box": (f"<div style='font-size:0'><table><td>Ja</table></div>{BODY}", "Ja"),
        "nothing but hidden text": ("<p hidden>Nur das</p>", "Bitte"),
        "a row of data": (
            "<table><tr><td>Kessel</td><td><s>30 €</s> 20 €</td></tr></table>",
            "Kessel ~~30 €~~ 20 €",
        ),
        "a mail of pictures": (f"<img alt='Alles zum halben Preis'><p>{LEAVE}</p>", "halben Preis"),
        "a link in the text": (
            f"{BODY}<p>Zur <a href='https://harbour.example/r'>Rechnung</a></p>",
            "<https://harbour.example/r>",
        ),
    },
)
def test_in_doubt_it_is_told(html, kept):
    assert kept in read(mail("Hafen", "Bitte HTML ansehen.", html=html))[0][2]


def test_plain_text_loses_only_its_signature():
    assert read(mail(text="One\n--\nTwo\n-- \nAnn, harbour master"))[0][2] == "One\n--\nTwo"


@pytest.mark.parametrize(
    "story",
    [
        '<h2><a href="{link}">{name}</a></h2><p>{text}</p>',
        '<h2>{name}</h2><p>{text}</p><p><a href="{link}">Weiter</a></p>',
        '<table><tr><td><a href="{link}">{name}</a> — {text}</td></tr></table>',
        '<div><b><a href="{link}">{name}</a></b><br>{text}</div>',
    ],
)
def test_each_story_is_an_entry_with_its_own_link(story):
    links = [f"https://harbour.example/{number}" for number in range(3)]
    parts = (
        story.format(name=name, link=link, text=f"{TEXT} {link[-1]}")
        for name, link in zip(NAMES, links, strict=True)
    )

    found = read(mail("Hafenpost 12", html=f"<h1>Hafenpost 12</h1><p>Moin!</p>{''.join(parts)}"))

    assert [each[:2] for each in found] == list(zip(NAMES, links, strict=True))
    assert all(text.startswith(f"{TEXT} {number}") for number, (*_, text) in enumerate(found))
    assert "Moin!" in found[0][2]


@pytest.mark.parametrize(
    "title", ["", "<h1>Ein Essay</h1>", '<h1><a href="https://harbour.example/e">Ein Essay</a></h1>']
)
def test_an_essay_with_subheadings_is_one_entry(title):
    parts = "".join(f"<h2>{name}</h2>{BODY}" for name in NAMES)

    ((name, link, text),) = read(mail("Ein Essay", html=title + parts))

    assert (name, bool(link), text.count(TEXT)) == ("Ein Essay", "href" in title, 3)


def test_a_forwarded_mail_is_read_and_an_attachment_is_named():
    inner, outer = EmailMessage(), EmailMessage()
    inner.set_content("Привет из порта", charset="koi8-r")
    outer["From"] = SENDER
    outer.set_content("See below.")
    outer.add_attachment(inner)
    outer.add_attachment(b"%PDF-", "application", "pdf", filename="Fahrpläne.pdf")

    (item,) = read_mails(pack_mails([Mail("1", 0, True, False, outer.as_string())]).body, exact=False).items

    assert item.entry.body == f"(from: {SENDER}; attached: Fahrpläne.pdf)\nSee below.\nПривет из порта"


@pytest.mark.parametrize(
    "subject", ["Fähre".encode(), "Fähre".encode("latin-1"), b"=?iso-8859-1?Q?F=E4?=\r\n =?utf-8?Q?hre?="]
)
def test_a_subject_is_read_however_it_is_encoded(subject):
    assert read(b"Subject: " + subject + b"\r\n\r\nText")[0][0] == "Fähre"


def test_a_mail_that_is_nested_without_end_is_still_read():
    raw = b"Subject: Deep\n" + b"Content-Type: message/rfc822\n\n" * 2_000 + b"The end"
    ((title, _, text),) = read(raw)
    assert (title, text[-7:]) == ("Deep", "The end")


def test_a_mangled_mail_is_always_an_entry():
    draw = random.Random(1)
    stories = "".join(f'<h2><a href="https://harbour.example/{name}">{name}</a></h2>{BODY}' for name in NAMES)
    whole = mail("Grüße", html=f"<style>h2{{font-size:2em}}</style>{stories}<small>{LEAVE}</small>")
    for _ in range(500):
        raw = bytearray(whole)
        for _ in range(draw.randint(1, 12)):
            at = draw.randrange(len(raw))
            raw[at : at + draw.randint(0, 30)] = draw.choice(
                [b"", b"\n", b"=?", b"\xff", b"<", b'"', b"\0", b";"]
            )
        assert all(title for title, *_ in read(bytes(raw)))
