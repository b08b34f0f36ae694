"""The rule of reach: which hosts a model, a link or a source may lead to. Nothing here does I/O."""

import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from veille.errors import InvalidError, OutsideError
from veille.settings import Settings
from veille.util.language import phrase

Address = IPv4Address | IPv6Address
SETTING = "allow_private_fetch"

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# What `is_global` lets through in some versions of Python: protocol blocks, tunnels, documentation,
# and the one public-looking address at which Azure serves its own machines.
_SPECIAL = tuple(
    map(
        ip_network,
        ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20"),
    )
)
# Top-level names that no public host has. Most are listed in RFC 6762, appendix G.
_PRIVATE_ZONE = re.compile("localhost|localdomain|local|internal|intranet|private|corp|home|lan|arpa")
_NUMERIC = re.compile(r"(?:(?:0x[0-9a-f]*|[0-9]+)\.){0,3}(?:0x[0-9a-f]*|[0-9]+)")
_HOST_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*")


class OutOfReachError(OutsideError):
    """A host is private, and nothing was sent to it."""


def out_of_reach(host: str) -> OutOfReachError:
    fix = phrase(
        "Only the user can allow it, with the setting {setting} ({variable}).",
        setting=SETTING,
        variable="VEILLE_" + SETTING.upper(),
    )
    return OutOfReachError(phrase("{host} is not a public address", host=host), fix)


def literal(host: str) -> Address | None:
    """The address a host spells, also as `127.1`, `0x7f000001` or `::ffff:127.0.0.1`; None for a name."""
    host = _plain(host)
    try:
        address = IPv4Address(socket.inet_aton(host)) if _NUMERIC.fullmatch(host) else ip_address(host)
    except (ValueError, OSError):
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def is_public(address: Address) -> bool:
    """Whether an address belongs to one host on the open internet."""
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)


@dataclass(frozen=True)
class Reach:
    """The public internet, and what the user allows besides."""

    everything: bool = False
    hosts: frozenset[str] = frozenset()
    networks: tuple[IPv4Network | IPv6Network, ...] = ()

    def trusts(self, host: str) -> bool:
        """Whether a host is allowed wherever it is."""
        return self.everything or _plain(host) in self.hosts

    def allows(self, host: str, address: Address) -> bool:
        return self.trusts(host) or is_public(address) or any(address in net for net in self.networks)

    def refuses(self, host: str, addresses: Sequence[Address]) -> bool:
        """One address that is not allowed refuses them all. With none known, the name decides."""
        if not addresses:
            return _is_private_name(host) and not self.trusts(host)
        return not all(self.allows(host, address) for address in addresses)

    def refuses_by_looks(self, host: str) -> bool:
        """Without looking the name up, which would tell it to a stranger's name server."""
        return self.refuses(host, [*filter(None, [literal(host)])])


def is_same_host(one: str, other: str) -> bool:
    return one == other or (literal(one) or _plain(one)) == (literal(other) or _plain(other))


def are_neighbours(source: str, addresses: Sequence[Address], host: str) -> bool:
    """Whether `source`, at `addresses`, is private and has `host` under its parent domain.

    wiki.corp.lan has sso.corp.lan, and wiki.lan has sso.lan. But "com" is nobody's parent.
    """
    is_private = not any(map(is_public, addresses)) if addresses else _is_private_name(source)
    if not is_private or literal(source) or literal(host):
        return False
    parent = _plain(source).partition(".")[2]
    domain = parent if "." in parent or _PRIVATE_ZONE.fullmatch(parent) else _plain(source)
    return f".{_plain(host)}".endswith(f".{domain}")


def read_reach(settings: Settings) -> Reach:
    """The setting `allow_private_fetch`: true, false, or a list of hosts and networks."""
    value = settings.variable(f"VEILLE_{SETTING.upper()}") or settings.config.get(SETTING, False)
    entries = (",".join(map(str, value)) if isinstance(value, list) else str(value)).replace(",", " ").split()
    word = " ".join(entries).lower()
    if word in ("true", "yes", "on", "1"):
        return Reach(everything=True)
    if word in ("false", "no", "off", "0"):
        return Reach()
    hosts, networks = set(), []
    for entry in map(_plain, entries):
        try:
            networks.append(ip_network(entry, strict=False))
        except ValueError:
            hosts.add(_host_name(entry))
    return Reach(hosts=frozenset(hosts), networks=tuple(networks))


def _host_name(entry: str) -> str:
    if not _HOST_NAME.fullmatch(entry) or _NUMERIC.fullmatch(entry):
        raise InvalidError(
            phrase(
                "The setting '{setting}' holds something that is not a host or a network", setting=SETTING
            ),
            phrase('Give true, or a list like ["wiki.lan", "10.0.0.0/8"], without schemes or ports.'),
        )
    return entry


def _is_private_name(host: str) -> bool:
    below, _, top = _plain(host).rpartition(".")
    return not below or bool(_PRIVATE_ZONE.fullmatch(top))


def _plain(host: str) -> str:
    return host.strip("[]").removesuffix(".").lower()
