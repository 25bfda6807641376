"""Plots of a result. They use no pyplot, so they need no screen and touch no global state."""

import io
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError, unknown
from lawsmith.report.summary import unit_of
from lawsmith.results.formula import Fit
from lawsmith.results.law import Discovery, Law
from lawsmith.tables import Table

DATA, MODEL, OUTLIER = "#3b6ea5", "#1a7f37", "#cf222e"
_POINTS = 4000  # more would only hide each other
_MANY = 300  # points, past which they are drawn small, and as pixels
_WIDE = 100.0  # positive values that span this ratio get a logarithmic axis
_FAR = 4.0  # typical distances from a law
_GRID = 300
_PANEL = (3.9, 3.3)  # inches


class Picture(Figure):
    """A Figure that a notebook shows."""

    def _repr_png_(self) -> bytes:
        return picture(self, "png")


def draw(
    result: Fit | Discovery,
    table: Table | None,
    kind: str = "all",
    ax: Axes | None = None,
    sigma: Floats | None = None,
) -> Any:
    """The figure. With no table there is only the front. `sigma` are the target's error bars."""
    panels = _panels(result, table, sigma)
    if kind != "all" and kind not in (kinds := dict.fromkeys(name for name, _ in panels)):
        if table is None and kind in ("fit", "residuals", "curve", "distances"):
            raise LawsmithError(f"the plot {kind!r} needs the data")
        raise unknown("plot", kind, ["all", *kinds])
    chosen = [plot for name, plot in panels if kind in ("all", name)]
    if not chosen:
        raise LawsmithError("there is no law to plot")
    if ax is not None and len(chosen) > 1:
        raise LawsmithError("one Axes holds one plot; choose it with kind")
    columns = 3 if isinstance(result, Fit) else 2
    rows, columns = -(-len(chosen) // columns), min(columns, len(chosen))
    figure = ax.figure if ax else Picture((_PANEL[0] * columns, _PANEL[1] * rows), layout="constrained")
    with np.errstate(all="ignore"):
        for place, plot in enumerate(chosen, 1):
            plot(own := ax or figure.add_subplot(rows, columns, place))
            own.spines[["top", "right"]].set_visible(False)
    return figure


def picture(figure: Figure, form: str) -> bytes:
    """In SVG, text stays text, so the browser finds a font for any column's name."""
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer := io.BytesIO(), format=form, dpi=160 if form == "svg" else 100)
    return buffer.getvalue()


def _panels(
    result: Fit | Discovery, table: Table | None, sigma: Floats | None
) -> list[tuple[str, Callable[[Axes], None]]]:
    front = [("front", partial(_front, result))] if isinstance(result, Fit) else []
    if table is None:
        return [*front]
    points = _Points(result, table, sigma)
    if isinstance(result, Fit):
        return [
            ("fit", partial(_fit, result, points)),
            ("residuals", partial(_residuals, result, points)),
            *front,
        ]
    return [
        (name, partial(plot, law, f"Law {place}" if len(result.laws) > 1 else "The law", points))
        for place, law in enumerate(result.laws, 1)
        for name, plot in (("curve", _curve), ("distances", _distances))
    ]


