import json

from tests.support.tables import table
from veille.net.cookies import MAX_COOKIES, Cookies
from veille.net.urls import parse_url

SHOP = parse_url("https://shop.example.org/cart/view")


def kept(*lines):
    """Cookies that the shop set, after a trip through the store."""
    cookies = Cookies()
    for line in lines:
        cookies.keep(SHOP, [line])
    return Cookies(json.loads(json.dumps(cookies.saved())))


@table(
    ("line", "url", "sent"),
    {
        "to its own host": ("a=1; Path=/", "https://shop.example.org/", "a=1"),
        "not to a subdomain": ("a=1; Path=/", "https://x.shop.example.org/", ""),
        "to the domain that it names": ("a=1; Path=/; Domain=example.org", "https://www.example.org/", "a=1"),
        "not to a stranger that it names": ("a=1; Path=/; Domain=example.com", "https://example.com/", ""),
        "not to another port": ("a=1; Path=/", "https://shop.example.org:8443/", ""),
        "not outside its path": ("a=1", "https://shop.example.org/other", ""),
        "a secure one not in clear": ("a=1; Path=/; Secure", "http://shop.example.org/", ""),
        "not once expired": ("a=1; Path=/; Max-Age=0", "https://shop.example.org/", ""),
        "not if it is too long": (f"a={'x' * 5000}; Path=/", "https://shop.example.org/", ""),
        "its value as it came": ('a="x y=%2F"; Path=/', "https://shop.example.org/", 'a="x y=%2F"'),
    },
)
def test_where_a_cookie_goes(line, url, sent):
    assert kept(line).header_for(parse_url(url), "") == sent


def test_the_users_own_cookie_wins():
    assert kept("id=theirs", "lang=fr").header_for(SHOP, "id=mine") == "id=mine; lang=fr"


def test_a_new_cookie_finds_room_in_a_full_jar():
    sent = kept(*(f"c{number}=1" for number in range(200)), "session=new").header_for(SHOP, "").split("; ")
    assert len(sent) == MAX_COOKIES
    assert "session=new" in sent


def test_only_what_may_open_a_session_is_a_secret():
    cookies = kept("sid=open-sesame", "v=9f8e7d6c5b4a3f2e", "city=Amsterdam", "session_at=1767225600")
    assert cookies.secrets() == {"open-sesame", "9f8e7d6c5b4a3f2e"}
