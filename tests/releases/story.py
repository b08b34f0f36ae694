"""What a release is made to do in the home that is pinned.

The tests go on from the homes of every release, so add to this story and take nothing out.
"""

import hashlib
import json
import socket

from tests.support.command import script
from tests.support.events import bearer
from tests.support.model import calls, fails
from tests.support.shops import shop
from veille import to_json

# Below the ports that a system hands out, so that no server of a test is ever given it.
PORT = 18346
ANY_HOME = "<host and home>"
DAILY = "daily at 7am"
ATOM = "application/atom+xml"

PRICING = "<h1>Pricing</h1><p>Basic is free for one seat.</p><p>Pro costs {} a month.</p>"
STATUS = "<h1>Status</h1><p>The ferry leaves from the {} pier.</p>"
TOLD = [
    "- Lumen 2.4 adds offline maps for hikers: https://example.com/lumen/2.4",
    "- The harbour bridge closes to traffic for repainting on Saturday.",
    "- 市立図書館は来月から日曜日も開館します。",
]
TOLD_LAST = "- Orchard Bank has cut its savings rate to 3.1 percent."
NOTE = "Lumen 2.4, café edition"
MEMORY = "The vendor ships on Tuesdays."
ABOUT_USER = "Zoë prefers short reports."
MISSED = "Walnut recall widens"
WAITING = "The backup disk is 91% full."
KEY = "X-Key: hush-hush-hush"
PLANS = '<h1>Plans</h1><p id="team">Team costs {}.</p><p id="firm">Firm costs {}.</p>'
EVENT = "Deploy 41 failed in Lisbon."
WISH = "Leave out the weather."
LOTS = [f"lot-{number:04}" for number in range(400)]


