"""Columns that say which run each row belongs to."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import combinations
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Ints, Mask
from lawsmith.dimensions.carried import recorded
from lawsmith.errors import LawsmithError
from lawsmith.tables.containers import Cells, Source
from lawsmith.tables.measure import measure
from lawsmith.tables.names import find_column, header_units

_CROSS = " × "  # between the names of two columns that label the runs together, and between their labels
_MOST_CROSSED = 3  # columns, whose pairs are tried
_MOST_TRIALS = 5  # more are likelier a true input, as in a learning curve
_RUN_NAME = re.compile(
    r"(?i)(run|sample|subject|patient|participant|animal|specimen|batch|lot|group|series|experiment|site|plate"
    r"|block|plot|cage|donor|trial|rep|replicate|id)([_ .]?(id|no\.?|nr|number|#))?|.+[_ .]id"
)


class Labels(NamedTuple):
    codes: Ints  # for each row, its place in `names`; -1 where it has no label
    names: tuple[str, ...]  # in the order of their first rows

    @property
    def texts(self) -> Any:
        return np.array([*self.names, ""], object)[self.codes]

    @property
    def run_codes(self) -> Ints:
        """A row with no label is a run of its own."""
        return np.where(self.codes < 0, len(self.names) + np.arange(len(self.codes)), self.codes)

    @property
    def has_runs(self) -> bool:
        """Whether there are several labels, and they do more than name the rows."""
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=1)
        return len(self.names) > 1 and 2 * sizes[sizes > 1].sum() > sizes.sum()

    def among(self, kept: Mask | None) -> "Labels":
        return self if kept is None else labels_in(Cells(self.texts[kept]))


def label_text(label: Any) -> str:
    """One text for 3, 3.0 and "3", since a column of numbers may come as any of them. Empty for a gap."""
    if isinstance(label, bool | np.bool_):
        return str(label)
    if isinstance(label, Integral):
        return str(int(label))
    if isinstance(label, Real):
        return "" if math.isnan(label) else f"{float(label):.15g}"
    return "" if label is None else (label.decode() if isinstance(label, bytes) else str(label)).strip()


def labels_in(cells: Cells) -> Labels:
    import pandas as pd

    codes, distinct = pd.factorize(pd.Series(getattr(cells.array, "magnitude", cells.array)))
    texts = [label_text(label) for label in distinct]
    places = {text: place for place, text in enumerate(dict.fromkeys(filter(None, texts)))}
    return Labels(np.array([*(places.get(text, -1) for text in texts), -1])[codes], tuple(places))


def places_among(known: Sequence[str], labels: Sequence[str]) -> list[int]:
    """-1 for a label that is not known. A file that was read as numbers gives 7 for the label 007."""
    places = {_as_number(text): place for place, text in enumerate(known)}
    places |= {text: place for place, text in enumerate(known)}
    return [places.get(text, places.get(_as_number(text), -1)) for text in labels]


def _as_number(text: str) -> str:
    try:
        return label_text(float(text)) if text.isascii() and len(text) < 16 and "_" not in text else text
    except ValueError:
        return text


def label_columns(
    source: Source, group: Any, ignored: set[str], needed: set[str], units: Mapping[str, str]
) -> tuple[str, dict[str, Labels], set[str]]:
    """The column that `group` names, if any; those that may label runs; and which of them are no inputs."""
    if group is None:
        return "", {}, set()
    if not isinstance(group, str):
        raise LawsmithError(f"group must be a column's name, 'auto' or None, not {group!r}")
    if group == "auto":
        names = [name for name in source.names if name not in ignored | needed]
        found = {name: labels_in(source.cells(name)) for name in names if _may_be_labels(name, source)}
        return "", {name: labels for name, labels in found.items() if labels.has_runs}, set()
    if (name := find_column(group, [*source.names, *source.text])) in source.text:
        raise LawsmithError(f"the text column {name!r} was not kept; use read_table(…, keep_text=True)")
    if name in ignored | needed:
        raise LawsmithError(f"column {name!r} labels the runs, so it cannot be ignored or have another part")
    cells = source.cells(name)
    labels = labels_in(cells)
    if len(labels.names) < 2:
        source.notes.append(f"Column {name!r} labels one run at most, so all rows were fitted together.")
        return "", {}, {name}
    if np.bincount(labels.codes[labels.codes >= 0]).max() < 2:
        raise LawsmithError(f"no two rows have the same {name!r}; each row of a run needs the run's label")
    has_unit = name in units or cells.unit or name in header_units((name,))
    return name, {name: labels}, set() if _measure_something(labels, bool(has_unit)) else {name}


def run_numbers(source: Source, taken: set[str], units: Mapping[str, str]) -> dict[str, Labels]:
    """Columns of whole numbers that are named as labels, such as `subject`; if others are left as inputs."""
    free, found = [name for name in source.names if name not in taken], {}
    for name in free:
        if name not in units and _RUN_NAME.fullmatch(name.strip()) and not _may_be_labels(name, source):
            labels = labels_in(source.cells(name))
            is_course = "trial" in name.lower() and len(labels.names) > _MOST_TRIALS
            if labels.has_runs and all(map(str.isdigit, labels.names)) and not is_course:
                found[name] = labels
    inputs = (name for name in free if name not in found and not _may_be_labels(name, source))
    return found if found and next(inputs, None) is not None else {}


def with_crossings(labels: Mapping[str, Labels]) -> dict[str, Labels]:
    """And each pair of them, such as genotype and treatment, if it has more runs than either."""
    found = dict(labels)
    for names in combinations(labels, 2) if len(labels) <= _MOST_CROSSED else ():
        pair = [labels[name] for name in names]
        if (both := _crossed(*pair)).has_runs and len(both.names) > max(len(each.names) for each in pair):
            found[_CROSS.join(names)] = both
    return found


def columns_of(group: str) -> list[str]:
    return group.split(_CROSS)


def _crossed(first: Labels, second: Labels) -> Labels:
    is_known = (first.codes >= 0) & (second.codes >= 0)
    return labels_in(Cells(np.where(is_known, first.texts + _CROSS + second.texts, "")))


def _may_be_labels(name: str, source: Source) -> bool:
    """Whether it is categorical, or text that is neither numbers nor dates."""
    cells = source.cells(name)
    dtype = cells.array.dtype
    if getattr(dtype, "name", "") == "category" or name in recorded(source.data, "text", list):
        return True
    return dtype.kind in "OUST" and measure(name, cells, source.rows, None, None).values is None


def _measure_something(labels: Labels, has_unit: bool) -> bool:
    """Numbers that label runs may be their temperatures, say, or may only count them."""
    try:
        levels = np.sort(np.array(labels.names, float))
    except ValueError:
        return False
    is_numbering = not (levels % 1).any() and (np.diff(levels) == 1).any()
    return bool(labels.codes.min() >= 0 and (has_unit or not is_numbering))


def labels_by_name(source: Source, groups: Iterable[str], kept: Mask | None = None) -> dict[str, Labels]:
    """From a later table, which need not have these columns."""
    found = {}
    for group in groups:
        with suppress(LawsmithError):
            names = [group] if group in source.names else columns_of(group)
            parts = [labels_in(source.cells(find_column(name, source.names))) for name in names]
            found[group] = reduce(_crossed, parts).among(kept)
    return found
