"""The home folder, and the settings that come from the environment, `.env` and `config.toml`."""

import io
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from veille.errors import InvalidError, StoreError
from veille.util.language import ENGLISH, phrase, read_language
from veille.util.os_errors import reason_for
from veille.util.text import decode

MAX_FILE_BYTES = 1 << 20
EARLIER_SETTINGS_KEPT = 20
DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8345
ADDRESS_FILE = "web.url"


@dataclass(frozen=True)
class Settings:
    """Every setting as it stood at one moment. A run keeps one from start to end."""

    home: Path
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    dotenv: Mapping[str, str] = field(default_factory=dict, repr=False)
    config: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def variable(self, name: str) -> str | None:
        """A variable such as `OPENAI_API_KEY`, from the environment, else from `.env`."""
        return (self.environ.get(name) or self.dotenv.get(name) or "").strip() or None

    def get(self, name: str) -> str | None:
        """A setting such as `model`: the variable `VEILLE_MODEL`, else `model` in `config.toml`."""
        value = self.variable(f"VEILLE_{name.upper()}") or self.config.get(name)
        if isinstance(value, dict | list):
            raise InvalidError(
                phrase("'{name}' in config.toml must be one value", name=name),
                phrase('Write {name} = "...".', name=name),
            )
        return None if value is None else str(value).strip() or None

    def number(self, name: str, default: int) -> int:
        """A setting that is a positive whole number."""
        value = self.get(name)
        if value is None:
            return default
        if not value.isdecimal() or int(value) < 1:
            raise InvalidError(
                phrase("The setting '{name}' is {value!r}", name=name, value=value),
                phrase("Give a positive whole number in VEILLE_{name} or config.toml.", name=name.upper()),
            )
        return int(value)

    def language(self, chosen: str | None = None) -> str:
        """The language that a job has `chosen`, else the home's. A wrong setting must not stop an alert."""
        try:
            return chosen or _language_in(self)
        except InvalidError:
            return ENGLISH

    def language_errors(self) -> list[InvalidError]:
        try:
            _language_in(self)
        except InvalidError as error:
            return [InvalidError(f"The setting 'language' (VEILLE_LANGUAGE): {error.cause}", error.fix)]
        return []

    def table(self, name: str) -> Mapping[str, Any]:
        """A `[name]` table of `config.toml`."""
        value = self.config.get(name, {})
        if not isinstance(value, dict):
            raise InvalidError(
                phrase("'{name}' in config.toml must be a table", name=name),
                phrase("Put its keys under [{name}].", name=name),
            )
        return value


def _language_in(settings: Settings) -> str:
    return read_language(settings.get("language") or ENGLISH)


class Home:
    """The folder that holds all of a user's veille."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("VEILLE_HOME") or "~/.veille").expanduser().absolute()
        self._files = (self.path / ".env", self.path / "config.toml")
        self._cached: tuple[object, Settings] | None = None
        # The settings as this process has read them, the latest first.
        self.known_settings: list[Settings] = []

    def create(self) -> None:
        """Make whatever is missing, and make the home private to the user, however it was made."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in ("memories", "scripts", "skills", "locks"):
                (self.path / folder).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StoreError(
                phrase("Cannot make the home {path}: {reason}", path=self.path, reason=reason_for(error)),
                phrase("Point VEILLE_HOME to a folder that you can write to."),
            ) from error
        _make_private(self.path)

    def settings(self) -> Settings:
        """The current settings. The files are read again only when they have changed."""
        stamp = [_stamp(file) for file in self._files]
        if self._cached is None or self._cached[0] != stamp:
            dotenv, config = self._files
            self._cached = stamp, Settings(self.path, os.environ, _read_dotenv(dotenv), _read_config(config))
            self.known_settings = [self._cached[1], *self.known_settings[:EARLIER_SETTINGS_KEPT]]
        return self._cached[1]

    def published_url(self) -> str | None:
        """Where the home's latest daemon serves, or served until it was killed."""
        return decode(read_file(self.path / ADDRESS_FILE)).strip() or None

    def last_resort_settings(self) -> Settings:
        """The settings; or, while their files cannot be read, the last that could, else what is readable."""
        with suppress(InvalidError):
            return self.settings()
        if self.known_settings:
            return self.known_settings[0]
        readable = Settings(self.path, os.environ)
        with suppress(InvalidError):
            readable = replace(readable, dotenv=_read_dotenv(self._files[0]))
        with suppress(InvalidError):
            readable = replace(readable, config=_read_config(self._files[1]))
        return readable


def _make_private(home: Path) -> None:
    """What is another user's, or is everybody's as /tmp is, stays as it is. `doctor` tells of it."""
    with suppress(OSError):
        for path in (home, home / ".env") if home.stat().st_mode & 0o077 else ():
            status = path.stat()
            if status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:
                path.chmod(status.st_mode & 0o700)


def _stamp(file: Path) -> tuple[int, int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def read_file(file: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The bytes of a file that people edit; none if it does not exist."""
    try:
        with file.open("rb") as stream:
            data = stream.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise InvalidError(
            phrase("Cannot read {file}: {reason}", file=file, reason=reason_for(error)),
            phrase("Make it a readable file."),
        ) from error
    if len(data) > limit:
        raise InvalidError(
            phrase("{file} is over the limit of {limit:,} bytes", file=file, limit=limit),
            phrase("Shorten it."),
        )
    return data


def write_file(file: Path, data: bytes, mode: int = 0o600) -> None:
    """Write a file whole or not at all."""
    import tempfile

    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=file.parent) as folder:
            draft = Path(folder, "new")
            with draft.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fchmod(stream.fileno(), mode)
                os.fsync(stream.fileno())
            draft.replace(file)
    except OSError as error:
        raise StoreError(
            phrase("Cannot write {file}: {reason}", file=file, reason=reason_for(error))
        ) from error


def _read_dotenv(file: Path) -> dict[str, str]:
    return parse_dotenv(read_file(file), file)


def parse_dotenv(data: bytes, file: Path) -> dict[str, str]:
    """The variables in the bytes of `file`."""
    if not (text := data and decode(data)):
        return {}
    from dotenv.parser import parse_stream

    values = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            # The line itself may hold a key, so only its number is shown.
            raise InvalidError(
                phrase("Cannot read line {line} of {file}", line=binding.original.line, file=file),
                phrase("Write NAME=value."),
            )
        if binding.key and binding.value:
            values[binding.key.upper()] = binding.value
    return values


def _read_config(file: Path) -> dict[str, Any]:
    if not (text := (data := read_file(file)) and decode(data)):
        return {}
    import tomllib

    try:
        return {key.lower().replace("-", "_"): value for key, value in tomllib.loads(text).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidError(
            phrase("{file} is not valid TOML: {error}", file=file, error=error),
            phrase('Write lines like name = "value".'),
        ) from None
