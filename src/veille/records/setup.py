"""The settings of a provider or a delivery service, as they may be shown."""

from dataclasses import dataclass
from typing import Literal

Origin = Literal["environment", ".env", "config.toml"]


@dataclass(frozen=True, kw_only=True)
class Variable:
    name: str
    label: str
    example: str
    is_secret: bool
    value: str  # as the home's files have it; always empty for a secret
    is_saved: bool  # whether `.env` has it
    origin: Origin | None  # where the value in use comes from; None if there is none


@dataclass(frozen=True, kw_only=True)
class Connection:
    """A provider or a delivery service. `problem` says why it cannot be used yet."""

    name: str
    label: str
    variables: tuple[Variable, ...]
    problem: str | None
