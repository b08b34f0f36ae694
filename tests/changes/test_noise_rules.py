"""Words that mean noise in one phrase and news in another, and text that comes and goes."""

from tests.support.tables import table
from tests.support.versions import wakes

STORM = "No ferries leave today because of strong winds"


@table(
    ("text", "old", "new"),
    {
        "a Chinese deadline": ("报名于5月{}日前截止", 3, 9),
        "a Chinese deadline at the end": ("请提交材料，5月{}日前", 3, 9),
        "a Chinese term": ("请在 {}天前预约", 3, 9),
        "a Japanese term": ("受付は開演の{}分前", 30, 45),
        "a Japanese term after a label": ("申込期限：{}日前", 3, 9),
        "a Korean term": ("출발 {}분 전", 30, 45),
        "a French wait": ("Il y a {} heures d'attente", 2, 6),
        "a French wait with minutes": ("Il y a {} h 30 de retard", 2, 6),
        "a Portuguese wait": ("Há {} horas de espera", 2, 6),
        "a Spanish duration": ("Hace {} días que no hay agua", 2, 6),
        "a German term": ("Keine Lieferung vor {} Wochen möglich", 2, 6),
        "a new time": ("Kick-off updated: {}", "15:00", "17:30"),
        "a new time of anything": ("Boarding updated: {}", "15:00", "17:30"),
        "a new time in title case": ("Kick-off Updated: {}", "15:00", "17:30"),
        "a new time in French": ("Coup d'envoi mis à jour : {}", "15h00", "17h30"),
        "a new time in German": ("Einlass aktualisiert: {}", "15:00", "17:30"),
        "a new time in Spanish": ("Embarque actualizado: {}", "15:00", "17:30"),
        "a new time in Chinese": ("开球时间更新：{}", "15:00", "17:30"),
        "a Japanese day of renewal": ("契約更新日：5月{}日", 3, 9),
        "a planned Japanese update": ("更新日：5月{}日（予定）", 3, 9),
        "a French sentence after a label": ("Mise à jour : {} mai est le dernier jour", 3, 9),
        "a day that is an answer": ("Delivery {}", "today", "yesterday"),
    },
)
def test_a_fact_in_the_words_of_a_stamp_is_a_change(text, old, new):
    assert wakes(f"<p>{text.format(old)}</p>", f"<p>{text.format(new)}</p>") == [True]


@table(
    ("text", "old", "new"),
    {
        "a Chinese age": ("发布于{}小时前", 3, 9),
        "a Japanese age": ("{}日前に更新", 3, 9),
        "a Korean age": ("홍길동 · {}시간 전", 3, 9),
        "a French age": ("Publié il y a {} heures par Ana", 2, 6),
        "a German age": ("vor {} Stunden aktualisiert", 2, 6),
        "a Spanish age": ("Hace {} días", 2, 6),
        "the page's own time": ("Page updated: {}", "15:00", "17:30"),
        "a time of updating": ("Road report updated at {}", "15:00", "17:30"),
        "a stamp after a name": ("By Ana Lima Updated {}", "15:00", "17:30"),
        "a French stamp": ("Dernière mise à jour : {}", "15h00", "17h30"),
        "a Spanish stamp": ("Última actualización: {}", "15:00", "17:30"),
        "a Japanese stamp": ("最終更新日：5月{}日", 3, 9),
        "a Chinese stamp after its source": ("来源：本站 更新时间：{}", "15:00", "17:30"),
    },
)
def test_a_stamp_or_an_age_is_noise(text, old, new):
    assert wakes(f"<p>{text.format(old)}</p>", f"<p>{text.format(new)}</p>") == [False]


@table("margin", {"a header": "<header>{}</header>", "a sidebar": "<aside>{}</aside>"})
def test_a_notice_that_comes_and_goes_is_told_every_time(margin):
    assert all(wakes(*[margin.format(""), margin.format(STORM)] * 3))


def test_two_notices_that_take_turns_in_a_header_are_told_every_time():
    assert all(wakes(*["<header>We wish you a pleasant trip</header>", f"<header>{STORM}</header>"] * 3))


def test_a_text_that_stays_for_two_checks_is_a_state():
    calm, storm = "<aside>We wish you a pleasant trip</aside>", f"<aside>{STORM}</aside>"
    assert wakes(*[calm, calm, storm] * 3) == [False, True, True, False, True, True, False, True]
