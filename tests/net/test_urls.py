import random

from veille.net.urls import host_of, parse_url

HOSTS = ("example.org", "Example.ORG:8080", "127.0.0.1:80", "a_b.test:443", "x:", "x:0", "x:y", "..")
PIECES = ("/", "/", "a", "B1", ".", "..", "?", "=", "&", "+", "~", ",", "-", "%2F", "%", "#", "é", " ")


def addresses():
    dice = random.Random(1)
    for _ in range(2000):
        rest = "".join(dice.choices(PIECES, k=dice.randrange(6)))
        yield f"{dice.choice(('http', 'https'))}://{dice.choice(HOSTS)}/{rest}"


def as_sent(address):
    try:
        return str(parse_url(address))
    except ValueError:
        return None


# Leading white space means nothing, but it keeps an address from the short way that plain ones take.


def test_a_plain_address_is_sent_as_the_full_parser_would_send_it():
    for address in addresses():
        assert as_sent(address) == as_sent(f" {address}"), address


def test_a_plain_address_names_the_host_that_the_full_parser_finds():
    for address in addresses():
        assert host_of(address) == host_of(f"\n{address}"), address
