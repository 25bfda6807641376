"""Results on standard output: for a reader, or as JSON."""

import json
import math
from collections.abc import Collection, Sequence
from typing import Any

from lawsmith.cli.console import note, say
from lawsmith.report.summary import Fact, Summary, summarise
from lawsmith.results.equation import Equation
from lawsmith.results.formula import Fit


def show(results: Sequence[Any], known_notes: Collection[str] = ()) -> None:
    for result in results:
        _show_summary(summarise(result, known_notes))


def _show_summary(summary: Summary) -> None:
    """The answer comes last, where a terminal leaves it in view."""
    chosen = [finding.equation for finding in summary.findings]
    for title, equations in summary.tables.items():
        say()
        say(f"{title} for {summary.title}", "bold")
        say(f"  {'size':>4}  {'loss':<9}  {'verdict':<12}  formula", "dim")
        for own in equations:
            is_best = any(own is other for other in chosen)
            row = f"{'>' if is_best else ' '} {own.size:>4}  {own.loss:<9.3g}  {own.verdict:<12}  {own}"
            say(row, "bold green" if is_best else "")
    every = [*summary.facts, *(fact for finding in summary.findings for fact in finding.facts)]
    width = max(len(fact.label) for fact in every)
    for equation, facts in summary.findings:
        say()
        say(equation.statement(), "bold green")
        say()
        _show_facts(facts, width)
    if not summary.tables:
        say()
        say(summary.title, "bold")
        say()
    _show_facts(summary.facts, width)


def _show_facts(facts: Sequence[Fact], width: int) -> None:
    for label, lines in facts:
        for place, line in enumerate(lines):
            say(f"  {'' if place else label:<{width}}  {line if isinstance(line, str) else line.statement()}")


def show_json(results: Sequence[Any], known_notes: Collection[str] = ()) -> None:
    for line in (line for result in results for line in result.notes if line not in known_notes):
        note(line)
    objects = [_fit_object(result) for result in results]
    whole = objects[0] if len(objects) == 1 else {"rows": results[0].rows, "targets": objects}
    print(json.dumps(_strict(whole), allow_nan=False, default=str), flush=True)


def _fit_object(fit: Fit) -> dict[str, Any]:
    def described(formula: Any) -> dict[str, Any]:
        return _equation_object(formula) | {"unseen_error": formula.unseen_error}

    scatter = fit.best.scatter
    return {
        "target": fit.target,
        **_search_object(fit),
        "best": described(fit.best),
        **{name: list(map(described, getattr(fit, name))) for name in ("front", "rivals", "guesses")},
        "noise": {name: getattr(scatter, name) for name in ("additive", "relative", "heavy_tails")},
        "outliers": fit.outliers,
        "ranges": dict(fit.ranges),
    }


def _search_object(result: Any) -> dict[str, Any]:
    plain = {name: getattr(result, name) for name in ("rows", "stopped", "seconds", "notes")}
    return plain | {"units": dict(result.units)}


def _equation_object(equation: Equation) -> dict[str, Any]:
    return {
        "formula": equation.text(all_digits=True),
        "text": equation.text(),
        "size": equation.size,
        "loss": equation.loss,
        "verdict": equation.verdict,
        "constants": [
            {name: getattr(own, name) for name in ("value", "error", "unit", "name", "match")}
            for own in equation.constants
        ],
        "columns": equation.columns,
        "known": dict(equation.known),
    }


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, dict):
        return {key: _strict(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(own) for own in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
