"""Whether a model has read outside text. From then on, all that it writes is outside text too."""

from dataclasses import dataclass


@dataclass
class Exposure:
    """One for each run, and one for each chat."""

    is_exposed: bool = False

    def mark(self) -> None:
        self.is_exposed = True
