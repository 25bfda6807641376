"""Counts and lists, as messages give them."""

from collections.abc import Sequence

_LONGEST_ITEM = 60  # characters; a cell may hold a whole paragraph


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(items: Sequence[object], most: int = 8) -> str:
    """A list, cut short if it is long."""
    shown = ", ".join(repr(_shortened(item)) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def _shortened(item: object) -> object:
    return item[:_LONGEST_ITEM] + "…" if isinstance(item, str) and len(item) > _LONGEST_ITEM else item
