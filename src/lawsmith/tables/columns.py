"""Columns of any kind, from pandas, NumPy or Pint, as float64."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.tables.cells import Column, read_column
from lawsmith.tables.names import counted, quoted


def to_column(
    name: str, cells: Any, rows: Any, decimal: str | None = None, usual: str | None = None
) -> Column:
    """A Series, array or Pint quantity as float64, with any unit that it carries."""
    unit = recorded(cells, "units", dict).get(getattr(cells, "name", None))
    if hasattr(getattr(cells, "dtype", None), "units"):  # pint-pandas
        cells = cells.array.quantity
    elif cells.dtype == object:
        cells = _join_quantities(name, np.asarray(cells))
    if _is_quantity(cells):
        cells, unit = cells.magnitude, format(cells.units, "D")
    kind = cells.dtype.kind
    if kind in "fiub":
        numbers = cells.to_numpy(float, na_value=np.nan) if hasattr(cells, "to_numpy") else cells
        return Column(np.ma.filled(numbers.astype(float, copy=False), np.nan), unit=unit)
    if kind == "m":
        return Column(np.asarray(cells) / np.timedelta64(1, "s"), unit="s")
    if kind == "c":
        raise LawsmithError(f"column {name!r} holds complex numbers; give their parts as two columns")
    if kind == "M":
        return Column(None)
    column = read_column(name, np.asarray(cells, dtype=object), rows, decimal, usual)
    return column._replace(unit=column.unit or unit)


def recorded(data: Any, key: str, kind: type) -> Any:
    """An entry of `attrs` as read_table leaves it. Other libraries use the same keys for other things."""
    entry = getattr(data, "attrs", {}).get(key)
    return kind(entry) if isinstance(entry, kind) else kind()


def _is_quantity(thing: Any) -> bool:
    return hasattr(type(thing), "magnitude") and hasattr(type(thing), "units")


def _join_quantities(name: str, cells: Any) -> Any:
    """A column with one Pint quantity in each cell as a single quantity, in the first cell's unit."""
    first = next((cell for cell in cells if cell is not None and not isinstance(cell, float)), None)
    if first is None or not _is_quantity(first):
        return cells
    try:
        values = [np.nan if cell is None or cell != cell else cell.m_as(first.units) for cell in cells]
    except (AttributeError, TypeError):
        raise LawsmithError(f"column {name!r} has cells that do not convert to {first.units}") from None
    return type(first)(np.array(values, float), first.units)


class Source:
    """The caller's columns by name. A frame of plain floats is read as one block, which is far quicker."""

    def __init__(self, data: Any, extra: Mapping[str, Any]) -> None:
        self.frame, self.block = None, None
        self.extra = [str(name) for name in extra]
        loose = list(extra.values())
        if isinstance(data, Mapping):
            own, loose = [str(name) for name in data], [*data.values(), *loose]
        elif hasattr(data, "iloc") and data.ndim == 2:
            own, self.frame = [str(name) for name in data.columns], data
            if all(dtype == np.float64 for dtype in data.dtypes.tolist()):
                self.block = data.to_numpy().T
        elif hasattr(data, "columns"):  # another library's frame
            own, loose = (
                [str(name) for name in data.columns],
                [*(data[name] for name in data.columns), *loose],
            )
        else:
            self.block = np.asarray(data).T
            if self.block.ndim != 2:
                raise LawsmithError("the table must be a DataFrame, a mapping of columns or a 2-D array")
            own = [f"x{index}" for index in range(len(self.block))]
        self.names = [*own, *self.extra]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise LawsmithError(f"more than one column is called {quoted(repeated)}; rename them")
        self.places = {name: place for place, name in enumerate(self.names)}
        arrays = [
            cells if hasattr(getattr(cells, "dtype", None), "kind") else np.asarray(cells) for cells in loose
        ]
        self.loose = dict(zip(self.names[len(self.names) - len(loose) :], arrays, strict=True))
        if self.frame is not None:
            self.rows = self.frame.index
        elif self.block is not None:
            self.rows = range(self.block.shape[1])
        else:
            self.rows = range(arrays[0].size if arrays else 0)
        for name, cells in self.loose.items():
            if cells.shape != (len(self.rows),):
                rows = counted(len(self.rows), "row")
                raise LawsmithError(f"column {name!r} has shape {cells.shape}, but the table has {rows}")

    def column(self, name: str) -> Column:
        if name in self.loose:
            return to_column(name, self.loose[name], self.rows)
        if self.block is None:
            assert self.frame is not None
            return to_column(name, self.frame.iloc[:, self.places[name]], self.rows)
        cells = self.block[self.places[name]]
        return Column(cells) if cells.dtype == np.float64 else to_column(name, cells, self.rows)

    def stack(self, columns: dict[str, Floats]) -> Floats:
        if (
            self.block is not None
            and self.block.dtype == np.float64
            and not self.loose
            and list(columns) == self.names
        ):
            view = np.ascontiguousarray(self.block).view()
            view.flags.writeable = False
            return view
        return np.array(list(columns.values()), float).reshape(len(columns), len(self.rows))