class _Points:
    """The rows to draw: a sample of a large table, with its worst outliers."""

    def __init__(self, result: Fit | Discovery, table: Table, sigma: Floats | None) -> None:
        import pandas as pd

        count = len(table.row_labels)
        wild = pd.Index(table.row_labels).isin(result.outliers[: _POINTS // 10])
        some = np.random.default_rng(0).choice(count, min(count, _POINTS), replace=False)
        rows = np.union1d(some, np.flatnonzero(wild)[: _POINTS // 10])
        self.columns: Mapping[str, Floats] = dict(zip(table.names, table.values[:, rows], strict=True))
        self.result, self._wild = result, wild[rows]
        self.sigma = None if sigma is None else sigma[rows]
        self._label = "data" if len(rows) == count else f"{len(rows):,} of {count:,} rows"

    def label(self, column: str, before: str = "") -> str:
        unit = unit_of(self.result, column)
        return before + column + f" ({unit})" * bool(unit and unit not in column[1:])

    def scatter(self, ax: Axes, x: Floats, y: Floats, law: Law | None = None) -> None:
        many, wild = len(x) > _MANY, self._wild
        if law and wild.any():  # the row may be wild only for another law
            wild = wild & ~(law.distance(self.columns) < _FAR * law.loss)
        style: dict[str, Any] = {"alpha": 0.45, "s": 7, "rasterized": True} if many else {"s": 22}
        ax.scatter(x[~wild], y[~wild], color=DATA, linewidths=0, label=self._label, **style)
        if wild.any():
            ax.scatter(x[wild], y[wild], color=OUTLIER, marker="x", s=26, label="outliers")


def _front(fit: Fit, ax: Axes) -> None:
    sizes, losses = np.array([(own.size, own.loss) for own in fit.front]).T
    # An exact formula's loss may be 0, which a logarithmic axis cannot show.
    floor = 1e-17 * losses.max() if losses.min() == 0 < losses.max() else -np.inf
    ax.step(sizes, losses.clip(min=floor), "o-", where="post", color=DATA, markersize=4, linewidth=1)
    ax.plot(fit.best.size, max(fit.best.loss, floor), "*", color=MODEL, markersize=14, label="chosen")
    if _is_wide(losses.clip(min=floor), 10):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _finish(ax, "Accuracy against size", "size of the formula", "loss")


def _fit(fit: Fit, points: _Points, ax: Axes) -> None:
    x, label = _abscissa(fit, points)
    y, single = points.columns[fit.target], len(fit.best.columns) == 1
    points.scatter(ax, x, y)
    _scale(ax, x, y if _is_wide(x) else None)
    if single:
        grid = (np.geomspace if _is_wide(x) else np.linspace)(x.min(), x.max(), 4 * _GRID)
        ax.set_ylim(ax.get_ylim())  # a pole must not flatten the data
        ax.plot(
            grid, fit.best.predict({fit.best.columns[0]: grid}), color=MODEL, linewidth=1.3, label="formula"
        )
    else:
        ends = [np.nanmin(x), np.nanmax(x)]
        ax.plot(
            ends,
            ends if fit.best.columns else [fit.best.predict(points.columns)[0]] * 2,
            color=MODEL,
            label="formula",
        )
    _finish(ax, "The formula and the data", label, points.label(fit.target))


def _residuals(fit: Fit, points: _Points, ax: Axes) -> None:
    x, label = _abscissa(fit, points)
    prediction, scatter = fit.best.predict(points.columns), fit.best.scatter
    residuals, name = points.columns[fit.target] - prediction, points.label(fit.target, "residual in ")
    noise = np.hypot(scatter.additive, scatter.relative * (prediction - scatter.zero))
    if scatter.relative and not scatter.additive and points.sigma is None:
        size = np.abs(prediction - scatter.zero) / 100
        residuals, noise, name = residuals / size, noise / size, "residual (%)"
    points.scatter(ax, x, residuals)
    if points.sigma is None:
        order = np.argsort(x)
        band = x[order], -2 * noise[order], 2 * noise[order]
        ax.fill_between(*band, color=MODEL, alpha=0.12, linewidth=0, label="±2σ", zorder=0)
    else:
        ends = residuals - points.sigma, residuals + points.sigma
        ax.vlines(
            x, *ends, color=DATA, alpha=0.5, linewidth=0.8, label="error bars", rasterized=len(x) > _MANY
        )
    ax.axhline(0, color=MODEL, linewidth=1)
    _scale(ax, x, None)
    _finish(ax, "What is left over", label, name)


def _abscissa(fit: Fit, points: _Points) -> tuple[Floats, str]:
    """The formula's one input; with more, its prediction; with none, the order of the rows."""
    used = fit.best.columns
    if len(used) == 1:
        return points.columns[used[0]], points.label(used[0])
    if used:
        return fit.best.predict(points.columns), points.label(fit.target, "predicted ")
    return np.arange(len(points.columns[fit.target]), dtype=float), "rows, in order"


def _curve(law: Law, title: str, points: _Points, ax: Axes) -> None:
    """Two columns give a curve in their plane. With more, one column is solved for and set against itself."""
    if len(law.columns) != 2:
        solved = {name: _nearest_root(law, name, points.columns) for name in law.columns[-3:]}
        misses = {
            name: np.nan_to_num(np.abs(own - points.columns[name]) / law.spreads[name], nan=1.0).mean()
            for name, own in solved.items()
        }
        name = min(misses, key=misses.__getitem__)
        points.scatter(ax, solved[name], y := points.columns[name], law)
        ax.plot([y.min(), y.max()], [y.min(), y.max()], color=MODEL, linewidth=1.3, label="law")
        _finish(ax, f"{title} and the data", points.label(name, "the law's "), points.label(name))
        return
    across, up = law.columns
    points.scatter(ax, x := points.columns[across], y := points.columns[up], law)
    _scale(ax, x, y)
    xs, ys = np.meshgrid(
        *(
            (np.geomspace if scale == "log" else np.linspace)(*limits, _GRID)
            for scale, limits in ((ax.get_xscale(), ax.get_xlim()), (ax.get_yscale(), ax.get_ylim()))
        )
    )
    height = law.residual({across: xs.ravel(), up: ys.ravel()}).reshape(xs.shape)
    if (height > 0).any() and (height < 0).any():
        ax.contour(xs, ys, _without_poles(height), [0], colors=MODEL, linewidths=1.3)
    ax.plot([], [], color=MODEL, label="law")
    if unit_of(points.result, across) == unit_of(points.result, up) and 1 / 3 < np.ptp(x) / np.ptp(y) < 3:
        ax.set_aspect("equal", "datalim")  # a circle should look like one
    _finish(ax, f"{title} and the data", points.label(across), points.label(up))


def _without_poles(height: Floats) -> Any:
    """The sign also changes across a pole; there, unlike at a root, the values grow towards the change."""
    hidden = ~np.isfinite(height)
    for values, mask in ((height, hidden), (height.T, hidden.T)):
        before, left, right, after = values[:-3], values[1:-2], values[2:-1], values[3:]
        growing = (abs(left) > 1.5 * abs(before)) & (abs(right) > 1.5 * abs(after))
        mask[1:-2] |= growing & (np.sign(left) != np.sign(right))
    return np.ma.array(height, mask=hidden)


def _nearest_root(law: Law, column: str, columns: Mapping[str, Floats]) -> Floats:
    roots = np.column_stack([law.solve(column, columns), np.full(len(columns[column]), np.nan)])
    gaps = np.nan_to_num(np.abs(roots - columns[column][:, None]), nan=np.inf)
    return roots[np.arange(len(roots)), gaps.argmin(axis=1)]


def _distances(law: Law, title: str, points: _Points, ax: Axes) -> None:
    signed = np.sign(law.residual(points.columns)) * law.distance(points.columns)
    points.scatter(ax, x := points.columns[law.columns[0]], signed, law)
    ax.axhline(0, color=MODEL, linewidth=1)
    _scale(ax, x, None)
    _finish(
        ax, f"{title}: what is left over", points.label(law.columns[0]), "distance, in the columns' spreads"
    )


def _is_wide(values: Floats, ratio: float = _WIDE) -> bool:
    """Values spread evenly from near zero have a large ratio too, but a median near their middle."""
    finite = values[np.isfinite(values)]
    return bool(
        len(finite)
        and 0 < ratio * finite.min() < finite.max()
        and (ratio < _WIDE or np.median(finite) < finite.max() / 4)
    )


def _scale(ax: Axes, x: Floats, y: Floats | None) -> None:
    if _is_wide(x):
        ax.set_xscale("log")
    if y is not None and _is_wide(y):
        ax.set_yscale("log")


def _finish(ax: Axes, title: str, across: str, up: str) -> None:
    ax.set_title(title, loc="left", fontsize=11)
    for setter, text in ((ax.set_xlabel, across), (ax.set_ylabel, up)):
        plain = "".join(own if own.isprintable() else " " for own in text)
        setter(plain if len(plain) < 46 else plain[:44] + "…", parse_math=False)
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "linear":
            ax.ticklabel_format(axis="x" if axis is ax.xaxis else "y", scilimits=(-3, 5), useMathText=True)
    if ax.get_legend_handles_labels()[1] != ["data"]:  # a lone dot would pass for a point
        ax.legend(fontsize=8, framealpha=0.7, edgecolor="none")
