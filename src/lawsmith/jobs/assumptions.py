"""Notes that give the figures which a reader would have got under another assumption."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lawsmith.expressions.terms import OutOfRange, is_fitted
from lawsmith.expressions.tree import Node, call, chain, const, constants, without_labels
from lawsmith.kernels.evaluate import trace
from lawsmith.model.data import Data
from lawsmith.model.equivalents import other_solution
from lawsmith.model.fit import CLOSE, refit, standard_errors
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.results.assessment import error_level
from lawsmith.results.equation import short_number, with_error
from lawsmith.results.formula import Formula

_WIDENED = 1.5  # times an error
_SPARE_ROWS = 2


def notes_on_solutions(data: Data, template: Node, best: Formula) -> Iterator[str]:
    if all(each.determined for each in best.constants) and (other := other_solution(data, template)):
        pairs = zip(best.constants, constants(other), strict=False)
        listed = ", ".join(f"{each.name} = {short_number(leaf.value, 3)}" for each, leaf in pairs)
        yield f"The same curve also follows from {listed}. These rows cannot tell which set is right."


def notes_on_errors(best: Formula, alone: Formula) -> Iterator[str]:
    """`alone` is the same formula before its errors were widened."""
    pairs = zip(best.constants, alone.constants, strict=True)
    if narrow := [replace(own, match="") for each, own in pairs if each.error > _WIDENED * own.error > 0]:
        yield (
            "The errors allow for other forms or kinds of noise that the rows do not rule out. "
            f"If you are sure of this form and noise: {'; '.join(map(str, narrow))}."
        )


def notes_on_exponents(data: Data, likelihood: Likelihood, tree: Node, best: Formula) -> Iterator[str]:
    """For a product of powers, whose exponents are often the very figures that a field publishes."""
    try:
        ((factors, factor), *others) = data.space.algebra.terms(without_labels(tree)).items() or [((), 0.0)]
    except OutOfRange:
        return
    varying = [
        (base, power) for base, power in factors if base.op != "var" or base.value not in data.fixed_columns
    ]
    is_product = all(base.op == "var" and data.X[int(base.value)].min() > 0 for base, _ in factors)
    has_rows = data.count > len(varying) + _SPARE_ROWS
    if others or not (is_product and has_rows) or all(is_fitted(power) for _, power in varying):
        return
    held = [(base, power) for base, power in factors if (base, power) not in varying]
    scale = const(factor * np.prod([data.X[int(base.value), 0] ** power for base, power in held]))
    free = chain("mul", [scale, *(call("pow", base, const(power)) for base, power in varying)])
    program, prediction = refit(data, likelihood, data.space.encode(free), CLOSE)
    values = [leaf.value for leaf in constants(data.space.decode(program))]
    jacobian = trace(program, data.rows.weighted(likelihood.precision)).jacobian()
    errors, _ = standard_errors(jacobian, values, error_level(data, likelihood, prediction, len(values)))
    names = best.shown(*(best.names[int(base.value)] for base, _ in varying))
    fitted = zip(names, values[1:], errors[1:], strict=True)
    listed = ", ".join(f"{with_error(value, error)} for {name}" for name, value, error in fitted)
    yield f"Fitted freely, the {'exponents' if len(names) > 1 else 'exponent'} would be {listed}."
