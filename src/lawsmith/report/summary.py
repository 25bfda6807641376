"""What there is to say about a result, in one wording for the terminal, the page and the notebook."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lawsmith.expressions.text import Text
from lawsmith.expressions.tree import constants
from lawsmith.report.certainty import dynamics_opening, opening, probability_text
from lawsmith.report.runs import Grid, by_run, constant_remark
from lawsmith.results.correlation import Correlation
from lawsmith.results.dynamics.result import Dynamics, System
from lawsmith.results.equation import APPROXIMATE, EXACT, WITHIN_NOISE, Constant, Equation, short_number
from lawsmith.results.formula import HAS_RIVALS, NOTHING_FOUND, STOP_REASONS, Fit, Formula
from lawsmith.results.frame import IS_TAKEN_IN
from lawsmith.results.law import Discovery, Law
from lawsmith.tables import Table
from lawsmith.wording import counted

FRONT = "The front"
VERDICTS = {
    EXACT: "it holds to the digits that the data carry",
    WITHIN_NOISE: "the residuals show no pattern",
    APPROXIMATE: "more than noise is left over, so this may not be the law",
}
_RIVALS_SHOWN, _LEAST_SHOWN = 4, 0.01  # and their probability
_OUTLIERS_QUOTED, _OUTLIERS_LISTED, _COLUMNS_QUOTED = 3, 10, 4


class Fact(NamedTuple):
    label: str
    lines: Sequence[str | Equation | Grid]  # with none, the fact is left out


class Finding(NamedTuple):
    equation: Equation | System
    facts: list[Fact]


class Summary(NamedTuple):
    title: str
    findings: list[Finding]  # the chosen formula, or each law
    facts: list[Fact]  # on the whole search
    tables: dict[str, Sequence[Equation]]  # the front, and the user's guesses
    opening: str = ""  # how sure the answer is, in one sentence

    def is_chosen(self, table: str, equation: Equation) -> bool:
        return table == FRONT and equation.tree == getattr(self.findings[0].equation, "tree", None)


def summarise(result: Any, table: Table | None = None) -> Summary:
    """Given the table, it quotes the worst outliers, and leaves the table's own notes to the caller."""
    known_notes = table.notes if table else []
    facts = _present(
        Fact("Outliers", [*_outliers(result, table)]),
        Fact("Search", [_search(result)]),
        Fact("Note", [*_news(result, known_notes)]),
    )
    rows = counted(result.rows, "row")
    if isinstance(result, Dynamics):
        rows += f" of {result.runs} runs" * (result.runs > 1)
        if not result.best.equations:
            return Summary(f"No dynamics found in {rows}", [], facts, {})
        findings = [Finding(result.best, _dynamics_facts(result))]
        return Summary(f"Dynamics, from {rows}", findings, facts, {}, dynamics_opening(result))
    if isinstance(result, Discovery):
        pairs = zip(result.laws, result.rivals, strict=True)
        findings = [Finding(law, _law_facts(law, rivals, result)) for law, rivals in pairs]
        found = counted(len(findings), "law") if findings else "No law"
        return Summary(f"{found} in {rows}", findings, facts, {})
    tables = {FRONT: result.front, "Your guesses": result.guesses}
    return Summary(
        f"{result.target}, from {rows}",
        [Finding(result.best, _formula_facts(result))],
        facts,
        {title: member for title, member in tables.items() if member},
        opening(result),
    )


def equations_of(result: Any) -> Sequence[Equation]:
    """The chosen formula, the laws, or the differential equations."""
    if isinstance(result, Dynamics):
        return result.best.equations
    return [result.best] if isinstance(result, Fit) else result.laws


def _formula_facts(fit: Fit) -> list[Fact]:
    best, unit = fit.best, unit_of(fit, fit.target)
    facts = _equation_facts(best, fit, (fit.target, *best.columns))
    facts += _laws_of_constants(fit)
    if correlation := shown_correlation(best):
        is_users = bool(fit.template) or any(guess.form == best.form for guess in fit.guesses)
        facts = _in_groups(facts, best, correlation, is_users)
    facts.append(Fact("Shape", fit.shape))
    if best.verdict != EXACT:
        facts.append(
            Fact("Noise" if best.verdict == WITHIN_NOISE else "Scatter", [best.scatter.describe(unit)])
        )
        if math.isfinite(best.unseen_error):
            unseen = f"{short_number(best.unseen_error, 2)} {unit}".strip()
            facts.append(Fact("Error on new rows", [f"about {unseen} (root mean square)"]))
    if math.isfinite(best.reduced_chi_square):
        facts.append(Fact("χ²/dof", [short_number(best.reduced_chi_square, 3)]))
    return _present(*facts, *_rival_facts(fit.rivals), *_guess_facts(fit.guesses))


