import pytest

from veille.health.signatures import signature


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("answered HTTP 500: overloaded (request id {})", "req_8f3aXk29", "req_QwErTyUi"),
        ("request_id={} failed", "abcdefgh", "zzTop42x"),
        ("trace {} failed", "550e8400-e29b-41d4-a716-446655440000", "deadbeef-face-cafe-babe-fadedfacaded"),
        ("failed at {}", "2030-01-31T23:59:01.5+01:00", "2030-02-01T00:00:00Z"),
        ("failed at {}", "Thu Jan 31 11:59 PM", "Fri Feb 1 12:01 AM"),
        ("Cannot reach {}: connection refused", "10.0.0.7:41235", "10.0.0.19:80"),
        ("gave up after {}", "950 ms", "1.2s"),
        ("error {}: no reply", "12:01:33", "13:02:34"),
        ("cannot open {}", "/tmp/tmpabcdefg/x.lock", "/tmp/tmpzyxwvut/x.lock"),
        ("{}: The budget is spent", "preflight", "think"),
    ],
)
def test_ids_times_ports_and_durations_are_left_out(template, one, other):
    assert signature(template.format(one)) == signature(template.format(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("answered HTTP 500: no", "answered HTTP 401: no"),
        ("exited with status 1", "exited with status 2"),
        ("exited with status 1: disk full", "exited with status 1: permission denied"),
        ("OPENAI_API_KEY is not set", "ANTHROPIC_API_KEY is not set"),
        ("失敗: 容量不足", "失敗: 権限なし"),
    ],
)
def test_other_words_or_another_status_make_another_fault(one, other):
    assert signature(one) != signature(other)
