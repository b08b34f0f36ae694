"""Which sources are dead, noisy or never told, so that a long list can be weeded. Nothing here reads."""

from datetime import datetime, timedelta

from veille.records.sources import SourceState, SourceYield, Trait

PERIOD = timedelta(days=30)
NOISY_LEFT_OUT = 20  # findings in that period, if under a tenth as many were told
NOISY_EDITS = 15  # checks in that period


def traits_of(state: SourceState, found: SourceYield, now: datetime) -> tuple[Trait, ...]:
    is_ignored = found.left_out >= NOISY_LEFT_OUT and found.told * 10 < found.left_out
    has_had_time = found.left_out or (state.added_at and now - state.added_at >= PERIOD)
    traits: dict[Trait, object] = {
        "dead": state.error or state.blindness,
        "noisy": is_ignored or found.times_edited >= NOISY_EDITS,
        "never told": has_had_time and not found.was_ever_told,
    }
    return tuple(trait for trait, holds in traits.items() if holds)
