"""Each peer in an environment of its own, made with pip on first use. pip compiles the bytecode."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers.figures import NotMeasuredError
from benchmarks.peers.processes import Program, last_line

GUESTS = Path(__file__).with_name("guests")


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: tuple[str, ...]

    def program(self, executable: str, folder: Path, **variables: str) -> Program:
        """One of the peer's commands. `guests/sitecustomize.py` keeps it on loopback."""
        command = (str(self._installed() / executable),)
        return Program(command, folder, {"PYTHONPATH": str(GUESTS), **variables})

    def _installed(self) -> Path:
        root = Path.home() / ".cache" / "veille-peers" / self.name
        receipt, wanted = root / "installed.txt", "\n".join(self.requirements)
        if not receipt.exists() or receipt.read_text() != wanted:
            print(f"Installing {' '.join(self.requirements)} in {root}", file=sys.stderr)
            _step(sys.executable, "-m", "venv", str(root))
            _step(str(root / "bin" / "python"), "-m", "pip", "install", "--no-input", *self.requirements)
            receipt.write_text(wanted)
        return root / "bin"


def _step(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if line.startswith("ERROR")]
        raise NotMeasuredError(
            f"not installed: {last_line(errors[-1] if errors else done.stdout + done.stderr)}"
        )


HERMES = Peer("hermes", ("hermes-agent==0.19.0",))
URLWATCH = Peer("urlwatch", ("urlwatch==2.29", "html2text"))
CHANGEDETECTION = Peer("changedetection", ("changedetection.io==0.60.10",))
APSCHEDULER = Peer("apscheduler", ("apscheduler==3.11.3", "sqlalchemy"))
