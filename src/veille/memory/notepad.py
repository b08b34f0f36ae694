"""A job's notepad: a few keys and values that every run of the job sees."""

from collections.abc import Mapping

from veille.errors import ConflictError, InvalidError, NotFoundError
from veille.records.memory import Origin
from veille.think.exposure import Exposure
from veille.util.text import clean, shorten

MAX_KEY = 256  # characters
MAX_VALUE = 32 * 1024  # bytes
MAX_TOTAL = 128 * 1024  # bytes, keys included


class Notepad:
    """The notes as they were read, and the changes that are pending on them.

    A model reads every note, so one that is outside text marks its `exposure`.
    """

    def __init__(
        self,
        notes: Mapping[str, str],
        origins: Mapping[str, Origin] | None = None,
        exposure: Exposure | None = None,
    ) -> None:
        self._read, self._exposure = dict(notes), exposure or Exposure()
        self.changes: dict[str, str | None] = {}  # None deletes
        self.origins: dict[str, Origin] = {key: (origins or {}).get(key, "outside") for key in notes}
        if "outside" in self.origins.values():
            self._exposure.mark()

    @property
    def notes(self) -> dict[str, str]:
        return {key: value for key, value in (self._read | self.changes).items() if value is not None}

    def owners_texts(self) -> list[str]:
        """The values that the owner wrote. None that a model wrote is among them."""
        return [value for key, value in self.notes.items() if self.origins[key] == "owner"]

    def get(self, key: str) -> str:
        if (value := self.notes.get(clean(key).strip())) is None:
            known = shorten(", ".join(self.notes), 200)
            raise NotFoundError(
                f"There is no note {shorten(key, MAX_KEY)!r}",
                f"The keys are: {known}." if known else "The notepad is empty.",
            )
        return value

    def set(self, key: str, value: str) -> None:
        key, value = clean(key).strip(), clean(value)
        if not 0 < len(key) <= MAX_KEY or "\n" in key:
            raise InvalidError("That key cannot be used", f"Give one line of 1 to {MAX_KEY} characters.")
        if (size := len(value.encode())) > MAX_VALUE:
            raise InvalidError(f"The value has {size:,} bytes", f"The limit is {MAX_VALUE:,}; shorten it.")
        total = sum(len(f"{each}{text}".encode()) for each, text in (self.notes | {key: value}).items())
        if total > MAX_TOTAL:
            raise InvalidError(
                f"The notepad would hold {total:,} bytes", f"The limit is {MAX_TOTAL:,}; delete notes first."
            )
        if value != self.notes.get(key):
            self.origins[key] = "outside" if self._exposure.is_exposed else "model"
        self.changes[key] = value

    def delete(self, key: str) -> None:
        self.get(key)
        self.changes[clean(key).strip()] = None

    def check_overwrite(self, key: str, expected: str | None, value: str | None) -> None:
        """Refuse to put `value` over a note that its writer has not seen. None stands for no note."""
        key = clean(key).strip()
        current, expected, value = (each and clean(each) for each in (self.notes.get(key), expected, value))
        if current in (expected, value):
            return
        name = repr(shorten(key, MAX_KEY))
        if current is None:
            raise ConflictError(f"The note {name} was deleted in the meantime", "Add it again to keep it.")
        fault = f"There is already a note {name}" if expected is None else f"The note {name} has changed"
        raise ConflictError(f"{fault}: it holds {shorten(current, 200)!r}", "Nothing was overwritten.")

    def rebased(self, current: Mapping[str, str]) -> tuple[dict[str, str | None], list[str]]:
        """The changes to write over `current`, and a warning for each note that a person changed first."""
        edited = [
            key for key, value in self.changes.items() if current.get(key) not in (self._read.get(key), value)
        ]
        kept = {key: value for key, value in self.changes.items() if key not in edited}
        return kept, [f"The note {key!r} was edited during the run, and that edit stands." for key in edited]
