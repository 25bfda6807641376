"""The laws that the runs' constants obey: a rate for each run, say, and then Arrhenius' law for the rates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.recognition import recognise
from lawsmith.engine.settings import Settings
from lawsmith.expressions.tree import constants, with_constants, without_labels
from lawsmith.jobs.question import Question
from lawsmith.jobs.setup import over_columns
from lawsmith.model.runs.hypothesis import Form
from lawsmith.model.runs.prior import CONSTANT_BITS, family_price, grammar_price
from lawsmith.model.runs.writings import with_merged_factors
from lawsmith.results.formula import Fit, Formula
from lawsmith.results.runs import RunFormula
from lawsmith.tables import Table

FEWEST_RUNS = 4
_EFFORT, _MOST_EFFORT = 0.04, 0.2  # for each constant, at an effort of 1; and at any
_UNEXPLAINED = 0.5  # of a constant's spread: a law that leaves more is not worth stating


def laws_of_constants(
    formula: RunFormula, conditions: dict[str, Floats], question: Question, find: Callable[..., Fit]
) -> Iterator[Formula]:
    """`conditions` have a value for each run, in the user's units. `find` is the explicit job."""
    given = question.settings
    effort = min(_EFFORT * max(given.effort, 1), _MOST_EFFORT)
    settings = Settings(
        natural_units=given.natural_units,
        known=given.known,
        operators=given.operators,
        effort=effort,
        n_jobs=1,
    )
    for place in formula.differing if len(formula.runs) >= FEWEST_RUNS else ():
        constant = formula.constants[place]
        values, errors = np.array([(run.values[place], run.errors[place]) for run in formula.runs]).T
        units = {name: formula.units[name] for name in conditions if name in formula.units}
        units |= (
            {constant.name: constant.unit} if constant.unit and "[" not in constant.unit else {}
        )  # [y] is unknown
        columns = np.array([*conditions.values(), values])
        table = Table([*conditions, constant.name], columns, units, range(len(values)), [])
        sigma = errors if (errors > 1e-9 * np.abs(values)).all() else None
        law = find(table, constant.name, replace(settings, bars=None, breaks=0), sigma=sigma).best
        if law.columns and np.std(values - law.predict(conditions)) < _UNEXPLAINED * values.std():
            yield replace(law, readings=formula.readings)


def composed(formula: RunFormula, laws: Sequence[Formula], parent: Form, question: Question) -> Form:
    """With these laws in place of their constants. As a writing of `parent`, it is judged on all runs."""
    bits, original = parent.bits, parent.original or without_labels(parent.tree)
    frame, data = question.frame, replace(question.whole, X=question.X)
    leaves, names = constants(formula.tree), [constant.name for constant in formula.constants]
    for law in laws:
        tree = without_labels(over_columns(law, frame, "an input"))
        # Constants that stand twice are tied by their labels, which must not be those of another part.
        first = max(leaf.label for part in leaves for leaf in constants(part))
        labelled = [leaf._replace(label=first + n) for n, leaf in enumerate(constants(tree), 1)]
        leaves[names.index(law.target)] = with_constants(tree, labelled)
        known = recognise(tree, question.X)
        price = family_price(data, known.family, known.tree) if known else np.inf
        bits += min(price, grammar_price(data, tree)) - CONSTANT_BITS  # which the constant itself had cost
    tree = frame.inward(without_labels(with_constants(formula.tree, leaves)))
    return Form(with_merged_factors(tree), bits, origin=formula.origin, original=original)
