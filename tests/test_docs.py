"""The manual's examples, run as they are written but for their addresses; and its links."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from tests.support.briefing import choosing, is_choosing, last_message
from tests.support.command import VEILLE, wait_until
from tests.support.events import github, release
from tests.support.shops import shop
from tests.support.tables import table
from tests.support.web import app_client

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
RECIPES = {}


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def blocks(page):
    """Each block of code on a page, with the heading above it and its language."""
    parsed, heading = tokens(page), ""
    for position, token in enumerate(parsed):
        if token.type == "heading_open":
            heading = parsed[position + 1].content
        elif token.type in ("fence", "code_block"):
            yield heading, token.info, token.content


def example(page, language):
    return next(code for _, info, code in blocks(page) if info == language)


class Shell:
    """bash with the installed command, in which every web address leads to the loopback site."""

    def __init__(self, folder, site):
        self.folder, self.site = folder, site

    def local(self, text):
        return re.sub(r"https?://[\w.:-]+", self.site.url(""), text)

    def start(self, commands, **streams):
        path = os.pathsep.join([str(self.folder / "bin"), str(Path(VEILLE).parent), os.environ["PATH"]])
        command = ["bash", "-ec", self.local(commands)]
        environment = os.environ | {"PATH": path, "HOME": str(self.folder)}
        return subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **streams)

    def __call__(self, commands):
        with self.start(commands, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output

    def until(self, command, words):
        """Keep a command running until it has printed `words`, stop it, and return what it printed."""
        log = self.folder / "printed"
        with log.open("w") as stream, self.start(f"exec {command}", stdout=stream, stderr=stream) as process:
            try:
                wait_until(lambda: words in log.read_text() or process.poll() is not None)
            finally:
                process.terminate()
        assert words in log.read_text()
        return log.read_text()

    def read(self, name):
        return (self.folder / name).read_text()


@pytest.fixture
def shell(home, tmp_path, site):
    return Shell(tmp_path, site)


def recipe(heading):
    RECIPES[heading] = next(code for title, _, code in blocks("docs/recipes.md") if title == heading)
    return pytest.mark.parametrize("commands", [RECIPES[heading]], ids=["as written"])


def changelog(price, *releases):
    items = "".join(f"<li>{each}</li>" for each in (*releases, "2.4.0: dark mode"))
    pricing = f"<h2>Pricing</h2><p>Pro costs ${price} a month.</p>"
    return f"<h1>Acme changelog</h1>{pricing}<h2>Releases</h2><ul>{items}</ul>"


def serve_feed(site, path, *titles):
    entries = "".join(f"<entry><id>{title}</id><title>{title}</title></entry>" for title in titles)
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title>{entries}</feed>'
    site.serve(feed, path, content_type="application/atom+xml")


@recipe("A competitor's changelog")
def test_the_changelog_recipe_pays_only_for_a_change(commands, shell, site, model, veille):
    site.serve(changelog(10), "/changelog")
    model.script("- Dark mode is out.", "- Dark mode is out.\n- Single sign-on arrived in 2.5.0.")
    shell(commands)
    assert "help desk" in model.prompts[0]
    assert veille.runs.now("acme").status == "unchanged"
    site.serve(changelog(10, "2.5.0: single sign-on"), "/changelog")
    veille.runs.now("acme")
    assert [shell.read("acme.md").count(news) for news in ("Dark mode", "Single sign-on")] == [1, 1]
    assert len(model.requests) == 2


@recipe("A status page")
def test_the_status_recipe_reports_an_outage_and_no_blip(commands, shell, site, veille):
    def show(status):
        summary = {"page": {"visits": len(site.requests)}, "components": [{"name": "API", "status": status}]}
        site.serve(json.dumps(summary), "/api/v2/summary.json", content_type="application/json")

    show("operational")
    shell(commands)
    before = len(site.posts)
    for status in ("degraded", "operational", "major_outage", "major_outage"):
        show(status)
        veille.runs.now("status")
    (post,) = site.posts[before:]
    assert post.path == "/ops"
    assert "major_outage" in post.json["text"]


@recipe("A price alert")
def test_the_price_recipe_reports_the_drop_once(commands, shell, site, veille):
    site.serve(shop(349), "/kettle")
    shell(commands)
    assert shell.read("prices.csv").splitlines()[1].endswith(",price,349")
    for price in (329, 279, 275):
        site.serve(shop(price), "/kettle")
        veille.runs.now("kettle")
    assert re.findall("price: .*EUR.", shell.read("kettle.md")) == ["price: 279 EUR (was 329 EUR)"]


@recipe("A threshold on a JSON API")
def test_the_threshold_recipe_reports_each_crossing(commands, shell, site, veille):
    def show(metres):
        stations = [{"id": "weir", "metres": 9}, {"id": "bridge", "metres": metres}]
        site.serve(json.dumps({"stations": stations}), "/api/stations.json", content_type="application/json")

    show(3.1)
    shell(commands)
    for metres in (4.5, 4.625, 5, 4.2, 4.8):
        show(metres)
        veille.runs.now("river")
    told = [re.search("level: .*", post.json["text"])[0] for post in site.posts]
    assert told == ["level: 4.625 (was 4.5)", "level: 4.8 (was 4.2)"]


@recipe("A morning briefing")
def test_the_briefing_recipe_reads_the_headlines(commands, shell, site, model, veille):
    serve_feed(site, "/feed.xml", "Rain ahead")
    model.script("[SILENT]", "- The night train is back.")
    shell(commands)
    serve_feed(site, "/feed.xml", "Night train returns", "Rain ahead")
    veille.runs.now("headlines")
    veille.runs.now("briefing")
    assert "Night train returns" in model.prompts[-1]
    assert "energy and railways" in model.prompts[-1]
    assert "The night train is back." in shell.read("briefing.md")


@recipe("Urgent now, the rest at seven")
def test_the_urgent_recipe_sends_a_recall_ahead_of_the_briefing(commands, shell, site, model, veille):
    serve_feed(site, "/feed.xml", "Rain ahead")
    model.script("[SILENT]")
    shell(commands)
    model.default = lambda request: choosing("recalls") if is_choosing(request) else citing_titles(request)
    serve_feed(site, "/feed.xml", "Acme recalls a kettle", "Tea is dear", "Rain ahead")
    shell("veille run trade --urgent; veille run trade")
    (post,) = site.posts
    assert (post.path, post.json["urgent"], "recalls" in post.json["text"]) == ("/ops", True, True)
    assert ["Tea is dear" in shell.read("trade.md"), "recalls" in shell.read("trade.md")] == [True, False]


def citing_titles(request):
    return "\n".join(f"- {line}" for line in re.findall(r"^\+ (.*)", last_message(request), re.MULTILINE))


@recipe("GitHub releases")
def test_the_releases_recipe_reports_a_new_release(commands, shell, site, veille):
    serve_feed(site, "/astral-sh/uv/releases.atom", "1.0.1", "1.0.0")
    shell(commands)
    serve_feed(site, "/astral-sh/uv/releases.atom", "1.1.0", "1.0.1")
    assert "1.0.0" not in veille.runs.now("releases").report
    assert "1.1.0" in shell.read("releases.md")


@recipe("A GitHub release hook")
def test_the_hook_recipe_announces_a_release_once(commands, shell, model, veille):
    path, secret = re.search(r"(/hooks/\w+)\s+Secret\W+(\S+)", shell(commands)).groups()
    model.script("Kettle 2.0 boils faster.")
    events = [("ping", {"zen": "Keep it simple."})]
    events += [
        ("release", release("v2.0", each)) for each in ("created", "published", "released", "published")
    ]
    with app_client(veille) as client:
        del client.headers["Authorization"]
        for delivery, (event, payload) in enumerate(events):
            body = json.dumps(payload).encode()
            answer = client.post(path, content=body, headers=github(secret, body, str(delivery), event))
            assert answer.status_code == 202
    veille.tick()
    assert [prompt.count("Boils faster") for prompt in model.prompts] == [1]
    assert "Kettle 2.0 boils faster." in shell.read("announcements.md")


@recipe("A disk alarm with no model")
@table(("used", "sent"), {"half full": (50, []), "nearly full": (97, ["The disk is 97% full."])})
def test_the_disk_recipe_speaks_only_of_a_full_disk(commands, used, sent, shell, site, tmp_path):
    df = tmp_path / "bin" / "df"  # a test cannot fill the real disk
    df.parent.mkdir()
    df.write_text(f"#!/bin/sh\necho Filesystem\necho /dev/sda1 100 {used} {100 - used} {used}% /\n")
    df.chmod(0o755)
    shell(commands)
    assert [post.json["text"] for post in site.posts] == sent


def test_every_recipe_is_tested():
    assert [code for _, _, code in blocks("docs/recipes.md")] == list(RECIPES.values())


def test_the_readmes_watch_prints_what_it_shows(shell, site):
    command, *shown = shell.local(example("README.md", "console")).splitlines()
    command = command.removeprefix("$ ").replace("./run", "veille")
    site.serve(changelog(10), "/changelog")
    printed = shell.until(command, "Now watching")
    site.serve(changelog(12, "2.5.0: single sign-on"), "/changelog")
    printed += shell.until(command, shown[-1])
    assert [line for line in shown if line not in printed] == []


def test_the_readmes_commands_deliver_a_report(shell, site, model, veille):
    site.serve(changelog(10), "/changelog")
    model.default = "Dark mode is out."
    code = "".join(code for _, _, code in blocks("README.md")).replace("\\\n", "")
    for command in re.findall(r"^veille .*", code, re.MULTILINE):
        if shlex.split(command)[1] == "serve":
            shell.until(command, "Serving")
        else:
            shell(command)
    (job,) = veille.jobs.list()
    veille.runs.now(job.id)
    assert "Dark mode is out." in shell.read("news.md")


def test_the_python_example_prints_a_report(shell, model, tmp_path):
    model.script("Rien de neuf, sauf un train.")
    (tmp_path / "example.py").write_text(example("docs/python.md", "python"))
    assert shell(f"{shlex.quote(sys.executable)} example.py") == "reported Rien de neuf, sauf un train.\n"
    assert "French" in model.prompts[0]


def test_the_example_job_file_applies(shell, tmp_path):
    (tmp_path / "jobs.yaml").write_text(shell.local(example("docs/job-files.md", "yaml")))
    assert shell("veille apply jobs.yaml").endswith("2 created.\n")


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    parsed, found = tokens(page), []
    for position, token in enumerate(parsed):
        if token.type == "heading_open":
            title = "".join(child.content for child in parsed[position + 1].children)
            found.append(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
    return {f"{slug}-{n}" if (n := found[:at].count(slug)) else slug for at, slug in enumerate(found)}


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    links = [child.attrGet("href") or child.attrGet("src") for child in inline]
    assert [link for link in links if link and ":" not in link and not resolves(page, link)] == []
