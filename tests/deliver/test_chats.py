import re
from datetime import timedelta

import pytest

from tests.deliver.services import OLD_GROUP, SUPERGROUP, TOKEN, shown, telegram_tree
from tests.support.tables import table
from veille import Veille

CHATS = ["telegram", "discord", "slack", "ntfy"]
FAMILY = "👨‍👩‍👧‍👦"
CODE = "\n".join(f"print(n{number} < 2 * x)" for number in range(300, 700))
LONG = "\n".join(f"- n{number} {FAMILY} **bold** & more" for number in range(300)) + f"\n\n```py\n{CODE}\n```"
ROUGH = "@everyone <!channel> <@U1> <b>a</b> & 2*3*4 __init__ snake_case_name ~5 ||x|| [y](tg://user?id=1)"


def numbers(services):
    return [int(found) for each in services.taken for found in re.findall(r"n(\d+)", shown(each))]


@pytest.mark.parametrize("chat", CHATS)
def test_a_long_report_arrives_whole_and_in_order(say, services, chat):
    run = say(chat)(LONG)

    assert [delivery.state for delivery in run.deliveries] == ["sent"]
    assert len(services.taken) > 3
    assert numbers(services) == list(range(700))
    assert sum(shown(each).count(FAMILY) for each in services.taken) == 300


def test_a_code_fence_is_closed_and_reopened(say, services):
    say("discord")(f"```py\n{CODE}\n```")
    assert [re.findall(r"```\w*", shown(each)) for each in services.taken] == [["```py", "```"]] * 5


@pytest.mark.parametrize("chat", CHATS)
def test_no_emoji_is_cut_in_two(say, services, chat):
    say(chat)(FAMILY * 900)
    assert sum(shown(each).count(FAMILY) for each in services.taken) == 900


@pytest.mark.parametrize("chat", ["telegram", "slack", "ntfy"])
def test_markup_characters_arrive_as_text(say, services, chat):
    say(chat)(ROUGH)
    assert shown(services.taken[0]).removeprefix("News\n") == ROUGH


def test_discord_gets_escaped_text_and_may_ping_nobody(say, services):
    say("discord:77")(ROUGH)

    (request,) = services.taken
    text = shown(request).removeprefix("**News**\n")
    assert re.sub(r"\\(.)", r"\1", text) == ROUGH
    assert not re.search(r"(?<!\\)[*_~|<]", text)
    assert request.json["allowed_mentions"] == {"parse": []}
    assert request.path == "/discord/channels/77/messages"
    assert request.headers["Authorization"] == f"Bot {TOKEN}"


def test_slack_finds_no_mention_in_the_notification(say, services):
    say("slack:#news")(ROUGH)
    (request,) = services.taken
    assert not re.search(r"<|@everyone", request.json["text"])
    assert request.json["channel"] == "#news"
    assert request.headers["Authorization"] == f"Bearer {TOKEN}"


def test_telegram_gets_styles_a_thread_and_names_as_code(say, services):
    say("Telegram:-100:7")("**New** from @ada_l: [notes](https://example.com/?a=1&b=2)")

    (request,) = services.taken
    assert request.json["chat_id"] == "-100"
    assert request.json["message_thread_id"] == 7
    assert request.json["text"] == (
        '<b>News</b>\n<b>New</b> from <code>@ada_l</code>: <a href="https://example.com/?a=1&amp;b=2">notes</a>'
    )


def test_telegram_gets_no_more_links_in_a_part_than_it_keeps(say, services):
    say("telegram")(" ".join(["[a](https://example.com)"] * 250))
    counts = [len(telegram_tree(each.json["text"]).findall("a")) for each in services.taken]
    assert max(counts) == 100
    assert sum(counts) == 250


