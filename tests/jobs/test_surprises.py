from tests.support.tables import table
from veille.jobs.surprises import schedule_warnings


@table(
    ("schedule", "hours", "said"),
    {
        "a step past the hour": ("*/120 * * * *", None, "once each hour, at minute 0"),
        "a step past the day": ("0 */48 * * *", None, "write 'every 48h'"),
        "a step that does not divide the hour": ("*/45 * * * *", None, "at minutes 0, 45."),
        "a step in days": ("0 9 */10 * *", None, "at days 1, 11, 21, 31."),
        "a step in weekdays": ("0 9 * * */14", None, "once each week"),
        "a star for the minute": ("* */2 * * *", None, "write '0 */2 * * *'"),
        "a star in one of two day fields": ("0 9 */2 * 1", None, "match both"),
        "office hours on a clock of 12": ("every 1h", "9-5", "write 09:00-17:00"),
        "an end without pm": ("every 1h", "noon to 8:30", "write 12:00-20:30"),
    },
)
def test_a_warning_says_what_will_happen(schedule, hours, said):
    assert said in " ".join(schedule_warnings(schedule, hours))


@table(
    ("schedule", "hours"),
    {
        "even steps": ("*/15 */6 * */3 *", None),
        "a step of a whole hour": ("*/60 * * * *", None),
        "every minute of the working day": ("* 9-17 * * 1-5", None),
        "a phrase": ("every 45m", "9-17"),
        "a one-off": ("in 30m", None),
        "the night": ("@hourly", "22-6"),
        "until midnight": ("@hourly", "8-24"),
    },
)
def test_a_plain_schedule_has_no_warning(schedule, hours):
    assert schedule_warnings(schedule, hours) == []
