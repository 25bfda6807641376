"""Columns of any kind, from pandas, NumPy or Pint, as float64."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.carried import is_quantity, recorded, split_quantity
from lawsmith.errors import LawsmithError
from lawsmith.tables.cells import Column, read_column
from lawsmith.wording import counted, quoted


def to_column(
    name: str, cells: Any, rows: Any, decimal: str | None = None, usual: str | None = None
) -> Column:
    """A Series, array or Pint quantity as float64, with any unit that it carries."""
    if cells.dtype == object:
        cells = _join_quantities(name, cells)
    in_attrs = recorded(cells, "units", dict).get(getattr(cells, "name", None))
    cells, unit = split_quantity(cells)
    unit = in_attrs if unit is None else unit
    kind = cells.dtype.kind
    if kind in "fiub":
        numbers = cells.to_numpy(float, na_value=np.nan) if hasattr(cells, "to_numpy") else cells
        return Column(np.ma.filled(numbers.astype(float, copy=False), np.nan), unit=unit)
    if kind == "m":  # durations
        return Column(np.asarray(cells) / np.timedelta64(1, "s"), unit="s")
    if kind == "c":
        raise LawsmithError(f"column {name!r} holds complex numbers; give their parts as two columns")
    if kind == "M":  # dates
        return Column(None)
    column = read_column(name, np.asarray(cells, dtype=object), rows, decimal, usual)
    return column._replace(unit=column.unit or unit)


def _join_quantities(name: str, cells: Any) -> Any:
    """A column with one Pint quantity in each cell as a single quantity, in the first cell's unit."""
    first = next((cell for cell in cells if cell is not None and not isinstance(cell, float)), None)
    if first is None or not is_quantity(first):
        return cells
    try:
        values = [np.nan if cell is None or cell != cell else cell.m_as(first.units) for cell in cells]
    except (AttributeError, TypeError):
        raise LawsmithError(f"column {name!r} has cells that do not convert to {first.units}") from None
    return type(first)(np.array(values, float), first.units)


class Source:
    """The caller's columns by name, uncopied. `extra` columns come after those of `data`."""

    def __init__(self, data: Any, extra: Mapping[str, Any]) -> None:
        labels, self._block, own = _take_apart(data)
        self.extra = [str(name) for name in extra]
        self.names = [*map(str, labels), *self.extra]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise LawsmithError(f"more than one column is called {quoted(repeated)}; rename them")
        self._cells = dict(zip(self.names, map(_as_array, [*own, *extra.values()]), strict=True))
        if _is_frame(data):
            self.rows = data.index
        else:
            self.rows = range(next((cells.size for cells in self._cells.values()), 0))
        for name, cells in self._cells.items():
            if cells.shape != (len(self.rows),):
                rows = counted(len(self.rows), "row")
                raise LawsmithError(f"column {name!r} has shape {cells.shape}, but the table has {rows}")

    def column(self, name: str) -> Column:
        return to_column(name, self._cells[name], self.rows)

    def stack(self, columns: dict[str, Floats]) -> Floats:
        """As (columns, rows): a read-only view of the caller's data, if they are just that already."""
        if self._block is not None and not self.extra and list(columns) == self.names:
            view = np.ascontiguousarray(self._block).view()
            view.flags.writeable = False
            return view
        return np.array(list(columns.values()), float).reshape(len(columns), len(self.rows))


def _take_apart(data: Any) -> tuple[list[Any], Floats | None, list[Any]]:
    """The labels; the whole as (columns, rows), if it is plain floats; and the columns."""
    if isinstance(data, Mapping):
        return list(data), None, list(data.values())
    if _is_frame(data):
        if all(dtype == np.float64 for dtype in data.dtypes.tolist()):  # far quicker than a Series for each
            block = data.to_numpy().T
            return list(data.columns), block, list(block)
        return list(data.columns), None, [column for _, column in data.items()]
    if hasattr(data, "columns"):  # another library's frame
        return list(data.columns), None, [data[name] for name in data.columns]
    block = np.asarray(data).T
    if block.ndim != 2:
        raise LawsmithError("the table must be a DataFrame, a mapping of columns or a 2-D array")
    labels = [f"x{place}" for place in range(len(block))]
    return labels, block if block.dtype == np.float64 else None, list(block)


def _is_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and data.ndim == 2


def _as_array(cells: Any) -> Any:
    """A Series or a Pint quantity stays as it is, with its units."""
    return cells if hasattr(getattr(cells, "dtype", None), "kind") else np.asarray(cells)
