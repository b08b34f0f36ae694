"""The reporters of urlwatch and webchanges as targets."""

from urllib.parse import quote

from veille.admin.importers.fields import LenientFields

# These only say how a report looks, or show it on the screen.
_NO_TARGETS = ("text", "markdown", "html", "stdout", "browser", "tz")
_WEBHOOKS = ("slack", "discord", "mattermost", "webhook", "webhook_markdown")
# Apprise's URL, and the reporter's fields that fill it.
_APPRISE = {
    "pushover": ("pover://{}@{}", ("user", "app")),
    "pushbullet": ("pbul://{}", ("api_key",)),
    "prowl": ("prowl://{}", ("api_key",)),
    "ifttt": ("ifttt://{}/{}", ("key", "event")),
}


def targets_of(report: LenientFields) -> tuple[str, ...]:
    targets: list[str] = []
    for name in report.values:
        if name in _NO_TARGETS or not (reporter := report.table(name)).switch("enabled"):
            continue
        targets += (found := _targets(name, reporter))
        if not found:
            how = "Set the EMAIL_ variables and" if name == "email" else "Find its Apprise URL and"
            report.complain(name, f"{how} give the jobs that target with 'veille edit JOB --deliver'")
    return tuple(targets)


def _targets(name: str, reporter: LenientFields) -> list[str]:
    if name in _WEBHOOKS:
        return list(reporter.lines("webhook_url"))
    if name == "telegram" and (token := reporter.text("bot_token")):
        return [f"tgram://{quote(token, safe=':')}/{quote(chat)}" for chat in reporter.texts("chat_id")]
    if name in _APPRISE:
        template, fields = _APPRISE[name]
        values = [quote(reporter.text(field), safe="") for field in fields]
        return [template.format(*values)] if all(values) else []
    return []
