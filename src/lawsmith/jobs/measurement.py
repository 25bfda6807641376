"""How the rows were measured: error bars, weights and trials, as given or as the table holds them."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.engine.settings import Settings
from lawsmith.errors import LawsmithError
from lawsmith.jobs.counting import is_whole, may_be_counts
from lawsmith.jobs.setup import listed
from lawsmith.tables import Table
from lawsmith.tables.bar_columns import UNDO, bar_columns, bars_in
from lawsmith.tables.computed_columns import restating_columns
from lawsmith.tables.names import split_header
from lawsmith.tables.repeats import likely_repeats
from lawsmith.wording import counted, quoted

_TAKING_SIGMA, _TAKING_X_SIGMA = ("auto", "squared", "absolute"), ("auto", "squared")  # losses
_TRIALS_NAME = re.compile(r"(?i)n|((n|no|number)[_. ]*)?(total|trials|tested|exposed|treated|at[_ ]risk)")
_ROOT = 0.06  # relative; how near a bar must be to the root of its count


class Measurement(NamedTuple):
    """Each has a value for each of the table's rows. Bars are in their columns' units."""

    sigma: Floats | None = None
    x_sigma: Mapping[str, Floats] = {}
    weight: Floats | None = None
    trials: Floats | None = None
    columns: Mapping[
        str, str
    ] = {}  # whose bars were found in the table, each with the column that holds them
    notes: tuple[str, ...] = ()

    @property
    def has_bars(self) -> bool:
        return self.sigma is not None or bool(self.x_sigma)

    def source_of_trials(self, table: Table) -> str | float | None:
        """See `Fit.trials`."""
        if self.trials is None or not np.ptp(self.trials):
            return None if self.trials is None else float(self.trials[0])
        return next((name for name in table.names if np.array_equal(table.column(name), self.trials)), "")

    def check(self, loss: Any) -> None:
        sigma, weight = self.sigma, self.weight
        if sigma is not None and not (sigma > 0).all():
            raise LawsmithError(f"sigma must be positive, and is not in {(~(sigma > 0)).sum()} rows")
        for name, bars in self.x_sigma.items():
            if wrong := int((~(bars >= 0)).sum()):
                raise LawsmithError(f"the error bars of {name!r} are negative in {counted(wrong, 'row')}")
        if weight is not None and not (weight >= 0).all():
            raise LawsmithError(
                f"sample_weight must not be negative, and is in {(~(weight >= 0)).sum()} rows"
            )
        if weight is not None and not weight.any():
            raise LawsmithError("sample_weight is zero in every row")
        if self.has_bars and self.trials is not None:
            raise LawsmithError("successes out of trials have their own errors; give trials or error bars")
        if sigma is not None and loss not in _TAKING_SIGMA:
            raise LawsmithError(
                "this loss sets each row's scale itself, so it cannot use sigma; give one or the other"
            )
        if self.x_sigma and loss not in _TAKING_X_SIGMA:
            raise LawsmithError("error bars on inputs need the loss auto or squared")


def with_bars_of_table(
    given: Measurement, table: Table, inputs: Sequence[str], target: str, settings: Settings
) -> tuple[list[str], Measurement]:
    """The inputs that are no error bars; and what was given, with the table's bars where none were."""
    if strangers := [name for name in given.x_sigma if name not in inputs]:
        raise LawsmithError(f"there are error bars for {strangers[0]!r}, which is not an input")
    notes = list(_offer_of_repeats(table, inputs, target))
    notes += _offer_of_trials(table, inputs, target) if given.trials is None else ()
    if settings.bars != "auto":
        return list(inputs), given._replace(notes=tuple(notes))
    named = bar_columns(table, [name for name in inputs if not _is_spoken_for(name, given, settings)], target)
    inputs = [name for name in inputs if name not in named]
    columns = {owner: name for name, owner in reversed(named.items()) if owner in (*inputs, target)}
    found = {owner: bars_in(table, name, owner) for owner, name in columns.items()}
    found |= {
        name: bars for name, bars in table.bars.items() if name in (*inputs, target) and bars is not None
    }
    found = {name: bars for name, bars in found.items() if name not in given.x_sigma}
    sigma, y = found.pop(target, None), table.column(target)
    takes_bars = given.trials is None and not (may_be_counts(y) and y.max() == 1)

    if given.sigma is not None:
        sigma = None
    elif sigma is not None or target in table.bars:
        takes_bars &= not (is_root := sigma is not None and _is_root_of_counts(sigma, y))
        if reason := _why_not(sigma, is_root, takes_bars and settings.loss in _TAKING_SIGMA):
            notes.append(f"The error bars of {target!r} were not used: {reason}.")
            sigma = None
    x_sigma = {name: np.nan_to_num(bars) for name, bars in found.items()}
    if x_sigma and not (takes_bars and settings.loss in _TAKING_X_SIGMA):
        notes.append(
            f"The error bars of {quoted(list(x_sigma))} were not used: this kind of noise takes none."
        )
        x_sigma = {}

    used = [*[target] * (sigma is not None), *x_sigma]
    notes += _notes_on_use(used, columns, list(named))
    return inputs, given._replace(
        sigma=given.sigma if sigma is None else sigma,
        x_sigma=x_sigma | dict(given.x_sigma),
        columns={str(owner): name for name, owner in named.items() if owner},
        notes=tuple(notes),
    )


