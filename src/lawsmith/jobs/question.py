"""What the explicit job is asked: a table, settings and given formulas, checked and in coherent units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.engine.settings import Settings
from lawsmith.errors import LawsmithError
from lawsmith.expressions.tree import Node, var
from lawsmith.jobs.counting import counting, separate_rows, whole_of
from lawsmith.jobs.knowledge import Template, read_guess, read_template, unnamed, widened
from lawsmith.jobs.measurement import Measurement
from lawsmith.jobs.readings import best_reading, readings_of
from lawsmith.jobs.setup import frame_of, listed, never_negative, over_columns, space_of
from lawsmith.jobs.shapes import read_shape, shape_texts
from lawsmith.model.candidate import Candidate, measure
from lawsmith.model.data import Data
from lawsmith.model.fit import CLOSE
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.likelihoods.named import named_likelihood
from lawsmith.model.prior import magnitudes_of
from lawsmith.model.rounding import input_steps, target_steps
from lawsmith.model.sample import SAMPLE_ROWS, distinct_rows
from lawsmith.model.separation import with_overlap
from lawsmith.model.space import Space
from lawsmith.results.formula import Fit, Formula
from lawsmith.results.frame import Frame
from lawsmith.results.given import Given
from lawsmith.tables import Table

FEWEST_ROWS = 3
_SMALLEST = 1e-300
_READING_ROWS = 256  # on which the readings of a user's formula are compared


class Guess(NamedTuple):
    given: Given
    typed: Node
    frame: Frame  # the search's

    @property
    def tree(self) -> Node:
        """In coherent units."""
        return self.frame.inward(self.given.written)

    def fitted(self, data: Data, likelihood: Likelihood) -> Candidate:
        return measure(data, likelihood, unnamed(self.tree, keep_ties=True), CLOSE)._replace(origin="given")


class Question:
    """`X` and `y` are as the user gave them; `whole` has their distinct rows, as the search sees them."""

    def __init__(
        self,
        table: Table,
        inputs: Sequence[str],
        target: str,
        settings: Settings,
        measured: Measurement,
        earlier: Fit | None,
    ) -> None:
        if not inputs:
            reasons = "".join(f" {line}" for line in table.notes if "left out" in line.lower())
            raise LawsmithError(f"no input is left to explain {target!r} with.{reasons}".rstrip("."))
        self.table, self.settings, self.measured = table, settings, measured
        frame, self.X = frame_of(table, inputs, target, settings)
        self.frame = frame.for_target(table.column(target))
        measured.check(settings.loss)
        counts = counting(self.frame, table.column(target), measured.trials, settings.loss, measured.has_bars)
        self.loss, self.y, sigma = counts.loss, counts.y, measured.sigma
        places, weight = separate_rows(self.X, counts, measured.weight) or self._distinct_rows()
        rows: Any = slice(None) if np.array_equal(places, np.arange(len(self.y))) else places
        X = self.frame.to_coherent(self.X[:, rows])
        space = space_of(self.frame, X, settings)

        guesses = [read_guess(text, self.frame, space) for text in listed(settings.guesses)]
        # Under a new template the earlier formulas answer another question.
        resumed = earlier.front if earlier and settings.template in (None, "", earlier.template) else ()
        space = widened(space, [each.tree for each in guesses] + [given.tree for given in resumed])
        self.guesses = [Guess(self._as_meant(each, space, places), each.tree, self.frame) for each in guesses]
        self.template = Template(var(0), [], [], [])
        if settings.template:
            if self.guesses or settings.method != "auto":
                raise LawsmithError("a template cannot be combined with guesses or with another method")
            self.template, space = read_template(settings.template, self.frame, space)
            # A target that is counted keeps the scale on which its exposure was reckoned.
            is_rescaled = counts.exposure is not None and self.frame.conversions[-1].factor != 1
            typed = Given(self.template.tree, self.frame, self.template.labels)
            tree, self.frame, _ = self._as_meant(typed, space, places, is_rescaled)
            self.template = self.template._replace(tree=tree)
            X = self.template.columns(self.frame.to_coherent(self.X[:, rows]))
            space = replace(space, positive=never_negative(X))
        self.earlier = [self._inward(given) for given in resumed]

        factor, offset = self.frame.conversions[-1]
        y = self.y[rows] if (factor, offset) == (1, 0) else self.y[rows] * factor + offset
        space = replace(space, whole=1.0 if self.loss == "binomial" else whole_of(self.frame, y))
        if not any(self.frame.units) and not settings.template:
            space = replace(space, magnitudes=magnitudes_of([*X, y]))
        self.shape = earlier.shape if earlier and settings.shape is None else shape_texts(settings.shape)
        if self.shape:
            inner, defined = X[: len(self.frame.names)], space.language.defined
            space = replace(
                space, shape=read_shape(self.shape, self.frame, inner, y, defined, self.template.derived)
            )
        self.whole = Data(
            space,
            X,
            y,
            weight,
            None if sigma is None else sigma[rows] * factor,
            places,
            x_sigma=self._input_bars(X, rows),
            exposure=None if counts.exposure is None else counts.exposure[rows],
        )
        self._check()
        self.separating: int | None = None  # a column
        if self.loss == "binomial" and not table.labels:
            self.whole, self.separating = with_overlap(self.whole)
        if self.whole.count > SAMPLE_ROWS:
            self.whole = self._with_steps(self.whole)

    def sample(self, chosen: Ints) -> Data:
        return self._with_steps(self.whole.take(chosen))

    def likelihood(self, data: Data) -> Likelihood:
        return named_likelihood(data, self.loss, *self.frame.conversions[-1])

    def _as_meant(self, typed: Given, space: Space, places: Ints, needs_coherent: bool = False) -> Given:
        """A template that has one reading is left to its search."""
        readings = readings_of(typed, self.X, self.settings.natural_units, needs_coherent)
        if len(readings) == 1 and space.has_template:
            return readings[0]
        some = places[:: 1 + len(places) // _READING_ROWS]
        rows = Data(space, self.X[:, some], self.y[some], np.ones(len(some)), None, some)
        return best_reading(readings, rows, np.random.default_rng(self.settings.seed))

    def _distinct_rows(self) -> tuple[Ints, Floats]:
        """Those that have weight, and their weights summed over repeats."""
        sigma, weight = self.measured.sigma, self.measured.weight
        if self.table.repeats or self.table.labels:  # equal readings in these are no copies
            places = repeats = np.arange(len(self.y))
        else:
            bars = [*([] if sigma is None else [sigma]), *self.measured.x_sigma.values()]
            places, repeats = distinct_rows([*self.X, *bars, self.y])
        summed = np.bincount(repeats, weight).astype(float)
        return (places, summed) if summed.all() else (places[summed > 0], summed[summed > 0])

    def _input_bars(self, X: Floats, rows: Any) -> Floats | None:
        """In coherent units. A template's derived columns get what those of their parts give them."""
        if not any(bars.any() for bars in self.measured.x_sigma.values()):
            return None
        count, x_sigma = len(self.frame.names), np.zeros(X.shape)
        for name, bars in self.measured.x_sigma.items():
            column = self.frame.names.index(name)
            x_sigma[column] = bars[rows] * abs(self.frame.conversions[column].factor)
            if self.template.derived:
                moved = X[:count].copy()
                moved[column] += x_sigma[column]
                shifts = np.nan_to_num(self.template.columns(moved) - X)[count:]
                x_sigma[count:] = np.hypot(x_sigma[count:], shifts)
        return x_sigma

    def _with_steps(self, data: Data) -> Data:
        """With the worth of the last digit that the table gives, on its leading rows."""
        if self.loss in ("poisson", "binomial"):  # a count is not rounded
            return data
        rows, factors = data.places[:SAMPLE_ROWS], [entry.factor for entry in self.frame.conversions]
        steps = np.zeros((len(data.X) + 1, len(rows)))
        steps[-1] = target_steps(self.y[rows]) * factors[-1]
        for column, entry in enumerate(self.X[: len(self.X) - len(self.frame.known)]):
            steps[column] = input_steps(entry[rows]) * factors[column]
        return replace(data, steps=steps if steps.any() else None)

    def _inward(self, formula: Formula) -> Node:
        tree = over_columns(formula, self.frame, "an input")
        if formula.target != self.frame.target:
            raise LawsmithError(f"the earlier model is for {formula.target!r}, not for {self.frame.target!r}")
        return self.frame.simplified_inward(tree if self.settings.template else unnamed(tree))

    def _check(self) -> None:
        whole, space = self.whole, self.whole.space
        needed = max(FEWEST_ROWS, len(self.template.labels) + 1)
        if whole.count < needed and (len(self.y) < needed or np.ptp(whole.y)):
            raise LawsmithError(
                f"too few rows: {needed} distinct ones are needed, and there are {whole.count} "
                f"(n_samples={len(self.y)})"
            )
        if 0 < np.abs(whole.y).max() < _SMALLEST:
            raise LawsmithError(
                f"every value of {self.frame.target} is below {_SMALLEST:g}, where digits are lost; "
                "give it in a smaller unit"
            )
        if not space.unit_constants and space.missing:
            raise LawsmithError(
                f"no product of the inputs has the dimension of {self.frame.target} ({space.target}): "
                f"{space.missing} is missing. Add a column or a known constant that has it, or let "
                "constants have units"
            )
