"""Drive one browser through one page. This imports Playwright, so it is itself imported on first use."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any

from playwright import async_api as playwright

from veille.errors import HostBusyError, OutsideError
from veille.net import MAX_BODY_BYTES, Response, host_of, same_origin, user_agent
from veille.net.browser_proxy import BrowserProxy
from veille.net.lookup import SourceReach
from veille.sources import rendered
from veille.util.language import phrase

RENDER_SECONDS = 60
SETTLE_SECONDS = 15  # a page that is never still is taken as it stands by then
QUIET_SECONDS = 1.0
POLL_SECONDS = 0.1
MAX_FRAMES = 200

# Playwright passes some of these today; veille's promise to contact nobody else should not rest on that.
_CHROMIUM_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--blink-settings=imagesEnabled=false",
    # WebRTC would send its packets past the proxy. Chrome reads the first, its headless shell the second.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
# How Chromium says that it runs as root, or that the kernel or the container allows no sandbox.
_NO_SANDBOX = re.compile(
    r"sandboxing failed|No usable sandbox|as root without --no-sandbox|Failed to move to new namespace"
    r"|SUID sandbox helper binary was found, but"
)
_AWAITED_REQUESTS = ("document", "script", "stylesheet", "xhr", "fetch")
_TEXT_HASH = """() => {
    let hash = 0;
    for (const root of [document.documentElement, ...(window[Symbol.for("shadow roots")] ?? [])]) {
        const text = root.textContent;
        for (let i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) | 0;
    }
    return hash;
}"""
# A closed shadow root cannot be read from outside, so every one is made open.
_OPEN_SHADOW_ROOTS = """{
    const attach = Element.prototype.attachShadow, roots = (window[Symbol.for("shadow roots")] = []);
    Element.prototype.attachShadow = function (options) {
        roots.push(attach.call(this, { ...options, mode: "open" }));
        return roots.at(-1);
    };
}"""
_VISIBLE_PAGE = files(__package__).joinpath("visible_page.js").read_text(encoding="utf-8")


class _Traffic:
    """What a page is still loading, how the rest went, and the answer that its document came in."""

    def __init__(self, page: playwright.Page) -> None:
        self.pending: set[playwright.Request] = set()
        self.document: playwright.Response | None = None
        self.lost_at = ""  # the address at which the page itself last failed to load
        self._page = page
        self._failures: dict[str, str | None] = {}  # by address, so a second try that works undoes the first
        page.on("request", self._started)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._failed)
        page.on("response", self._answered)

    def outcomes(self, refused: list[str]) -> rendered.PageRequests:
        failures = self._failures | {request.url: rendered.NO_ANSWER for request in self.pending}
        answered = {host_of(url) for url, failure in failures.items() if not failure}
        failed = {(host_of(url), failure) for url, failure in failures.items() if failure}
        return rendered.PageRequests(sorted({host_of(self._page.url), *answered}), sorted(failed), refused)

    def _started(self, request: playwright.Request) -> None:
        if request.resource_type in _AWAITED_REQUESTS:
            self.pending.add(request)

    def _ended(self, request: playwright.Request) -> None:
        self.pending.discard(request)

    def _failed(self, request: playwright.Request) -> None:
        if request.is_navigation_request() and request.frame == self._page.main_frame:
            self.lost_at = request.url
        # A page aborts the requests that it no longer needs.
        if request in self.pending and "ERR_ABORTED" not in (request.failure or ""):
            self._failures[request.url] = _network_reason(request.failure or "") or rendered.NO_ANSWER
        self._ended(request)

    def _answered(self, response: playwright.Response) -> None:
        request = response.request
        if request.is_navigation_request() and response.frame == self._page.main_frame:
            self.document = response
        elif request in self.pending:
            self._failures[request.url] = f"HTTP {response.status}" if response.status >= 400 else None
            if not response.ok:
                self._ended(request)  # a body that the page does not read never finishes


async def load_in_browser(
    url: str,
    headers: Mapping[str, str],
    reach: SourceReach,
    program: str | None,
    environment: Mapping[str, str],
    waits: Sequence[float],
) -> Response:
    """Load `url` in a browser of its own, which is gone when this ends, however it ends."""
    try:
        async with asyncio.timeout(RENDER_SECONDS), _browser(program, environment) as browser:
            for wait in waits:
                try:
                    return await _load(browser, url, headers, BrowserProxy(reach))
                except OutsideError as error:
                    if not error.transient or error.retry_after or isinstance(error, HostBusyError):
                        raise
                await asyncio.sleep(wait)
            return await _load(browser, url, headers, BrowserProxy(reach))
    # Playwright's messages hold the whole URL, so they are neither quoted nor chained.
    except TimeoutError:
        cause = phrase(
            "{host} did not load in the browser within {seconds:g}s",
            host=host_of(url),
            seconds=RENDER_SECONDS,
        )
        raise OutsideError(cause, transient=True) from None


async def _load(
    browser: playwright.Browser, url: str, headers: Mapping[str, str], proxy: BrowserProxy
) -> Response:
    try:
        async with (
            proxy.listening() as address,
            await browser.new_page(
                user_agent=headers.get("User-Agent") or user_agent(),
                proxy={"server": address, "bypass": "<-loopback>"},  # not even loopback goes past it
                accept_downloads=False,
                service_workers="block",
            ) as page,
        ):
            await page.add_init_script(_OPEN_SHADOW_ROOTS)
            if headers:
                await _send_headers_to_origin(page, url, headers)
            response = await _visit(page, url, proxy)
    except playwright.Error as error:
        raise _browser_error(error, host_of(url)) from None
    response.raise_for_status()
    return response


@asynccontextmanager
async def _browser(program: str | None, environment: Mapping[str, str]) -> AsyncIterator[playwright.Browser]:
    starting = asyncio.create_task(playwright.async_playwright().start())
    try:
        # Cancelled while it starts, Playwright would leave its driver running.
        driver = await asyncio.shield(starting)
        yield await _launch(driver, program, environment)
    finally:
        await (await starting).stop()  # the driver closes its browsers before it exits


async def _launch(
    driver: playwright.Playwright, program: str | None, environment: Mapping[str, str]
) -> playwright.Browser:
    for sandbox in (True, False):
        try:
            return await driver.chromium.launch(
                executable_path=program, args=_CHROMIUM_FLAGS, env={**environment}, chromium_sandbox=sandbox
            )
        except playwright.Error as error:
            if not _NO_SANDBOX.search(error.message):
                break
    raise OutsideError(
        phrase("Cannot start the browser {program}", program=program)
        if program
        else phrase("Cannot start the browser that Playwright installed"),
        phrase("Check that it runs, or name another Chromium in the setting 'browser'."),
    )


async def _send_headers_to_origin(page: playwright.Page, url: str, headers: Mapping[str, str]) -> None:
    """Headers set through `page.route` follow redirects anywhere; Chromium's own hook sees every hop."""
    session = await page.context.new_cdp_session(page)

    async def resume(event: dict[str, Any]) -> None:
        order = {"requestId": event["requestId"]}
        if same_origin(url, event["request"]["url"]):
            sent = {name.title(): value for name, value in event["request"]["headers"].items()} | {**headers}
            order["headers"] = [{"name": name, "value": value} for name, value in sent.items()]
        with suppress(playwright.Error):  # the page has dropped the request, or is closed
            await session.send("Fetch.continueRequest", order)

    session.on("Fetch.requestPaused", resume)
    await session.send("Fetch.enable")


