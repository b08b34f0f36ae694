"""How the links of mails are remembered, so that none is requested: by hashes, since many hold a token."""

from collections.abc import Iterable
from hashlib import sha256

from veille.addresses.spelling import addresses_in, key_of


def digests_of(texts: Iterable[str]) -> list[str]:
    """Both digests of each address in the texts."""
    links = set(addresses_in("\n".join(texts)))
    return sorted({digest(link) for link in links for digest in (link_digest, page_digest)})


def link_digest(address: str) -> str:
    return _short(key_of(address))


def page_digest(address: str) -> str:
    """The same whatever its query."""
    return _short(key_of(address).partition("?")[0])


def _short(key: str) -> str:
    return sha256(key.encode(errors="replace")).hexdigest()[:16]
