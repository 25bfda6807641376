"""Read the shapes that a user demands, and say when the rows contradict one."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.arrays import Floats
from lawsmith.contexts.formula import Context
from lawsmith.errors import LawsmithError, unknown
from lawsmith.expressions.tree import Node
from lawsmith.jobs.knowledge import meant
from lawsmith.jobs.setup import listed
from lawsmith.model.candidate import measure
from lawsmith.model.fit import CLOSE
from lawsmith.model.probes import Range, approach
from lawsmith.model.shape import Bound, Bounded, Demand, Shape, Symmetry, Trend, Value
from lawsmith.results.formula import CONTRADICTED
from lawsmith.results.frame import Frame

_BEYOND = 3.0  # times the rows' span, on each side: the range of a column that is not always positive
_CONTRADICTION_BITS = 8.0  # by which a formula that breaks a demand must beat the chosen one
_SUSPICIOUS = 0.3  # of the spread with no law: a formula that leaves more may be held back by a demand
_LONGEST = 500  # characters
_TRENDS = {"increasing": (1, 1), "decreasing": (-1, 1), "convex": (1, 2), "concave": (-1, 2)}
_NUMBER = r"[-+−]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|∞)"
_TO = r"(?: ?-> ?| ?→ ?| tends to | goes to | to )"
_EXAMPLES = (
    "'positive', 'between 0 and 1', 'bounded', 'increasing in x', 'convex in x for x from 0 to 10', "
    "'0 at x = 0', 'tends to 1 as x -> inf' or 'symmetric in a and b'"
)


def shape_texts(given: Any) -> tuple[str, ...]:
    """One for each demand. Commas and semicolons part them, but for `symmetric in a, b` and in backticks."""
    texts: list[str] = []
    for text in listed(given):
        if not isinstance(text, str) or len(text) > _LONGEST:
            raise LawsmithError(f"a shape is a short text, such as {_EXAMPLES}; not {str(text)[:60]!r}")
        for part in re.findall(r"(?:`[^`]*`|[^,;])+", " ".join(text.split())):
            if texts and re.fullmatch(r"symmetric in (?!.* and ).+", texts[-1], re.IGNORECASE):
                texts[-1] += f" and {part.strip()}"
            elif part.strip():
                texts.append(part.strip())
    return tuple(texts)


def read_shape(
    texts: Sequence[str],
    frame: Frame,
    X: Floats,
    y: Floats,
    defined: tuple[str, ...],
    derived: Sequence[Node],
) -> Shape:
    """X and y are in coherent units."""
    reader = _Reader(frame, X, y)
    general = [text for text in texts if reader.ranges_in(text.removeprefix("for "), probing=True)]
    for text in general:
        reader.ranges |= reader.ranges_in(text.removeprefix("for "))
    demands = [demand for text in texts if text not in general for demand in reader.demands(text)]
    if not demands:
        raise LawsmithError(f"the shape {texts[0]!r} is only a range; add what holds there, as in 'positive'")
    return Shape(demands, X, defined, derived)


class _Reader:
    """Numbers in the texts are in the columns' own units."""

    def __init__(self, frame: Frame, X: Floats, y: Floats) -> None:
        self.frame, self.size = frame, float(np.abs(y).max()) or 1.0
        self.spans = list(zip(X.min(axis=1).tolist(), X.max(axis=1).tolist(), strict=True))
        self.ranges = {column: self._default_range(column) for column in range(len(X))}

    def demands(self, text: str) -> list[Demand]:
        body, *scope = re.split(" for ", text, maxsplit=1, flags=re.IGNORECASE)
        ranges = self.ranges | (self.ranges_in(scope[0]) if scope else {})
        common = text, tuple(ranges.values()), self.size
        body = re.sub(rf"^{re.escape(self.frame.target or '')} ?(?:is |=|(?=[<>≤≥→]|->|tends)) ?", "", body)
        if found := _match(r"(?:non-?)?(positive|negative)", body):
            sign = 1 if (found[1].lower() == "positive") == (found[0] == found[1]) else -1
            return [Bound(*common, sign, self._level("0"))]
        if found := _match(rf"(?:bounded )?between ({_NUMBER}) and ({_NUMBER})", body):
            low, high = sorted(map(self._level, found.groups()))
            return [Bound(*common, 1, low), Bound(*common, -1, high)]
        if found := _match(rf"(?:(at least|above|>=?|≥)|at most|below|<=?|≤) ?({_NUMBER})", body):
            return [Bound(*common, 1 if found[1] else -1, self._level(found[2]))]
        if _match("bounded", body):
            return [Bounded(*common)]
        if found := _match(rf"({'|'.join(_TRENDS)})(?: (?:in|with) (.+))?", body):
            columns = (
                [self._column(name) for name in found[2].split(" and ")] if found[2] else self._only(text)
            )
            return [Trend(*common, column, *_TRENDS[found[1].lower()]) for column in columns]
        if found := _match("symmetric in (.+) and (.+)", body):
            return [Symmetry(*common, *self._mirrored(text, found[1], found[2]))]
        if found := _match(
            rf"(?:value |(limit |tends to |-> ?|→ ?))?({_NUMBER}|zero) (?:at|as|when) (.+)", body
        ):
            point = tuple(self._place(text, part, bool(found[1])) for part in found[3].split(" and "))
            return [Value(*common, self._level(found[2].lower().replace("zero", "0")), point)]
        raise LawsmithError(f"cannot read the shape {text!r}; write it like {_EXAMPLES}")

    def ranges_in(self, text: str, probing: bool = False) -> dict[int, Range]:
        """`x from 0 to 10`, `0 < x < 10` or `x > 0`, joined by `and`. If `probing`, it may be none."""
        ranges = {}
        for part in text.split(" and "):
            if found := _match(rf"((?:(?! for ).)+) from ({_NUMBER}) to ({_NUMBER})", part):
                name, low, high = found.groups()
            elif found := _match(
                rf"(?:({_NUMBER}) ?(?:<=?|≤) ?)?((?:(?! for )[^<>])+?) ?(?:<=?|≤) ?({_NUMBER})", part
            ):
                low, name, high = found.groups()
            elif found := _match(rf"((?:(?! for )[^<>])+?) ?(?<!-)(?:>=?|≥) ?({_NUMBER})", part):
                name, low, high = found[1], found[2], "inf"
            if probing and (not found or name == self.frame.target):
                return {}
            if not found:
                raise LawsmithError(
                    f"cannot read the range {part!r}; write it like 'x from 0 to 10' or 'x > 0'"
                )
            column = self._column(name)
            start = self.ranges[column][0] if low is None else self._coherent(low, column)
            ranges[column] = (start, self._coherent(high, column))
            if not start < ranges[column][1]:
                raise LawsmithError(
                    f"the range {part!r} is empty; give its lower end first, as in 'x from -5 to 0'"
                )
        return ranges

    def _default_range(self, column: int) -> Range:
        (low, high), zero = self.spans[column], self.frame.conversions[column].offset
        if low == high:
            return low, high
        if low >= zero:
            return zero, math.inf
        start = low - _BEYOND * (high - low)
        return max(start, 0.0) if zero and low >= 0 else start, high + _BEYOND * (
            high - low
        )  # no colder than 0 K

    def _place(self, text: str, part: str, is_limit: bool) -> tuple[int, tuple[float, ...]]:
        if not (found := _match(rf"(.+?)(?: ?(=) ?|{_TO})({_NUMBER})", part)):
            raise LawsmithError(
                f"cannot read the point in the shape {text!r}; write it like 'x = 0' or 'x -> inf'"
            )
        column = self._column(found[1])
        value = self._coherent(found[3], column)
        if is_limit or not found[2] or math.isinf(value):
            return column, tuple(approach(value, self.spans[column]).tolist())
        return column, (value,)

    def _mirrored(self, text: str, *names: str) -> list[int]:
        first, second = map(self._column, names)
        dimensions = {self.frame.dimensions[first], self.frame.dimensions[second]} - {None}
        if first == second or len(dimensions) > 1:
            raise LawsmithError(f"the shape {text!r} needs two different columns of one dimension")
        return [first, second]

    def _only(self, text: str) -> list[int]:
        if len(varying := [column for column, (low, high) in enumerate(self.spans) if low < high]) != 1:
            example = f"{text.split()[0]} in {self.frame.names[0]}"
            raise LawsmithError(f"the shape {text!r} needs a column, as in {example!r}")
        return varying

    def _column(self, word: str) -> int:
        word, names = word.strip().strip("`"), self.frame.names
        if not (name := word if word in names else meant(word, names)):
            raise unknown("input in a shape", word, names)
        return names.index(name)

    def _level(self, text: str) -> float:
        if math.isinf(level := self._coherent(text, -1)):
            raise LawsmithError("a value or bound in a shape must be finite")
        return level

    def _coherent(self, text: str, column: int) -> float:
        factor, offset = self.frame.conversions[column]
        return float(text.replace("−", "-").replace("∞", "inf")) * factor + offset


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text.strip(), re.IGNORECASE)


