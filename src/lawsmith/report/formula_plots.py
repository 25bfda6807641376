"""A formula against its data, its residuals, and the front."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator

from lawsmith.arrays import Floats
from lawsmith.report.canvas import (
    BAND,
    DATA,
    LINE_WIDTH,
    MODEL,
    Points,
    choose_scales,
    finish,
    legend_text,
    spaced,
    widened,
)
from lawsmith.report.certainty import probability_text
from lawsmith.results.equation import EXACT
from lawsmith.results.formula import Fit, Formula
from lawsmith.results.runs import RunFormula
from lawsmith.results.scatter import BINOMIAL, POISSON

SHARE = 0.95  # that a band holds
_LONGEST_FORM = 26  # characters in a legend
_CURVE_POINTS, _MOST_CURVES, _BANDED_RUNS = 1200, 60, 6
_RIVAL_STYLES = (("#bc4c00", "--"), ("#8250df", "-."), ("#57606a", ":"))
_LEAST_PROBABILITY = 0.02  # of a rival that is drawn
_BEYOND = 0.3  # of an axis: how far past the rows the rivals are drawn, and how much room is made for them
_ZERO_LOSS = 1e-17  # of the largest: where a logarithmic axis shows an exact formula's loss of 0
_WIDE_FRONT = 10  # losses that span this ratio get a logarithmic axis


def plot_front(fit: Fit, ax: Axes) -> None:
    sizes, losses = np.array([(formula.size, formula.loss) for formula in fit.front]).T
    floor = _ZERO_LOSS * losses.max() if losses.min() == 0 < losses.max() else -np.inf
    losses = losses.clip(min=floor)
    ax.step(sizes, losses, "o-", where="post", color=DATA, markersize=4, linewidth=1)
    ax.plot(fit.best.size, max(fit.best.loss, floor), "*", color=MODEL, markersize=14, label="chosen")
    if 0 < _WIDE_FRONT * losses.min() < losses.max():
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    finish(ax, "Accuracy against size", "size of the formula", "loss")


def plot_fit(fit: Fit, points: Points, ax: Axes) -> None:
    x, label = _abscissa(fit, points)
    y, best = points.columns[fit.target], fit.best
    column = best.columns[0] if len(best.columns) == 1 else ""
    points.scatter(ax, x, y)
    points.error_bars(ax, x, y, points.bars.get(column), points.bars.get(fit.target))
    if column or (y > 0).all():
        choose_scales(ax, x, y)
    if not column:
        _plot_diagonal(best, points, x, ax)
    elif isinstance(best, RunFormula) and points.runs:
        _plot_runs(best, points, x, ax)
    else:
        _plot_curves(fit, x, ax)
    finish(ax, "The formula and the data", label, points.label(fit.target))
    if column and _rivals(fit) and (legend := ax.get_legend()):
        legend.set_title("form (probability)", FontProperties(size=7.5, style="italic"))


def _rivals(fit: Fit) -> list[Formula]:
    """Those that can be drawn on the chosen formula's axes."""
    likely = (rival for rival in fit.rivals if rival.probability >= _LEAST_PROBABILITY)
    drawable = [rival for rival in likely if {*rival.columns} <= {*fit.best.columns}]
    return [] if isinstance(fit.best, RunFormula) else drawable[: len(_RIVAL_STYLES)]


def _plot_curves(fit: Fit, x: Floats, ax: Axes) -> None:
    """Where there are rivals, all go on past the rows, since that is where they part."""
    best, (column,) = fit.best, fit.best.columns
    rivals = _rivals(fit)
    first, last = fit.ranges[column]
    low, high = min(x.min(), first), max(x.max(), last)
    if rivals:
        start, high = widened(ax.xaxis, low, high, _BEYOND)
        low = max(start, 0.0) if low >= 0 else start
    across = spaced(ax.xaxis, low, high, _CURVE_POINTS)
    among = np.union1d(across[(across > first) & (across < last)], [first, last])
    up, *curves = (formula.predict({column: across}) for formula in (best, *rivals))
    band = best.predict({column: among}, SHARE)[1:] if best.verdict != EXACT else ()
    _make_room(ax, np.concatenate([up, *curves, *band]))
    label = _name(best, "formula") if rivals else legend_text(best.name or "formula")
    ax.plot(across, up, color=MODEL, linewidth=LINE_WIDTH, label=label, zorder=2.5)
    for place, (rival, curve, (colour, dashes)) in enumerate(
        zip(rivals, curves, _RIVAL_STYLES, strict=False), 1
    ):
        ax.plot(across, curve, dashes, color=colour, linewidth=1, label=_name(rival, f"rival {place}"))
    if band:
        ax.fill_between(among, *band, color=MODEL, label=band_label(best), **BAND)
    if rivals:
        ax.set_xlim(min(low, ax.get_xlim()[0]) if low == x.min() else low, high)