def feed(*titles):
    entries = "".join(
        f"<entry><id>urn:{title.split()[0]}</id><title>{title}</title>"
        f'<link href="https://example.com/{title.split()[0]}"/></entry>'
        for title in titles
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Notices</title>{entries}</feed>'


def catalogue(lots):
    """With all of LOTS, it is a larger change than one run is shown."""
    description = "an oak writing desk with brass handles and a leather top, in fair condition, " * 3
    return "<h1>Auction</h1><p>Viewing is on Friday.</p>" + "".join(
        f"<p>{lot} is {description}sold as seen.</p>" for lot in lots
    )


class Story:
    def __init__(self, veille, home, site, model):
        self.veille, self.home, self.site, self.model = veille, home, site, model
        self.pages = {}

    def play(self):
        """Fill the home, and return what a test needs to go on from it."""
        self.monitors()
        self.recall()
        self.resting_jobs()
        unshown = self.too_large_a_change()
        self.failed_run()
        self.many_sources()
        self.values_and_hook()
        self.feedback_and_follow_ups()
        self.waiting_message()
        return {"ended_at": self.veille.now().isoformat(), "pages": self.pages, "unshown": unshown}

    def serve(self, path, body, content_type="text/html; charset=utf-8"):
        self.pages[path] = {"body": body, "content_type": content_type}
        self.site.serve(body, path, content_type=content_type)

    def create(self, name, prompt=None, **settings):
        self.veille.jobs.create(DAILY, prompt, name=name, deliver=self.site.url(f"/to/{name}"), **settings)

    def run(self, job, *replies, ends="reported"):
        self.model.script(*replies)
        run = self.veille.runs.now(job)
        assert run.status == ends, run
        return run

    def monitors(self):
        self.create("pricing", "Did a price change?", monitor_url=self.site.url("/pricing"), continuity=True)
        self.serve("/pricing", PRICING.format("$10"))
        self.run("pricing", "Pro has a monthly price.")
        self.serve("/pricing", PRICING.format("$12"))
        self.run("pricing", "Pro has become dearer.")
        self.run("pricing", ends="unchanged")

        self.create("status", monitor_url=self.site.url("/status"), ignore=["ticket \\d+"], timeout="2m")
        self.serve("/status", STATUS.format("north"))
        self.run("status")

        self.create("feed", monitor_url=self.site.url("/feed"))
        self.serve("/feed", feed("Alder path reopens"), ATOM)
        self.run("feed")
        self.serve("/feed", feed("Birch lane floods", "Alder path reopens"), ATOM)
        self.run("feed")

        script(self.home, "units.txt", "mail is running\n")
        self.create("units", monitor_script=script(self.home, "units.sh", 'cat "$(dirname "$0")/units.txt"'))
        self.run("units")

    def recall(self):
        self.create("news", "What is new?", continuity=True, timezone="Europe/Paris")
        self.create("digest", "Make one briefing of these.", context_from=["news"])
        note = calls("notepad_set", key="last_seen", value=NOTE)
        self.run("news", note, calls("memory_add", target="memory", text=MEMORY), "\n".join(TOLD))
        self.run("digest", "Maps, a bridge and a library.")
        assert self.run("news", f"{TOLD[1]}\n{TOLD_LAST}").suppressed
        self.veille.memory.add(ABOUT_USER, "user")

    def resting_jobs(self):
        self.create("paused", "Teach me an idiom.", paused_reason="On holiday")
        self.create("once", "Remind me to renew the lease.", repeat=1)
        self.veille.jobs.resume("once", run_now=True)
        self.model.script("Renew the lease.")
        self.veille.tick()
        assert self.veille.jobs.get("once").state == "completed"

    def too_large_a_change(self):
        self.create("auction", "Which lots are new?", monitor_url=self.site.url("/auction"))
        self.serve("/auction", catalogue([]))
        self.run("auction", "There are no lots yet.")
        self.serve("/auction", catalogue(LOTS))
        asked = len(self.model.prompts)
        self.run("auction", "There are many desks.", fails(500))  # the second batch fails, and waits
        unshown = [lot for lot in LOTS if lot not in self.model.prompts[asked]]
        assert unshown, "The change has to be larger than a run is shown"
        return unshown

    def failed_run(self):
        self.create("recalls", "What was recalled?", monitor_url=self.site.url("/recalls"))
        self.serve("/recalls", feed("Almond recall ends"), ATOM)
        self.run("recalls", "One recall is over.")
        self.serve("/recalls", feed(MISSED, "Almond recall ends"), ATOM)
        self.run("recalls", fails(500, "overloaded"), ends="failed")
        assert self.veille.incidents.list()

    def many_sources(self):
        """One address is listed three times, one source is dead, and two findings wait."""
        url = self.site.url
        sources = [
            url("/harbour"),
            {"url": url("/plans"), "name": "Team", "select": "#team"},
            {"url": url("/plans"), "name": "Firm", "select": "#firm"},
            {"url": url("/plans"), "select": "h1"},
            {"script": "units.sh"},
            url("/dead"),
        ]
        self.create("brief", sources=sources, headers=KEY)
        self.serve("/harbour", feed("Elm quay closes"), ATOM)
        self.serve("/plans", PLANS.format("$20", "$90"))
        self.run("brief", ends="unchanged")
        self.serve("/harbour", feed("Fir dock opens"), ATOM)
        self.run("brief")
        self.serve("/harbour", feed("Gorse light fails", "Fir dock opens"), ATOM)
        self.serve("/plans", PLANS.format("$20", "$95"))
        assert len(self.veille.findings.collect("brief")) == 2

    def values_and_hook(self):
        self.create("kettle", monitor_url=self.site.url("/kettle"), when=["price < 300"])
        for price, ends in ((349, "unchanged"), (279, "reported")):
            self.serve("/kettle", shop(price))
            self.run("kettle", ends=ends)
        self.veille.jobs.create("never", name="deploys", deliver=self.site.url("/to/deploys"))
        secret = self.veille.hooks.create("deploys").secret
        self.veille.hooks.receive("deploys", bearer(secret, delivery="41"), EVENT.encode())

    def feedback_and_follow_ups(self):
        self.veille.feedback.add("news", WISH)
        self.model.script("It closes for two days.")
        self.veille.follow_ups.ask(self.veille.runs.reports("news")[0].id, "For how long does it close?")

    def waiting_message(self):
        self.create("disk", script=script(self.home, "disk.sh", f"echo '{WAITING}'"), no_agent=True)
        self.site.post_status = 503
        self.run("disk")
        assert self.veille.outbox.list()


def name_of(home):
    """What a shared store calls a home. A dump has ANY_HOME in its place."""
    return f"{socket.gethostname()}:{home.resolve().as_uri()}"


def listing(veille, home):
    """All that the home holds, as the API lists it."""
    jobs = veille.jobs.list(all=True)
    runs = veille.runs.list(limit=1000)
    listed = {
        "jobs": {job.name: job for job in jobs},
        "runs": runs,
        "transcripts": {run.id: veille.runs.transcript(run.id) for run in runs},
        "notes": {job.name: veille.notepads.list(job.id) for job in jobs},
        "ledger": {job.name: veille.ledger.list(job.id) for job in jobs},
        "memory": veille.memory.show(),
        "journal": veille.memory.log(),
        "incidents": veille.incidents.list("all"),
        "outbox": veille.outbox.list(),
        "usage": veille.usage(),
        "sources": {job.name: veille.sources.list(job.id) for job in jobs},
        "findings": {job.name: veille.findings.list(job.id, all=True) for job in jobs},
        "values": {job.name: veille.values.list(job.id) for job in jobs},
        "conditions": {job.name: veille.values.conditions(job.id) for job in jobs},
        "hooks": {job.name: (hook := veille.hooks.get(job.id)) and hook.secret for job in jobs},
        "feedback": {job.name: veille.feedback.list(job.id) for job in jobs},
        "follow-ups": {run.id: veille.follow_ups.list(run.id) for run in runs if run.report},
        "unread": veille.inbox.unread(),
    }
    text = json.dumps(to_json(listed)).replace(str(home), "HOME")
    return json.loads(text, object_hook=lambda fields: {key: _short(each) for key, each in fields.items()})


def _short(value):
    is_long = isinstance(value, str) and len(value) > 5000
    return f"SHA-256 {hashlib.sha256(value.encode()).hexdigest()}" if is_long else value
