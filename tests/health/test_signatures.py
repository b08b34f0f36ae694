from tests.support.tables import table
from veille.health.incidents import signature


@table(
    ("template", "one", "other"),
    {
        "request id": ("answered HTTP 500: overloaded (request id {})", "req_8f3aXk29", "req_QwErTyUi"),
        "named id": ("request_id={} failed", "abcdefgh", "zzTop42x"),
        "UUID": (
            "trace {} failed",
            "550e8400-e29b-41d4-a716-446655440000",
            "deadbeef-face-cafe-babe-fadedfacaded",
        ),
        "ISO time": ("failed at {}", "2030-01-31T23:59:01.5+01:00", "2030-02-01T00:00:00Z"),
        "time in words": ("failed at {}", "Thu Jan 31 11:59 PM", "Fri Feb 1 12:01 AM"),
        "address and port": ("Cannot reach {}: connection refused", "10.0.0.7:41235", "10.0.0.19:80"),
        "duration": ("gave up after {}", "950 ms", "1.2s"),
        "time of day": ("error {}: no reply", "12:01:33", "13:02:34"),
        "temporary path": ("cannot open {}", "/tmp/tmpabcdefg/x.lock", "/tmp/tmpzyxwvut/x.lock"),
    },
)
def test_ids_times_ports_and_durations_are_left_out(template, one, other):
    assert signature(template.format(one)) == signature(template.format(other))


@table(
    ("one", "other"),
    {
        "HTTP status": ("answered HTTP 500: no", "answered HTTP 401: no"),
        "exit status": ("exited with status 1", "exited with status 2"),
        "cause": ("exited with status 1: disk full", "exited with status 1: permission denied"),
        "variable": ("OPENAI_API_KEY is not set", "ANTHROPIC_API_KEY is not set"),
        "cause in Japanese": ("失敗: 容量不足", "失敗: 権限なし"),
    },
)
def test_other_words_or_another_status_make_another_fault(one, other):
    assert signature(one) != signature(other)


def test_the_stage_of_the_run_is_left_out():
    one, other = (signature(f"{stage}: The budget is spent", stage) for stage in ("preflight", "think"))
    assert one == other