def _guess_facts(guesses: Sequence[Formula]) -> Iterator[Fact]:
    for place, guess in enumerate(guesses, 1):
        if not math.isnan(guess.probability):
            label = f"Your guess {place}" if len(guesses) > 1 else "Your guess"
            fitted = guess.constants[: len(constants(guess.tree))]
            yield Fact(label, [f"probability {probability_text(guess.probability)}", *map(str, fitted)])


def _rival_facts(rivals: Sequence[Formula | Law]) -> Iterator[Fact]:
    for rival in rivals[:_RIVALS_SHOWN]:
        if math.isnan(rival.probability):
            yield Fact("Rival", [rival])
        elif rival.probability >= _LEAST_SHOWN:
            yield Fact(f"Rival, {probability_text(rival.probability)}", [rival])


def _laws_of_constants(fit: Fit) -> Iterator[Fact]:
    """The two steps: constants run by run, and then their laws."""
    if fit.by_run and str(fit.by_run) != str(fit.best):
        yield Fact("Run by run", [fit.by_run, *by_run(fit.by_run)])
    for law in fit.laws_of_constants:
        fitted = law.constants[: len(constants(law.tree))]
        yield Fact(f"Law of {law.target}", [law, *_form(law), *map(_constant_line, fitted)])


def shown_correlation(formula: Formula) -> Correlation | None:
    """One that only says that an unnamed group is constant is no news."""
    found = formula.correlation
    return found if found and (found.names or found.numbers[0].title) else None


def _in_groups(facts: list[Fact], formula: Formula, correlation: Correlation, is_users: bool) -> list[Fact]:
    """The correlation's constants are pure numbers, where the plain formula's hold a tangle of units."""
    verdict, *rest = facts
    groups = [number for number in correlation.numbers if number.size > 1]
    fitted = correlation.constants[: len(constants(correlation.tree))]
    if fitted and not is_users and not {*map(str, fitted)} <= {*map(str, formula.constants)}:
        instead = {"Form": [*_form(correlation)], "Constants": [*map(_constant_line, fitted)]}
        rest = [Fact(label, instead.get(label, lines)) for label, lines in rest]
    return [verdict, Fact("In groups", [correlation]), Fact("Groups", groups), *rest]


def _law_facts(law: Law, rivals: Sequence[Law], discovery: Discovery) -> list[Fact]:
    distance = f"rows typically lie {short_number(100 * law.loss, 2)}% of the columns' spread from it"
    if 1 < law.contrast < math.inf:
        distance += f"; shuffled rows lie {short_number(law.contrast, 2)} times as far"
    chance = f"{probability_text(law.probability)} that this is the law's form"
    return _present(
        *_equation_facts(law, discovery, law.columns),
        Fact("Distance", [] if law.verdict == EXACT else [distance]),
        Fact("Probability", [chance] if law.verdict != EXACT and law.probability < 1 else []),
        *_rival_facts(rivals),
    )


def _dynamics_facts(result: Dynamics) -> list[Fact]:
    equations, roles = result.best.equations, result.roles
    columns = [roles.time, *(name for equation in equations for name in (*equation.columns, equation.target))]
    merged: dict[str, dict[Any, None]] = {}  # a shared constant is listed once
    for equation in equations:
        for label, lines in _equation_facts(equation, result, list(dict.fromkeys(columns))):
            merged.setdefault(label, {}).update(dict.fromkeys(lines))
    facts = [Fact(label, list(lines)) for label, lines in merged.items()]
    if (verdict := equations[0].verdict) != EXACT:
        noises = [f"{name}: {noise.describe(unit_of(result, name))}" for name, noise in result.noise.items()]
        facts.append(Fact("Noise" if verdict == WITHIN_NOISE else "Scatter", noises))
    if result.solution:
        start = "its value and rate" if result.best.order == 2 else "its value"
        names = " and ".join(result.solution.names[1 : 1 + result.best.order])
        facts.append(Fact("Solution", [result.solution, f"with {names} {start} at {roles.time} = 0"]))
    facts += [Fact("Conserved", result.invariants), Fact("Decays", result.decaying)]
    for rival in result.rivals[:_RIVALS_SHOWN]:
        if rival.probability >= _LEAST_SHOWN:
            facts.append(Fact(f"Rival, {probability_text(rival.probability)}", rival.equations))
    return _present(*facts)


