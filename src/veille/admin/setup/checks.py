"""What is refused before `.env` is written. No error here quotes a value, since any may be a secret."""

from collections.abc import Mapping

from veille.admin.setup.variables import GROUPS, KNOWN, OF_SERVICES, Known
from veille.deliver import destinations
from veille.errors import BlockedError, InvalidError
from veille.jobs.zones import parse_zone
from veille.masking.redact import MASK, redact
from veille.settings import Settings
from veille.util.text import is_web_address

MAX_VALUE_CHARS = 4_000

Changes = Mapping[str, str | None]


def read_changes(given: Mapping[str, object], settings: Settings) -> dict[str, str | None]:
    """The values to write, and None for those to remove. One that was left as it is shown is no change."""
    changes: dict[str, str | None] = {}
    for name, typed in given.items():
        if name not in KNOWN:
            raise InvalidError("That is not a variable that can be set here", f"They are {', '.join(KNOWN)}.")
        if not isinstance(typed, str | None):
            raise InvalidError(f"{name} is not text", "Give a string, or None to remove it.")
        known, value = KNOWN[name], (typed or "").strip()
        saved = known.saved(settings)
        if not known.is_secret and value in (saved, redact(saved, settings)):
            continue
        if value:
            check_value(known, value)
        else:
            changes |= dict.fromkeys(known.aliases)
        changes[name] = value or None
    return changes


def check_value(known: Known, value: str) -> None:
    name = known.name
    if len(value) > MAX_VALUE_CHARS:
        raise InvalidError(f"{name} is too long", f"The limit is {MAX_VALUE_CHARS:,} characters.")
    if not value.isprintable():
        raise InvalidError(f"{name} holds a line break or an invisible character", "Type it on one line.")
    if value == MASK or (MASK in value and not known.is_secret):
        raise InvalidError(f"{name} holds {MASK}, which stands for a hidden secret", "Type the whole value.")
    if known.kind == "key" and not value.isascii():
        raise InvalidError(f"{name} holds a character that no key has", "Copy the key again.")
    if known.kind == "url" and not is_web_address(value):
        raise InvalidError(f"{name} is not a web address", f"Write it like {known.example}.")
    if known.kind == "zone":
        try:
            parse_zone(value)
        except InvalidError as error:
            raise InvalidError(f"{name} is not a time zone", error.fix) from None
    if known.kind == "server" and any(each in value for each in "/@ "):
        raise InvalidError(f"{name} is not valid", f"Write it like {known.example}.")


def check_services(changes: Changes, after: Settings) -> None:
    """Refuse what a service could never use. One that only lacks a variable can be finished later."""
    for service, group in OF_SERVICES.items():
        if any(changes.get(each.name) for each in group):
            # What is missing is filled in, so that what is there gets checked.
            stand_ins = {each.name: _stand_in(service, each) for each in group}
            own = {each.name: value for each in group if (value := each.saved(after))}
            try:
                destinations.resolve(service, Settings(after.home, stand_ins | own))
            except BlockedError as error:
                raise InvalidError(error.cause, error.fix) from None


def _stand_in(service: str, known: Known) -> str:
    return known.example or destinations.SERVICES[service].example


def check_secrets_stay(changes: Changes, after: Settings) -> None:
    """Refuse a new address while a secret that was not typed with it would be sent there."""
    for group in GROUPS.values():
        moved = [each for each in group if each.is_address and each.name in changes]
        is_typed = any(changes[each.name] for each in moved)
        if not moved or (not is_typed and moved[0].name == "VEILLE_BASE_URL"):  # which has no default
            continue
        for secret in (each for each in group if each.is_secret):
            origin, value = next(secret.values(after), (None, None))
            if origin is None or value == changes.get(secret.name):
                continue
            cause = f"{secret.name} would be sent to another address than the one that it was given for"
            if origin == ".env":
                raise InvalidError(cause, "Type it again with the new address, or remove it.")
            if is_typed:
                place = "the environment" if origin == "environment" else origin
                raise InvalidError(
                    cause, f"It is set in {place}: type it again here, or set the address there."
                )