def true_inputs(
    given: Measurement,
    table: Table,
    inputs: Sequence[str],
    target: str,
    settings: Settings,
    in_use: Collection[str],
) -> tuple[list[str], Measurement]:
    """As `with_bars_of_table`, less the columns that restate the target, unless no others are left.

    Those `in_use` by an earlier search stay.
    """
    quantities, measured = with_bars_of_table(given, table, inputs, target, settings)
    free = [name for name in quantities if name not in in_use and not _is_spoken_for(name, given, settings)]
    restating = restating_columns(table, free, target)
    if len(restating) in (0, len(quantities)):
        return quantities, measured
    others = [name for name in inputs if name not in restating]
    quantities, measured = with_bars_of_table(given, table, others, target, settings)
    note = f"Left out {quoted(restating)}, as restating {target!r}. To use such a column, rename it."
    return quantities, measured._replace(notes=(*measured.notes, note))


def bars_in_use(
    given: Mapping[str, Measurement], table: Table, inputs: Sequence[str], settings: Settings
) -> dict[str, Floats | None]:
    """By column, for plots. `given` is by target."""
    bars: dict[str, Floats | None] = {}
    for target, measurement in given.items():
        measured = with_bars_of_table(measurement, table, inputs, target, settings)[1]
        bars |= {**measured.x_sigma, target: measured.sigma}
    return {name: column for name, column in bars.items() if column is not None}


def _is_spoken_for(name: str, given: Measurement, settings: Settings) -> bool:
    """A column that has bars of its own, or that the user's formulas name, is a quantity."""
    guesses = listed(settings.guesses)
    return name in given.x_sigma or any(
        _mentions(str(text), name) for text in (settings.template or "", *guesses)
    )


def _mentions(text: str, name: str) -> bool:
    words = {name, split_header(name).stem}
    return any(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) for word in words)


def _is_root_of_counts(bars: Floats, y: Floats) -> bool:
    return may_be_counts(y) and bool(np.allclose(bars[y > 0], np.sqrt(y[y > 0]), rtol=_ROOT))


def _why_not(sigma: Floats | None, is_root: bool, is_wanted: bool) -> str:
    if sigma is None:
        return "X lacks their column, or the values have changed since; give them as `sigma`"
    if is_root:
        return "they are the roots of counts, and as weights they would favour the low counts"
    if not is_wanted:
        return "this kind of noise takes none"
    lacking = int(np.count_nonzero(~(sigma > 0)))
    return f"they are missing or zero in {counted(lacking, 'row')}" if lacking else ""


def _notes_on_use(used: Sequence[str], columns: Mapping[Any, str], named: Sequence[str]) -> Iterator[str]:
    sources = [f"{name!r} from {repr(columns[name]) if name in columns else 'its cells'}" for name in used]
    sentences = [f"Error bars were taken for {', '.join(sources)}."] if sources else []
    if idle := [name for name in named if name not in map(columns.get, used)]:
        sentences.append(
            f"As error bars, {quoted(idle)} {'is no input' if len(idle) == 1 else 'are no inputs'}."
        )
    if sentences:
        yield " ".join([*sentences, UNDO])


def _offer_of_repeats(table: Table, inputs: Sequence[str], target: str) -> Iterator[str]:
    if repeats := likely_repeats(table, target, inputs):
        yield (
            f"{quoted(repeats)} look like repeats of one reading. To fit them as such, use "
            f"--repeats {shlex.quote(','.join(repeats))}, or give them as y with repeats=True."
        )


def _offer_of_trials(table: Table, inputs: Sequence[str], target: str) -> Iterator[str]:
    y = table.column(target)
    for name in filter(_TRIALS_NAME.fullmatch, inputs):
        trials = table.column(name)
        if is_whole(y) and is_whole(trials) and ((y >= 0) & (y <= trials)).all():
            yield (
                f"{target!r} may count successes out of {name!r}. To fit their chance, use "
                f"--trials {shlex.quote(name)}, or trials={name!r}."
            )
