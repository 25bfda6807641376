"""The units that data carry with them: Pint quantities, and the `attrs` that `read_table` leaves."""

from typing import Any


def is_quantity(thing: Any) -> bool:
    # On the type, since a DataFrame with a column called magnitude has that attribute too.
    return hasattr(type(thing), "magnitude") and hasattr(type(thing), "units")


def split_quantity(column: Any) -> tuple[Any, str | None]:
    """A Pint quantity's numbers and unit text; anything else as it is, with None."""
    if hasattr(getattr(column, "dtype", None), "units"):  # pint-pandas
        column = column.array.quantity
    if is_quantity(column):
        return column.magnitude, format(column.units, "D")
    return column, None


def recorded(data: Any, key: str, kind: type) -> Any:
    """A copy of an entry of `attrs`, or an empty one. Other libraries use the same keys for other things."""
    entry = getattr(data, "attrs", {}).get(key)
    return kind(entry) if isinstance(entry, kind) else kind()