def _make_room(ax: Axes, values: Floats) -> None:
    """Set the vertical range to hold the data and these values, as far as they do not flatten the data."""
    low, high = ax.get_ylim()
    shown = values[np.isfinite(values)].clip(*widened(ax.yaxis, low, high, _BEYOND))
    ax.set_ylim(widened(ax.yaxis, shown.min(initial=low), shown.max(initial=high), 0.02))


def _name(formula: Formula, otherwise: str) -> str:
    form = formula.form if len(formula.form) <= _LONGEST_FORM else otherwise
    name = formula.name or (form if formula.columns else "constant")
    return f"{legend_text(name)} ({probability_text(formula.probability)})"


def band_label(formula: Formula) -> str:
    return "95% interval" if formula.scatter.counting == BINOMIAL else "95% of new measurements"


def _plot_diagonal(formula: Formula, points: Points, x: Floats, ax: Axes) -> None:
    """Or a constant's level."""
    up, lower, upper = formula.predict(points.columns, SHARE)
    order = np.argsort(x)
    ax.plot(x[order], up[order], color=MODEL, linewidth=LINE_WIDTH, label="formula")
    if formula.verdict != EXACT:
        _make_room(ax, np.append(lower, upper))
        ax.fill_between(
            x[order],
            *smoothed(up[order], lower[order], upper[order]),
            color=MODEL,
            label=band_label(formula),
            **BAND,
        )


def smoothed(values: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Rows with one prediction differ a little in their intervals, so a band shows the typical one."""
    from scipy.ndimage import median_filter

    scale = np.abs(values) if (values > 0).all() else 1.0
    low, high = (median_filter((bound - values) / scale, 9, mode="nearest") for bound in (lower, upper))
    return values + low * scale, values + high * scale


def _plot_runs(formula: RunFormula, points: Points, x: Floats, ax: Axes) -> None:
    """Each run's curve, over its own rows."""
    _make_room(ax, np.empty(0))
    for label, colour in list(points.colours.items())[:: 1 + len(points.runs) // _MOST_CURVES]:
        along = x[points.runs[label]]
        across = spaced(ax.xaxis, along.min(), along.max(), _CURVE_POINTS // 3)
        rows = {formula.group: label, formula.columns[0]: across}
        ax.plot(across, formula.predict(rows), color=colour, linewidth=LINE_WIDTH)
        if len(points.runs) <= _BANDED_RUNS:
            ax.fill_between(across, *formula.predict(rows, SHARE)[1:], color=colour, **BAND)


def plot_residuals(fit: Fit, points: Points, ax: Axes, group: Floats | None = None) -> None:
    """Given a dimensionless group to draw them along, they are relative, as the rows' scales then differ."""
    x, label = _abscissa(fit, points) if group is None else (group, "")
    y, prediction, scatter = points.columns[fit.target], fit.best.predict(points.columns), fit.best.scatter
    size, name = np.ones(len(x)), points.label(fit.target, "residual in ")
    is_relative = scatter.relative and not scatter.additive and not scatter.counting
    if is_relative or (group is not None and (prediction > 0).all()):
        size, name = np.abs(prediction - scatter.zero) / 100, "residual (%)"
    elif points.runs and (
        scatter.relative or scatter.counting == POISSON
    ):  # each run would need a band of its own
        size, name = scatter.about(prediction), "residual (σ)"
    residuals, noise = (y - prediction) / size, scatter.about(prediction) / size
    points.scatter(ax, x, residuals)
    if not scatter.counting and (bars := _combined_bars(fit, points, prediction)).any():
        points.error_bars(ax, x, residuals, None, bars / size)
    elif is_relative or group is None:
        order = np.argsort(x)
        ax.fill_between(x[order], -2 * noise[order], 2 * noise[order], color=MODEL, label="±2σ", **BAND)
    ax.axhline(0, color=MODEL, linewidth=1)
    if group is None and (len(fit.best.columns) == 1 or (y > 0).all()):
        choose_scales(ax, x)
    finish(ax, "What is left over", label, name)
    if points.runs:  # the main plot names them, and here they fill the panel
        ax.legend([], [], frameon=False)


def _combined_bars(fit: Fit, points: Points, prediction: Floats) -> Floats:
    """The target's, with what the inputs' bars give the prediction."""
    total = points.bars.get(fit.target, np.zeros(len(prediction)))
    for name in {*fit.best.columns} & {*points.bars}:
        moved = fit.best.predict({**points.columns, name: points.columns[name] + points.bars[name]})
        total = np.hypot(total, np.nan_to_num(moved - prediction))
    return total


def _abscissa(fit: Fit, points: Points) -> tuple[Floats, str]:
    """The formula's one input; with more, its prediction; with none, the order of the rows."""
    used = fit.best.columns
    if len(used) == 1:
        return points.columns[used[0]], points.label(used[0])
    if used:
        return fit.best.predict(points.columns), points.label(fit.target, "predicted ")
    return np.arange(len(points.columns[fit.target]), dtype=float), "rows, in order"
