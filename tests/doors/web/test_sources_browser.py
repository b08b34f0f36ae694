"""A price alert grows into a job with many sources, in a real Chromium, at two sizes and by the keyboard."""

from tests.support.browser import expect, press, type_in, unfold
from tests.support.feeds import feed
from tests.support.shops import shop
from tests.support.tables import table


@table(("width",), {"desktop": (1280,), "phone": (375,)})
def test_a_price_alert_more_sources_and_a_hook(page, site, tmp_path, width):
    def follow(role, name):
        """Press what leads to another page, which must fit the screen."""
        with page.expect_event("load"):
            press(page, role, name)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width

    page.set_viewport_size({"width": width, "height": 800})
    site.serve(shop(349))
    site.serve(feed(1), "/feed", content_type="application/rss+xml")
    page.goto("/jobs/new")
    type_in(page, "Page to watch", site.url())
    page.get_by_label("How often").select_option("Only when I ask")
    unfold(page, "Monitor")
    type_in(page, "Only when", "price < 300")
    follow("button", "Create job")
    follow("button", "Check now")
    expect(page.locator("#conditions .status")).to_have_text("does not hold")
    site.serve(shop(279))
    follow("button", "Check now")
    expect(page.locator("#waiting")).to_contain_text("279")

    unfold(page, "Import from a feed reader")
    large, file = tmp_path / "large.opml", tmp_path / "feeds.opml"
    large.write_bytes(bytes(2_000_001))
    page.get_by_label("OPML file").set_input_files(large)
    assert "over the limit" in page.get_by_label("OPML file").evaluate("field => field.validationMessage")
    outlines = f'<outline text="News" xmlUrl="{site.url("/feed")}"/><outline text="Old" type="rss"/>'
    file.write_text(f"<opml>{outlines}</opml>")
    page.get_by_label("OPML file").set_input_files(file)
    follow("button", "Import feeds")
    expect(page.get_by_role("status")).to_have_text("1 feed added, 0 already there, 1 skipped.")
    unfold(page, "Add a source")
    type_in(page, "Address", site.url("/gone"))
    site.serve("<p id=tide>The tide is high</p><p>The wind is low</p>", "/gone")
    follow("button", "Add source")
    follow("link", site.url("/gone"))
    unfold(page, "More options")
    type_in(page, "Select", "#tide")
    follow("button", "Preview")
    expect(page.locator("#source-preview li")).to_have_text("The tide is high")
    follow("button", "Save")
    follow("button", "Remove: Only the part that now says “The tide is high”")
    follow("button", "Undo")
    follow("button", "Remove this source")
    follow("button", "Restore")
    site.serve("Gone", "/gone", status=404)
    follow("button", "Check now")
    expect(page.locator(".source .status").first).to_have_text("failing")

    follow("button", "Make a hook")
    expect(page.locator(".secret")).to_have_count(0)
    follow("link", "Show the secret")
    expect(page.locator(".secret")).to_be_visible()
