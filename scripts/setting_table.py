"""Every setting, with its default and its meaning. `scripts/reference.py` prints it in the manual.

A test holds the names and the numbers here to those that the code reads.
"""

from typing import NamedTuple


class Setting(NamedTuple):
    name: str  # as in config.toml
    default: int | str | None
    meaning: str
    needs_restart: bool = False

    @property
    def variable(self) -> str:
        return f"VEILLE_{self.name.upper()}"


# fmt: off
SETTINGS = {
    "General": (
        Setting("timezone", "the system's", "The time zone of new jobs."),
        Setting("language", "en", "The language of reports and alerts: `en` or `fr`."),
        Setting("database_url", None, "A PostgreSQL database, in place of SQLite.", needs_restart=True),
        Setting("stall_seconds", 30, "How long a worker may be silent before its runs are redone.",
                needs_restart=True),
        Setting("heartbeat_url", None, "An address to ping while veille is alive."),
        Setting("webhook_secret", None, "The key that signs outgoing webhooks."),
        Setting("log_format", "text", "The log's format: `text` or `json`.", needs_restart=True),
        Setting("log_level", "info", "One of `debug`, `info`, `warning` and `error`.", needs_restart=True),
    ),
    "The web server": (
        Setting("token", "that in `web.token`", "The token of the web page and the API.", needs_restart=True),
        Setting("web_hosts", None, "More host names to answer to, as a comma list.", needs_restart=True),
        Setting("public_url", None, "The address that hooks and links in mail start with."),
        Setting("hook_rate", 1_200, "The most events that one webhook takes in a minute."),
    ),
    "Models and tools": (
        Setting("model", None, "The model, as `provider:name`."),
        Setting("base_url", None, "A chat-completions server of your own."),
        Setting("api_key", None, "That server's key."),
        Setting("reasoning_effort", None, "How hard the model thinks, in jobs that do not say."),
        Setting("model_retries", "2 to 8, by the failure", "Retries of one request, from 0 to 10."),
        Setting("chooser_model", "the job's own", "The model that chooses among a large day's findings."),
        Setting("judge_model", "the job's own", "The model that judges possible repeats, or `off`."),
        Setting("fallback_model", None, "The model to try when the first fails."),
        Setting("daily_tokens", None, "The tokens that all jobs together may use in a day."),
        Setting("daily_cost", None, "The dollars that they may spend in a day."),
        Setting("memory_limit", 8_000, "The most characters in `MEMORY.md`, up to 200,000."),
        Setting("user_limit", 4_000, "The same for `USER.md`."),
        Setting("searxng_url", None, "A SearXNG server, for web search."),
        Setting("allow_private_fetch", "false", "The private hosts that a page or a model may lead to."),
        Setting("allow_scripts", "false", "Whether the chat and MCP clients may make jobs that run scripts."),
        Setting("telegram_users", None, "The ids of the Telegram users whose replies are answered."),
    ),
    "Fetching and load": (
        Setting("fetch_tries", 3, "Tries at a page in one run, from 1 to 3."),
        Setting("browser", "one on `PATH`", "The browser for `--render`."),
        Setting("imap_password", None, "The password of a mailbox that has no `--password-env`."),
        Setting("max_waiting", 50_000, "The most findings that may wait for one job."),
        Setting("max_runs", 1_000, "Runs at once, in each process.", needs_restart=True),
        Setting("max_model_runs", 16, "Runs that talk to a model at once.", needs_restart=True),
        Setting("max_script_runs", 16, "Scripts at once.", needs_restart=True),
        Setting("max_per_host", 8, "Requests to one host at once."),
        Setting("max_browsers", 2, "Browsers at once."),
    ),
    "What is kept": (
        Setting("keep_runs", 100, "Each job's runs without a report."),
        Setting("keep_reports", "all", "Each job's reports."),
        Setting("keep_report_days", "no limit", "Days to keep a report."),
        Setting("keep_transcripts", 30, "Each job's reports that keep their prompt and tool calls."),
        Setting("keep_findings", 20_000, "Each job's findings that runs have taken."),
        Setting("keep_finding_days", 365, "Days to keep those findings."),
        Setting("keep_values", 50_000, "Each job's changes of its values."),
        Setting("keep_message_days", "30, and no limit for a report that was never delivered",
                "Days to keep a sent or failed message."),
        Setting("keep_incident_days", 90, "Days to keep a resolved incident."),
        Setting("keep_journal_days", "90, and no limit for a text that a model took out",
                "Days in which a change to memory can be undone."),
    ),
}
# fmt: on
