"""Setting up and pointing, in a real Chromium and by the keyboard."""

import pytest

from tests.support.browser import chromium, expect, new_tab, press, tab_to, type_in, unfold
from tests.support.feeds import feed
from tests.support.model import ScriptedModel
from tests.support.nginx import HOST, find_nginx, tls_proxy
from tests.support.web import served
from veille.doors.web.access import sign_in_link

KEY = "a-key-for-tests-only"
PROBE_MS = 90_000  # the first request to a model also loads its library
SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 700}}
SHOP = (
    "<h1>Acme</h1><p>Anvils shipped: {shipped}</p><div id=plans>"
    "<div class=plan><h2>Free</h2><p>$0 a month</p></div>"
    "<div class=plan><h2>Pro</h2><p>{price} a month</p></div>"
    "</div><h2>About us</h2><p>We make anvils &lt;b&gt;for everyone</p>"
)


def fits(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def test_a_newcomer_gets_a_briefing_through_a_tls_proxy_and_signs_out(
    home, site, hook, tmp_path, monkeypatch
):
    nginx, program = find_nginx(), chromium(home)
    site.serve(feed(1), content_type="application/rss+xml")
    monkeypatch.setenv("VEILLE_WEB_HOSTS", HOST)
    with (
        ScriptedModel(default="Anvils are cheaper today.") as model,
        served() as server,
        tls_proxy(nginx, server.url, tmp_path / "nginx") as url,
        new_tab(
            program, url, f"--host-resolver-rules=MAP {HOST} 127.0.0.1", ignore_https_errors=True
        ) as page,
    ):
        page.goto(sign_in_link(server.home, url, server.token))
        [cookie] = page.context.cookies()
        assert cookie["secure"]
        press(page, "link", "Get a briefing")
        type_in(page, "Sites", site.url())
        page.get_by_role("link", name="choose a model").press("Enter")
        press(page, "link", "Your own server")
        expect(page.locator("#VEILLE_BASE_URL")).to_be_visible()
        type_in(page, "Model", "scripted")
        page.keyboard.press("Tab")
        page.keyboard.insert_text(KEY)
        page.keyboard.press("Tab")
        page.keyboard.insert_text(model.url)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_have_text("Saved. The model answered.", timeout=PROBE_MS)
        assert KEY not in page.content()

        tab_to(page, page.locator("#ntfy summary"))
        page.keyboard.press("Enter")
        type_in(page, "Topic", "my-topic")
        type_in(page, "Server", hook.url())
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_have_text("Saved. A test message was sent.")

        page.get_by_role("link", name="Back to your form").press("Enter")
        type_in(page, "What do you care about?", "Anvils")
        page.get_by_label("ntfy").press("Space")
        press(page, "button", "Create the briefing")
        expect(page.get_by_text("It is set up")).to_be_visible()
        site.serve(feed(2, 1), content_type="application/rss+xml")
        press(page, "button", "Run now")
        expect(page.locator(".status.sent")).to_be_visible()
        assert b"Anvils are cheaper today." in hook.posts[1].body

        press(page, "link", "Settings")
        press(page, "button", "Sign out everywhere")
        expect(page.locator("h1")).to_have_text("Every browser is signed out")
        assert not page.context.cookies()
        stale = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        with server.client(signed=False) as client:
            assert client.get(f"{cookie['path']}/api/jobs", headers=stale).status_code == 401
        assert KEY not in server.log


@pytest.fixture(params=SIZES)
def sized(request, home):
    program = chromium(home)
    with served() as server, new_tab(program, server.url, viewport=SIZES[request.param]) as page:
        page.goto(server.link)
        yield page


def point_at(page, steps_down, wish):
    tab_to(page, page.get_by_role("radio").first)
    for _ in range(steps_down):
        page.keyboard.press("ArrowDown")
    press(page, "button", wish)


def test_pointing_in_the_preview_narrows_a_new_job(sized, veille, site):
    page = sized
    site.serve(SHOP.format(shipped=5, price="$10"))
    page.goto("/jobs/new")
    type_in(page, "Page to watch", site.url())
    press(page, "button", "Look at the page")
    page.get_by_label("Page to watch").focus()
    point_at(page, 5, "Ignore lines like this")
    expect(page.locator(".offer[open] .notice")).to_contain_text(
        "2 lines with a price would no longer be watched"
    )
    press(page, "button", "Use this")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()
    expect(page.get_by_role("radio")).to_have_count(6)
    page.keyboard.press("Enter")
    expect(page.get_by_role("radio")).to_have_count(8)
    page.get_by_label("Page to watch").focus()
    point_at(page, 5, "Watch only this part")
    expect(page.locator(".offer[open] .kept li")).to_have_text(["Free", "$0 a month", "Pro", "$10 a month"])
    assert fits(page)
    press(page, "button", "Use this")
    expect(page.get_by_role("radio")).to_have_count(4)
    page.get_by_role("button", name="Create job").press("Enter")
    expect(page.get_by_role("button", name="Run now")).to_be_visible()
    assert veille.jobs.list()[0].spec.pick("reading", "comparing").items() >= {
        ("select", ("#plans",)),
        ("ignore", ()),
    }


def test_pointing_at_a_finding_quiets_its_job(sized, veille, site):
    page, job = sized, veille.jobs.create("every 1h", monitor_url=site.url())
    for shipped in (5, 6):
        site.serve(SHOP.format(shipped=shipped, price="$10"))
        run = veille.runs.now(job.id)
    page.goto(f"/runs/{run.id}")
    unfold(page, "What was read")
    press(page, "link", "Ignore lines like this")
    expect(page.locator(".offer[open] .left-out li")).to_have_text(["Anvils shipped: 6"])
    assert fits(page)
    press(page, "button", "Save this")
    expect(page.locator("#filters")).to_contain_text("Not lines like “Anvils shipped: 6”")
    site.serve(SHOP.format(shipped=7, price="$12"))
    assert [each.text for each in veille.findings.collect(job.id)] == ["$12 a month"]
    page.goto("/settings")
    page.evaluate("() => document.querySelectorAll('details').forEach(each => each.open = true)")
    assert fits(page)