def _equation_facts(equation: Equation, result: Any, columns: Sequence[str]) -> list[Fact]:
    by_unit: dict[str, list[str]] = {}
    for name, shown in zip(columns, equation.shown(*columns), strict=True):
        if unit := unit_of(result, name):
            by_unit.setdefault(unit, []).append(shown)
    units = "; ".join(f"{', '.join(names)} in {unit}" for unit, names in by_unit.items())
    fitted = len(constants(equation.tree))
    # An exact number with no unit says nothing that the formula does not.
    numbers = [
        _constant_line(constant, constant_remark(equation, place))
        for place, constant in enumerate(equation.constants[:fitted])
    ]
    numbers += [
        str(replace(member, name="")) for member in equation.constants[fitted:] if _has_known_unit(member)
    ]
    return [
        Fact("Verdict", [f"{equation.verdict}: {VERDICTS[equation.verdict]}"]),
        Fact("Form", [*_form(equation)]),
        Fact("Constants", list(dict.fromkeys(numbers))),
        Fact("By run", [*by_run(equation)]),
        Fact("Units", [line for line in (units, *_remarks(equation)) if line]),
    ]


def _has_known_unit(constant: Constant) -> bool:
    return bool(constant.unit) and "[" not in constant.unit


def _news(result: Any, known: Sequence[str]) -> Iterator[str]:
    """Each note once, and none that the opening sentence has said."""
    said = (
        (NOTHING_FOUND, HAS_RIVALS)
        if isinstance(result, Fit) and math.isfinite(result.best.probability)
        else ()
    )
    return (line for line in dict.fromkeys(result.notes) if line not in known and not line.startswith(said))


def _remarks(equation: Equation) -> list[str]:
    """The units have just been listed, so those that a logarithm or a power takes need one line in all."""
    taken = tuple(f"{name} {IS_TAKEN_IN} " for name in equation.names)
    others = [line for line in equation.remarks if not line.startswith(taken)]
    return others + ["the constants hold only in these units"] * (len(others) < len(equation.remarks))


def _form(equation: Equation) -> Iterator[str]:
    """In its constants' names, and with its family's."""
    statement = equation.statement(
        Text(equation.shown(*equation.symbols), equation.digits), equation.named_tree
    )
    if constants(equation.tree) and equation.size > 1 and statement != equation.statement():
        yield f"{statement}  ({equation.name})" if equation.name else statement
    elif equation.name:
        yield equation.name


def _constant_line(constant: Constant, remark: str = "") -> str:
    meaning = "; ".join(filter(None, [constant.meaning, remark]))
    return f"{constant}  ({meaning})" if meaning else str(constant)


def unit_of(result: Any, column: str) -> str:
    """Empty for a pure number, and where the unit is unknown."""
    unit = result.units.get(column, "")
    return "" if unit in ("1", "-") else unit


def _outliers(result: Any, table: Table | None) -> Iterator[str]:
    """Worst first. A row's number may be mistaken for another count, so its values are quoted too."""
    rest = result.outliers
    if table:
        worst, rest = rest[:_OUTLIERS_QUOTED], rest[_OUTLIERS_QUOTED:]
        target = [result.target] if isinstance(result, Fit) else []
        used = dict.fromkeys(
            target + [name for equation in equations_of(result) for name in equation.columns]
        )
        names = [name for name in used if name in table.names][:_COLUMNS_QUOTED]
        yield from (_quoted_row(table, label, names) for label in worst)
    if rest:
        line = ("rows " if len(rest) > 1 else "row ") + ", ".join(map(str, rest[:_OUTLIERS_LISTED]))
        yield line if len(rest) <= _OUTLIERS_LISTED else f"{line} and {len(rest) - _OUTLIERS_LISTED:,} more"


def _quoted_row(table: Table, label: Any, names: list[str]) -> str:
    import pandas as pd

    places = np.flatnonzero(pd.Index(table.row_labels).isin([label]))
    if len(places) != 1 or not names:
        return f"row {label}"
    values = (f"{name} = {short_number(table.column(name)[places[0]], 6)}" for name in names)
    return f"row {label}: {', '.join(values)}"


def _search(result: Any) -> str:
    reason = STOP_REASONS.get(result.stopped, result.stopped)
    if (
        result.stopped in ("exact", "noise")
        and isinstance(result, Fit)
        and result.best.verdict == APPROXIMATE
    ):
        reason = "further work had stopped paying"
    if result.stopped == "running":
        return reason
    return f"stopped after {short_number(result.seconds, 2)} s because {reason}"


def _present(*facts: Fact) -> list[Fact]:
    return [fact for fact in facts if fact.lines]
