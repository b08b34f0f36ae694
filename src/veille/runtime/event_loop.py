"""An event loop whose clock stands still while the process does.

A process can be frozen by Ctrl-Z, `docker pause` or a paused virtual machine. On the system's clock, every
timeout would then run out at once, ahead of the answers that have arrived meanwhile.
"""

import asyncio

BEAT_SECONDS = 0.5  # the clock is read at least so often
FROZEN_SECONDS = 2.0  # so a longer time between two readings was spent frozen


class WakingTimeLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._read_at, self._frozen_for = super().time(), 0.0
        super().__init__()
        self._beat()

    def time(self) -> float:
        now = super().time()
        if (gap := now - self._read_at) > FROZEN_SECONDS:
            self._frozen_for += gap
        self._read_at = now
        return now - self._frozen_for

    def _beat(self) -> None:
        self.call_later(BEAT_SECONDS, self._beat)
