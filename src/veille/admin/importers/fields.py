"""Read the fields of another program's settings, trusting the type of none."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, tzinfo

from veille.util.text import clean

_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_YEARS = range(1971, 9000)
_MAX_DIGITS = 12


class LenientFields:
    """A field that cannot be read counts as absent, and `complain` is told its name and why."""

    def __init__(self, values: Mapping[str, object], complain: Callable[[str, str], None]) -> None:
        self.values, self.complain = values, complain

    def text(self, name: str) -> str:
        value = self.values.get(name)
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            return clean(str(value)).strip()
        self._unreadable(name, "text")
        return ""

    def word(self, name: str) -> str:
        """One of a few fixed words, in any letter case."""
        return self.text(name).lower()

    def texts(self, name: str) -> tuple[str, ...]:
        """A list, or a comma list."""
        value = self.values.get(name)
        items = value if isinstance(value, list) else self.text(name).split(",")
        return tuple(dict.fromkeys(filter(None, (self._of({name: item}).text(name) for item in items))))

    def lines(self, name: str) -> tuple[str, ...]:
        """A list, or a text with one item to a line."""
        value = self.values.get(name)
        items = value if isinstance(value, list) else self.text(name).split("\n")
        return tuple(dict.fromkeys(filter(None, (self._of({name: item}).text(name) for item in items))))

    def pairs(self, name: str) -> dict[str, str]:
        """An object of texts."""
        table = self.table(name)
        return {clean(str(key)): table.text(key) for key, value in table.values.items() if value is not None}

    def count(self, name: str) -> int | None:
        digits = self.text(name).removesuffix(".0")
        if digits.isdecimal() and len(digits) <= _MAX_DIGITS:
            return int(digits)
        if digits:
            self._unreadable(name, "a count")
        return None

    def switch(self, name: str) -> bool | None:
        if (value := _SWITCHES.get(str(self.values.get(name)).strip().lower())) is None:
            self._unreadable(name, "true or false")
        return value

    def time(self, name: str, zone: tzinfo) -> datetime | None:
        if not (text := self.text(name)):
            return None
        try:
            found = datetime.fromisoformat(text.upper())
        except ValueError:
            found = None
        if found and found.year in _YEARS:
            return found.replace(tzinfo=found.tzinfo or zone).astimezone(UTC)
        self._unreadable(name, "a time")
        return None

    def table(self, name: str, shorthand: str | None = None) -> "LenientFields":
        """An object. A single value in its place is taken as its `shorthand` field."""
        value = self.values.get(name)
        if isinstance(value, dict):
            return LenientFields(value, lambda inner, why: self.complain(f"{name}.{inner}", why))
        if shorthand:
            return LenientFields({shorthand: value}, lambda _, why: self.complain(name, why))
        self._unreadable(name, "an object")
        return self._of({})

    def _of(self, values: Mapping[str, object]) -> "LenientFields":
        return LenientFields(values, self.complain)

    def _unreadable(self, name: str, wanted: str) -> None:
        if self.values.get(name) not in (None, "", [], {}):
            self.complain(name, f"It is not {wanted}")
