"""Make and copy frozen dataclasses without their `__init__`, which sets each field by a call of its own.

A run that finds nothing makes some twenty such records. See "a run for each check" in `benchmarks.peers`.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

__all__ = ["build", "replace"]

T = TypeVar("T")


def build(kind: type[T], values: Mapping[str, Any]) -> T:
    """As `kind(**values)`, for values that are known to be its fields, with all that have no default."""
    defaults, factories = _defaults(cast(Any, kind))
    record = object.__new__(kind)
    own = vars(record)
    own.update(defaults)
    for name, factory in factories:
        own[name] = factory()
    own.update(values)
    if finish := getattr(record, "__post_init__", None):
        finish()
    return record


if TYPE_CHECKING:
    from dataclasses import replace  # whose arguments mypy checks
else:

    def replace(record, /, **changes):
        """As `dataclasses.replace`, for a record that has no cached property."""
        return build(type(record), vars(record) | changes)


@cache
def _defaults(kind: Any) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    made = [(each.name, each.default_factory) for each in fields(kind) if each.default_factory is not MISSING]
    return {each.name: each.default for each in fields(kind)}, made