def contradictions(context: Context, seed: int, chosen: Node, is_approximate: bool) -> Iterator[str]:
    """If the best formula is poor, a short search without the demands may show which is to blame."""
    archive, data, shape = context.archive, context.data, context.data.space.shape
    if not shape or not context.varying or not (is_approximate or _is_poor(archive)):
        return
    free = replace(data, space=replace(data.space, shape=None, has_template=False))
    trees, work = context.solve(free, context.varying, seed)
    context.budget.work += work
    likelihood = archive.likelihood.with_effective_rows(data.count)  # a misfit has passed for correlation
    record = measure(free, likelihood, chosen, None).length(likelihood)
    best = min(
        (measure(free, likelihood, tree, CLOSE) for tree in trees), key=lambda each: each.length(likelihood)
    )
    if best.length(likelihood) > record - _CONTRADICTION_BITS:
        return
    broken = [demand for demand in shape.demands if not shape.holds(demand, best.tree)]
    among_rows = [demand for demand in broken if not shape.holds(shape.among_rows(demand), best.tree)]
    if among_rows:
        yield f"{CONTRADICTED} {_listed(among_rows)}: a formula without it fits far better."
    elif broken:
        yield (
            f"A formula that breaks the shape {_listed(broken)} only beyond the rows fits them far better. "
            "If it need not hold so far out, add a range, such as 'for x from 0 to 10'."
        )


def _is_poor(archive: FormulaArchive) -> bool:
    return not archive.front.best.exactness and (archive.pattern.found or archive.unexplained > _SUSPICIOUS)


def _listed(demands: Sequence[Demand]) -> str:
    return " or ".join(dict.fromkeys(repr(demand.text) for demand in demands))
