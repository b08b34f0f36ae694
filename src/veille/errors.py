"""The errors that veille raises on purpose. Each names its cause and, where there is one, the fix."""


class VeilleError(Exception):
    """The root of the family. Library errors become one of these at the boundary."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        # A sum of phrases can still be translated, and an f-string cannot.
        return self.cause.rstrip(".") + ". " + self.fix if self.fix else self.cause


class InvalidError(VeilleError):
    """A value or a file is wrong, and was refused before anything changed."""


class NotFoundError(VeilleError):
    """The job, run or note does not exist."""


class ConflictError(VeilleError):
    """The request is sound, but not now: the job is running, or the name is taken."""


class HookRefusedError(VeilleError):
    """An event was not stored. `status` is HTTP's code for why; `retry_after` is a wait in seconds."""

    def __init__(
        self, cause: str, fix: str = "", status: int = 400, *, retry_after: int | None = None
    ) -> None:
        super().__init__(cause, fix)
        self.status = status
        self.retry_after = retry_after


class BlockedError(VeilleError):
    """A run cannot start, and nothing was spent on it."""


class BudgetError(BlockedError):
    """A daily budget is spent."""


class StoreError(VeilleError):
    """The database or the home cannot be read or written."""


class OutsideError(VeilleError):
    """A site, script, model or target failed.

    `transient` says that trying again may help; `retry_after` is the wait it asked for, in seconds.
    """

    def __init__(
        self, cause: str, fix: str = "", *, transient: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(cause, fix)
        self.transient = transient
        self.retry_after = retry_after


class HostBusyError(OutsideError):
    """A host has no turn for a request: the `refuser` answered 429, or it is left alone for now."""

    def __init__(
        self, cause: str, fix: str = "", *, retry_after: float | None = None, refuser: str = ""
    ) -> None:
        super().__init__(cause, fix, transient=True, retry_after=retry_after)
        self.refuser = refuser


class PromptTooLongError(OutsideError):
    """A request does not fit in the model's context: the provider refused it, or read only a part of it."""


class FilteredError(OutsideError):
    """The provider's filter, or the model, refused a request for its content. A part of it may pass."""


class CutOffError(OutsideError):
    """An answer reached the model's limit before its end. A shorter one may not."""