@pytest.mark.parametrize("path", ["/slack/services/T/B/x", "/discord/webhooks/1/x"])
def test_an_incoming_webhook_gets_its_services_format(say, services, path):
    say(services.url + path)("hello")
    (request,) = services.taken
    assert shown(request).endswith("\nhello")
    assert request.headers["Authorization"] is None


@table(
    ("chat", "body", "headers"),
    {
        "Telegram waits by its parameters": (
            "telegram",
            {"ok": False, "parameters": {"retry_after": 30}},
            {},
        ),
        "Discord waits by its body": (
            "discord",
            {"message": "You are being rate limited.", "retry_after": 29.5},
            {},
        ),
        "Slack waits by the header": ("slack", {"ok": False, "error": "ratelimited"}, {"Retry-After": "30"}),
        "ntfy waits by the header": ("ntfy", {"error": "limit reached"}, {"Retry-After": "30"}),
    },
)
def test_after_a_rate_limit_and_a_restart_it_resumes_at_the_refused_part(
    say, services, home, clock, chat, body, headers
):
    services.answers[3] = 429, body, headers
    say(chat)(LONG)

    with Veille(home, clock=lambda: clock() + timedelta(seconds=29)) as early:
        early.tick()
        assert [(each.state, each.parts_sent) for each in early.outbox.list()] == [("pending", 2)]
    with Veille(home, clock=lambda: clock() + timedelta(seconds=30)) as later:
        later.tick()
    assert numbers(services) == list(range(700))


def test_another_channel_gets_the_message_from_its_start(veille, say, services, monkeypatch):
    services.answers[2] = 403, {}, {}
    say("discord")(LONG)
    services.taken.clear()
    monkeypatch.setenv("DISCORD_HOME_CHANNEL", "43")
    veille.outbox.retry()
    assert numbers(services) == list(range(700))


@table(
    ("error", "state"),
    {
        "a lasting error fails": ("channel_not_found", "failed"),
        "a passing error waits": ("internal_error", "pending"),
    },
)
def test_slacks_200_is_not_taken_for_success(say, services, error, state):
    services.answers[1] = 200, {"ok": False, "error": error}, {}
    (delivery,) = say("slack")("hello").deliveries
    assert delivery.state == state
    assert error in delivery.error


def test_no_token_reaches_the_store(say, services, home):
    services.answers[1] = 401, {"ok": False, "description": f"Unauthorized: {TOKEN}"}, {}
    (delivery,) = say("telegram")("hello").deliveries

    assert "Unauthorized" in delivery.error
    assert not any(TOKEN.encode() in file.read_bytes() for file in home.glob("veille.db*"))


@pytest.mark.parametrize("chat", CHATS)
def test_headlines_with_long_links_all_arrive(say, services, chat):
    say(chat)("\n".join(f"- [n{number}](https://example.com/{'x' * 400})" for number in range(25)))
    assert numbers(services) == list(range(25))


def test_telegram_follows_a_group_to_its_new_id(say, services):
    say(f"telegram:{OLD_GROUP}")("hello")
    assert [each.json["chat_id"] for each in services.taken] == [str(SUPERGROUP)]


def test_telegrams_general_topic_is_not_named(say, services):
    say("telegram:-100:1")("hello")
    assert len(services.taken) == 1


@table(
    ("chat", "variable", "value", "header"),
    {
        "an ntfy token": ("ntfy", "NTFY_TOKEN", "tk_abc", "Bearer tk_abc"),
        "an ntfy user and password": ("ntfy", "NTFY_TOKEN", "ada:secret", "Basic YWRhOnNlY3JldA=="),
        "a list of Slack tokens": ("slack", "SLACK_BOT_TOKEN", "xoxb-1, xoxb-2", "Bearer xoxb-1"),
    },
)
def test_a_credential_is_sent_in_the_form_that_it_needs(
    say, services, monkeypatch, chat, variable, value, header
):
    monkeypatch.setenv(variable, value)
    say(chat)("hello")
    assert services.taken[0].headers["Authorization"] == header
