"""Tell a wall from content: a bot challenge, a sign-in, error or parking page, served with status 200.

Refusing real content is the worse mistake, so a wall must be short, must not be the page that was
there before, and must show it in its markup or its headline. Words in running text are never enough.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.net import host_of
from veille.sources.fetched import Fetched
from veille.sources.markup import parse_html
from veille.util.language import phrase
from veille.util.text import decode

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

ACCEPT_IT = phrase("If that is right, accept it with `veille run JOB --force`.")

MAX_WALL_CHARS = 1_500  # a page with more text is content
MAX_WALL_BYTES = 1 << 20
MAX_WALL_TAGS = 5_000
MAX_BARE_CHARS = 200  # a page with less text says next to nothing
MAX_HEADLINE_CHARS = 100
SHRINK_FACTOR = 3  # a page that had this many times more text has lost its content

# Each is on a vendor's challenge page, and not in the script that it adds to the pages it lets through.
_CHALLENGE_CODE = re.compile(
    r"_cf_chl_opt|captcha-delivery\.com/(?:captcha|interstitial|[ci]\.js)|gokuProps|sucuri_cloudproxy_js"
    r"|/\.well-known/(?:sgcaptcha|ddos-guard/js-challenge)|/_sec/verify\?provider=interstitial"
)
_CHALLENGE_ELEMENTS = (
    "#cf-browser-verification, .cf-browser-verification, #cf-error-details, #challenge-running, #px-captcha,"
    "#anubis_challenge, #sec-if-cpt-container, iframe[src*='_Incapsula_Resource'],"
    "form[action*='validateCaptcha']"
)
_CHALLENGE_HEADLINE = re.compile(
    r"just a moment|one moment,? please|attention required|pardon our interruption|client challenge"
    r"|(?:vercel )?security check(?:point)?|(?:human|bot) verification|ddos-guard|robot or human"
    r"|are you (?:a )?(?:robot|human)|checking (?:your browser|if the site connection is secure).*"
    r"|(?:please )?(?:verify|verifying|confirm|prove|making sure) (?:that )?you(?: are|.re) "
    r"(?:(?:a )?human|not a (?:ro)?bot)"
    r"|access (?:denied|to this page has been denied)|request (?:rejected|blocked)"
    r"|(?:sorry, )?you have been blocked"
)
_SIGN_IN_HEADLINE = re.compile(
    r"\b(?:(?:log|sign)[ -]?(?:in|on)|password|authenticat\w+|connexion|anmeld\w+|iniciar sesi.n|accedi"
    r"|inloggen|entrar|logowanie|вход)\b|ログイン|登录|로그인"
)
_SIGN_IN_ADDRESS = re.compile(
    r"^(?:login|signin|sso|auth)\.|/(?:(?:wp-|service)?log[-_]?[io]n|sign[-_]?[io]n|sso|saml2?|authwall"
    r"|auth|authorize|sessions?/new)(?:\.\w+)?(?:[/;]|$)"
)
_STOCK_ERROR = re.compile(
    r"(?:http |error )*[45]\d\d\W+(?:bad gateway|gateway time-?out|internal server error|forbidden|not found"
    r"|service (?:temporarily )?unavailable|too many requests|unauthorized)"
)
_ERROR_HEADLINE = re.compile(
    r"^(?:error|oops|maintenance|(?:error )?[45]\d\d)$|\b(?:(?:down|closed|offline|unavailable) for"
    r"|under(?:going)?|site|scheduled) (?:scheduled )?maintenance|maintenance (?:mode|in progress)"
    r"|be (?:right back|back (?:soon|shortly))|(?:service|site|temporarily) unavailable|page not found"
    r"|something went wrong|an? (?:unexpected )?error (?:has )?occurred|too many requests|bad gateway"
    r"|(?:server|application|database) error|error establishing a database connection"
    r"|en maintenance|wartungsarbeiten|en mantenimiento"
)
# These stand in for a page that is gone. Each must be a whole headline, or all that a plain text says.
_NOT_FOUND = re.compile(
    r"(?:oops\W+|sorry\W+|error\W+)*(?:404\W*)?"
    r"(?:(?:th(?:e|is|at) )?page (?:was |could |can)?not (?:be )?found"
    r"|(?:th(?:e|is|at) )?page (?:you.{1,30} )?(?:does(?: not|n.t) exist|can.t be found)|page introuvable"
    r"|page non trouvée|seite (?:wurde )?nicht gefunden|p[áa]gina (?:no|não) encontrada|pagina non trovata"
    r"|pagina niet gevonden|nie znaleziono strony|страница не найдена|ページが見つかりません(?:でした)?"
    r"|页面不存在|页面未找到|페이지를 찾을 수 없습니다)(?:\W+404\W*)?|error 404|404 error"
)
_PARKED = re.compile(
    r"(?:(?:this|the) )?(?:domain(?: name)?(?: \S+)?|[\w-]+\.[a-z.]{2,}) (?:is |may be )?(?:for sale|parked)"
    r"|(?:this )?domain (?:has |is )?expired|buy this domain|parked domain|domain parking"
    r"|diese domain (?:steht zum verkauf|kaufen)|ce (?:nom de )?domaine est à vendre"
)
_SUSPENDED = re.compile(r"(?:this )?(?:account|(?:web)?site|hosting) (?:has been |is )?(?:suspended|expired)")
_WELCOME = re.compile(
    r"welcome to (?:nginx|openresty|centos)|(?:apache2? )?(?:ubuntu |debian )?default page(?:: it works)?"
    r"|test page for the .{1,30} server.*|iis windows server|web server.s default page|default web site page"
    r"|caddy works|it works"
)
_KEY_REFUSED = re.compile(
    r"(?:error\W+)?(?:(?:invalid|missing|expired|incorrect) (?:api[ _-]?key|(?:access )?token|credentials)"
    r"|(?:api[ _-]?key|(?:access )?token) (?:is |has )?(?:invalid|missing|expired|required)"
    r"|(?:api )?(?:rate limit|quota) exceeded)(?:[.:,] .*)?"
)
_PLACEHOLDERS = {
    phrase('a "not found" page'): _NOT_FOUND,
    phrase("a parked domain's page"): _PARKED,
    phrase("a notice that the site is suspended"): _SUSPENDED,
    phrase("a web server's welcome page"): _WELCOME,
    phrase("an error about the API key or its quota"): _KEY_REFUSED,
}
_APP_ROOTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root"
_LOADING = re.compile(r"\W*(?:(?:loading|please wait|chargement|wird geladen|cargando)\b.{0,30})?", re.I)
_STATUS_PAGE = re.compile(r"status|health|uptime|outage|incident|/maintenance")
_SIDES = "header, nav, aside, footer, dialog, [role=banner], [role=dialog], #header, .header, #sidebar"
_SEPARATOR = re.compile(r"\s[-|–—·]\s")


@dataclass(frozen=True)
class _WallSigns:
    """The whole page, whatever the job selects from it. Text is in lower case."""

    chars: int
    headlines: Sequence[str]  # the parts of the title, and the first heading
    has_markup: bool = False
    has_challenge: bool = False
    has_password: bool = False
    chars_outside_forms: int = 0
    has_mail_field: bool = False
    is_shell: bool = False  # scripts are to fill it


def refuse_wall(
    fetched: Fetched,
    source: Source,
    texts: Sequence[str],
    previous: Sequence[str] = (),
    *,
    force: bool = False,
) -> None:
    """Raise OutsideError if a wall stands where the source's page should be.

    `texts` were read from it now, and may be none; `previous` are those of the last snapshot.
    With `force`, an error page is accepted, but never a challenge or a sign-in page.
    """
    if _size(texts) > MAX_WALL_CHARS or _share(previous, among=texts) > 0.5:
        return
    page = _wall_signs(fetched, source.encoding)
    if page is None or page.chars > MAX_WALL_CHARS:
        return
    url = source.url
    is_status_page = any(map(_STATUS_PAGE.search, [_host_and_path(url), *page.headlines]))
    # A headline that the page always had, such as "Scheduled maintenance", is its subject.
    usual = set(_headlines(*previous))
    page = replace(page, headlines=[line for line in page.headlines if line not in usual])
    host = host_of(url)
    shrank = _size(previous) > max(MAX_BARE_CHARS, SHRINK_FACTOR * _size(texts))
    if _is_challenge(page, shrank):
        raise OutsideError(
            phrase("{host} answered with a bot challenge instead of the page", host=host),
            phrase("Watch its feed or its API, or ask its owner to let veille in."),
            transient=True,
        )
    # A sign-in page that only lost a notice has nothing new on it.
    if _share(texts, among=previous) < 1 and _is_sign_in(page, url, fetched.url or url, shrank):
        raise OutsideError(
            phrase("{host} answered with a sign-in page instead of the page", host=host),
            phrase(
                "Send a valid cookie or token with --header. To watch the sign-in page, give its own address."
            ),
        )
    if force:
        return
    for what, pattern in _PLACEHOLDERS.items():
        if any(map(pattern.fullmatch, page.headlines)):
            fix = phrase("Check the address.") + " " + ACCEPT_IT
            raise OutsideError(
                phrase("{host} answered with {what} instead of the page", host=host, what=what),
                fix,
                transient=True,
            )
    if _is_error(page, is_status_page, shrank):
        raise OutsideError(
            phrase("{host} answered with an error or maintenance page", host=host), ACCEPT_IT, transient=True
        )


def refuse_shell(fetched: Fetched, source: Source, texts: Sequence[str]) -> None:
    """Raise OutsideError for a page that only scripts would fill: a watch on it could never see a change."""
    if _size(texts) <= MAX_WALL_CHARS and (page := _wall_signs(fetched, source.encoding)) and page.is_shell:
        raise OutsideError(
            phrase(
                "The page at {host} has no visible text of its own, since JavaScript builds it",
                host=host_of(source.url),
            ),
            phrase("Add --render, or watch the feed or the API that it loads."),
        )


def title_and_headings(fetched: Fetched, encoding: str | None) -> tuple[str, set[str]]:
    """What a page calls itself and its parts, leaving out its header, menus and the like."""
    tree = parse_html(_decoded(fetched, encoding))
    in_sides = {node.mem_id for node in tree.css(f":is({_SIDES}) :is(h1, h2, h3):not(main *, article *)")}
    headings = (node for node in tree.css("h1, h2, h3") if node.mem_id not in in_sides)
    return _without_digits(_text(tree, "title")), {_without_digits(node.text()) for node in headings}


def _without_digits(heading: str) -> str:
    """A heading may count its entries, as "Vacancies (12)" does."""
    return re.sub(r"[\W\d]+", " ", heading).strip()


def _is_challenge(page: _WallSigns, shrank: bool) -> bool:
    says_so = any(map(_CHALLENGE_HEADLINE.fullmatch, page.headlines))
    return page.has_challenge or (says_so and (shrank or page.chars <= 2 * MAX_BARE_CHARS))


def _is_sign_in(page: _WallSigns, watched: str, reached: str, shrank: bool) -> bool:
    if _SIGN_IN_ADDRESS.search(_host_and_path(watched)):
        return False
    says_so = any(map(_SIGN_IN_HEADLINE.search, page.headlines))
    is_bare = page.chars_outside_forms <= MAX_BARE_CHARS
    if _SIGN_IN_ADDRESS.search(_host_and_path(reached)):
        return page.has_password or says_so or is_bare or shrank
    if page.has_mail_field and says_so and (is_bare or shrank):
        return True
    return page.has_password and (not page.chars_outside_forms or says_so + is_bare + shrank >= 2)


def _is_error(page: _WallSigns, is_status_page: bool, shrank: bool) -> bool:
    if any(map(_STOCK_ERROR.fullmatch, page.headlines)) and page.has_markup:
        return True
    return shrank and not is_status_page and any(map(_ERROR_HEADLINE.search, page.headlines))


def _wall_signs(fetched: Fetched, encoding: str | None) -> _WallSigns | None:
    """None for what cannot be a wall: a large page, data or a feed."""
    body = fetched.body
    if len(body) > MAX_WALL_BYTES or body.count(b"<") > MAX_WALL_TAGS:
        return None
    source = _decoded(fetched, encoding).strip()
    if source.startswith(("{", "[", "%PDF")) or re.search(r"<(?:rss|feed|rdf:RDF)\b", source[:1000]):
        return None
    if "<" not in source:
        return _WallSigns(len(source), _headlines(source))
    return _wall_signs_in_html(source)


def _wall_signs_in_html(source: str) -> _WallSigns:
    tree = parse_html(source)
    text = partial(_text, tree)
    code = " ".join(node.html or "" for node in tree.css("script, iframe, meta[http-equiv]"))
    has_challenge = bool(_CHALLENGE_CODE.search(code) or tree.css_first(_CHALLENGE_ELEMENTS))
    headlines = _headlines(text("title"), text("h1") or text("h2"))
    has_script = bool(tree.css_first("script"))
    asks_for_scripts = any("javascript" in node.text().lower() for node in tree.css("noscript"))
    tree.strip_tags(["script", "style", "noscript", "template", "svg", "select"], recursive=True)
    for node in reversed(tree.css(f"body :is({_SIDES})")):
        node.remove()
    chars, has_password = len(text("body")), bool(tree.css_first("input[type=password i]"))
    has_mail_field = bool(
        tree.css_first("input:is([type=email i], [name*=email i], [autocomplete=username])")
    )
    has_empty_root = bool(tree.css_first(_APP_ROOTS) and _LOADING.fullmatch(text(_APP_ROOTS)))
    if _LOADING.fullmatch(text("body")):
        is_shell = asks_for_scripts or (has_empty_root and has_script)
    else:
        is_shell = asks_for_scripts and has_empty_root and chars <= MAX_BARE_CHARS
    tree.strip_tags(["form"], recursive=True)
    # Some frameworks put the whole page in one form, and its text is then content.
    outside = chars if chars > 2 * MAX_BARE_CHARS and not text("body") else len(text("body"))
    return _WallSigns(chars, headlines, True, has_challenge, has_password, outside, has_mail_field, is_shell)


def _decoded(fetched: Fetched, encoding: str | None) -> str:
    return decode(fetched.body, fetched.content_type, fetched.url, encoding)


def _text(tree: "LexborHTMLParser", selector: str) -> str:
    node = tree.css_first(selector)
    return " ".join(node.text(separator=" ").split()) if node else ""


def _headlines(*lines: str) -> list[str]:
    parts = (part for line in lines if len(line) <= MAX_HEADLINE_CHARS for part in _SEPARATOR.split(line))
    return [part.strip(" .…!?").lower() for part in parts]


def _host_and_path(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.hostname}{parts.path}".lower()


def _size(texts: Sequence[str]) -> int:
    return sum(map(len, texts))


def _share(texts: Sequence[str], among: Sequence[str]) -> float:
    """How much of `texts`, by length, is also `among` the others."""
    others = set(among)
    return _size([text for text in texts if text in others]) / (_size(texts) or 1)
