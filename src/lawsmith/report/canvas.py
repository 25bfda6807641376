"""What the plots share: the rows to draw, colours, scales and labels."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator

from lawsmith.arrays import Floats, Mask
from lawsmith.dimensions.units import parse_unit
from lawsmith.report.summary import unit_of
from lawsmith.results.formula import Fit
from lawsmith.results.law import Discovery, Law
from lawsmith.results.runs import groups_of
from lawsmith.results.scatter import POISSON
from lawsmith.tables import Table
from lawsmith.tables.names import header_units

DATA, MODEL, OUTLIER = "#3b6ea5", "#1a7f37", "#cf222e"
LINE_WIDTH = 1.3
BAND: dict[str, Any] = {"alpha": 0.13, "linewidth": 0, "zorder": 0}
MANY = 300  # points, past which they are drawn small, and as pixels
_POINTS, _OUTLIERS = 4000, 400  # more would only hide each other
_WIDE = 100.0  # positive values that span this ratio get a logarithmic axis
_WIDE_BESIDE_ZERO = 30.0  # and so do those beside a zero, such as doses and their control
_WIDE_BESIDE_LOG = 10.0  # less will do for the vertical axis, if the horizontal one is logarithmic
_SHORT = (0.7, 2.0)  # decades, over which Matplotlib would label more ticks than there is room for
_WIDE_ALONE = 300.0  # and more is needed if it is not, since a peak or a decay is mostly drawn as it is
_FAR = 4.0  # typical distances from a law, within which a row is no outlier of that law
_NAMED_RUNS, _LEGEND_LENGTH = 10, 36  # in a legend, and the characters of an entry
_LABEL_LENGTH = 45  # characters that fit along an axis


class Points:
    """The rows to draw: a sample of a large table, with its worst outliers."""

    def __init__(self, result: Fit | Discovery, table: Table) -> None:
        import pandas as pd

        count = len(table.row_labels)
        wild = pd.Index(table.row_labels).isin(result.outliers[:_OUTLIERS])
        some = np.random.default_rng(0).choice(count, min(count, _POINTS), replace=False)
        rows = np.union1d(some, np.flatnonzero(wild)[:_OUTLIERS])
        self.columns: Mapping[str, Floats] = dict(zip(table.names, table.values[:, rows], strict=True))
        self.result, self._wild = result, wild[rows]
        self.runs: dict[str, Mask] = {}  # each one's rows, by its label
        for group in groups_of([result]):
            if labels := table.labels.get(group):
                self.columns = {group: labels.texts[rows], **self.columns}
                codes = labels.codes[rows]
                self.runs = {
                    labels.names[code] if code >= 0 else "": codes == code for code in np.unique(codes)
                }
        self.bars = {name: bars[rows] for name, bars in table.bars.items() if bars is not None}
        if isinstance(result, Fit) and result.best.scatter.counting == POISSON:  # as histograms are drawn
            self.bars.setdefault(result.target, np.sqrt(self.columns[result.target].clip(min=0)))
        self._label = "data" if len(rows) == count else f"{len(rows):,} of {count:,} rows"

    @property
    def colours(self) -> dict[str, Any]:
        """One for each run."""
        return dict(zip(self.runs, run_colours(len(self.runs)), strict=True))

    def label(self, column: str, before: str = "") -> str:
        return before + axis_label(self.result, column)

    def scatter(self, ax: Axes, x: Floats, y: Floats, law: Law | None = None) -> None:
        many, wild = len(x) > MANY, self._wild
        if law and wild.any():  # the row may be wild only for another law
            wild = wild & ~(law.distance(self.columns) < _FAR * law.loss)
        style: dict[str, Any] = (
            {"alpha": 0.45, "s": 7, "rasterized": True} if many else {"s": 16, "zorder": 3}
        )
        colours = self.colours
        if len(colours) > _NAMED_RUNS:
            by_row = np.array([*colours.values()])[np.argmax([*self.runs.values()], axis=0)]
            ax.scatter(x[~wild], y[~wild], color=by_row[~wild], linewidths=0, **style)
        elif colours:
            for label, rows in self.runs.items():
                name = legend_text(label) or "no label"
                ax.scatter(
                    x[rows & ~wild], y[rows & ~wild], color=colours[label], linewidths=0, label=name, **style
                )
        else:
            ax.scatter(x[~wild], y[~wild], color=DATA, linewidths=0, label=self._label, **style)
        if wild.any():
            ax.scatter(x[wild], y[wild], color=OUTLIER, marker="x", s=26, label="outliers")

    def error_bars(self, ax: Axes, x: Floats, y: Floats, across: Floats | None, up: Floats | None) -> None:
        """In the colours of their points."""
        style: dict[str, Any] = {"color": DATA, "linewidth": 0.8, "alpha": 0.7, "rasterized": len(x) > MANY}
        if self.runs:
            style["color"] = np.array([*self.colours.values()])[np.argmax([*self.runs.values()], axis=0)]
        if across is not None:
            ax.hlines(y, x - across, x + across, **style)
        if up is not None:
            ax.vlines(x, y - up, y + up, **style)


def axis_label(result: Any, column: str) -> str:
    """With its unit, unless the name holds one."""
    unit = unit_of(result, column)
    if not unit or column in header_units((column,)):
        return column
    return f"{column} ({parse_unit(unit) if '^' in unit or '*' in unit else unit})"


def run_colours(count: int) -> Any:
    if count <= _NAMED_RUNS:
        return colormaps["tab10"](range(count))
    return colormaps["turbo"](np.linspace(0.05, 0.95, count))


def is_wide(values: Floats, ratio: float = _WIDE) -> bool:
    """Values spread evenly from near zero have a large ratio too, but a median near their middle."""
    finite = values[np.isfinite(values)]
    positive, ratio = finite[finite > 0], ratio if finite.all() else _WIDE_BESIDE_ZERO
    if not len(positive) or finite.min() < 0:
        return False
    return bool(
        ratio * positive.min() < positive.max() and np.median(np.unique(positive)) < positive.max() / 4
    )


def choose_scales(ax: Axes, x: Floats, y: Floats | None = None) -> None:
    """A zero on the horizontal axis keeps a place of its own, left of a break."""
    if is_wide(x) and x.all():
        ax.set_xscale("log")
    elif is_wide(x):
        least = x[x > 0].min()
        decade = 10.0 ** math.floor(math.log10(least))
        ax.set_xscale("symlog", linthresh=decade, linscale=0.5, subs=range(2, 10))
        ax.set_xlim(-decade / 3, widened(ax.xaxis, 0.0, np.nanmax(x), 0.04)[1])
        place: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "ha": "center", "va": "center"}
        ax.text(decade / 2, 0, "//", bbox={"color": "white", "pad": 0}, **place)
    if y is not None and is_wide(y, _WIDE_BESIDE_LOG if is_wide(x) else _WIDE_ALONE) and y.all():
        ax.set_yscale("log")


def spaced(axis: Axis, low: float, high: float, count: int) -> Floats:
    """Points that look evenly spaced on this axis."""
    scale = axis.get_transform()
    ends = scale.transform(np.array([[low], [high]], float)).ravel()
    return scale.inverted().transform(np.linspace(ends[0], ends[1], count)[:, None]).ravel().clip(low, high)


def widened(axis: Axis, low: float, high: float, share: float) -> tuple[float, float]:
    """The range with this share of it added at each end, as it looks on the axis."""
    scale = axis.get_transform()
    ends = scale.transform(np.array([[low], [high]], float))
    start, stop = scale.inverted().transform(ends + share * (ends - ends[::-1])).ravel().tolist()
    return start, stop


def legend_text(text: str) -> str:
    return _plain(text, _LEGEND_LENGTH).replace("$", r"\$").lstrip("_")


def finish(ax: Axes, title: str, across: str, up: str) -> None:
    ax.set_title(title, loc="left", fontsize=11)
    for setter, text in ((ax.set_xlabel, across), (ax.set_ylabel, up)):
        setter(_plain(text, _LABEL_LENGTH), parse_math=False)
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "linear":
            ax.ticklabel_format(axis="x" if axis is ax.xaxis else "y", scilimits=(-3, 5), useMathText=True)
        elif axis.get_scale() == "log" and _SHORT[0] < np.ptp(np.log10(axis.get_view_interval())) < _SHORT[1]:
            axis.set_minor_locator(LogLocator(subs=(2, 5)))
    if ax.get_legend_handles_labels()[1] not in ([], ["data"]):  # a lone dot would pass for a point
        ax.legend(fontsize=7.5, framealpha=0.7, edgecolor="none").set_zorder(1)


def _plain(text: str, length: int) -> str:
    plain = "".join(character if character.isprintable() else " " for character in text)
    return plain if len(plain) <= length else plain[: length - 1] + "…"
