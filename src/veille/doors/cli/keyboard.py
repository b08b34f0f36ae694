"""Read a person's lines, from a terminal or a pipe. Questions never go where results do."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

import click

from veille.util.text import decode

MAX_LINE_BYTES = 1 << 20


class Keyboard:
    def __init__(self, *, may_use_stdout: bool) -> None:
        self.is_terminal = bool(sys.stdin and sys.stdin.isatty())
        self._edits = self.is_terminal and may_use_stdout and sys.stdout.isatty()
        self._unread: list[str] = []
        if self._edits:
            with suppress(ImportError):
                import_module("readline")  # gives input() line editing and a history

    def message(self) -> str | None:
        """The next line, or None at the end of input."""
        return self._unread.pop(0) if self._unread else self._read("> " if self.is_terminal else "")

    def agrees(self, question: str) -> bool:
        """Only y or yes agrees. An answer like "make it 8am" is a no, and becomes the next message."""
        if self.is_terminal:
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead answers nothing
        answer = None
        with _interruptible():
            answer = self._read(f"{question} [y/N] ")
        word = (answer or "").strip().lower()
        agreed = word in ("y", "yes")
        if not self.is_terminal:
            click.echo("yes" if agreed else "no", err=True)
        if answer and not agreed and word not in ("", "n", "no"):
            self._unread.append(answer)
        return agreed

    def _read(self, prompt: str) -> str | None:
        line = self._edited(prompt) if self._edits else self._plain(prompt)
        if line is None and self.is_terminal:
            click.echo(err=True)
        return line

    def _edited(self, prompt: str) -> str | None:
        try:
            return input(prompt)
        except EOFError:
            return None
        except UnicodeDecodeError as error:
            return decode(error.object)

    def _plain(self, prompt: str) -> str | None:
        click.echo(prompt, nl=False, err=True)
        line = rest = sys.stdin.buffer.readline(MAX_LINE_BYTES) if sys.stdin else b""
        while len(rest) == MAX_LINE_BYTES and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(MAX_LINE_BYTES)  # the tail of a line is not a new line
        return decode(line).rstrip("\n") if line else None


@contextmanager
def _interruptible() -> Iterator[None]:
    """Let signals end a read that blocks the event loop, whose own handlers would wait for it."""
    wanted = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in wanted.items()}  # type: ignore[arg-type]
    interrupted = False
    try:
        yield
    except KeyboardInterrupt:
        interrupted = True
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if interrupted:
        signal.raise_signal(signal.SIGINT)