async def _visit(page: playwright.Page, url: str, proxy: BrowserProxy) -> Response:
    traffic = _Traffic(page)
    try:
        await page.goto(url, wait_until="domcontentloaded", timeout=0)
    except playwright.Error:
        if error := proxy.error_at(traffic.lost_at):
            raise error from None
        # Chromium gives up on an error status without a body, and the status says more than it does.
        if traffic.document is None or traffic.document.status < 400:
            raise
    if traffic.document and traffic.document.ok:
        await _wait_until_still(page, traffic)
    document = traffic.document
    if document and not document.ok:
        return Response(status=document.status, headers=document.headers, body=b"", url=document.url)
    if not page.url.startswith("http"):
        cause = phrase("{host} sent the browser to a page that does not load", host=host_of(url))
        raise proxy.error_at(traffic.lost_at) or OutsideError(cause, transient=True)
    if len(page.frames) > MAX_FRAMES:
        raise OutsideError(
            phrase(
                "The page at {host} is over the limit of {limit} frames", host=host_of(url), limit=MAX_FRAMES
            ),
            phrase("Watch the address of the frame that matters."),
        )
    body = (await _visible_html(page.main_frame)).encode()
    if len(body) > MAX_BODY_BYTES:
        raise OutsideError(
            phrase(
                "The page at {host} is over the limit of {limit:,} bytes",
                host=host_of(url),
                limit=MAX_BODY_BYTES,
            ),
            phrase("Use an address with less content."),
        )
    body += traffic.outcomes(proxy.refused_hosts()).as_comment()
    return Response(status=200, headers={"content-type": rendered.CONTENT_TYPE}, body=body, url=page.url)


async def _visible_html(frame: playwright.Frame) -> str:
    """The frame's HTML, with that of the frames in it."""
    elements, contents = [], []
    for child in filter(_has_document, frame.child_frames):
        with suppress(playwright.Error):  # the page has removed it
            element, content = await child.frame_element(), await _visible_html(child)
            elements.append(element)
            contents.append(content)
    is_inner = frame.parent_frame is not None
    html: str = await frame.evaluate(
        _VISIBLE_PAGE, [elements, contents, is_inner, rendered.MARKS, MAX_BODY_BYTES]
    )
    return html


def _has_document(frame: playwright.Frame) -> bool:
    """A frame that is still unanswered has no address, and a script in it would wait for ever."""
    return bool(frame.url) and not frame.url.startswith("chrome-error:")


async def _wait_until_still(page: playwright.Page, traffic: _Traffic) -> None:
    """Wait until nothing is loading and the text has stood still for a while."""
    now = asyncio.get_running_loop().time
    deadline, still_since, last = now() + SETTLE_SECONDS, now(), None
    while now() < min(deadline, still_since + QUIET_SECONDS):
        await asyncio.sleep(POLL_SECONDS)
        text = None
        with suppress(playwright.Error):  # the page is moving to another address
            text = [await frame.evaluate(_TEXT_HASH) for frame in filter(_has_document, page.frames)]
        if traffic.pending or text is None or text != last:
            still_since, last = now(), text


def _browser_error(error: playwright.Error, host: str) -> OutsideError:
    if "Download is starting" in error.message:
        return OutsideError(
            phrase("{host} answered with a file, not a page", host=host), phrase("Watch it without --render.")
        )
    reason = _network_reason(error.message) or phrase("the page crashed or was closed")
    return OutsideError(
        phrase("The browser cannot load {host}: {reason}", host=host, reason=reason), transient=True
    )


def _network_reason(message: str) -> str | None:
    code = re.search(r"net::ERR_(\w+)", message)
    return code[1].replace("_", " ").lower() if code else None
