"""How sure a result is, in one plain sentence."""

import math
from itertools import accumulate

import numpy as np

from lawsmith.expressions.tree import variables
from lawsmith.results.dynamics.result import Dynamics
from lawsmith.results.equation import APPROXIMATE, EXACT
from lawsmith.results.formula import CONTRADICTED, Fit
from lawsmith.results.runs import ByRun

SURE = 0.9  # the probability from which a form is called the law
_POSSIBLE = 0.5
_LIKELY, _FEW = 0.7, 4  # what so many forms must have together, for the law to be called one of them


def opening(fit: Fit) -> str:
    """This is the law; or it is one of these few; or it only describes these rows."""
    best, chance = fit.best, f"(probability {probability_text(fit.best.probability)})"
    if best.verdict == EXACT:
        return "This is the law: it holds to the last digit of every row."
    if math.isnan(best.probability):
        return "This is the best formula that was found, and how sure it is was not worked out."
    if fit.template and not fit.rivals and best.probability == 1:
        leaves = "more than noise" if best.verdict == APPROXIMATE else "only noise"
        return f"This is your form, fitted to the rows, and it leaves {leaves}."
    if not variables(best.tree):
        nothing = "nothing of the shape asked for" if fit.shape else "nothing"
        each = f" for each {best.group}" if isinstance(best, ByRun) else ""
        return f"No law was found: {nothing} describes {fit.target} better than a constant{each}."
    if any(note.startswith(CONTRADICTED) for note in fit.notes):
        return "This is the best formula of the shape asked for, but the rows contradict that shape."
    caveat = ", though the rows depart a little from it" * (best.verdict == APPROXIMATE)
    if best.probability >= SURE:
        return f"This is the law {chance}{caveat}."
    totals = accumulate(form.probability for form in (best, *fit.rivals[: _FEW - 1]))
    count = next((count for count, total in enumerate(totals, 1) if total >= _LIKELY), 0)
    if count == 1:
        return f"This is probably the law {chance}{caveat}."
    if count:
        return f"The law is probably one of these {count} forms, and the first is the likeliest {chance}."
    if best.probability >= _POSSIBLE:
        return f"This may be the law {chance}, but the rows do not rule out other forms."
    return f"This formula only describes these rows: they do not single out a law {chance}."


def dynamics_opening(result: Dynamics) -> str:
    best, chance = result.best, f"(probability {probability_text(result.best.probability)})"
    if best.equations[0].verdict == EXACT:
        return "This is the law: its solutions pass through every row."
    if best.equations[0].verdict == APPROXIMATE:
        return "This is the simplest law that follows the motion, but the rows depart from its solutions."
    if best.probability >= SURE:
        return f"This is the law {chance}."
    if best.probability >= _LIKELY:
        return f"This is probably the law {chance}."
    return f"This is the likeliest law, but these rows do not single it out {chance}."


def probability_text(probability: float) -> str:
    """Rounded down, so that it never passes a bar that the form does not."""
    if probability < 0.01:
        return "under 0.01"
    return "over 0.99" if 0.995 <= probability < 1 else f"{np.floor(100 * probability + 1e-9) / 100:.2f}"
