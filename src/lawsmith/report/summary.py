"""What there is to say about a result, in one wording for the terminal, the page and the notebook."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from lawsmith.expressions.tree import constants
from lawsmith.results.equation import APPROXIMATE, EXACT, WITHIN_NOISE, Equation, short_number
from lawsmith.results.formula import STOP_REASONS, Fit
from lawsmith.tables.names import counted

VERDICTS = {
    EXACT: "it holds to the digits that the data carry",
    WITHIN_NOISE: "the residuals show no pattern",
    APPROXIMATE: "more than noise is left over, so this may not be the law",
}
_OUTLIERS_SHOWN = 10


class Fact(NamedTuple):
    label: str
    lines: Sequence[str | Equation]


class Finding(NamedTuple):
    equation: Equation
    facts: list[Fact]


class Summary(NamedTuple):
    title: str
    findings: list[Finding]  # the chosen formula, or each law
    facts: list[Fact]  # on the whole search
    tables: dict[str, Sequence[Equation]]  # the front, and the user's guesses


def summarise(result: Any, known_notes: Collection[str] = ()) -> Summary:
    """`known_notes` are those that the reader has seen elsewhere."""
    facts = _present(
        Fact("Search", [_search(result)]),
        Fact("Note", [line for line in result.notes if line not in known_notes]),
    )
    tables = {"The front": result.front, "Your guesses": result.guesses}
    return Summary(
        f"{result.target}, from {counted(result.rows, 'row')}",
        [Finding(result.best, _formula_facts(result))],
        facts,
        {title: own for title, own in tables.items() if own},
    )


def _formula_facts(fit: Fit) -> list[Fact]:
    best, unit = fit.best, unit_of(fit, fit.target)
    noisy = best.verdict != EXACT
    unseen = f"about {short_number(best.unseen_error, 2)} {unit}".strip() + " (root mean square)"
    return _present(
        *_equation_facts(best, fit, (fit.target, *best.columns)),
        Fact("Noise" if best.verdict == WITHIN_NOISE else "Scatter", [best.scatter.describe(unit)] * noisy),
        Fact("Error on new rows", [unseen] * (noisy and math.isfinite(best.unseen_error))),
        Fact("Outliers", _outliers(fit.outliers)),
        Fact("As good", fit.rivals),
    )


def _equation_facts(equation: Equation, result: Any, columns: Sequence[str]) -> list[Fact]:
    by_unit: dict[str, list[str]] = {}
    for name in columns:
        if unit := unit_of(result, name):
            by_unit.setdefault(unit, []).append(name)
    units = "; ".join(f"{', '.join(names)} in {unit}" for unit, names in by_unit.items())
    fitted = len(constants(equation.tree))
    # An exact number with no unit says nothing that the formula does not.
    numbers = [str(own) for place, own in enumerate(equation.constants) if place < fitted or own.unit]
    return [
        Fact("Verdict", [f"{equation.verdict}: {VERDICTS[equation.verdict]}"]),
        Fact("Constants", list(dict.fromkeys(numbers))),
        Fact("Units", [units] * bool(units) + list(equation.references)),
    ]


def unit_of(result: Any, column: str) -> str:
    """Empty for a pure number, and where the unit is unknown."""
    unit = result.units.get(column, "")
    return "" if unit in ("1", "-") else unit


def _outliers(labels: Sequence[Any]) -> list[str]:
    more = len(labels) - _OUTLIERS_SHOWN
    listed = ", ".join(map(str, labels[:_OUTLIERS_SHOWN])) + f" and {more:,} more" * (more > 0)
    return [f"row {listed}" if len(labels) == 1 else f"rows {listed}, worst first"] if labels else []


def _search(result: Any) -> str:
    reason = STOP_REASONS.get(result.stopped, result.stopped)
    if result.stopped == "running":
        return reason
    return f"stopped after {short_number(result.seconds, 2)} s because {reason}"


def _present(*facts: Fact) -> list[Fact]:
    return [fact for fact in facts if fact.lines]
