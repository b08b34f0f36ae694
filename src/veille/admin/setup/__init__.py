"""`Veille().setup`: the model, its key and the delivery services, kept in the home's `.env`."""

import fcntl
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from veille.admin.env_file import with_values
from veille.admin.setup import checks
from veille.admin.setup.variables import (
    GROUPS,
    KNOWN,
    MODEL,
    OF_PROVIDERS,
    OF_SERVICES,
    TIMEZONE,
    Known,
    label_of,
)
from veille.deliver import destinations
from veille.errors import InvalidError, NotFoundError, OutsideError, VeilleError
from veille.jobs.spec import JobSpec
from veille.masking.job_secrets import Masker
from veille.masking.redact import redact
from veille.records.setup import Connection, Variable
from veille.settings import MAX_FILE_BYTES, Home, Settings, parse_dotenv, read_file, write_file
from veille.think.providers import CUSTOM, PROVIDERS, choose_model, model_label

MIN_MASKED_CHARS = 4  # masking a shorter secret would garble the error, and so spell the secret out


class Setup:
    """A secret can be written here, and never read."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def providers(self) -> list[Connection]:
        return [self._connection(name) for name in OF_PROVIDERS]

    def services(self) -> list[Connection]:
        return [self._connection(name) for name in OF_SERVICES]

    def model(self) -> Variable:
        """The default model, as `provider:name`. Its value is the one in use."""
        settings = self._home.settings()
        label = model_label(JobSpec(), settings) or ""
        return replace(_shown(MODEL, settings), value=redact(label, settings))

    def known_models(self, provider: str) -> list[str]:
        """The names of a provider's models whose prices are known. It may have others."""
        from genai_prices.data import providers

        listed = PROVIDERS[provider].prices if provider in PROVIDERS else None
        return [
            model.id
            for each in providers
            if each.id == listed
            for model in each.models
            if not model.deprecated
        ]

    def timezone(self) -> Variable:
        """The home's zone. With no origin, it is the system's."""
        return _shown(TIMEZONE, self._home.settings())

    def targets(self) -> dict[str, str]:
        """What a job can deliver to by name, with a label for each: ready services, and config.toml's."""
        ready = {each.name: each.label for each in self.services() if not each.problem}
        return ready | {name: name for name in destinations.named_targets(self._home.settings())}

    @contextmanager
    def mailbox_password(self, password: str, *, keep: bool) -> Iterator[str]:
        """Save it under a new variable, which no source names yet. It stays if `keep`, and nothing fails."""
        checks.check_value(Known("The password", "", "secret"), password)
        name, is_kept = f"MAILBOX_{secrets.token_hex(4).upper()}_PASSWORD", False
        with self._locked() as file:
            _write(file, {name: password}, self._home.settings())
        try:
            yield name
            is_kept = keep
        finally:
            if not is_kept:
                with self._locked() as file:
                    _write(file, {name: None}, self._home.settings())

    def model_problem(self) -> str | None:
        """Why the default model cannot be called, if it cannot. Nothing is sent."""
        try:
            choose_model(JobSpec(), self._home.settings())
        except VeilleError as error:
            return redact(error.cause, self._home.settings())
        return None

    def set(self, values: Mapping[str, str | None]) -> list[str]:
        """Write all of these variables or none; None or "" removes one. Returns those that are overridden.

        A new address is refused unless the secrets that would go there are given with it, or removed.
        """
        with self._locked() as file:
            before = self._home.settings()
            changes = checks.read_changes(values, before)
            if changes:
                _write(file, changes, before)
        settings = self._home.settings()
        return [name for name in values if _shown(KNOWN[name], settings).origin == "environment"]

    def set_model(
        self, provider: str, name: str, values: Mapping[str, str | None] | None = None
    ) -> list[str]:
        """Make this the default model, together with `values` as for `set`, such as its key."""
        if provider not in PROVIDERS:
            raise NotFoundError("There is no such provider", f"The providers are {', '.join(PROVIDERS)}.")
        settings, values = self._home.settings(), dict(values or {})
        name, own_server = name.strip().removeprefix(f"{provider}:"), KNOWN["VEILLE_BASE_URL"]
        if not name or redact(name, settings) != name:
            raise InvalidError(
                f"{MODEL.name} is not the name of a model", "Give it as the provider writes it."
            )
        if provider == CUSTOM:
            if not (
                values.get(own_server.name, own_server.saved(settings)) or _is_elsewhere(own_server, settings)
            ):
                raise InvalidError(
                    f"{own_server.name} is empty", f"Give an address like {own_server.example}."
                )
            return self.set(values | {MODEL.name: name})
        if _is_elsewhere(own_server, settings):
            raise InvalidError(
                "The environment or config.toml names a server of your own, which gets every default model",
                f"Remove {own_server.name} there first.",
            )
        return self.set(values | {MODEL.name: f"{provider}:{name}", own_server.name: None})

    def test_model(self) -> None:
        """Ask the default model for one word. Raises `VeilleError` unless it answers."""
        from veille.admin.doctor.probe import probe_model

        with self._masking_errors() as settings:
            probe_model(settings)

    def test_service(self, service: str) -> None:
        """Send a test message to the service's default address. Raises `VeilleError` unless it is taken."""
        from veille.admin.doctor.probe import probe_target

        if service not in OF_SERVICES:
            raise NotFoundError("There is no such service", f"The services are {', '.join(OF_SERVICES)}.")
        with self._masking_errors() as settings:
            probe_target(service, settings)

    def _connection(self, name: str) -> Connection:
        settings, problem = self._home.settings(), None
        try:
            if name in OF_SERVICES:
                destinations.resolve(name, settings)
            else:
                choose_model(JobSpec(model="any", provider=name), settings)
        except VeilleError as error:
            problem = redact(error.cause, settings)
        variables = tuple(_shown(each, settings) for each in GROUPS[name])
        return Connection(name=name, label=label_of(name), variables=variables, problem=problem)

    @contextmanager
    def _locked(self) -> Iterator[Path]:
        """The real `.env`, for one writer at a time. The lock is on the home, since the file is replaced."""
        self._home.create()
        folder = os.open(self._home.path, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield Path(os.path.realpath(self._home.path / ".env"))
        finally:
            os.close(folder)

    @contextmanager
    def _masking_errors(self) -> Iterator[Settings]:
        """A server may quote what it was sent, and a secret may be too short for `redact` to know."""
        settings = self._home.settings()
        saved = {value for each in KNOWN.values() if each.is_secret for _, value in each.values(settings)}
        try:
            yield settings
        except VeilleError as error:
            mask = Masker(settings, [each for each in saved if len(each) >= MIN_MASKED_CHARS]).error
            raise OutsideError(mask(error.cause), mask(error.fix)) from None


def _write(file: Path, changes: checks.Changes, before: Settings) -> None:
    old = read_file(file)
    try:
        new = with_values(old, changes)
    except UnicodeError:
        raise InvalidError(f"{file} is damaged", "Save it again as UTF-8.") from None
    if len(new) > MAX_FILE_BYTES:
        raise InvalidError(f"{file} would be over the limit of {MAX_FILE_BYTES:,} bytes", "Shorten it.")
    after = replace(before, dotenv=parse_dotenv(new, file))
    wanted = {name: value for name, value in {**parse_dotenv(old, file), **changes}.items() if value}
    if after.dotenv != wanted:
        raise InvalidError(f"{file} would not read back as it should", "Change it by hand.")
    checks.check_services(changes, after)
    checks.check_secrets_stay(changes, after)
    write_file(file, new)


def _is_elsewhere(known: Known, settings: Settings) -> bool:
    return any(origin != ".env" for origin, _ in known.values(settings))


def _shown(known: Known, settings: Settings) -> Variable:
    origins = [origin for origin, _ in known.values(settings)]
    return Variable(
        name=known.name,
        label=known.label,
        example=known.example,
        is_secret=known.is_secret,
        value="" if known.is_secret else redact(known.saved(settings), settings),
        is_saved=".env" in origins,
        origin=origins[0] if origins else None,
    )
