"""Write the daemon as a systemd user unit or a launchd agent. Nothing here does I/O."""

import hashlib
import os
import plistlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from veille.errors import InvalidError
from veille.masking.redact import is_secret
from veille.settings import Settings

RESTART_SECONDS = 5
# -P keeps the working folder off the import path.
ARGUMENTS = ("-P", "-m", "veille", "serve")

_SETTING = re.compile(r"^(?:VEILLE|TELEGRAM|DISCORD|SLACK|EMAIL|NTFY)_|_BASE_URL$")
# Libraries read these from the process's environment, so `.env` cannot stand in for it.
_PROXY = re.compile(r"(?:https?|all|no)_proxy", re.IGNORECASE)
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class DaemonCommand:
    """What a service manager starts. Its environment holds no secret: those stay in `.env`."""

    home: Path
    python: str
    search_path: str
    network: Mapping[str, str] = field(default_factory=dict)  # from `network_variables`

    def __post_init__(self) -> None:
        if not f"{self.home}{self.python}{self.search_path}{''.join(self.network.values())}".isprintable():
            raise InvalidError(
                "The home, Python's path, PATH or a proxy holds a character that a service file cannot",
                "Use folders whose names are plain text on one line.",
            )

    @property
    def environment(self) -> dict[str, str]:
        folders = filter(os.path.isabs, self.search_path.split(os.pathsep))
        search_path = os.pathsep.join(dict.fromkeys(folders)) or os.defpath
        return {"VEILLE_HOME": str(self.home), "PATH": search_path, **self.network}


def network_variables(environ: Mapping[str, str], folder: Path) -> dict[str, str]:
    """The shell's proxies and certificate files, but for a proxy with a password."""
    proxies = {name: value for name, value in environ.items() if _PROXY.fullmatch(name) and "@" not in value}
    files = {
        name: os.pathsep.join(str(folder / each) for each in environ[name].split(os.pathsep))
        for name in _CERTIFICATES
        if environ.get(name)
    }
    return {name: value.strip() for name, value in sorted((proxies | files).items()) if value.strip()}


def proxies_with_passwords(environ: Mapping[str, str]) -> list[str]:
    return sorted(name for name, value in environ.items() if _PROXY.fullmatch(name) and "@" in value)


def service_name(home: Path, default_home: Path) -> str:
    """Each home has a service of its own."""
    return "veille" if home == default_home else f"veille-{hashlib.sha256(bytes(home)).hexdigest()[:8]}"


def systemd_unit(daemon: DaemonCommand) -> str:
    program = _quoted(daemon.python.replace("$", "$$"))
    if re.search(r"""[$"'\\]""", daemon.python):  # systemd takes these in an argument, not in the program
        program = f"/usr/bin/env {program}"
    variables = "\n".join(f"Environment={_quoted(f'{k}={v}')}" for k, v in daemon.environment.items())
    return f"""\
# Written by `veille service install`. Keep your own changes in `systemctl --user edit`.
[Unit]
Description=veille, scheduled agents that remember
StartLimitIntervalSec=0

[Service]
ExecStart={program} {" ".join(ARGUMENTS)}
{variables}
SyslogIdentifier=veille
Restart=always
RestartSec={RESTART_SECONDS}
# SIGTERM goes to the daemon alone, so that a stop does not pass for a script's failure.
KillMode=mixed

[Install]
WantedBy=default.target
"""


def launchd_plist(daemon: DaemonCommand, label: str, log: Path) -> str:
    agent = {
        "Label": label,
        "ProgramArguments": [daemon.python, *ARGUMENTS],
        "EnvironmentVariables": daemon.environment,
        "RunAtLoad": True,
        "KeepAlive": True,
        "ThrottleInterval": RESTART_SECONDS,
        "StandardErrorPath": str(log),
    }
    return plistlib.dumps(agent).decode()


def shell_only_variables(settings: Settings) -> list[str]:
    """The keys and settings that this shell has, and that a service would not find in the home."""
    return sorted(
        name
        for name, value in settings.environ.items()
        if value.strip() and name != "VEILLE_HOME" and (_SETTING.search(name) or is_secret(name, value))
        if name.upper() not in settings.dotenv and not _PROXY.fullmatch(name)
        if not (name.startswith("VEILLE_") and name.removeprefix("VEILLE_").lower() in settings.config)
    )


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
