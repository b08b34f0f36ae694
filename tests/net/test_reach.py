from ipaddress import ip_address

import pytest

from tests.support.tables import table
from veille.errors import InvalidError
from veille.net.reach import are_neighbours, is_public, literal, read_reach
from veille.settings import Settings

NOT_PUBLIC = """
    127.0.0.1 127.1 2130706433 0x7f000001 0X7F.1 0177.0.0.1 127.0.0.1. 0 0.0.0.0 10.0.0.1 172.16.0.1
    192.168.1.1 169.254.169.254 100.64.0.1 168.63.129.16 192.0.0.192 198.18.0.1 203.0.113.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 [::1] ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1 ::ffff:0:a00:1
    64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 fc00::1 fe80::1%eth0 fec0::1 ff0e::1
"""


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_in_any_spelling(host):
    assert not is_public(literal(host))


@pytest.mark.parametrize(
    "host", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]
)
def test_a_public_address(host):
    assert is_public(literal(host))


@pytest.mark.parametrize("host", ["example.org", "1.example", "cafe", "1.2.3.4.5", "127.0.0.1 x", ""])
def test_a_name_spells_no_address(host):
    assert literal(host) is None


@table(
    "value", {"as a list": ["Wiki.LAN", "10.1.0.0/16", "::1"], "as one text": "wiki.lan., 10.1.2.3/16 [::1]"}
)
def test_the_user_allows_hosts_and_networks(tmp_path, value):
    reach = read_reach(Settings(tmp_path, config={"allow_private_fetch": value}))
    assert reach.allows("WIKI.lan", ip_address("192.168.0.1"))
    assert reach.allows("other", ip_address("10.1.9.9"))
    assert reach.allows("other", ip_address("::1"))
    assert not reach.allows("not.wiki.lan", ip_address("10.2.0.1"))


def test_the_variable_beats_the_file(tmp_path):
    config = {"allow_private_fetch": True}
    assert read_reach(Settings(tmp_path, config=config)).everything
    assert not read_reach(Settings(tmp_path, {"VEILLE_ALLOW_PRIVATE_FETCH": "False"}, {}, config)).everything


@table(
    "value",
    {
        "with a scheme": "http://wiki.lan",
        "with a port": "wiki.lan:80",
        "prefix too long": "10.0.0.0/33",
        "address cut short": "10.0.0",
        "a table": {"a": 1},
    },
)
def test_a_wrong_entry_is_refused(tmp_path, value):
    with pytest.raises(InvalidError, match="not a host or a network"):
        read_reach(Settings(tmp_path, config={"allow_private_fetch": value}))


@table(
    ("source", "address", "host", "are"),
    {
        "under its parent": ("wiki.corp.lan", "10.0.0.1", "a.SSO.corp.lan.", True),
        "its parent": ("wiki.corp.example", "10.0.0.1", "corp.example", True),
        "under a private top-level name": ("wiki.lan", "10.0.0.1", "sso.lan", True),
        "known as private by its name alone": ("wiki.corp.lan", None, "sso.corp.lan", True),
        "below a domain": ("corp.com", "10.0.0.1", "sso.corp.com", True),
        "under a public top-level name": ("corp.com", "10.0.0.1", "other.com", False),
        "under its grandparent": ("wiki.corp.lan", "10.0.0.1", "nas.lan", False),
        "the end of another name": ("wiki.corp.lan", "10.0.0.1", "sso.mycorp.lan", False),
        "of a public source": ("www.corp.example", "8.8.8.8", "sso.corp.example", False),
        "of a source that is not known to be private": ("www.corp.example", None, "sso.corp.example", False),
        "an address has no parent": ("10.0.0.1", "10.0.0.1", "127.0.0.1", False),
    },
)
def test_the_neighbours_of_a_private_source(source, address, host, are):
    assert are_neighbours(source, [literal(address)] if address else [], host) == are


def test_a_name_without_addresses_is_refused_if_no_public_host_could_have_it(home):
    allowed = read_reach(Settings(home, config={"allow_private_fetch": ["nas.lan"]}))
    hosts = ["nas.lan", "unknown.test", "unknown.lan", "printer", "a.localhost"]
    assert [host for host in hosts if allowed.refuses(host, [])] == ["unknown.lan", "printer", "a.localhost"]
